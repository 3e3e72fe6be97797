#include "xla/pjrt/cpu/executable.h"

#include <pthread.h>

#include <algorithm>
#include <mutex>

#include "xla/kernels/threads.h"
#include "xla/pjrt/common/rendezvous.h"
#include "xla/pjrt/cpu/buffer.h"
#include "xla/pjrt/cpu/foreign_call.h"

namespace xla::cpu {
namespace {

CpuBuffer* AsCpu(PjRtBuffer* buffer) { return static_cast<CpuBuffer*>(buffer); }

// Replicated runs must join all their queues in the same order, or each would wait for the other.
std::mutex launch_order;
[[maybe_unused]] const int kForkHandled =
    pthread_atfork(nullptr, nullptr, [] { new (&launch_order) std::mutex; });

}  // namespace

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

absl::Status CpuExecutable::Bind(int participant, Arguments arguments, Execution& execution) const {
  if (absl::Status fit = CheckArguments(participant, arguments); !fit.ok()) return fit;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const CpuBuffer& buffer = *AsCpu(arguments[i]);
    std::shared_ptr<Storage> storage = buffer.storage();
    if (storage == nullptr) return DeletedArgumentError(participant, i);
    if (absl::Status present = buffer.CheckNotLost(); !present.ok()) return present;
    execution.AddArgument(std::move(storage), buffer.shape());
  }
  return absl::OkStatus();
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
  if (absl::Status bound = Bind(local_[0], arguments, execution); !bound.ok()) return bound;
  Donate(arguments);
  const bool may_cancel = options.interruption != nullptr && !program_->IsBounded();
  const std::atomic<int32_t>* cancelled = ScopedForeignCall::OnThisThread();
  if (cancelled == nullptr && may_cancel) cancelled = options.interruption->CancelFlag();
  execution.Run(cancelled != nullptr ? *cancelled : kNeverCancelled);
  if (!execution.status().ok()) return execution.status();
  PjRtBuffers outputs(info().outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i] = std::make_unique<CpuBuffer>(info().outputs[i], DeviceOf(0), execution.output(i));
  }
  return outputs;
}

absl::Status CpuExecutable::Enqueue(absl::Span<const Arguments> arguments,
                                    const ExecutableRunOptions& options, PjRtBuffers* outputs) {
  Interruption* const interruption = options.interruption;
  const int count = local_.size();
  if (interruption != nullptr && !program_->IsBounded()) interruption->Watch();
  for (int i = 0; i < count; ++i) {
    if (absl::Status room = DeviceOf(i)->queue().AwaitRoom(options); !room.ok()) return room;
  }
  // Nothing is donated or started until every argument is known to be good.
  const Replica launch = NewLaunch(options);
  absl::InlinedVector<std::unique_ptr<Execution>, 1> executions;
  for (int i = 0; i < count; ++i) {
    executions.push_back(std::make_unique<Execution>(program_, ReplicaOf(i, launch)));
    executions[i]->OverwriteDonatedViews(options.overwrite_donated_views);
    const absl::Status bound = Bind(local_[i], arguments[i], *executions[i]);
    if (!bound.ok()) return bound;
  }
  if (terms_ != nullptr) {
    if (absl::Status joined = terms_->world->CheckJoined(); !joined.ok()) return joined;
  }
  for (Arguments list : arguments) Donate(list);

  absl::InlinedVector<WorkQueue::Ticket, 1> tickets(count);
  std::unique_lock order(launch_order, std::defer_lock);
  if (count > 1 || terms_ != nullptr) order.lock();
  if (terms_ != nullptr) {
    const auto conversation = std::make_shared<distributed::Conversation>(terms_);
    for (const auto& execution : executions) execution->JoinConversation(conversation);
  }
  for (int i = 0; i < count; ++i) {
    CpuDevice* device = DeviceOf(i);
    absl::InlinedVector<std::shared_ptr<Storage>, 8> results(info().outputs.size());
    for (size_t j = 0; j < results.size(); ++j) results[j] = executions[i]->output(j);
    const auto completion = options.completions ? executions[i]->AddCompletion() : nullptr;
    tickets[i] = device->queue().Enqueue(std::move(executions[i]));
    if (completion != nullptr) {
      options.completions->push_back(
          std::make_unique<CpuBuffer>(ArrayShape{TOKEN, {}, {}}, device, completion, tickets[i]));
    }
    for (PjRtBuffer* argument : arguments[i]) AsCpu(argument)->NoteReader(tickets[i]);
    outputs[i].resize(results.size());
    for (size_t j = 0; j < results.size(); ++j) {
      outputs[i][j] =
          std::make_unique<CpuBuffer>(info().outputs[j], device, std::move(results[j]), tickets[i]);
    }
  }
  if (order) order.unlock();

  for (int i = 0; i < count && !asynchronous_; ++i) {
    absl::Status status = DeviceOf(i)->queue().Await(tickets[i], interruption);
    if (absl::IsCancelled(status) && options.succeeds_if_interrupted) break;
    if (status.ok() && !outputs[i].empty())
      status = outputs[i][0]->BlockHostUntilReady(interruption);
    if (!status.ok()) return status;
  }
  return absl::OkStatus();
}

absl::StatusOr<PjRtBuffers> CpuExecutable::Execute(Arguments arguments,
                                                   const ExecutableRunOptions& options) {
  if (absl::Status counted = CheckListCount(1); !counted.ok()) return counted;
  if (SuitsCaller(arguments, options) && HasStackForCompiledCode())
    return RunHere(arguments, options);
  PjRtBuffers outputs;
  const absl::Status status = Enqueue({&arguments, 1}, options, &outputs);
  if (!status.ok()) return status;
  return outputs;
}

absl::StatusOr<std::vector<PjRtBuffers>> CpuExecutable::ExecuteOnLocalDevices(
    absl::Span<const std::vector<PjRtBuffer*>> arguments, const ExecutableRunOptions& options) {
  if (absl::Status counted = CheckListCount(arguments.size()); !counted.ok()) return counted;
  std::vector<PjRtBuffers> outputs(arguments.size());
  const std::vector<Arguments> lists(arguments.begin(), arguments.end());
  const absl::Status status = Enqueue(lists, options, outputs.data());
  if (!status.ok()) return status;
  return outputs;
}

}  // namespace xla::cpu
