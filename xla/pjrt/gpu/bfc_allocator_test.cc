#include "xla/pjrt/gpu/bfc_allocator.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <random>
#include <thread>
#include <vector>

#include "gtest/gtest.h"

namespace xla::gpu {
namespace {

constexpr int64_t kUnit = BfcAllocator::kAlignment;

// The host's memory, of which only `capacity` bytes can be had at once.
struct HostMemory {
  BfcAllocator::RegionSource Source() {
    return [this](int64_t bytes) -> std::shared_ptr<void> {
      if (bytes > capacity - held) return nullptr;
      held += bytes;
      regions.push_back(bytes);
      return std::shared_ptr<void>(std::aligned_alloc(kUnit, bytes), [this, bytes](void* region) {
        held -= bytes;
        std::free(region);
      });
    };
  }

  int64_t capacity = INT64_MAX;
  int64_t held = 0;
  std::vector<int64_t> regions;  // All that have been given.
};

TEST(BfcAllocator, TakesTheSmallestChunkThatFits) {
  HostMemory host;
  BfcAllocator allocator(host.Source(), 64 * kUnit, 64 * kUnit);
  std::vector<void*> holes;
  for (int units : {8, 3, 5}) {
    holes.push_back(allocator.Allocate(units * kUnit));
    ASSERT_NE(allocator.Allocate(1), nullptr);
  }
  for (void* hole : holes) allocator.Free(hole);
  EXPECT_EQ(allocator.Allocate(4 * kUnit), holes[2]);
  EXPECT_EQ(allocator.Allocate(2 * kUnit + 1), holes[1]);
  EXPECT_EQ(allocator.Allocate(2 * kUnit), holes[0]);
}

TEST(BfcAllocator, JoinsNeighboursInAnyOrder) {
  HostMemory host;
  BfcAllocator allocator(host.Source(), 4 * kUnit, 4 * kUnit);
  int order[] = {0, 1, 2, 3};
  do {
    void* chunks[4];
    for (void*& chunk : chunks) chunk = allocator.Allocate(kUnit);
    EXPECT_EQ(allocator.Allocate(1), nullptr);
    for (int index : order) allocator.Free(chunks[index]);
    EXPECT_EQ(allocator.stats().largest_free_bytes, 4 * kUnit);
  } while (std::next_permutation(std::begin(order), std::end(order)));
  EXPECT_EQ(host.regions.size(), 1);
}

TEST(BfcAllocator, GrowsByDoublingUpToTheLimit) {
  HostMemory host;
  BfcAllocator allocator(host.Source(), 10 * kUnit, kUnit);
  EXPECT_TRUE(host.regions.empty());
  for (int i = 0; i < 10; ++i) EXPECT_NE(allocator.Allocate(kUnit), nullptr);
  EXPECT_EQ(allocator.Allocate(1), nullptr);
  EXPECT_EQ(allocator.Allocate(INT64_MAX), nullptr);
  EXPECT_EQ(host.regions, (std::vector{kUnit, 2 * kUnit, 4 * kUnit, 3 * kUnit}));
}

TEST(BfcAllocator, TradesFreeRegionsForALargerOne) {
  HostMemory host;
  BfcAllocator allocator(host.Source(), 8 * kUnit, kUnit);
  void* chunks[] = {allocator.Allocate(kUnit), allocator.Allocate(2 * kUnit)};
  for (void* chunk : chunks) allocator.Free(chunk);
  EXPECT_NE(allocator.Allocate(8 * kUnit), nullptr);
  EXPECT_EQ(host.held, 8 * kUnit);
}

TEST(BfcAllocator, SettlesForLessThanItAskedFor) {
  HostMemory host{/*capacity=*/50 * kUnit};
  BfcAllocator allocator(host.Source(), 100 * kUnit, 100 * kUnit);
  EXPECT_NE(allocator.Allocate(kUnit), nullptr);
  EXPECT_GT(host.held, 44 * kUnit);
  EXPECT_EQ(allocator.Allocate(50 * kUnit), nullptr);
  EXPECT_NE(allocator.Allocate(40 * kUnit), nullptr);
}

struct Block {
  unsigned char* data;
  int64_t bytes;
  unsigned char mark;
};

// Each block is filled with a mark of its own, so an overlap shows. `check` follows each attempt.
void Churn(BfcAllocator& allocator, int seed,
           const std::function<void(const std::vector<Block>&, int64_t refused)>& check) {
  std::mt19937 random(seed);
  std::vector<Block> live;
  for (int step = 0; step < 2000 || !live.empty(); ++step) {
    int64_t refused = 0;
    if (step < 2000 && (live.empty() || random() % 100 < 55)) {
      const int64_t bytes = 1 + random() % (1 << random() % 15);
      auto* data = static_cast<unsigned char*>(allocator.Allocate(bytes));
      ASSERT_EQ(reinterpret_cast<uintptr_t>(data) % kUnit, 0);
      if (data == nullptr) refused = bytes;
      if (data != nullptr) live.push_back({data, bytes, static_cast<unsigned char>(random())});
      if (data != nullptr) std::memset(data, live.back().mark, bytes);
    } else {
      std::swap(live[random() % live.size()], live.back());
      const Block block = live.back();
      ASSERT_EQ(std::count(block.data, block.data + block.bytes, block.mark), block.bytes);
      allocator.Free(block.data);
      live.pop_back();
    }
    check(live, refused);
  }
}

TEST(BfcAllocator, RandomUseKeepsItsPromises) {
  constexpr int64_t kLimit = 512 * kUnit;
  int refusals = 0;
  for (int seed = 0; seed < 20; ++seed) {
    HostMemory host;
    BfcAllocator allocator(host.Source(), kLimit, seed % 2 ? kLimit : kUnit);
    Churn(allocator, seed, [&](const std::vector<Block>& live, int64_t refused) {
      int64_t in_use = 0;
      for (const Block& block : live) in_use += (block.bytes + kUnit - 1) / kUnit * kUnit;
      const BfcAllocator::Stats stats = allocator.stats();
      ASSERT_EQ(stats.bytes_in_use, in_use);
      ASSERT_EQ(stats.bytes_reserved, host.held);
      ASSERT_LE(host.held, kLimit);
      refusals += refused > 0;
      if (refused == 0) return;
      ASSERT_GT(refused, std::max(stats.largest_free_bytes, kLimit - host.held));
    });
    EXPECT_NE(allocator.Allocate(kLimit), nullptr) << "seed " << seed;
  }
  EXPECT_GT(refusals, 0);
}

TEST(BfcAllocator, ServesManyThreads) {
  HostMemory host;
  BfcAllocator allocator(host.Source(), 4096 * kUnit, kUnit);
  std::vector<std::thread> threads;
  for (int seed = 0; seed < 4; ++seed) {
    threads.emplace_back([&, seed] { Churn(allocator, seed, [](const auto&, int64_t) {}); });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(allocator.stats().bytes_in_use, 0);
}

}  // namespace
}  // namespace xla::gpu
