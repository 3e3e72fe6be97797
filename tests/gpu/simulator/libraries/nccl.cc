// NCCL. A communicator's id is a folder, and each message a file in it, so processes can meet too.

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <sstream>
#include <thread>

#include "tests/gpu/simulator/libraries/library.h"

namespace xla::gpu::simulator {
namespace {

constexpr std::chrono::seconds kPatience{60};

struct Communicator : Object {
  std::string Next(int from, int to, std::map<int, int>& counts) {
    return folder + Format("/%d-%d-%d", from, to, counts[from + to - rank]++);
  }

  void Send(int to, const char* data, size_t bytes) {
    if (std::getenv("HLOX_SIMULATOR_SILENT") != nullptr) return;  // As if it had just died.
    const std::string path = Next(rank, to, sent), draft = path + ".draft";
    std::ofstream(draft, std::ios::binary).write(data, bytes);
    if (std::rename(draft.c_str(), path.c_str()) != 0)
      Fail(kLaunchFailed, "cannot write a message");
  }

  std::string Receive(int from, size_t bytes) {
    const std::string path = Next(from, rank, received);
    const auto deadline = std::chrono::steady_clock::now() + kPatience;
    while (access(path.c_str(), F_OK) != 0) {
      if (is_aborted) return std::string(bytes, kPoison);
      if (std::chrono::steady_clock::now() > deadline)
        Fail(kLaunchFailed, "rank %d never sent", from);
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    std::ostringstream text;
    text << std::ifstream(path, std::ios::binary).rdbuf();
    unlink(path.c_str());
    if (text.str().size() != bytes) Fail(kLaunchFailed, "rank %d sent another size", from);
    return text.str();
  }

  std::string folder;
  int size = 0, rank = 0;
  std::map<int, int> sent, received;  // By peer.
  std::atomic<bool> is_aborted = false;
};

// All of a group's calls send before any of them receives.
struct Call {
  CUstream stream;
  std::function<void(Task&)> send, receive;
};

thread_local std::optional<std::vector<Call>> group;

// Calls `visit` with a value of the type.
template <typename Visit>
void WithType(int type, Visit visit) {
  switch (type) {
    case kNcclS8:
      return visit(int8_t{});
    case kNcclU8:
      return visit(uint8_t{});
    case kNcclS32:
      return visit(int32_t{});
    case kNcclU32:
      return visit(uint32_t{});
    case kNcclS64:
      return visit(int64_t{});
    case kNcclU64:
      return visit(uint64_t{});
    case kNcclF32:
      return visit(float{});
    case kNcclF64:
      return visit(double{});
  }
  Fail(kInvalidValue, "%d is not a type", type);
}

size_t Bytes(size_t count, int type) {
  WithType(type, [&](auto zero) { count *= sizeof(zero); });
  return count;
}

void Fold(char* totals, const std::string& values, int type, int op) {
  WithType(type, [&](auto zero) {
    using T = decltype(zero);
    using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
    for (size_t i = 0; i < values.size() / sizeof(T); ++i) {
      T &x = reinterpret_cast<T*>(totals)[i], y = reinterpret_cast<const T*>(values.data())[i];
      if (op == kNcclSum) x = Wrapping(x) + Wrapping(y);
      if (op == kNcclProduct) x = Wrapping(x) * Wrapping(y);
      if (op == kNcclMax) x = x != x || y > x ? y : x;  // Like the real one, it drops NaN.
      if (op == kNcclMin) x = x != x || y < x ? y : x;
    }
  });
}

// Each member sends every other `bytes`, its own part if it `scatters`. They are joined by `op`, or
// without one laid side by side.
int Exchange(const char* function, const void* in, void* out, size_t count, int type,
             std::optional<int> op, bool scatters, ncclComm* handle, CUstream stream) {
  return Guard(function, [&] {
    HLOX_REQUIRE(group && (!op || (*op >= kNcclSum && *op <= kNcclMin)));
    const auto self = FindOwn<Communicator>(handle);
    const size_t bytes = Bytes(count, type);
    if (bytes == 0) return;
    const auto send = [=](Task& task) {
      const char* data = task.Read(in, bytes * (scatters ? self->size : 1));
      for (int to = 0; to < self->size; ++to) self->Send(to, data + scatters * to * bytes, bytes);
    };
    const auto receive = [=](Task& task) {
      char* result = task.Write(out, bytes * (op ? 1 : self->size));
      for (int from = 0; from < self->size; ++from) {
        const std::string part = self->Receive(from, bytes);
        if (op && from > 0) {
          Fold(result, part, type, *op);
        } else {
          part.copy(result + from * bytes, bytes);
        }
      }
    };
    group->push_back({stream, send, receive});
  });
}

}  // namespace

int ncclGetUniqueId(NcclId* id) {
  return Guard(__func__, [&] {
    std::snprintf(id->bytes, sizeof(id->bytes), "%s/hlox-nccl-XXXXXX", P_tmpdir);
    if (mkdtemp(id->bytes) == nullptr) Fail(kInvalidValue, "cannot make %s", id->bytes);
    static auto& made = *new std::vector<std::string>;
    if (made.empty()) {
      std::atexit([] {
        for (const std::string& folder : made) rmdir(folder.c_str());
      });
    }
    made.push_back(id->bytes);
  });
}

int ncclCommInitRank(ncclComm** handle, int size, NcclId id, int rank) {
  return Guard(__func__, [&] {
    HLOX_REQUIRE(rank >= 0 && rank < size && access(id.bytes, W_OK) == 0);
    const auto self = std::make_shared<Communicator>();
    self->device = &CurrentDevice();
    self->folder = id.bytes;
    self->size = size;
    self->rank = rank;
    *handle = static_cast<ncclComm*>(Publish(self));
  });
}

int ncclCommAbort(ncclComm* handle) {
  return Guard(__func__, [&] { Withdraw<Communicator>(handle)->is_aborted = true; });
}

int ncclCommGetAsyncError(ncclComm* handle, int* status) {
  *status = 0;
  return Guard(__func__, [&] { Find<Communicator>(handle); });
}

int ncclGroupStart() {
  return Guard(__func__, [&] {
    HLOX_REQUIRE(!group);
    group.emplace();
  });
}

int ncclGroupEnd() {
  return Guard(__func__, [&] {
    HLOX_REQUIRE(group);
    const std::vector<Call> calls = *std::exchange(group, std::nullopt);
    for (const auto part : {&Call::send, &Call::receive}) {
      for (const Call& call : calls) {
        if (call.*part) OwnStream(call.stream)->Enqueue({"a collective", call.*part});
        OwnStream(call.stream)->Start();
      }
    }
  });
}

int ncclAllReduce(const void* in, void* out, size_t count, int type, int op, ncclComm* handle,
                  CUstream stream) {
  return Exchange(__func__, in, out, count, type, op, false, handle, stream);
}

int ncclReduceScatter(const void* in, void* out, size_t count, int type, int op, ncclComm* handle,
                      CUstream stream) {
  return Exchange(__func__, in, out, count, type, op, true, handle, stream);
}

int ncclAllGather(const void* in, void* out, size_t count, int type, ncclComm* handle,
                  CUstream stream) {
  return Exchange(__func__, in, out, count, type, std::nullopt, false, handle, stream);
}

int ncclSend(const void* in, size_t count, int type, int peer, ncclComm* handle, CUstream stream) {
  return Guard(__func__, [&] {
    const auto self = FindOwn<Communicator>(handle);
    HLOX_REQUIRE(group && peer >= 0 && peer < self->size);
    const size_t bytes = Bytes(count, type);
    const auto send = [=](Task& task) { self->Send(peer, task.Read(in, bytes), bytes); };
    if (bytes > 0) group->push_back({stream, send, nullptr});
  });
}

int ncclRecv(void* out, size_t count, int type, int peer, ncclComm* handle, CUstream stream) {
  return Guard(__func__, [&] {
    const auto self = FindOwn<Communicator>(handle);
    HLOX_REQUIRE(group && peer >= 0 && peer < self->size);
    const size_t bytes = Bytes(count, type);
    const auto receive = [=](Task& task) {
      self->Receive(peer, bytes).copy(task.Write(out, bytes), bytes);
    };
    if (bytes > 0) group->push_back({stream, nullptr, receive});
  });
}

}  // namespace xla::gpu::simulator
