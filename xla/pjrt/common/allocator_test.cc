#include "xla/pjrt/common/allocator.h"

#include <cstring>
#include <random>
#include <set>
#include <thread>
#include <vector>

#include "gtest/gtest.h"

namespace xla {
namespace {

constexpr int64_t kMegabyte = 1 << 20;

uintptr_t Address(void* data) { return reinterpret_cast<uintptr_t>(data); }

TEST(AllocatorTest, BlocksAreAlignedAndLargeEnoughWhenReused) {
  Allocator allocator(64 * kMegabyte);
  for (int64_t size = 0; size < 5 * kMegabyte; size += size / 50 + 1) {
    void* data = allocator.Allocate(size);
    ASSERT_NE(data, nullptr);
    EXPECT_EQ(Address(data) % Allocator::kAlignment, 0u);
    std::memset(data, 1, size);
    EXPECT_EQ(allocator.stats().bytes_in_use, size);
    allocator.Free(data, size);
  }
}

TEST(AllocatorTest, ReusesTheMostRecentlyFreedBlock) {
  Allocator allocator(64 * kMegabyte);
  for (int64_t size : {int64_t{100}, 3 * kMegabyte}) {
    void *first = allocator.Allocate(size), *second = allocator.Allocate(size);
    allocator.Free(first, size);
    allocator.Free(second, size);
    EXPECT_EQ(allocator.Allocate(size - 1), second);
    EXPECT_EQ(allocator.Allocate(size), first);
    allocator.Free(first, size);
    allocator.Free(second, size - 1);
  }
}

TEST(AllocatorTest, StaggersLargeBlocks) {
  Allocator allocator(0);
  for (int64_t size : {kMegabyte / 4, 4 * kMegabyte}) {
    std::set<uintptr_t> offsets;
    for (int i = 0; i < 16; ++i) {
      void* data = allocator.Allocate(size);
      offsets.insert(Address(data) % 4096);
      allocator.Free(data, size);
    }
    EXPECT_EQ(offsets.size(), 16u);
  }
}

TEST(AllocatorTest, EvictsTheOldestBeyondItsLimit) {
  Allocator allocator(5 * kMegabyte);
  for (int64_t size : {1, 2, 3, 6})
    allocator.Free(allocator.Allocate(size * kMegabyte), size * kMegabyte);
  EXPECT_EQ(allocator.stats().bytes_cached, 5 * kMegabyte);
  EXPECT_EQ(allocator.stats().peak_bytes_in_use, 6 * kMegabyte);
  allocator.Trim();
  EXPECT_EQ(allocator.stats().bytes_cached, 0);
}

TEST(AllocatorTest, ImpossibleRequestsGiveNull) {
  Allocator allocator(kMegabyte);
  for (int64_t size : {int64_t{-1}, int64_t{1} << 47, INT64_MAX})
    EXPECT_EQ(allocator.Allocate(size), nullptr);
  EXPECT_EQ(allocator.stats().bytes_in_use, 0);
}

TEST(AllocatorTest, ThreadsNeverShareABlock) {
  Allocator allocator(kMegabyte / 4);
  std::vector<std::thread> threads;
  for (char mark = 1; mark <= 8; ++mark) {
    threads.emplace_back([&, mark] {
      std::minstd_rand random(mark);
      for (int i = 0; i < 500; ++i) {
        const int64_t size = 1 << random() % 17;
        char* data = static_cast<char*>(allocator.Allocate(size));
        std::memset(data, mark, size);
        std::this_thread::yield();
        EXPECT_TRUE(std::string(data, size) == std::string(size, mark));
        allocator.Free(data, size);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(allocator.stats().bytes_in_use, 0);
}

}  // namespace
}  // namespace xla
