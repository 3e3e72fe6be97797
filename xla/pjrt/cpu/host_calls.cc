// The library functions through which a program reaches the host: feeds and custom calls.

#include <cstring>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "xla/kernels/abi.h"
#include "xla/kernels/run_state.h"
#include "xla/pjrt/common/feed.h"
#include "xla/pjrt/common/feed_leaves.h"
#include "xla/pjrt/common/host_memory.h"
#include "xla/pjrt/common/replica.h"
#include "xla/pjrt/cpu/foreign_call.h"
#include "xla/pjrt/ffi/call.h"
#include "xla/service/custom_call_status.h"

namespace xla::cpu {
namespace {

RunStatus Infeed(RunContext* context, void* const* buffers, const int64_t* settings,
                 PredicateFunction) {
  const FeedLeaves leaves(settings);
  const auto value = context->state->replica()->feeds->infeed.Pop(
      leaves.shapes, [&] { return *context->cancelled != 0; });
  if (absl::IsCancelled(value.status())) return kCancelled;
  if (!value.ok()) return Fail(context, std::string(value.status().message()).c_str());
  for (size_t i = 0; i < value->size(); ++i) {
    (*value)[i].bytes.copy(static_cast<char*>(buffers[leaves.buffers[i]]), std::string::npos);
  }
  return kOk;
}

RunStatus Outfeed(RunContext* context, void* const* buffers, const int64_t* settings,
                  PredicateFunction) try {
  const FeedLeaves leaves(settings);
  std::vector<HostArray> value;
  for (size_t i = 0; i < leaves.shapes.size(); ++i) {
    const char* start = static_cast<char*>(buffers[leaves.buffers[i]]);
    value.push_back({leaves.shapes[i], std::string(start, start + leaves.shapes[i].ByteSize())});
  }
  context->state->replica()->feeds->outfeed.Push(std::move(value));
  return kOk;
} catch (const std::bad_alloc&) {
  return Fail(context, "out of memory for values that the host has not taken from the outfeed");
}

// Turns leaves into what a custom call is passed: an array is its memory, and a tuple is a table.
class TableBuilder {
 public:
  // `arities` walks a tree of tuples from the root down, and has -1 for a leaf.
  TableBuilder(void* const* leaves, absl::Span<const int64_t> arities)
      : leaves_(leaves), arity_(arities.data()), tables_(arities.size()) {}

  void* Build() {
    const int64_t arity = *arity_++;
    if (arity < 0) return *leaves_++;
    void** table = tables_.data() + used_;
    used_ += arity;
    for (int64_t i = 0; i < arity; ++i) table[i] = Build();
    return table;
  }

 private:
  void* const* leaves_;
  const int64_t* arity_;
  absl::InlinedVector<void*, 16> tables_;
  size_t used_ = 0;
};

std::string Text(absl::Span<const int64_t> bytes) { return {bytes.begin(), bytes.end()}; }

template <typename... Arguments>
void Invoke(void* function, Arguments... arguments) {
  reinterpret_cast<void (*)(Arguments...)>(function)(arguments...);
}

// Only a program that blocks has a rendezvous.
ScopedForeignCall EnterForeignCode(const RunContext* context) {
  return {context->cancelled, context->state->replica()->rendezvous != nullptr};
}

RunStatus CustomCall(RunContext* context, void* const* buffers, const int64_t* settings,
                     PredicateFunction) {
  const auto& call = records::As<records::CpuCustomCall>(settings);
  const std::string symbol = Text(call.symbol());
  void* target = LookUpSymbol(symbol);
  if (target == nullptr) return Fail(context, ("unknown " + symbol).c_str());
  TableBuilder builder(buffers, call.arities());
  void** pair = static_cast<void**>(builder.Build());
  void* out = pair[1];
  const auto in = static_cast<const void**>(pair[0]);
  const int64_t version = call.api_version();
  XlaCustomCallStatus status;
  const ScopedForeignCall foreign = EnterForeignCode(context);
  if (version == 1) {
    Invoke(target, out, in);
  } else if (version == 2) {
    Invoke(target, out, in, &status);
  } else {
    const std::string opaque = Text(call.opaque());
    Invoke(target, out, in, opaque.c_str(), opaque.size(), &status);
  }
  return status.message ? Fail(context, (symbol + " failed: " + *status.message).c_str()) : kOk;
}

RunStatus FfiCall(RunContext* context, void* const* buffers, const int64_t* settings,
                  PredicateFunction) {
  const ScopedForeignCall foreign = EnterForeignCode(context);
  const absl::Status status =
      ffi::Call(settings, buffers, {*context->state->replica(), std::nullopt, AllocateOnHost});
  if (status.ok()) return kOk;
  return FailWithCode(context, status.raw_code(), std::string(status.message()).c_str());
}

[[maybe_unused]] const bool kRegistered[] = {
    RegisterSymbol("hlox_infeed", reinterpret_cast<void*>(Infeed)),
    RegisterSymbol("hlox_outfeed", reinterpret_cast<void*>(Outfeed)),
    RegisterSymbol("hlox_custom_call", reinterpret_cast<void*>(CustomCall)),
    RegisterSymbol("hlox_ffi_call", reinterpret_cast<void*>(FfiCall)),
};

}  // namespace
}  // namespace xla::cpu
