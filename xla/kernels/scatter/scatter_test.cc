#include "xla/kernels/scatter/scatter.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <random>
#include <vector>

#include "gtest/gtest.h"
#include "xla/kernels/test_context.h"

namespace xla::scatter {
namespace {

constexpr int64_t kSize = 50'000;
constexpr int64_t kUpdates = 100'000;

// A scatter with one update in a chunk, whose result shows the order of each element's updates.
struct Job {
  explicit Job(const std::vector<int64_t>& places) : places(places) {}

  void Run(int threads) {
    const SurveyFunction survey = [](void* closure, int64_t begin, int64_t end, Reach* reach) {
      const auto& places = static_cast<Job*>(closure)->places;
      *reach = {INT64_MAX, -1, places[begin]};
      for (int64_t n = begin; n < end; ++n) {
        if (places[n] >= 0) reach->least = std::min(reach->least, places[n]);
        reach->most = std::max(reach->most, places[n]);
      }
    };
    const ApplyFunction apply = [](void* closure, int64_t begin, int64_t end, int64_t low,
                                   int64_t high) {
      Job& job = *static_cast<Job*>(closure);
      job.visits += end - begin;
      for (int64_t n = begin; n < end; ++n) {
        const int64_t place = job.places[n];
        if (low <= place && place < high) job.result[place] = job.result[place] * 31 + n + 1;
      }
    };
    hlox_scatter(TestContext(threads).get(), survey, apply, this, places.size(), kSize, 8, 1000);
  }

  const std::vector<int64_t>& places;
  std::vector<uint64_t> result = std::vector<uint64_t>(kSize);
  std::atomic<int64_t> visits{0};
};

template <typename Place>
std::vector<int64_t> Places(int64_t count, Place place) {
  std::vector<int64_t> places;
  for (int64_t n = 0; n < count; ++n) places.push_back(place(n));
  return places;
}

TEST(ScatterTest, KeepsTheOrderOnAnyNumberOfThreads) {
  std::mt19937_64 random;
  for (const auto& places : {
           Places(kUpdates, [&](int64_t) { return random() % (kSize + 1) - 1; }),
           Places(kUpdates, [&](int64_t) { return kSize / (2 + random() % kSize); }),
           Places(kUpdates, [](int64_t n) { return kSize - 1 - n / 2; }),
           Places(kUpdates, [](int64_t n) { return n == 777 ? 5 : -1; }),
           Places(kUpdates, [](int64_t) { return 7; }),
           Places(kUpdates, [](int64_t) { return -1; }),
           Places(3, [](int64_t n) { return n * 20'000; }),
       }) {
    Job alone(places);
    alone.Run(1);
    for (int threads : {2, 7, 64}) {
      Job shared(places);
      shared.Run(threads);
      EXPECT_EQ(shared.result, alone.result);
    }
  }
}

TEST(ScatterTest, OwnersSkipTheUpdatesThatLandFarAway) {
  const auto places = Places(kUpdates, [](int64_t n) { return n / 2; });
  Job job(places);
  job.Run(16);
  EXPECT_LT(job.visits, 1.1 * kUpdates);
}

}  // namespace
}  // namespace xla::scatter
