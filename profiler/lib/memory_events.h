// The events from which a profile shows memory over time.

#ifndef HLOX_PROFILER_LIB_MEMORY_EVENTS_H_
#define HLOX_PROFILER_LIB_MEMORY_EVENTS_H_

#include <cstdint>
#include <string_view>

#include "profiler/lib/traceme_recorder.h"

namespace profiler {

// One block, and the state of its allocator once it has been allocated or freed.
struct MemoryEvent {
  std::string_view allocator;
  const void* address;
  int64_t requested_bytes;
  int64_t allocation_bytes;  // After rounding.
  int64_t bytes_in_use;
  int64_t peak_bytes_in_use;
  int64_t bytes_available;
};

inline bool MemoryIsTraced() { return TraceMeRecorder::Active(kInfo); }
void TraceAllocation(const MemoryEvent& event);
void TraceDeallocation(const MemoryEvent& event);

// While this lives, it describes the thread's allocations. Its text must live as long.
class MemoryOwner {
 public:
  // `key` is "tf_op" or "hlo_module".
  MemoryOwner(std::string_view key, std::string_view name) : key_(key), name_(name) {
    if (MemoryIsTraced()) Push();
  }
  MemoryOwner(const MemoryOwner&) = delete;
  MemoryOwner& operator=(const MemoryOwner&) = delete;
  ~MemoryOwner() {
    if (pushed_) Pop();
  }

  // Says what the next allocations are: "output" or "temp", and the array's shape if they have one.
  void Describe(std::string_view region, std::string_view shape = {}) {
    region_ = region;
    shape_ = shape;
  }

 private:
  friend void TraceAllocation(const MemoryEvent& event);

  void Push();
  void Pop();

  std::string_view key_, name_, region_, shape_;
  const MemoryOwner* outer_ = nullptr;
  bool pushed_ = false;
};

}  // namespace profiler

#endif  // HLOX_PROFILER_LIB_MEMORY_EVENTS_H_
