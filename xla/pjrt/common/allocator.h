// Memory for buffers and arenas.
//
// Freed blocks are kept, and the most recently freed one of the right size is handed out first. So
// a program that runs again and again takes no page faults, and finds its memory in the caches.

#ifndef HLOX_XLA_PJRT_COMMON_ALLOCATOR_H_
#define HLOX_XLA_PJRT_COMMON_ALLOCATOR_H_

#include <array>
#include <cstdint>
#include <mutex>

namespace xla {

class Allocator {
 public:
  static constexpr int64_t kAlignment = 64;

  struct Stats {
    int64_t bytes_in_use = 0;  // As requested, without rounding.
    int64_t peak_bytes_in_use = 0;
    int64_t bytes_cached = 0;
    int64_t num_allocs = 0;
  };

  explicit Allocator(int64_t cache_limit) : cache_limit_(cache_limit) {}
  ~Allocator() { Trim(); }

  // The process's allocator, which is never destroyed.
  static Allocator& Default();

  // Returns null if there is not enough memory. No bytes still get an address.
  void* Allocate(int64_t bytes);
  void Free(void* data, int64_t bytes);

  // Gives all cached blocks back to the system.
  void Trim();

  Stats stats();
  void ResetPeak();

 private:
  // A cached block holds its own links, in two circular lists that run from newest to oldest.
  struct Links {
    Links* older = this;
    Links* newer = this;

    void Push(Links* entry);
    void Unlink();
  };
  struct Block;

  void TrimTo(int64_t bytes, std::unique_lock<std::mutex>& lock);
  void Remove(Block* block);

  const int64_t cache_limit_;
  std::mutex mutex_;
  Stats stats_;
  uint32_t fresh_blocks_ = 0;
  Links all_;
  std::array<Links, 384> by_size_;
};

}  // namespace xla

#endif  // HLOX_XLA_PJRT_COMMON_ALLOCATOR_H_
