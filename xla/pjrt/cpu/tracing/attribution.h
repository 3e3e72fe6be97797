// Turns the measured spans and the samples of a program's runs into an event for each op.

#ifndef HLOX_XLA_PJRT_CPU_TRACING_ATTRIBUTION_H_
#define HLOX_XLA_PJRT_CPU_TRACING_ATTRIBUTION_H_

#include "profiler/lib/clock.h"
#include "profiler/lib/xplane_writer.h"
#include "xla/pjrt/cpu/tracing/program_record.h"
#include "xla/service/probes.h"

namespace xla::cpu {

// Adds an event for each run, and inside it, for its ops if the description has any.
void AddRunEvents(const ProgramRecord& program, const ProgramDescription& description,
                  const profiler::Timebase& timebase, profiler::XPlane& plane);

}  // namespace xla::cpu

#endif  // HLOX_XLA_PJRT_CPU_TRACING_ATTRIBUTION_H_
