// Collectives. xla/kernels/records/collectives.py declares their settings.

#include <algorithm>
#include <cstring>
#include <map>
#include <vector>

#include "absl/strings/str_join.h"
#include "xla/pjrt/common/group.h"
#include "xla/pjrt/common/rendezvous.h"
#include "xla/pjrt/distributed/conversation.h"
#include "xla/pjrt/gpu/libraries/loading.h"
#include "xla/service/array_shape.h"

namespace xla::gpu {
namespace {

struct Session : Nccl {
  // Its streams are idle, and unlike destroying, aborting doesn't wait for the other members.
  ~Session() {
    for (const auto& [devices, communicator] : communicators) {
      if (communicator != nullptr) ncclCommAbort(communicator);
    }
  }

  absl::Status Open() { return absl::OkStatus(); }

  // The first time, it waits for all of the devices.
  absl::StatusOr<ncclComm*> Among(const std::vector<int>& devices, int rank,
                                  const LibraryCall& call) {
    if (const auto found = communicators.find(devices); found != communicators.end()) {
      if (found->second != nullptr) return found->second;
      return absl::FailedPreconditionError("an earlier collective among these GPUs was broken off");
    }
    NcclId id;
    const auto make = [&]() -> absl::StatusOr<std::string> {
      HLOX_RETURN_IF_ERROR(HLOX_CALL(*this, ncclGetUniqueId, &id));
      return std::string(id.bytes, sizeof(id));
    };
    const std::string key = "nccl " + absl::StrJoin(devices, " ");
    HLOX_ASSIGN_OR_RETURN(const auto shared,
                          call.exchange.Share(key, devices, make, call.cancelled));
    shared.copy(id.bytes, sizeof(id));
    ncclComm* made = nullptr;
    HLOX_RETURN_IF_ERROR(HLOX_CALL(*this, ncclCommInitRank, &made, devices.size(), id, rank));
    return communicators[devices] = made;
  }

  // By the ids of their devices, in order. One that has been aborted is null.
  std::map<std::vector<int>, ncclComm*> communicators;
};

// This device's part in one collective. Buffers are the operands, and then as many results.
struct Member {
  void* In(size_t operand, int64_t offset = 0) const {
    return call.buffers[operand].At<char>(offset);
  }
  void* Out(size_t result, int64_t offset = 0) const { return In(count + result, offset); }

  absl::Status Send(const void* from, int64_t bytes, int peer) const {
    return HLOX_CALL(nccl, ncclSend, from, bytes, kNcclU8, peer, communicator, call.stream);
  }
  absl::Status Receive(void* to, int64_t bytes, int peer) const {
    return HLOX_CALL(nccl, ncclRecv, to, bytes, kNcclU8, peer, communicator, call.stream);
  }

  const LibraryCall& call;
  const Session& nccl;
  ncclComm* const communicator;
  const Group& op;
  const int size = op.size();
  const size_t count = call.buffers.size() / 2;
};

struct Folding {
  // xla/backends/gpu/library/nccl.py lets no other reducers or types through.
  explicit Folding(const records::Reducer& reducer) {
    using records::Reduction;
    constexpr std::pair<Reduction, int> kOps[] = {{Reduction::kAdd, kNcclSum},
                                                  {Reduction::kMultiply, kNcclProduct},
                                                  {Reduction::kMaximum, kNcclMax},
                                                  {Reduction::kMinimum, kNcclMin}};
    constexpr std::pair<PrimitiveType, int> kTypes[] = {
        {S8, kNcclS8},   {U8, kNcclU8},   {S32, kNcclS32}, {U32, kNcclU32},
        {S64, kNcclS64}, {U64, kNcclU64}, {F32, kNcclF32}, {F64, kNcclF64}};
    for (const auto& [ours, theirs] : kOps) op = ours == reducer.reduction ? theirs : op;
    const auto element = static_cast<PrimitiveType>(reducer.type);
    for (const auto& [ours, theirs] : kTypes) type = ours == element ? theirs : type;
    width = ByteWidth(element);
  }

  int op = -1, type = -1;
  int64_t width;
};

absl::Status AllReduce(Member& m) {
  const auto& details = m.op.details<records::AllReduce>();
  const Folding folding(details.reducer);
  const Ids sizes = details.sizes();
  for (size_t i = 0; i < sizes.size(); ++i) {
    HLOX_RETURN_IF_ERROR(HLOX_CALL(m.nccl, ncclAllReduce, m.In(i), m.Out(i), sizes[i], folding.type,
                                   folding.op, m.communicator, m.call.stream));
  }
  return absl::OkStatus();
}

// Calls `move(operand, a piece's offset, a whole's offset, a piece's length)` for each row.
template <typename Move>
absl::Status ForEachRow(Member& m, const records::Rows& record, Move move) {
  const Ids rows = record.counts(), pieces = record.pieces(), wholes = record.wholes();
  for (size_t i = 0; i < rows.size(); ++i) {
    HLOX_RETURN_IF_ERROR(m.op.CheckSize(pieces[i] * m.size == wholes[i]));
    for (int64_t row = 0; row < rows[i]; ++row) {
      HLOX_RETURN_IF_ERROR(move(i, row * pieces[i], row * wholes[i], pieces[i]));
    }
  }
  return absl::OkStatus();
}

absl::Status ReduceScatter(Member& m) {
  const auto& details = m.op.details<records::ReduceScatter>();
  const Folding f(details.reducer);
  return ForEachRow(m, details.rows(), [&](size_t i, int64_t piece, int64_t whole, int64_t length) {
    return HLOX_CALL(m.nccl, ncclReduceScatter, m.In(i, whole * f.width), m.Out(i, piece * f.width),
                     length, f.type, f.op, m.communicator, m.call.stream);
  });
}

absl::Status AllGather(Member& m) {
  const auto& details = m.op.details<records::Rows>();
  return ForEachRow(m, details, [&](size_t i, int64_t piece, int64_t whole, int64_t bytes) {
    return HLOX_CALL(m.nccl, ncclAllGather, m.In(i, piece), m.Out(i, whole), bytes, kNcclU8,
                     m.communicator, m.call.stream);
  });
}

absl::Status AllToAll(Member& m) {
  const auto& details = m.op.details<records::AllToAll>();
  HLOX_RETURN_IF_ERROR(m.op.CheckSize(details.split % m.size == 0));
  const int64_t piece = details.row_bytes / m.size;
  for (int64_t i = 0; i < details.rows * m.size; ++i) {
    HLOX_RETURN_IF_ERROR(m.Send(m.In(0, i * piece), piece, i % m.size));
    HLOX_RETURN_IF_ERROR(m.Receive(m.Out(0, i * piece), piece, i % m.size));
  }
  return absl::OkStatus();
}

absl::Status AllToAllOperands(Member& m) {
  const auto& details = m.op.details<records::AllToAllOperands>();
  HLOX_RETURN_IF_ERROR(m.op.CheckSize(details.operands == m.size));
  for (int peer = 0; peer < m.size; ++peer) {
    HLOX_RETURN_IF_ERROR(m.Send(m.In(peer), details.bytes, peer));
    HLOX_RETURN_IF_ERROR(m.Receive(m.Out(peer), details.bytes, peer));
  }
  return absl::OkStatus();
}

template <std::vector<int64_t> (Group::*kSources)() const>
absl::Status Forward(Member& m) {
  const std::vector<int64_t> sources = (m.op.*kSources)();
  const int64_t source = sources[m.op.place()];
  const Ids bytes = m.op.details<records::Forward>().bytes();
  for (size_t i = 0; i < bytes.size(); ++i) {
    for (int to = 0; to < m.size; ++to) {
      if (sources[to] == m.op.place()) HLOX_RETURN_IF_ERROR(m.Send(m.In(i), bytes[i], to));
    }
    const CUdeviceptr result = m.call.buffers[m.count + i].address;
    HLOX_RETURN_IF_ERROR(source >= 0
                             ? m.Receive(m.Out(i), bytes[i], source)
                             : HLOX_CUDA(MemsetD8Async, result, 0, bytes[i], m.call.stream));
  }
  return absl::OkStatus();
}

// NCCL would wait for ever for a member that never comes, so they meet on the host first.
absl::Status Meet(const LibraryCall& call, const Group& op) {
  const Replica& replica = call.replica;
  if (replica.conversation == nullptr) {
    if (replica.rendezvous == nullptr) return absl::OkStatus();
    return replica.rendezvous->Meet(replica.participant, op.members(), op.operation(), nullptr,
                                    call.cancelled, [](const auto&) {});
  }
  distributed::Conversation& conversation = *replica.conversation;
  const distributed::Conversation::Subject subject{call.function,
                                                   distributed::Digest(0, call.PlanKey())};
  const auto stop = [&] { return call.cancelled != 0; };
  const std::vector<int> members(op.members().begin(), op.members().end());
  HLOX_ASSIGN_OR_RETURN(const auto receipt,
                        conversation.Send(replica.participant, members, subject, 0, [](char*) {}));
  for (int member : members) {
    HLOX_RETURN_IF_ERROR(conversation.Receive(member, replica.participant, subject, stop).status());
  }
  conversation.Flush({receipt}, stop);
  return absl::OkStatus();
}

// Another process may still die, so this one waits for the collective, and watches the others.
// The time runs from when the card has `reached` it.
absl::Status Await(const Member& m, Event& reached) {
  HLOX_ASSIGN_OR_RETURN(const auto done, m.call.device->card.events.Record(m.call.stream));
  auto start = std::chrono::steady_clock::now();
  for (Backoff backoff; !done->IsDone(); backoff.Pause()) {
    if (m.call.cancelled != 0) return absl::CancelledError();
    const auto now = std::chrono::steady_clock::now();
    if (!reached.IsDone()) start = now;
    int status = 0;
    HLOX_RETURN_IF_ERROR(HLOX_CALL(m.nccl, ncclCommGetAsyncError, m.communicator, &status));
    HLOX_RETURN_IF_ERROR(LibraryStatus(status, "NCCL's connection to another process"));
    for (int member : m.op.members()) {
      if (member == m.call.replica.participant) continue;
      HLOX_RETURN_IF_ERROR(m.call.replica.conversation->CheckOn(member, now - start));
    }
  }
  return done->Await();
}

template <absl::Status (*kIssue)(Member&), bool kEveryone = false>
absl::Status Run(const LibraryCall& call) {
  Group op("the collective", call.replica, call.settings.data());
  if (const absl::Status found = op.FindMembers(kEveryone); !found.ok()) {
    return absl::InvalidArgumentError(absl::StrCat("the collective: ", found.message()));
  }
  if (const absl::Status met = Meet(call, op); !met.ok()) {
    if (absl::IsCancelled(met)) return met;
    return absl::InternalError(absl::StrCat("the collective: ", met.message()));
  }
  std::vector<int> devices;
  for (int participant : op.members()) devices.push_back(call.device_ids[participant]);
  HLOX_ASSIGN_OR_RETURN(Session* const nccl, OpenSession<Session>(call.resources));
  HLOX_ASSIGN_OR_RETURN(ncclComm* const communicator, nccl->Among(devices, op.place(), call));
  Member member{call, *nccl, communicator, op};
  std::shared_ptr<Event> reached;
  if (call.replica.conversation != nullptr) {
    HLOX_ASSIGN_OR_RETURN(reached, call.device->card.events.Record(call.stream));
  }
  // In a group, sends don't wait for their receives.
  HLOX_RETURN_IF_ERROR(HLOX_CALL(*nccl, ncclGroupStart, ));
  absl::Status status = kIssue(member);
  status.Update(HLOX_CALL(*nccl, ncclGroupEnd, ));
  if (reached == nullptr) return status;
  if (status.ok()) status = Await(member, *reached);
  // This ends its kernels, so that the card can go on to other work.
  if (!status.ok()) nccl->ncclCommAbort(std::exchange(nccl->communicators[devices], nullptr));
  return status;
}

bool Register(const char* name, absl::Status (*run)(const LibraryCall&)) {
  return RegisterLibraryFunction(name, {run, LibraryKind::kBlocking});
}

[[maybe_unused]] const bool kRegistered[] = {
    Register("nccl_all_reduce", Run<AllReduce>),
    Register("nccl_reduce_scatter", Run<ReduceScatter>),
    Register("nccl_all_gather", Run<AllGather>),
    Register("nccl_all_to_all", Run<AllToAll>),
    Register("nccl_all_to_all_operands", Run<AllToAllOperands>),
    Register("nccl_collective_permute", Run<Forward<&Group::SourcesOfPairs>, true>),
    Register("nccl_collective_broadcast", Run<Forward<&Group::SourcesOfGroups>, true>),
};

}  // namespace
}  // namespace xla::gpu
