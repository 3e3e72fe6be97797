#include "xla/c_library/runtime/session.h"

#include <algorithm>
#include <cstring>

#include "xla/kernels/abi.h"
#include "xla/kernels/float_mode.h"
#include "xla/kernels/run_state.h"

namespace xla::c_library {
namespace {

// Compiled code says where it is, for a profiler that a library doesn't have. See
// xla/pjrt/cpu/tracing/run_trace.h.
struct EntryContext : RunContext {
  volatile int32_t site = 0;
};

int64_t Aligned(int64_t bytes) { return (bytes + kAlignment - 1) & -kAlignment; }

void Fill(std::string& text, const std::string& name, int64_t value) {
  const std::string blank = "{" + name + "}";
  for (size_t at; (at = text.find(blank)) != std::string::npos;) {
    text.replace(at, blank.size(), std::to_string(value));
  }
}

}  // namespace

extern "C" void hlox_mark(RunContext*, int32_t) {}

extern "C" volatile int32_t* hlox_stage_slot() {
  thread_local volatile int32_t stage = 0;
  return &stage;
}

Session::Session(const hlox_model& model, int threads)
    : model_(model),
      threads_(threads),
      workers_(Workers::Get(threads)),
      forms_(SharedForms(model.constant_count)),
      table_(model),
      given_(model.leaf_count),
      buffers_(model.leaf_count + 1) {}

std::string Session::Run(const int64_t* sizes, const void* const* inputs, void* const* outputs) {
  std::string error = table_.Measure(sizes);
  if (error.empty()) error = TakeArrays(inputs, outputs);
  if (error.empty()) error = CheckOutputsAreApart();
  if (!error.empty()) return error;
  if (!workers_->AreInThisProcess()) workers_ = Workers::Get(threads_);
  PlaceBuffers();
  const auto is_copied = [&](int leaf, int role) {
    return model_.leaves[leaf].role == role && given_[leaf] && given_[leaf] != buffers_[leaf];
  };
  for (int i = 0; i < model_.leaf_count; ++i) {
    if (is_copied(i, hlox_leaf::HLOX_INPUT)) std::memcpy(buffers_[i], given_[i], table_.bytes(i));
  }
  stack_.Call([&] { error = CallEntry(); });
  if (error.empty()) error = FailedCheck();
  for (int i = 0; i < model_.leaf_count && error.empty(); ++i) {
    if (is_copied(i, hlox_leaf::HLOX_OUTPUT)) std::memcpy(given_[i], buffers_[i], table_.bytes(i));
  }
  return error;
}

std::string Session::TakeArrays(const void* const* inputs, void* const* outputs) {
  for (int i = 0; i < model_.leaf_count; ++i) {
    const hlox_leaf& leaf = model_.leaves[i];
    given_[i] = nullptr;
    if (leaf.role == hlox_leaf::HLOX_CHECKS || table_.bytes(i) == 0) continue;
    const void* const* arrays = leaf.role == hlox_leaf::HLOX_INPUT ? inputs : outputs;
    if (arrays == nullptr || arrays[leaf.number] == nullptr) {
      return leaf.label + std::string(" is NULL");
    }
    given_[i] = static_cast<char*>(const_cast<void*>(arrays[leaf.number]));
  }
  return "";
}

bool Session::Overlap(int leaf, int other) const {
  return given_[leaf] != nullptr && given_[other] != nullptr &&
         given_[leaf] < given_[other] + table_.bytes(other) &&
         given_[other] < given_[leaf] + table_.bytes(leaf);
}

std::string Session::CheckOutputsAreApart() const {
  for (int i = 0; i < model_.leaf_count; ++i) {
    if (model_.leaves[i].role != hlox_leaf::HLOX_OUTPUT) continue;
    for (int later = i + 1; later < model_.leaf_count; ++later) {
      if (!Overlap(i, later)) continue;
      return model_.leaves[i].label + std::string(" overlaps ") + model_.leaves[later].label;
    }
  }
  return "";
}

// Compiled code writes whole aligned vectors, and may read an input after it has begun an output.
bool Session::CanUseInPlace(int leaf) const {
  const auto address = reinterpret_cast<uintptr_t>(given_[leaf]);
  if (address == 0) return false;
  const hlox_leaf& about = model_.leaves[leaf];
  if (about.role == hlox_leaf::HLOX_INPUT) return address % about.element_bytes == 0;
  for (int earlier = 0; earlier < leaf; ++earlier) {
    if (Overlap(leaf, earlier)) return false;
  }
  return address % kAlignment == 0;
}

void Session::PlaceBuffers() {
  int64_t total = Aligned(table_.arena_bytes());
  for (int i = 0; i < model_.leaf_count; ++i) {
    buffers_[i] = CanUseInPlace(i) ? given_[i] : nullptr;
    if (buffers_[i] == nullptr) total += Aligned(table_.bytes(i));
  }
  char* next = memory_.AtLeast(total);
  buffers_.back() = next;
  next += Aligned(table_.arena_bytes());
  for (int i = 0; i < model_.leaf_count; ++i) {
    if (buffers_[i] != nullptr) continue;
    buffers_[i] = next;
    next += Aligned(table_.bytes(i));
  }
}

std::string Session::CallEntry() {
  static constexpr std::atomic<int32_t> kNeverCancelled{0};
  RunKeeper keeper(kFormMemory, [this] {
    RunKeeper::Arrays arrays;
    for (int i = 0; i < model_.constant_count; ++i) {
      arrays.push_back({model_.constants[i].data, model_.constants[i].bytes, &(*forms_)[i]});
    }
    return arrays;
  });
  RunState state(workers_->pool());
  state.keeper = &keeper;
  EntryContext context{{buffers_.data(), &kNeverCancelled, &state, table_.data()}};
  const ScopedFloatMode mode(model_.keeps_subnormals ? kKeepSubnormals : kFlushSubnormals);
  const bool succeeded = model_.entry(static_cast<RunContext*>(&context)) == kOk && !state.failed();
  return succeeded ? "" : "the run failed: " + state.error();
}

// The status of jit/tf2xla/checks.py: the number of the first check that failed, and a value.
std::string Session::FailedCheck() const {
  const int last = model_.leaf_count - 1;
  if (last < 0 || model_.leaves[last].role != hlox_leaf::HLOX_CHECKS) return "";
  const auto* status = static_cast<const int64_t*>(buffers_[last]);
  if (status[0] == 0) return "";
  std::string message = model_.checks[status[0] - 1];
  Fill(message, "value", status[1]);
  for (int i = 0; i < model_.size_count; ++i) Fill(message, model_.size_names[i], table_.data()[i]);
  return message;
}

}  // namespace xla::c_library
