#include "profiler/lib/memory_events.h"

#include "profiler/lib/traceme.h"

namespace profiler {
namespace {

thread_local const MemoryOwner* innermost = nullptr;

void AddStats(TraceMe& trace, const MemoryEvent& event) {
  trace.AddMetadata("allocator_name", event.allocator);
  trace.AddMetadata("bytes_allocated", event.bytes_in_use);
  trace.AddMetadata("bytes_available", event.bytes_available);
  trace.AddMetadata("peak_bytes_in_use", event.peak_bytes_in_use);
  trace.AddMetadata("requested_bytes", event.requested_bytes);
  trace.AddMetadata("allocation_bytes", event.allocation_bytes);
  trace.AddMetadata("addr", reinterpret_cast<intptr_t>(event.address));
}

}  // namespace

void TraceAllocation(const MemoryEvent& event) {
  TraceMe trace("MemoryAllocation", kInfo);
  AddStats(trace, event);
  const MemoryOwner* const owner = innermost;
  if (owner == nullptr) return;
  trace.AddMetadata(owner->key_, owner->name_);
  if (owner->outer_ != nullptr && owner->outer_->key_ != owner->key_) {
    trace.AddMetadata(owner->outer_->key_, owner->outer_->name_);
  }
  if (!owner->region_.empty()) trace.AddMetadata("region_type", owner->region_);
  if (!owner->shape_.empty()) trace.AddMetadata("shape", owner->shape_);
}

void TraceDeallocation(const MemoryEvent& event) {
  TraceMe trace("MemoryDeallocation", kInfo);
  AddStats(trace, event);
}

void MemoryOwner::Push() {
  outer_ = std::exchange(innermost, this);
  pushed_ = true;
}

void MemoryOwner::Pop() { innermost = outer_; }

}  // namespace profiler
