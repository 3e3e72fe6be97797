#include "xla/kernels/lapack/tiles.h"

#include <algorithm>

namespace xla::lapack {
namespace {

// Handing a tile to a thread that is spinning takes about a tenth of this.
constexpr double kLeastTileCycles = 15'000;
// OpenBLAS is built with buffers for this many threads.
constexpr int64_t kMostTiles = 64;
// Each tile packs its operands again, which costs a twentieth of its time at the wide side. Tiles
// get narrower only to give a few threads one each.
constexpr int64_t kWideSide = 192;
constexpr int64_t kNarrowSide = 32;
constexpr int64_t kFewTiles = 4;
// Elements in the widest vector.
constexpr int64_t kGranule = 16;

thread_local RunContext* current_run = nullptr;

}  // namespace

ScopedRun::ScopedRun(RunContext* context) { current_run = context; }

ScopedRun::~ScopedRun() { current_run = nullptr; }

void ForEachTile(int64_t count, const std::function<void(int64_t)>& body) {
  RunContext* const run = current_run;
  const auto task = [&body, run](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end && !(run && *run->cancelled); ++index) body(index);
  };
  if (run == nullptr) return task(0, count);
  current_run = nullptr;  // So that tiles within a tile stay on their thread, and never throw.
  ParallelFor(run, count, task);
  current_run = run;
  if (*run->cancelled) throw Cancelled();
}

Range Part(int64_t extent, int64_t index, int64_t count) {
  const int64_t granules = (extent + kGranule - 1) / kGranule;
  const auto start = [&](int64_t part) {
    return std::min(granules * part / count * kGranule, extent);
  };
  return {start(index), start(index + 1)};
}

Grid ChooseGrid(int64_t rows, int64_t columns, double cycles) {
  Grid grid;
  for (int64_t count = 2; count <= kMostTiles && cycles >= count * kLeastTileCycles; count *= 2) {
    const int64_t height = rows / grid.rows;
    const int64_t width = columns / grid.columns;
    if (std::max(height, width) / 2 < (count <= kFewTiles ? kNarrowSide : kWideSide)) break;
    (height > width ? grid.rows : grid.columns) *= 2;
  }
  return grid;
}

}  // namespace xla::lapack
