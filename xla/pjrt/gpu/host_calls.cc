#include "xla/pjrt/gpu/host_calls.h"

#include <sys/random.h>

#include <map>
#include <mutex>
#include <optional>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "xla/kernels/run_state.h"
#include "xla/pjrt/common/feed_leaves.h"
#include "xla/pjrt/ffi/call.h"
#include "xla/pjrt/gpu/device.h"
#include "xla/pjrt/gpu/driver.h"
#include "xla/pjrt/gpu/transfers.h"
#include "xla/service/custom_call_status.h"

namespace xla::gpu {
namespace {

absl::Status AwaitStream(const LibraryCall& call) {
  HLOX_ASSIGN_OR_RETURN(const auto event, call.device->card.events.Record(call.stream));
  return event->Await(call.cancelled);
}

absl::Status Write(const LibraryCall& call, int buffer, const void* data, int64_t bytes) {
  return Upload(call.device->card, call.stream, data, call.buffers[buffer].address, bytes);
}

absl::Status Infeed(const LibraryCall& call) {
  const FeedLeaves leaves(call.settings.data());
  HLOX_ASSIGN_OR_RETURN(const auto value, call.device->feeds.infeed.Pop(
                                              leaves.shapes, [&] { return call.cancelled != 0; }));
  for (size_t i = 0; i < value.size(); ++i) {
    const std::string& bytes = value[i].bytes;
    HLOX_RETURN_IF_ERROR(Write(call, leaves.buffers[i], bytes.data(), bytes.size()));
  }
  return absl::OkStatus();
}

absl::Status Outfeed(const LibraryCall& call) try {
  const FeedLeaves leaves(call.settings.data());
  HLOX_RETURN_IF_ERROR(AwaitStream(call));
  std::vector<HostArray> value;
  for (size_t i = 0; i < leaves.shapes.size(); ++i) {
    const int64_t size = leaves.shapes[i].ByteSize();
    value.push_back({leaves.shapes[i], std::string(size, '\0')});
    HLOX_RETURN_IF_ERROR(Download(call.device->card, call.buffers[leaves.buffers[i]].address,
                                  value.back().bytes.data(), size));
  }
  call.device->feeds.outfeed.Push(std::move(value));
  return absl::OkStatus();
} catch (const std::bad_alloc&) {
  return absl::ResourceExhaustedError(
      "out of memory for values that the host has not taken from the outfeed");
}

// Calls `compute` on copies of the buffers in the host's memory, and then scratch memory.
absl::Status WithCopies(const LibraryCall& call, size_t operands, int64_t scratch_bytes,
                        absl::FunctionRef<absl::Status(void* const*)> compute) {
  HLOX_RETURN_IF_ERROR(AwaitStream(call));
  const size_t count = call.buffers.size();
  std::vector<std::shared_ptr<void>> copies(count + 1);
  std::vector<void*> table(count + 1);
  for (size_t i = 0; i <= count; ++i) {
    const int64_t size = i < count ? call.buffers[i].size : scratch_bytes;
    HLOX_ASSIGN_OR_RETURN(copies[i], AllocateOnHost(size));
    table[i] = copies[i].get();
    if (i >= operands) continue;
    HLOX_RETURN_IF_ERROR(Download(call.device->card, call.buffers[i].address, table[i], size));
  }
  HLOX_RETURN_IF_ERROR(compute(table.data()));
  for (size_t i = operands; i < count; ++i) {
    HLOX_RETURN_IF_ERROR(Write(call, i, table[i], call.buffers[i].size));
  }
  return absl::OkStatus();
}

// Runs the CPU's library function that `opaque` names.
absl::Status OnHost(const LibraryCall& call) {
  const auto& record = call.As<records::OnHost>();
  const std::string symbol(call.opaque);
  const auto function = reinterpret_cast<xla::LibraryFunction>(LookUpSymbol(symbol));
  if (function == nullptr) return absl::InternalError("the host has no function " + symbol);
  if (record.is_collective && call.replica.rendezvous == nullptr) {
    return absl::FailedPreconditionError(
        "collectives between processes need NCCL, which `pip install 'hlox[gpu]'` installs");
  }
  return WithCopies(call, record.operands, record.scratch_bytes, [&](void* const* buffers) {
    RunState state(nullptr, &call.replica);
    RunContext context{buffers, &call.cancelled, &state};
    if (function(&context, buffers, record.settings(), nullptr) == kCancelled) {
      return absl::CancelledError();
    }
    return absl::Status(absl::StatusCode{state.error_code()}, state.error());
  });
}

struct Targets {
  std::mutex mutex;
  std::map<std::string, void*> by_name;
};

Targets& CustomCallTargets() {
  static auto* targets = new Targets;
  return *targets;
}

// Whether the settings are exactly one record. They come from a file.
bool IsWhole(absl::Span<const int64_t> settings) {
  return settings.size() * sizeof(int64_t) > sizeof(records::GpuCustomCall) &&
         End(records::As<records::GpuCustomCall>(settings.data())) == settings.end();
}

std::string TargetName(absl::Span<const int64_t> settings) {
  if (!IsWhole(settings)) return "";
  const auto name = records::As<records::GpuCustomCall>(settings.data()).target();
  return {name.begin(), name.end()};
}

void* FindTarget(absl::Span<const int64_t> settings) {
  Targets& targets = CustomCallTargets();
  std::lock_guard lock(targets.mutex);
  const auto found = targets.by_name.find(TargetName(settings));
  return found == targets.by_name.end() || !IsWhole(settings) ? nullptr : found->second;
}

template <typename... Arguments>
void Invoke(void* function, Arguments... arguments) {
  reinterpret_cast<void (*)(Arguments...)>(function)(arguments...);
}

absl::InlinedVector<void*, 16> Pointers(const LibraryCall& call) {
  absl::InlinedVector<void*, 16> buffers;
  for (const DeviceSlice& buffer : call.buffers) buffers.push_back(buffer.pointer());
  return buffers;
}

absl::Status FfiCall(const LibraryCall& call) {
  const auto allocate = [&](int64_t bytes) { return call.device->allocator->Allocate(bytes); };
  return ffi::Call(call.settings.data(), Pointers(call).data(),
                   {call.replica, static_cast<void*>(call.stream), allocate});
}

absl::Status CustomCall(const LibraryCall& call) {
  absl::InlinedVector<void*, 16> buffers = Pointers(call);
  void* const target = FindTarget(call.settings);
  XlaCustomCallStatus status;
  if (call.As<records::GpuCustomCall>().api_version == 1) {
    Invoke(target, call.stream, buffers.data(), call.opaque.data(), call.opaque.size());
  } else {
    Invoke(target, call.stream, buffers.data(), call.opaque.data(), call.opaque.size(), &status);
  }
  if (!status.message) return absl::OkStatus();
  return absl::InternalError(absl::StrCat("custom-call target '",
                                          absl::CHexEscape(TargetName(call.settings)),
                                          "' failed: ", *status.message));
}

// Byte by byte, so that a graph can record it without holding any of the host's memory.
absl::Status WriteId(const LibraryCall& call, uint32_t id) {
  const CUdeviceptr address = call.buffers[0].address;
  HLOX_RETURN_IF_ERROR(HLOX_CUDA(MemsetD8Async, address, 0, sizeof(id), call.stream));
  for (int offset = 0; id != 0; ++offset, id >>= 8) {
    HLOX_RETURN_IF_ERROR(HLOX_CUDA(MemsetD8Async, address + offset, id & 0xFF, 1, call.stream));
  }
  return absl::OkStatus();
}

absl::Status ReplicaId(const LibraryCall& call) { return WriteId(call, call.replica.replica_id()); }

absl::Status PartitionId(const LibraryCall& call) {
  return WriteId(call, call.replica.partition_id());
}

// As on the CPU, each call starts at a random place among 2^128 counters.
absl::Status RngState(const LibraryCall& call) {
  char state[16];
  if (getentropy(state, sizeof(state)) == 0) return Write(call, 0, state, sizeof(state));
  return absl::InternalError("the system gave no entropy for random numbers");
}

[[maybe_unused]] const bool kRegistered[] = {
    RegisterLibraryFunction("hlox_infeed", {Infeed, LibraryKind::kBlocking}),
    RegisterLibraryFunction("hlox_outfeed", {Outfeed, LibraryKind::kBlocking}),
    RegisterLibraryFunction("hlox_on_host", {OnHost, LibraryKind::kBlocking}),
    RegisterLibraryFunction(std::string(kCustomCall), {CustomCall, LibraryKind::kEager}),
    RegisterLibraryFunction("hlox_ffi_call", {FfiCall, LibraryKind::kEager}),
    RegisterLibraryFunction("hlox_replica_id", {ReplicaId, LibraryKind::kCapturable}),
    RegisterLibraryFunction("hlox_partition_id", {PartitionId, LibraryKind::kCapturable}),
    RegisterLibraryFunction("hlox_rng_state", {RngState, LibraryKind::kEager}),
};

}  // namespace

void RegisterCustomCallTarget(const std::string& name, void* target) {
  std::lock_guard lock(CustomCallTargets().mutex);
  CustomCallTargets().by_name[name] = target;
}

absl::Status CheckCustomCall(absl::string_view instruction, absl::Span<const int64_t> settings) {
  if (FindTarget(settings) != nullptr) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      instruction, ": unknown custom-call target '", absl::CHexEscape(TargetName(settings)),
      "': register it with register_custom_call_target, for the platform \"gpu\""));
}

}  // namespace xla::gpu
