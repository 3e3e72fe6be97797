// The C++ side of profiling.py.

#include <cstdint>

#include "profiler/lib/traceme.h"

extern "C" __attribute__((visibility("default"))) void hlox_trace_spans(int64_t count) {
  for (int64_t i = 0; i < count; ++i) profiler::TraceMe trace("span");
}
