#include "xla/pjrt/gpu/host_calls.h"

#include <sys/random.h>

#include <map>
#include <mutex>
#include <optional>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "xla/pjrt/cpu/run_state.h"
#include "xla/pjrt/cpu/settings.h"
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

// The arrays among a feed's leaves. Settings: their count, and then for each the number of its
// buffer, its type, and a list of its dimensions.
struct FeedLeaves {
  explicit FeedLeaves(cpu::Settings settings) {
    for (int64_t count = settings.Next(); count > 0; --count) {
      buffers.push_back(settings.Next());
      ArrayShape& shape = shapes.emplace_back();
      shape.type = static_cast<PrimitiveType>(settings.Next());
      const absl::Span<const int64_t> dimensions = settings.List();
      shape.dimensions.assign(dimensions.begin(), dimensions.end());
    }
  }

  std::vector<int> buffers;
  std::vector<ArrayShape> shapes;
};

absl::Status Infeed(const LibraryCall& call) {
  const FeedLeaves leaves(cpu::Settings(call.settings.data()));
  HLOX_ASSIGN_OR_RETURN(const auto value, call.device->feeds.infeed.Pop(
                                              leaves.shapes, [&] { return call.cancelled != 0; }));
  for (size_t i = 0; i < value.size(); ++i) {
    const std::string& bytes = value[i].bytes;
    HLOX_RETURN_IF_ERROR(Write(call, leaves.buffers[i], bytes.data(), bytes.size()));
  }
  return absl::OkStatus();
}

absl::Status Outfeed(const LibraryCall& call) try {
  const FeedLeaves leaves(cpu::Settings(call.settings.data()));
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

// Settings: the callback's number, the count of operands, the count of all buffers, and their
// sizes. xla/python/host_callbacks.py registers the handler, which is the CPU's too.
absl::Status HostCallback(const LibraryCall& call) {
  using Fail = int32_t (*)(absl::Status* status, const char* message);
  using Handler = void (*)(void* const* buffers, const int64_t* settings, absl::Status*, Fail);
  const auto handler = reinterpret_cast<Handler>(cpu::LookUpSymbol("hlox_host_callback_handler"));
  if (handler == nullptr) return absl::InternalError("this process has no host callbacks");
  const int operands = call.settings[1], count = call.settings[2];
  const absl::Span<const int64_t> sizes = call.settings.subspan(3);
  HLOX_RETURN_IF_ERROR(AwaitStream(call));
  std::vector<std::shared_ptr<void>> copies(count);
  std::vector<void*> table(count);
  for (int i = 0; i < count; ++i) {
    HLOX_ASSIGN_OR_RETURN(copies[i], AllocateOnHost(sizes[i]));
    table[i] = copies[i].get();
    if (i >= operands) continue;
    HLOX_RETURN_IF_ERROR(Download(call.device->card, call.buffers[i].address, table[i], sizes[i]));
  }
  absl::Status status;
  handler(table.data(), call.settings.data(), &status, [](absl::Status* status, const char* text) {
    *status = absl::InternalError(text);
    return 1;
  });
  for (int i = operands; i < count && status.ok(); ++i) status = Write(call, i, table[i], sizes[i]);
  return status;
}

struct Targets {
  std::mutex mutex;
  std::map<std::string, void*> by_name;
};

Targets& CustomCallTargets() {
  static auto* targets = new Targets;
  return *targets;
}

// Settings: the API version, and a list of the bytes of the target's name.
std::string TargetName(absl::Span<const int64_t> settings) {
  return settings.size() < 2 ? "" : std::string(settings.begin() + 2, settings.end());
}

void* FindTarget(absl::Span<const int64_t> settings) {
  Targets& targets = CustomCallTargets();
  std::lock_guard lock(targets.mutex);
  const auto found = targets.by_name.find(TargetName(settings));
  return found == targets.by_name.end() || settings.size() < 2 ? nullptr : found->second;
}

template <typename... Arguments>
void Invoke(void* function, Arguments... arguments) {
  reinterpret_cast<void (*)(Arguments...)>(function)(arguments...);
}

absl::Status CustomCall(const LibraryCall& call) {
  absl::InlinedVector<void*, 16> buffers;
  for (const DeviceSlice& buffer : call.buffers) buffers.push_back(buffer.pointer());
  void* const target = FindTarget(call.settings);
  XlaCustomCallStatus status;
  if (call.settings[0] == 1) {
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

absl::Status ReplicaId(const LibraryCall& call) {
  return WriteId(call, call.participant.replica());
}

absl::Status PartitionId(const LibraryCall& call) {
  return WriteId(call, call.participant.partition());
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
    RegisterLibraryFunction("hlox_host_callback", {HostCallback, LibraryKind::kBlocking}),
    RegisterLibraryFunction(std::string(kCustomCall), {CustomCall, LibraryKind::kEager}),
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
