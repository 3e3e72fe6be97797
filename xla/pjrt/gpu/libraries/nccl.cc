// Collectives. Their settings are the CPU's, which xla/pjrt/cpu/collectives.cc describes.

#include <algorithm>
#include <cstring>
#include <map>
#include <vector>

#include "absl/strings/str_join.h"
#include "xla/kernels/run_state.h"
#include "xla/pjrt/cpu/collective.h"
#include "xla/pjrt/gpu/libraries/loading.h"

namespace xla::gpu {
namespace {

using cpu::Ids;

struct Session : Nccl {
  // Its streams are idle, and unlike destroying, aborting doesn't wait for the other members.
  ~Session() {
    for (const auto& [devices, communicator] : communicators) ncclCommAbort(communicator);
  }

  absl::Status Open(const LibraryCall&) { return absl::OkStatus(); }

  // The first time, it waits for all of the devices.
  absl::StatusOr<ncclComm*> Among(const std::vector<int>& devices, int rank,
                                  const LibraryCall& call) {
    if (const auto found = communicators.find(devices); found != communicators.end()) {
      return found->second;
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

  std::map<std::vector<int>, ncclComm*> communicators;  // By the ids of their devices, in order.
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
  absl::Status ExpectSize(bool fits) const {
    if (fits) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat("its shapes don't fit a group of ", size));
  }

  const LibraryCall& call;
  const Session& nccl;
  ncclComm* const communicator;
  const cpu::Collective& op;
  const int size = op.size();
  const size_t count = call.buffers.size() / 2;
  cpu::Settings numbers = op.numbers();
};

struct Folding {
  // xla/backends/gpu/library/nccl.py lets no other reducers or types through.
  explicit Folding(cpu::Settings& numbers) {
    constexpr int kOps[] = {kNcclSum, kNcclProduct, kNcclMax, kNcclMin};
    constexpr std::pair<PrimitiveType, int> kTypes[] = {
        {S8, kNcclS8},   {U8, kNcclU8},   {S32, kNcclS32}, {U32, kNcclU32},
        {S64, kNcclS64}, {U64, kNcclU64}, {F32, kNcclF32}, {F64, kNcclF64}};
    if (const uint64_t reduction = numbers.Next(); reduction < std::size(kOps))
      op = kOps[reduction];
    const auto element = static_cast<PrimitiveType>(numbers.Next());
    for (const auto& [ours, theirs] : kTypes) type = ours == element ? theirs : type;
    width = ByteWidth(element);
  }

  int op = -1, type = -1;
  int64_t width;
};

absl::Status AllReduce(Member& m) {
  const Folding folding(m.numbers);
  const Ids sizes = m.numbers.List();
  for (size_t i = 0; i < sizes.size(); ++i) {
    HLOX_RETURN_IF_ERROR(HLOX_CALL(m.nccl, ncclAllReduce, m.In(i), m.Out(i), sizes[i], folding.type,
                                   folding.op, m.communicator, m.call.stream));
  }
  return absl::OkStatus();
}

// Calls `move(operand, a piece's offset, a whole's offset, a piece's length)` for each row.
template <typename Move>
absl::Status ForEachRow(Member& m, Move move) {
  const Ids rows = m.numbers.List(), pieces = m.numbers.List(), wholes = m.numbers.List();
  for (size_t i = 0; i < rows.size(); ++i) {
    HLOX_RETURN_IF_ERROR(m.ExpectSize(pieces[i] * m.size == wholes[i]));
    for (int64_t row = 0; row < rows[i]; ++row) {
      HLOX_RETURN_IF_ERROR(move(i, row * pieces[i], row * wholes[i], pieces[i]));
    }
  }
  return absl::OkStatus();
}

absl::Status ReduceScatter(Member& m) {
  const Folding f(m.numbers);
  return ForEachRow(m, [&](size_t i, int64_t piece, int64_t whole, int64_t length) {
    return HLOX_CALL(m.nccl, ncclReduceScatter, m.In(i, whole * f.width), m.Out(i, piece * f.width),
                     length, f.type, f.op, m.communicator, m.call.stream);
  });
}

absl::Status AllGather(Member& m) {
  return ForEachRow(m, [&](size_t i, int64_t piece, int64_t whole, int64_t bytes) {
    return HLOX_CALL(m.nccl, ncclAllGather, m.In(i, piece), m.Out(i, whole), bytes, kNcclU8,
                     m.communicator, m.call.stream);
  });
}

absl::Status AllToAll(Member& m) {
  const int64_t rows = m.numbers.Next(), split = m.numbers.Next(), whole = m.numbers.Next();
  HLOX_RETURN_IF_ERROR(m.ExpectSize(split % m.size == 0));
  const int64_t piece = whole / m.size;
  for (int64_t i = 0; i < rows * m.size; ++i) {
    HLOX_RETURN_IF_ERROR(m.Send(m.In(0, i * piece), piece, i % m.size));
    HLOX_RETURN_IF_ERROR(m.Receive(m.Out(0, i * piece), piece, i % m.size));
  }
  return absl::OkStatus();
}

absl::Status AllToAllOperands(Member& m) {
  const int64_t count = m.numbers.Next(), bytes = m.numbers.Next();
  HLOX_RETURN_IF_ERROR(m.ExpectSize(count == m.size));
  for (int peer = 0; peer < m.size; ++peer) {
    HLOX_RETURN_IF_ERROR(m.Send(m.In(peer), bytes, peer));
    HLOX_RETURN_IF_ERROR(m.Receive(m.Out(peer), bytes, peer));
  }
  return absl::OkStatus();
}

template <std::vector<int64_t> (cpu::Collective::*kSources)() const>
absl::Status Forward(Member& m) {
  const std::vector<int64_t> sources = (m.op.*kSources)();
  const int64_t source = sources[m.op.place()];
  const Ids bytes = m.numbers.List();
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

template <absl::Status (*kIssue)(Member&), bool kEveryone = false>
absl::Status Run(const LibraryCall& call) {
  cpu::RunState state(nullptr, &call.replica);
  cpu::RunContext context{nullptr, &call.cancelled, &state};
  cpu::Collective op("the collective", &context, nullptr, call.settings.data());
  if (!op.Join(kEveryone)) return absl::InvalidArgumentError(state.error());
  // NCCL would wait for ever for a member that never comes, so those of one process meet first.
  if (call.replica.rendezvous != nullptr) {
    const cpu::RunStatus met = op.Exchange(cpu::Audience::kAll, {}, [](int, int, cpu::Visit) {});
    if (met == cpu::kCancelled) return absl::CancelledError();
    if (met != cpu::kOk) return absl::InternalError(state.error());
  }
  std::vector<int> devices;
  for (int participant : op.members()) devices.push_back(call.device_ids[participant]);
  HLOX_ASSIGN_OR_RETURN(Session* const nccl, OpenSession<Session>(call));
  HLOX_ASSIGN_OR_RETURN(ncclComm* const communicator, nccl->Among(devices, op.place(), call));
  Member member{call, *nccl, communicator, op};
  // In a group, sends don't wait for their receives.
  HLOX_RETURN_IF_ERROR(HLOX_CALL(*nccl, ncclGroupStart, ));
  absl::Status status = kIssue(member);
  status.Update(HLOX_CALL(*nccl, ncclGroupEnd, ));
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
    Register("nccl_collective_permute", Run<Forward<&cpu::Collective::SourcesOfPairs>, true>),
    Register("nccl_collective_broadcast", Run<Forward<&cpu::Collective::SourcesOfGroups>, true>),
};

}  // namespace
}  // namespace xla::gpu
