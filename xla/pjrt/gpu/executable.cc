#include "xla/pjrt/gpu/executable.h"

#include <mutex>

#include "profiler/lib/profiler_interface.h"
#include "xla/pjrt/gpu/driver.h"

namespace xla::gpu {

// The queue takes the execution, so its outputs are kept apart.
struct GpuExecutable::Run {
  std::unique_ptr<Execution> execution;
  Execution::Storages outputs;
  std::shared_ptr<Storage> completion;
  WorkQueue::Ticket ticket = 0;
};

absl::StatusOr<std::unique_ptr<PjRtLoadedExecutable>> GpuExecutable::Load(
    std::shared_ptr<Executable> executable, std::vector<PjRtDevice*> devices, Terms terms,
    bool asynchronous) {
  HLOX_RETURN_IF_ERROR(CheckNotForked());
  HLOX_RETURN_IF_ERROR(CheckAliases(executable->info()));
  HLOX_ASSIGN_OR_RETURN(const std::string bytes, executable->DeviceCode());
  HLOX_ASSIGN_OR_RETURN(Code code, ReadCode(bytes, executable->info()));
  const auto shared = std::make_shared<SharedProgram>(
      SharedProgram{std::move(executable), std::move(code.program), {}, profiler::NewTraceId()});
  for (PjRtDevice* device : devices) shared->device_ids.push_back(device->id());
  std::unique_ptr<GpuExecutable> self(
      new GpuExecutable(shared, std::move(devices), std::move(terms), asynchronous));
  for (size_t i = 0; i < self->local_.size(); ++i) {
    HLOX_ASSIGN_OR_RETURN(
        self->loaded_.emplace_back(),
        LoadedProgram::Load(shared, code, self->local_[i], self->DeviceOf(i)->state()));
  }
  return self;
}

absl::StatusOr<bool> GpuExecutable::TryToLaunchHere(Run& run, Arguments arguments) const {
  static constexpr std::atomic<int32_t> kNeverCancelled{0};
  // With an idle queue, what defines the arguments is on a stream, and no side effect is overtaken.
  if (shared_->program.needs_thread || run.execution->needs_relayout() ||
      !DeviceOf(0)->queue().idle()) {
    return false;
  }
  const std::unique_lock lock(DeviceOf(0)->state()->launching, std::try_to_lock);
  if (!lock) return false;
  // The buffers are still there, so running out of memory loses none of them.
  HLOX_RETURN_IF_ERROR(run.execution->Reserve(/*holders=*/2));
  Donate(arguments);
  HLOX_RETURN_IF_ERROR(run.execution->Launch(kNeverCancelled));
  run.execution.reset();
  return true;
}

absl::Status GpuExecutable::Start(absl::Span<const Arguments> arguments,
                                  const ExecutableRunOptions& options, PjRtBuffers* outputs) {
  HLOX_RETURN_IF_ERROR(CheckNotForked());
  const int count = arguments.size();
  if (options.interruption != nullptr && shared_->program.needs_thread)
    options.interruption->Watch();
  Peers peers;
  peers.ffi = NewFfiRun(*shared_->ffi_sites, options);
  if (shared_->program.blocks) {
    if (count > 1) peers.starting_line = std::make_shared<StartingLine>(count);
    const bool is_all_here = arguments.size() == devices_.size();
    if (is_all_here) peers.rendezvous = std::make_shared<Rendezvous>(count);
  }
  // Nothing is donated or started until every argument is known to be good.
  absl::InlinedVector<Run, 1> runs(count);
  for (int i = 0; i < count; ++i) {
    HLOX_RETURN_IF_ERROR(DeviceOf(i)->queue().AwaitRoom(options));
    const absl::Status room = DeviceOf(i)->state()->AwaitRoom(options.interruption);
    if (!absl::IsCancelled(room) || !options.succeeds_if_interrupted) HLOX_RETURN_IF_ERROR(room);
    runs[i].execution = std::make_unique<Execution>(loaded_[i], peers);
    HLOX_RETURN_IF_ERROR(Bind<GpuBuffer>(i, arguments[i], *runs[i].execution));
    runs[i].outputs = runs[i].execution->outputs();
    runs[i].completion = runs[i].execution->completion();
  }
  if (terms_ != nullptr) HLOX_RETURN_IF_ERROR(terms_->world->CheckJoined());
  bool launched = false;
  if (count == 1 && terms_ == nullptr) {
    HLOX_ASSIGN_OR_RETURN(launched, TryToLaunchHere(runs[0], arguments[0]));
  }
  if (!launched) {
    for (Arguments list : arguments) Donate(list);
    std::lock_guard order(launch_order_);
    const auto conversation =
        terms_ ? std::make_shared<distributed::Conversation>(terms_) : nullptr;
    for (int i = 0; i < count; ++i) {
      runs[i].execution->JoinConversation(conversation);
      runs[i].ticket = DeviceOf(i)->queue().Enqueue(std::move(runs[i].execution));
    }
  }

  for (int i = 0; i < count; ++i) {
    const auto wrap = [&](const ArrayShape& shape, std::shared_ptr<Storage>& storage) {
      return std::make_unique<GpuBuffer>(shape, DeviceOf(i), std::move(storage), runs[i].ticket);
    };
    for (size_t j = 0; j < info().outputs.size(); ++j) {
      outputs[i].push_back(wrap(info().outputs[j], runs[i].outputs[j]));
    }
    if (asynchronous_ && options.completions == nullptr) continue;
    auto completion = wrap({TOKEN, {}, {}}, runs[i].completion);
    if (!asynchronous_) HLOX_RETURN_IF_ERROR(completion->BlockHostUntilReady(options.interruption));
    if (options.completions != nullptr) options.completions->push_back(std::move(completion));
  }
  return absl::OkStatus();
}

}  // namespace xla::gpu
