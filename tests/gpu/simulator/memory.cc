#include "tests/gpu/simulator/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>

#include "tests/gpu/simulator/error.h"

namespace xla::gpu::simulator {

struct Allocation {
  struct Use {
    Address begin, end;
    bool writes;
    int stream;
    uint64_t tick;
    std::string name;
  };

  ~Allocation() { munmap(data, extent.end - extent.begin); }

  Extent extent;
  char* data;
  std::vector<bool> poisoned;  // By chunk, at first use, so that a large pool costs nothing.
  std::vector<Use> history;
};

namespace {

constexpr size_t kChunk = 1 << 16;
constexpr size_t kLongestHistory = 512;
constexpr Address kGap = 1 << 24;  // Between allocations, so that an overrun reaches no other.

struct Heap {
  std::mutex mutex;
  std::map<Address, std::shared_ptr<Allocation>> allocations;
  std::map<int, size_t> bytes_in_use;
  Address next = Address{1} << 52;
};

Heap& heap = *new Heap;

const std::shared_ptr<Allocation>& Find(Address address, size_t bytes) {
  auto found = heap.allocations.upper_bound(address);
  if (found != heap.allocations.begin()) {
    const Extent& extent = (--found)->second->extent;
    if (address < extent.end && bytes <= extent.end - address) return found->second;
    if (address < extent.end + kChunk) {
      Fail(kIllegalAddress, "%zu bytes at offset %llu are outside an allocation of %llu bytes",
           bytes, address - extent.begin, extent.end - extent.begin);
    }
  }
  Fail(kIllegalAddress, "address 0x%llx is not allocated: it is freed, pageable or wild", address);
}

}  // namespace

void Clock::Advance(size_t stream, uint64_t tick) {
  if (stream >= ticks_.size()) ticks_.resize(stream + 1);
  ticks_[stream] = std::max(ticks_[stream], tick);
}

void Clock::Join(const Clock& other) {
  for (size_t stream = other.ticks_.size(); stream-- > 0;) Advance(stream, other[stream]);
}

Address Allocate(int device, size_t bytes) {
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (data == MAP_FAILED) Fail(kOutOfMemory, "the host cannot map %zu bytes", bytes);
  const std::lock_guard lock(heap.mutex);
  Address address = reinterpret_cast<Address>(data);
  if (device == kHost) {
    std::memset(data, kPoison, std::min<size_t>(bytes, 1 << 20));
  } else {
    address = heap.next + 256;  // The alignment that CUDA promises, and no more.
    heap.next += (bytes / kGap + 2) * kGap;
  }
  heap.allocations[address].reset(
      new Allocation{{address, address + bytes, device},
                     static_cast<char*>(data),
                     std::vector<bool>(bytes / kChunk + 1, device == kHost),
                     {}});
  heap.bytes_in_use[device] += bytes;
  return address;
}

void Free(Address address, bool on_host, const Clock& known) {
  const std::lock_guard lock(heap.mutex);
  const auto found = heap.allocations.find(address);
  if (found == heap.allocations.end() || (found->second->extent.device == kHost) != on_host) {
    Fail(kInvalidValue, "0x%llx is not the start of a live allocation of that kind", address);
  }
  const std::shared_ptr<Allocation> freed = found->second;
  heap.allocations.erase(found);
  heap.bytes_in_use[freed->extent.device] -= freed->extent.end - address;
  for (const Allocation::Use& use : freed->history) {
    if (use.tick > known[use.stream]) {
      Fail(kIllegalAddress, "memory was freed with no wait for %s on stream %d", use.name.c_str(),
           use.stream);
    }
  }
}

size_t BytesInUse(int device) {
  const std::lock_guard lock(heap.mutex);
  return heap.bytes_in_use[device];
}

Extent Locate(Address address, size_t bytes) {
  const std::lock_guard lock(heap.mutex);
  return Find(address, bytes)->extent;
}

char* Task::Map(Address address, size_t bytes) {
  const std::lock_guard lock(heap.mutex);
  const std::shared_ptr<Allocation>& allocation = Find(address, bytes);
  const auto [begin, end, device] = allocation->extent;
  if (device != kHost && device != device_ && !(reachable_ >> device & 1)) {
    Fail(kIllegalAddress, "device %d uses memory of device %d without peer access", device_,
         device);
  }
  if (std::find(held_.begin(), held_.end(), allocation) == held_.end()) held_.push_back(allocation);
  const size_t offset = address - begin;
  for (size_t chunk = offset / kChunk; chunk * kChunk < offset + bytes; ++chunk) {
    if (allocation->poisoned[chunk]) continue;
    allocation->poisoned[chunk] = true;
    std::memset(allocation->data + chunk * kChunk, kPoison,
                std::min<size_t>(kChunk, end - begin - chunk * kChunk));
  }
  return allocation->data + offset;
}

void Task::Note(Address address, size_t bytes, bool writes) {
  const std::lock_guard lock(heap.mutex);
  std::vector<Allocation::Use>& history = Find(address, bytes)->history;
  const Address end = address + bytes;
  for (const Allocation::Use& use : history) {
    const bool overlaps = use.begin < end && address < use.end;
    if (overlaps && (writes || use.writes) && use.tick > clock_[use.stream]) {
      Fail(kLaunchFailed,
           "streams race: stream %d %s 0x%llx with no wait for stream %d, where %s %s", stream_,
           writes ? "writes" : "reads", std::max(address, use.begin), use.stream, use.name.c_str(),
           use.writes ? "writes it" : "reads it");
    }
  }
  const auto is_outdated = [&](const Allocation::Use& use) {
    return address <= use.begin && use.end <= end &&
           (writes || (!use.writes && use.stream == stream_));
  };
  history.erase(std::remove_if(history.begin(), history.end(), is_outdated), history.end());
  if (history.size() == kLongestHistory) {
    history.erase(history.begin(), history.begin() + kLongestHistory / 2);
  }
  history.push_back({address, end, writes, stream_, clock_[stream_], name_});
}

void* Task::Use(const void* pointer, size_t bytes, size_t alignment, bool writes) {
  if (bytes == 0) return nullptr;
  const auto address = reinterpret_cast<Address>(pointer);
  if (address % alignment) {
    Fail(kMisalignedAddress, "0x%llx is not a multiple of %zu", address, alignment);
  }
  char* data = Map(address, bytes);
  Note(address, bytes, writes);
  return data;
}

}  // namespace xla::gpu::simulator
