#include "xla/kernels/scatter/scatter.h"

#include <algorithm>
#include <cstdint>

#include "xla/kernels/abi.h"

namespace xla::scatter {
namespace {

// The updates are surveyed in blocks, and an owner skips those that don't reach its run.
constexpr int64_t kMostBlocks = 1024;
// Owners that all write at once would pass the cache lines of shorter runs back and forth.
constexpr int64_t kShortestContendedBytes = 2048;
constexpr int64_t kMostOwnersPerThread = 4;
constexpr int64_t kSamplesPerOwner = 16;
constexpr int64_t kFewestSamples = 256;

int64_t CountOwners(const Reach* reaches, int64_t blocks, int64_t threads, int64_t element_bytes) {
  int64_t least = INT64_MAX;
  int64_t most = -1;
  double widths = 0;
  for (const Reach* reach = reaches; reach < reaches + blocks; ++reach) {
    if (reach->most < 0) continue;
    least = std::min(least, reach->least);
    most = std::max(most, reach->most);
    widths += reach->most - reach->least + 1;
  }
  if (most < 0) return 1;
  const int64_t span = most - least + 1;
  // Each further owner makes about this share of the indices be read once more.
  const double overlap = widths / blocks / span;
  const int64_t owners = threads * static_cast<int64_t>(std::clamp(0.1 / (overlap * threads), 1.0,
                                                                   1.0 * kMostOwnersPerThread));
  if (overlap * owners < 1) return owners;
  return std::min(owners, span * element_bytes / kShortestContendedBytes);
}

// Writes the places of some evenly spread updates to `places`, in order. Returns how many.
int64_t SortedSamples(const Reach* reaches, int64_t blocks, int64_t owners, int64_t* places) {
  const int64_t wanted = std::min(blocks, std::max(kFewestSamples, kSamplesPerOwner * owners));
  int64_t count = 0;
  for (int64_t n = 0; n < wanted; ++n) {
    const Reach& reach = reaches[n * blocks / wanted];
    if (reach.most >= 0) places[count++] = reach.sample < 0 ? reach.most : reach.sample;
  }
  std::sort(places, places + count);
  return count;
}

[[maybe_unused]] const bool kRegistered =
    RegisterSymbol("hlox_scatter", reinterpret_cast<void*>(&hlox_scatter));

}  // namespace

void hlox_scatter(RunContext* context, SurveyFunction survey, ApplyFunction apply, void* closure,
                  int64_t chunks, int64_t size, int64_t element_bytes, int64_t most_owners) {
  const int64_t threads = std::min<int64_t>(ThreadCount(context), most_owners);
  if (threads <= 1) return apply(closure, 0, chunks, 0, size);

  const int64_t blocks = std::min({chunks, kMostBlocks, kSamplesPerOwner * most_owners});
  const auto first_chunk = [&](int64_t block) { return block * chunks / blocks; };
  Reach reaches[kMostBlocks];
  const int64_t surveys = std::min({blocks, most_owners, kMostOwnersPerThread * threads});
  ParallelFor(context, surveys, [&](int64_t begin, int64_t end) {
    for (int64_t block = begin * blocks / surveys; block < end * blocks / surveys; ++block) {
      survey(closure, first_chunk(block), first_chunk(block + 1), &reaches[block]);
    }
  });

  int64_t owners = std::min(CountOwners(reaches, blocks, threads, element_bytes), most_owners);
  int64_t samples[kMostBlocks];
  const int64_t count = SortedSamples(reaches, blocks, owners, samples);
  owners = std::min(owners, count);
  if (owners <= 1) return apply(closure, 0, chunks, 0, size);

  const auto first_place = [&](int64_t owner) {
    return owner == 0 ? 0 : owner == owners ? size : samples[owner * count / owners];
  };
  ParallelFor(context, owners, [&](int64_t begin, int64_t end) {
    const int64_t low = first_place(begin);
    const int64_t high = first_place(end);
    if (low == high) return;
    const auto is_near = [&](const Reach& reach) {
      return reach.most >= low && reach.least < high;
    };
    const Reach* const all_end = reaches + blocks;
    for (const Reach* run_end = reaches; run_end < all_end;) {
      const Reach* run = std::find_if(run_end, all_end, is_near);
      run_end = std::find_if_not(run, all_end, is_near);
      if (run < run_end) {
        apply(closure, first_chunk(run - reaches), first_chunk(run_end - reaches), low, high);
      }
    }
  });
}

}  // namespace xla::scatter
