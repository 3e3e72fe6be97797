#include "xla/kernels/sharing.h"

#include <algorithm>
#include <cstring>

#include "xla/kernels/run_state.h"

namespace xla {
namespace {

constexpr int64_t kCacheLineBytes = 64;
// Each tile reads a product's other operand again, which takes about as long as so many tasks.
constexpr int64_t kTasksLostPerTile = 1;

[[maybe_unused]] const bool kRegistered[] = {
    RegisterSymbol("hlox_share_tasks", reinterpret_cast<void*>(&hlox_share_tasks)),
    RegisterSymbol("hlox_share_tiles", reinterpret_cast<void*>(&hlox_share_tiles)),
    RegisterSymbol("hlox_share_copy", reinterpret_cast<void*>(&hlox_share_copy)),
};

int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }

// The size of tile with which the threads finish soonest.
int64_t TasksTogether(const TileLayout& layout, int64_t threads) {
  const auto time = [&](int64_t size) {
    const int64_t tiles = layout.runs * CeilDiv(layout.whole_tasks, size);
    return CeilDiv(tiles, threads) * (size + kTasksLostPerTile);
  };
  int64_t best = layout.most_together;
  for (int64_t size = best; size > 1;) {
    size = CeilDiv(size, 2);
    if (time(size) < time(best)) best = size;
  }
  return best;
}

}  // namespace

void hlox_share_tasks(RunContext* context, TaskFunction function, void* closure, int64_t count,
                      int64_t most_threads) {
  context->state->ParallelFor(function, closure, count, most_threads);
}

void hlox_share_tiles(RunContext* context, TaskFunction function, void* closure,
                      const TileLayout* layout, int64_t most_threads) {
  const int64_t threads = std::min<int64_t>(ThreadCount(context), most_threads);
  const int64_t together = TasksTogether(*layout, threads);
  const int64_t tiles_per_run = CeilDiv(layout->whole_tasks, together);
  auto run_tiles = [&](int64_t begin, int64_t end) {
    for (int64_t tile = begin; tile < end; ++tile) {
      const int64_t run = tile / tiles_per_run * (layout->whole_tasks + layout->short_tasks);
      const int64_t run_end = run + layout->whole_tasks;
      int64_t task = run + tile % tiles_per_run * together;
      const int64_t tile_end = std::min(task + together, run_end);
      for (int64_t size = together; task < tile_end; task += size) {
        while (task + size > tile_end) size = CeilDiv(size, 2);
        function(closure, task, task + size);
      }
      if (task == run_end && layout->short_tasks != 0) function(closure, task, task + 1);
    }
  };
  const TaskFunction call = [](void* body, int64_t begin, int64_t end) {
    (*static_cast<decltype(run_tiles)*>(body))(begin, end);
  };
  hlox_share_tasks(context, call, &run_tiles, layout->runs * tiles_per_run, threads);
}

void hlox_share_copy(RunContext* context, char* target, const char* source, int64_t bytes,
                     int64_t parts) {
  const int64_t lines = bytes / kCacheLineBytes;
  const auto cut = [&](int64_t part) {
    return part == parts ? bytes : lines * part / parts * kCacheLineBytes;
  };
  ParallelFor(context, parts, [&](int64_t begin, int64_t end) {
    std::memcpy(target + cut(begin), source + cut(begin), cut(end) - cut(begin));
  });
}

}  // namespace xla
