#include "tests/gpu/simulator/ptx/races.h"

#include <algorithm>

#include "tests/gpu/simulator/error.h"

namespace xla::gpu::simulator {

Shadow::Distance Shadow::Unordered(const Visit& visit, const Visitor& visitor) {
  if (visit.time == 0) return kSameThread;
  if (visit.block != visitor.block || visit.spread == kSameGrid) return kSameGrid;
  if (visit.time < visitor.block_barrier) return kSameThread;
  if (visit.thread / 32 != visitor.thread / 32 || visit.spread == kSameBlock) return kSameBlock;
  if (visit.time < visitor.warp_barrier) return kSameThread;
  return visit.thread != visitor.thread ? kSameWarp : visit.spread;
}

void Shadow::Refine(int shift) {
  std::vector<Cell> cells((bytes_ + (1 << shift) - 1) >> shift);
  for (size_t i = 0; !cells_.empty() && i < cells.size(); ++i) {
    cells[i] = cells_[i >> (shift_ - shift)];
  }
  cells_ = std::move(cells);
  shift_ = shift;
}

void Shadow::Check(uint32_t offset, uint32_t size, Use use, const Visitor& visitor) {
  if (cells_.empty() || size >> shift_ == 0) Refine(__builtin_ctz(size));
  const auto report = [](const Visit& visit, const char* verb) {
    Fail(kLaunchFailed,
         "threads race: thread %d of block %u%s %s these bytes, with no barrier since",
         visit.thread, visit.block, visit.spread == kSameThread ? "" : ", among others,", verb);
  };
  for (uint32_t i = offset >> shift_; i < (offset + size) >> shift_; ++i) {
    Cell& cell = cells_[i];
    if (Unordered(cell.write, visitor) != kSameThread) report(cell.write, "wrote");
    if (use == Use::kCachedRead && cell.write.time) {
      Fail(kLaunchFailed, "ld.global.nc reads what the same launch wrote");
    }
    if (use >= Use::kAtomicRead) continue;
    const Distance readers = Unordered(cell.read, visitor);
    if (use != Use::kWrite) {
      cell.read = {visitor.now, visitor.block, visitor.thread, readers};
    } else if (readers == kSameThread) {
      cell.write = {visitor.now, visitor.block, visitor.thread, kSameThread};
    } else {
      report(cell.read, "read");
    }
  }
}

}  // namespace xla::gpu::simulator
