// Device memory and pinned host memory, with a check of every use of either.

#ifndef HLOX_TESTS_GPU_SIMULATOR_MEMORY_H_
#define HLOX_TESTS_GPU_SIMULATOR_MEMORY_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace xla::gpu::simulator {

// A device address is one that the host cannot map, and is never given out twice.
using Address = unsigned long long;

inline constexpr int kHost = -1;      // In place of a device's ordinal.
inline constexpr int kPoison = 0xff;  // In fresh memory: a NaN of every float type.

// For each stream, how many of its operations are known to have finished.
class Clock {
 public:
  uint64_t operator[](size_t stream) const { return stream < ticks_.size() ? ticks_[stream] : 0; }
  void Advance(size_t stream, uint64_t tick);
  void Join(const Clock& other);

 private:
  std::vector<uint64_t> ticks_;
};

struct Allocation;
struct Extent {
  Address begin, end;
  int device;
};

Address Allocate(int device, size_t bytes);
// Fails if `known` leaves out an operation that has used the memory.
void Free(Address address, bool on_host, const Clock& known);
size_t BytesInUse(int device);
// The allocation that holds all of the bytes. Fails if there is none.
Extent Locate(Address address, size_t bytes);

// One operation of a stream, while it runs. All of its uses of memory go through here.
class Task {
 public:
  Task(std::string name, int device, uint64_t reachable, int stream, Clock clock)
      : name_(std::move(name)),
        device_(device),
        reachable_(reachable),
        stream_(stream),
        clock_(std::move(clock)) {}

  const std::string& name() const { return name_; }
  const Clock& clock() const { return clock_; }
  // Copies reach every device, whether peer access is enabled or not.
  void ReachAllDevices() { reachable_ = ~uint64_t{0}; }

  // Where the bytes really are, until the task ends.
  char* Map(Address address, size_t bytes);
  // Fails if another stream has used the bytes, either use writes, and nothing orders the two.
  void Note(Address address, size_t bytes, bool writes);

  template <typename T = char>
  const T* Read(const void* pointer, size_t count) {
    return static_cast<const T*>(Use(pointer, count * sizeof(T), alignof(T), false));
  }
  template <typename T = char>
  T* Write(void* pointer, size_t count) {
    return static_cast<T*>(Use(pointer, count * sizeof(T), alignof(T), true));
  }

 private:
  void* Use(const void* pointer, size_t bytes, size_t alignment, bool writes);

  std::string name_;
  int device_;
  uint64_t reachable_;  // A bit for each peer.
  int stream_;
  Clock clock_;
  std::vector<std::shared_ptr<Allocation>> held_;
};

}  // namespace xla::gpu::simulator

#endif  // HLOX_TESTS_GPU_SIMULATOR_MEMORY_H_
