#include "xla/pjrt/cpu/executable.h"

#include <algorithm>
#include <mutex>

#include "base/status_macros.h"
#include "xla/kernels/threads.h"
#include "xla/pjrt/common/rendezvous.h"
#include "xla/pjrt/cpu/buffer.h"
#include "xla/pjrt/cpu/foreign_call.h"

namespace xla::cpu {

CpuExecutable::CpuExecutable(std::shared_ptr<Program> program, std::vector<PjRtDevice*> devices,
                             Terms terms, bool asynchronous)
    : CompiledExecutable(program->executable(), std::move(devices)),
      program_(std::move(program)),
      terms_(std::move(terms)),
      asynchronous_(asynchronous) {}

Replica CpuExecutable::NewLaunch(const ExecutableRunOptions& options) const {
  Replica launch{num_replicas(), num_partitions()};
  if (info().blocks) launch.rendezvous = std::make_shared<Rendezvous>(local_.size());
  launch.ffi = NewFfiRun(program_->ffi_sites(), options);
  return launch;
}

Replica CpuExecutable::ReplicaOf(int local, Replica launch) const {
  launch.participant = local_[local];
  launch.ffi.device_ordinal = DeviceOf(local)->id();
  if (info().blocks) launch.feeds = DeviceOf(local)->feeds();
  return launch;
}

bool CpuExecutable::SuitsCaller(Arguments arguments, const ExecutableRunOptions& options) const {
  // With an idle queue, the arguments are ready and no side effect is overtaken.
  if (program_->IsShort() && DeviceOf(0)->queue().idle()) return true;
  const auto are_ready = [&] {
    return std::all_of(arguments.begin(), arguments.end(), std::mem_fn(&PjRtBuffer::IsReady));
  };
  // The queue may be waiting for this very thread, or for one that has handed it some work.
  if (ScopedForeignCall::OnThisThread() != nullptr) return terms_ == nullptr && are_ready();
  if (info().blocks) return false;
  if (ScopedForeignCall::MayBeBlocked() && !OnMainThread()) return are_ready();
  // A caller that is running the program can't poll its Interruption.
  return options.prefer_calling_thread &&
         (options.interruption == nullptr || program_->IsBrief()) && are_ready();
}

absl::StatusOr<PjRtBuffers> CpuExecutable::RunHere(Arguments arguments,
                                                   const ExecutableRunOptions& options) {
  static constexpr std::atomic<int32_t> kNeverCancelled{0};
  Execution execution(program_, ReplicaOf(0, NewLaunch(options)));
  execution.OverwriteDonatedViews(options.overwrite_donated_views);
  HLOX_RETURN_IF_ERROR(Bind<CpuBuffer>(0, arguments, execution));
  Donate(arguments);
  const bool may_cancel = options.interruption != nullptr && !program_->IsBounded();
  const std::atomic<int32_t>* cancelled = ScopedForeignCall::OnThisThread();
  if (cancelled == nullptr && may_cancel) cancelled = options.interruption->CancelFlag();
  execution.Run(cancelled != nullptr ? *cancelled : kNeverCancelled);
  HLOX_RETURN_IF_ERROR(execution.status());
  PjRtBuffers outputs(info().outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i] =
        std::make_unique<CpuBuffer>(info().outputs[i], DeviceOf(0), execution.outputs()[i]);
  }
  return outputs;
}

absl::Status CpuExecutable::Start(absl::Span<const Arguments> arguments,
                                  const ExecutableRunOptions& options, PjRtBuffers* outputs) {
  Interruption* const interruption = options.interruption;
  const int count = local_.size();
  if (interruption != nullptr && !program_->IsBounded()) interruption->Watch();
  for (int i = 0; i < count; ++i) {
    HLOX_RETURN_IF_ERROR(DeviceOf(i)->queue().AwaitRoom(options));
  }
  // Nothing is donated or started until every argument is known to be good.
  const Replica launch = NewLaunch(options);
  absl::InlinedVector<std::unique_ptr<Execution>, 1> executions;
  for (int i = 0; i < count; ++i) {
    executions.push_back(std::make_unique<Execution>(program_, ReplicaOf(i, launch)));
    executions[i]->OverwriteDonatedViews(options.overwrite_donated_views);
    HLOX_RETURN_IF_ERROR(Bind<CpuBuffer>(i, arguments[i], *executions[i]));
  }
  if (terms_ != nullptr) {
    HLOX_RETURN_IF_ERROR(terms_->world->CheckJoined());
  }
  for (Arguments list : arguments) Donate(list);

  absl::InlinedVector<WorkQueue::Ticket, 1> tickets(count);
  std::unique_lock order(launch_order_, std::defer_lock);
  if (count > 1 || terms_ != nullptr) order.lock();
  if (terms_ != nullptr) {
    const auto conversation = std::make_shared<distributed::Conversation>(terms_);
    for (const auto& execution : executions) execution->JoinConversation(conversation);
  }
  for (int i = 0; i < count; ++i) {
    CpuDevice* device = DeviceOf(i);
    Execution::Storages results = executions[i]->outputs();
    const auto completion = options.completions ? executions[i]->AddCompletion() : nullptr;
    tickets[i] = device->queue().Enqueue(std::move(executions[i]));
    if (completion != nullptr) {
      options.completions->push_back(
          std::make_unique<CpuBuffer>(ArrayShape{TOKEN, {}, {}}, device, completion, tickets[i]));
    }
    for (PjRtBuffer* argument : arguments[i])
      static_cast<CpuBuffer*>(argument)->NoteReader(tickets[i]);
    outputs[i].resize(results.size());
    for (size_t j = 0; j < results.size(); ++j) {
      outputs[i][j] =
          std::make_unique<CpuBuffer>(info().outputs[j], device, std::move(results[j]), tickets[i]);
    }
  }
  if (order) order.unlock();

  for (int i = 0; i < count && !asynchronous_; ++i) {
    const absl::Status status = DeviceOf(i)->queue().Await(tickets[i], interruption);
    if (absl::IsCancelled(status) && options.succeeds_if_interrupted) break;
    HLOX_RETURN_IF_ERROR(status);
    if (!outputs[i].empty()) HLOX_RETURN_IF_ERROR(outputs[i][0]->BlockHostUntilReady(interruption));
  }
  return absl::OkStatus();
}

absl::StatusOr<PjRtBuffers> CpuExecutable::Execute(Arguments arguments,
                                                   const ExecutableRunOptions& options) {
  if (local_.size() == 1 && SuitsCaller(arguments, options) && HasStackForCompiledCode())
    return RunHere(arguments, options);
  return CompiledExecutable::Execute(arguments, options);
}

}  // namespace xla::cpu
