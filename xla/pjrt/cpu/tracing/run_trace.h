// The runtime's side of xla/backends/cpu/probes.py: measures runs while a profiler is on.

#ifndef HLOX_XLA_PJRT_CPU_TRACING_RUN_TRACE_H_
#define HLOX_XLA_PJRT_CPU_TRACING_RUN_TRACE_H_

#include <atomic>
#include <cstdint>
#include <memory>

#include "absl/container/inlined_vector.h"
#include "xla/kernels/abi.h"
#include "xla/pjrt/cpu/tracing/program_record.h"
#include "xla/pjrt/cpu/tracing/sampler.h"
#include "xla/service/compiler.h"

namespace xla::cpu {

class RunTrace;

// What an entry point's context really is. xla/backends/cpu/abi.py knows where `site` is.
struct EntryContext : RunContext {
  // In a loop, the last site that called out of the entry function.
  volatile int32_t site = 0;
  RunTrace* trace = nullptr;  // Null unless the run is profiled.
};

// Says that what follows belongs to a span.
extern "C" void hlox_mark(EntryContext* context, int32_t span);

// Where a tile fusion keeps the stage that the calling thread is in, from 1. Otherwise it is 0.
extern "C" volatile int32_t* hlox_stage_slot();

// One run. All of its calls must come from one thread.
class RunTrace final : Sampler::Target {
 public:
  static bool Enabled() { return __builtin_expect(enabled_.load(std::memory_order_relaxed), 0); }

  // The run begins now, and is recorded when this is destroyed.
  explicit RunTrace(const ProgramInfo& info);
  ~RunTrace();

  // Around the call of the entry point.
  void Enter(EntryContext& context, void* arena);
  void Leave(bool succeeded);

  void Mark(int32_t span);

 private:
  class Recording;
  class Tracer;

  bool Sample(uintptr_t program_counter) override;
  uint64_t& Counter(size_t number) const;
  void LookAtArguments(void* const* buffers);

  static std::atomic<bool> enabled_;

  const ProgramInfo& info_;
  Sampler& sampler_ = Sampler::ForThisThread();
  const volatile int32_t* const stage_ = hlox_stage_slot();
  std::shared_ptr<Recording> recording_;
  ProgramRecord* program_ = nullptr;  // Null if the profile has just ended.
  RunRecord run_{};
  absl::InlinedVector<uint64_t, 32> readings_;
  const EntryContext* context_ = nullptr;
  char* arena_ = nullptr;
  Sampler::Target* outer_run_ = nullptr;  // One whose callback started this one.
  int32_t span_ = 0;
  uint64_t span_start_ = 0;
  int64_t shared_loops_ = 0;  // Before the span.
  std::atomic<bool> span_is_sampled_{false};
};

}  // namespace xla::cpu

#endif  // HLOX_XLA_PJRT_CPU_TRACING_RUN_TRACE_H_
