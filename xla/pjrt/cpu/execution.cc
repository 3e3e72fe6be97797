#include "xla/pjrt/cpu/execution.h"

#include <chrono>
#include <cstring>

#include "base/status_macros.h"
#include "profiler/lib/memory_events.h"
#include "xla/kernels/float_mode.h"
#include "xla/kernels/run_state.h"
#include "xla/pjrt/common/strided_copy.h"
#include "xla/pjrt/cpu/tracing/run_trace.h"
#include "xla/pjrt/distributed/conversation.h"

namespace xla::cpu {
namespace {

constexpr int64_t kCyclesPerNanosecond = 3;
constexpr int64_t kUntimedNanoseconds = 1'000;  // Reading the clock would be a part of such a run.
constexpr int64_t kShortNanoseconds = 50'000;
constexpr int64_t kBriefNanoseconds = 200'000'000;
constexpr int64_t kBoundedNanoseconds = 2'000'000'000;
constexpr int64_t kLeastPatienceNanoseconds = 1'000'000'000;
constexpr int64_t kMostPatienceNanoseconds = 60'000'000'000;

}  // namespace

Program::Program(std::shared_ptr<Executable> executable, GuardPages guard_pages,
                 ConstantForms forms)
    : executable_(std::move(executable)),
      guard_pages_(guard_pages),
      constant_forms_(std::move(forms)) {
  for (const ArrayShape& output : info().outputs) output_bytes_.push_back(output.ByteSize());
  donors_.assign(info().outputs.size(), -1);
  for (const ProgramInfo::Alias& alias : info().aliases) donors_[alias.output] = alias.parameter;
  nanoseconds_ = info().cost ? *info().cost / kCyclesPerNanosecond : INT64_MAX;
  timed_ = nanoseconds_ > kUntimedNanoseconds;
}

bool Program::IsShort() const {
  return !info().blocks && info().cost && nanoseconds_ < kShortNanoseconds;
}

bool Program::IsBrief() const { return !info().blocks && nanoseconds_ < kBriefNanoseconds; }

bool Program::IsBounded() const {
  return !info().blocks && info().cost && nanoseconds_ < kBoundedNanoseconds;
}

std::chrono::nanoseconds Program::Patience() const {
  if (!has_finished_.load(std::memory_order_relaxed)) return {};
  const int64_t last = nanoseconds_.load(std::memory_order_relaxed);
  return std::chrono::nanoseconds(
      std::min(kLeastPatienceNanoseconds + 2 * last, kMostPatienceNanoseconds));
}

Execution::Execution(std::shared_ptr<Program> program, Replica replica)
    : BoundRun(std::move(program), std::move(replica)) {
  suits_caller = program_->IsBrief();
  bounded = program_->IsBounded();
  patience = program_->Patience();
}

Execution::~Execution() {
  if (replica_.conversation != nullptr) replica_.conversation->Leave(replica_.participant, status_);
}

void Execution::Run(const std::atomic<int32_t>& cancelled) {
  const ProgramInfo& info = program_->info();
  std::unique_ptr<RunTrace> trace;
  if (RunTrace::Enabled() && info.probes) trace = std::make_unique<RunTrace>(info);
  Storage arena;
  absl::InlinedVector<void*, 32> buffers(arguments_.size() + outputs_.size() + 1);
  status_ = PrepareMemory(arena, buffers.data());
  if (status_.ok()) {
    const auto call = [&](void* const* table) { return CallEntry(table, cancelled, trace.get()); };
    status_ = program_->guard_pages_ == GuardPages::kOff
                  ? call(buffers.data())
                  : RunGuarded(program_->guard_pages_, info, buffers.data(), call);
  }
  if (status_.ok()) return;
  for (const std::shared_ptr<Storage>& output : outputs_) output->error = status_;
  if (completion_ != nullptr) completion_->error = status_;
}

absl::Status Execution::PrepareMemory(Storage& arena, void** buffers) {
  const ProgramInfo& info = program_->info();
  for (const std::shared_ptr<Storage>& argument : arguments_) {
    if (!argument->error.ok()) return argument->error;
  }
  profiler::MemoryOwner owner("hlo_module", info.name);
  for (const auto& [index, shape] : relayouts_) {
    const ArrayShape& parameter = info.parameters[index];
    auto copy = std::make_shared<Storage>();
    HLOX_RETURN_IF_ERROR(copy->Allocate(parameter.ByteSize()));
    StridedCopy(arguments_[index]->data(), shape.ByteStrides(), parameter, copy->data());
    arguments_[index] = std::move(copy);
  }
  for (size_t i = 0; i < arguments_.size(); ++i) buffers[i] = arguments_[i]->data();

  for (size_t i = 0; i < outputs_.size(); ++i) {
    Storage& output = *outputs_[i];
    const int64_t bytes = program_->output_bytes_[i];
    const int donor = program_->donors_[i];
    std::lock_guard placing(output.placing);
    const bool may_inherit = donor >= 0 && output.data() == nullptr;
    // Earlier runs have let go by now, so any other holder is a view that must not see a change.
    if (may_inherit && arguments_[donor].use_count() == 1 && arguments_[donor]->is_own()) {
      // Unlike reading the count, dropping a reference is ordered after the other holders' reads.
      std::shared_ptr<Storage>(arguments_[donor]).reset();
      output.TakeMemoryOf(*arguments_[donor]);
    } else if (may_inherit && overwrite_views_ && !arguments_[donor]->is_own() &&
               reinterpret_cast<uintptr_t>(buffers[donor]) % Allocator::kAlignment == 0) {
      output.View(arguments_[donor]);
    } else {
      const std::string shape = profiler::MemoryIsTraced() ? info.outputs[i].ToString() : "";
      owner.Describe("output", shape);
      HLOX_RETURN_IF_ERROR(output.Allocate(bytes));
      if (donor >= 0) buffers[donor] = std::memcpy(output.data(), buffers[donor], bytes);
    }
    buffers[arguments_.size() + i] = output.data();
  }
  if (info.temp_bytes > 0) {
    owner.Describe("temp");
    HLOX_RETURN_IF_ERROR(arena.Allocate(info.temp_bytes));
  }
  buffers[arguments_.size() + outputs_.size()] = arena.data();
  return absl::OkStatus();
}

// A donated argument is not among them: an output has taken its memory, or a copy of it.
RunKeeper::Arrays Execution::UnchangingArrays() const {
  RunKeeper::Arrays arrays;
  for (size_t i = 0; i < arguments_.size(); ++i) {
    if (KeptForms* forms = arguments_[i]->kept_forms()) {
      arrays.push_back({arguments_[i]->data(), info().parameters[i].ByteSize(), forms});
    }
  }
  for (size_t i = 0; i < info().constants.size(); ++i) {
    const auto [data, bytes] = info().constants[i];
    arrays.push_back({data, bytes, &(*program_->constant_forms_)[i]});
  }
  return arrays;
}

absl::Status Execution::CallEntry(void* const* buffers, const std::atomic<int32_t>& cancelled,
                                  RunTrace* trace) {
  using Clock = std::chrono::steady_clock;
  const ProgramInfo& info = program_->info();
  RunKeeper keeper([this] { return UnchangingArrays(); });
  RunState state(nullptr, &replica_);
  state.keeper = &keeper;
  EntryContext context{{buffers, &cancelled, &state}};
  const Clock::time_point start = program_->timed_ ? Clock::now() : Clock::time_point();
  int32_t result = kCancelled;
  if (cancelled == 0) {
    ScopedFloatMode mode(info.options.keep_subnormals ? kKeepSubnormals : kFlushSubnormals);
    if (trace != nullptr) trace->Enter(context, buffers[arguments_.size() + outputs_.size()]);
    result = program_->executable().Run(static_cast<RunContext*>(&context));
    if (trace != nullptr) trace->Leave(result == kOk && !state.failed());
  }
  if (result == kCancelled)
    return absl::CancelledError("The run of " + info.name + " was cancelled");
  if (result != kOk || state.failed()) {
    const auto code =
        state.failed() ? absl::StatusCode{state.error_code()} : absl::StatusCode::kInternal;
    return absl::Status(code, "The run of " + info.name + " failed: " + state.error());
  }
  if (program_->timed_) {
    const std::chrono::nanoseconds elapsed = Clock::now() - start;
    program_->nanoseconds_.store(elapsed.count(), std::memory_order_relaxed);
    program_->has_finished_.store(true, std::memory_order_relaxed);
  }
  return absl::OkStatus();
}

}  // namespace xla::cpu
