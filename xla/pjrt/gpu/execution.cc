#include "xla/pjrt/gpu/execution.h"

#include "absl/strings/str_cat.h"
#include "profiler/lib/memory_events.h"
#include "profiler/lib/profiler_interface.h"
#include "profiler/lib/traceme.h"
#include "xla/pjrt/distributed/conversation.h"
#include "xla/pjrt/gpu/driver.h"
#include "xla/pjrt/gpu/step_runner.h"

namespace xla::gpu {

Execution::Execution(std::shared_ptr<LoadedProgram> program, const Peers& peers)
    : BoundRun(std::move(program), {}), starting_line_(peers.starting_line) {
  replica_ = {info().options.num_replicas, info().options.num_partitions, program_->participant};
  replica_.rendezvous = peers.rendezvous;
  replica_.ffi = peers.ffi;
  replica_.ffi.device_ordinal = program_->device->card.ordinal;
  bounded = !program_->shared->program.needs_thread;
}

Execution::~Execution() {
  if (replica_.conversation == nullptr) return;
  replica_.conversation->Leave(replica_.participant, completion_->error);
}

// By way of the host. It is rare, since a program is compiled for its arguments' layouts.
absl::Status Execution::Relayout(const std::atomic<int32_t>& cancelled) {
  Card& card = program_->device->card;
  for (const auto& [index, shape] : relayouts_) {
    const Storage& old = *arguments_[index];
    HLOX_RETURN_IF_ERROR(old.error);
    HLOX_RETURN_IF_ERROR(old.defined->Await(cancelled));
    HLOX_ASSIGN_OR_RETURN(const auto host, AllocateOnHost(shape.ByteSize()));
    HLOX_RETURN_IF_ERROR(Download(card, AddressOf(old.memory), host.get(), shape.ByteSize()));
    auto copy = std::make_shared<Storage>();
    copy->defined = old.defined;  // The stream orders the rest.
    HLOX_ASSIGN_OR_RETURN(copy->memory, program_->device->allocator->Allocate(shape.ByteSize()));
    HLOX_RETURN_IF_ERROR(UploadStrided(card, card.compute, host.get(), shape.ByteStrides(),
                                       info().parameters[index], AddressOf(copy->memory)));
    arguments_[index] = std::move(copy);
  }
  return absl::OkStatus();
}

absl::Status Execution::Reserve(int holders) {
  for (const std::shared_ptr<Storage>& argument : arguments_) HLOX_RETURN_IF_ERROR(argument->error);
  for (const auto [output, parameter] : info().aliases) {
    // Any other holder is a view or a transfer, which must not see a change.
    const std::shared_ptr<Storage>& donor = arguments_[parameter];
    if (donor.use_count() == holders && !donor->is_foreign)
      outputs_[output]->memory = donor->memory;
  }
  Allocator& allocator = *program_->device->allocator;
  profiler::MemoryOwner owner("hlo_module", info().name);
  // The arena comes first, so that it tends to get the same address each time, as graphs need.
  owner.Describe("temp");
  HLOX_ASSIGN_OR_RETURN(arena_, allocator.Allocate(info().temp_bytes));
  owner.Describe("output");
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (outputs_[i]->memory != nullptr) continue;
    HLOX_ASSIGN_OR_RETURN(outputs_[i]->memory, allocator.Allocate(info().outputs[i].ByteSize()));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<Event>> Execution::Issue(const std::atomic<int32_t>& cancelled) {
  Card& card = program_->device->card;
  ScopedContext context(card.context);
  if (cancelled != 0) return absl::CancelledError();
  absl::InlinedVector<CUdeviceptr, 32> addresses;
  for (const std::shared_ptr<Storage>& argument : arguments_) {
    HLOX_RETURN_IF_ERROR(argument->defined->Precede(card.compute));
    addresses.push_back(AddressOf(argument->memory));
  }
  for (const auto [output, parameter] : info().aliases) {
    const CUdeviceptr target = AddressOf(outputs_[output]->memory);
    const CUdeviceptr source = std::exchange(addresses[parameter], target);
    if (source == target || target == 0) continue;
    const int64_t bytes = info().outputs[output].ByteSize();
    HLOX_RETURN_IF_ERROR(HLOX_CUDA(MemcpyDtoDAsync, target, source, bytes, card.compute));
  }
  for (const std::shared_ptr<Storage>& output : outputs_) {
    addresses.push_back(AddressOf(output->memory));
  }
  addresses.push_back(AddressOf(arena_));
  addresses.push_back(AddressOf(program_->constants));
  HLOX_RETURN_IF_ERROR(RunSteps(*program_, replica_, addresses, cancelled));
  return card.events.Record(card.compute);
}

absl::Status Execution::Launch(const std::atomic<int32_t>& cancelled) {
  profiler::TraceMe trace(info().name);
  if (trace.recording()) {
    trace.AddMetadata("_r", 1);
    trace.AddMetadata("hlo_module", info().name);
    trace.AddMetadata("program_id", program_->shared->id);
    trace.AddMetadata("run_id", profiler::NewTraceId());
  }
  absl::StatusOr<std::shared_ptr<Event>> end = Issue(cancelled);
  if (absl::IsCancelled(end.status())) {
    end = absl::CancelledError(absl::StrCat("The run of ", info().name, " was cancelled"));
  } else if (!end.ok()) {
    end = absl::Status(end.status().code(), absl::StrCat("The run of ", info().name,
                                                         " failed: ", end.status().message()));
  }
  return Finish(std::move(end));
}

absl::Status Execution::Finish(absl::StatusOr<std::shared_ptr<Event>> end) {
  const auto settle = [&](Storage& storage) {
    storage.error = end.status();
    storage.defined = end.value_or(nullptr);
    if (!end.ok()) storage.memory.reset();
  };
  for (const std::shared_ptr<Storage>& output : outputs_) settle(*output);
  settle(*completion_);
  if (end.ok()) program_->device->NoteRun(*end);
  return end.status();
}

void Execution::Run(const std::atomic<int32_t>& cancelled) {
  std::lock_guard lock(program_->device->launching);
  absl::Status ready = Relayout(cancelled);
  if (ready.ok()) ready = Reserve(/*holders=*/1);
  if (starting_line_ != nullptr) ready = starting_line_->Meet(ready, cancelled);
  (ready.ok() ? Launch(cancelled) : Finish(ready)).IgnoreError();
}

}  // namespace xla::gpu
