#include "tests/gpu/simulator/ptx/grid.h"

#include <algorithm>
#include <cfenv>
#include <climits>

#include "tests/gpu/simulator/error.h"
#include "tests/gpu/simulator/ptx/spaces.h"
#include "tests/gpu/simulator/ptx/warp.h"

namespace xla::gpu::simulator {
namespace {

uint64_t Volume(const Dim3& size) { return uint64_t{size[0]} * size[1] * size[2]; }

Dim3 Unravel(uint64_t index, const Dim3& size) {
  return {static_cast<unsigned>(index % size[0]), static_cast<unsigned>(index / size[0] % size[1]),
          static_cast<unsigned>(index / size[0] / size[1])};
}

Mask Holding(const Lanes& predicate, bool negated, Mask mask) {
  Mask holding = 0;
  for (int lane = 0; lane < kLanes; ++lane) holding |= (predicate[lane] & 1) << lane;
  return (negated ? ~holding : holding) & mask;
}

void Execute(Warp& warp, const Instruction& op, Mask mask) {
  if (op.rounding == Rounding::kNearest) return op.run(warp, op, mask);
  constexpr int kModes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  std::fesetround(kModes[static_cast<int>(op.rounding)]);
  op.run(warp, op, mask);
  std::fesetround(FE_TONEAREST);
}

class GridRun {
 public:
  GridRun(const Kernel& kernel, const Launch& launch, Task& task)
      : kernel_(kernel),
        launch_(launch),
        threads_(Volume(launch.block)),
        spaces_(kernel, task, launch.parameters, threads_, launch.dynamic_shared_bytes,
                launch.find_races),
        warps_((threads_ + kLanes - 1) / kLanes),
        thread_ids_(warps_.size()) {
    // Without barriers each warp runs to its end, so all can use the same registers.
    const size_t files = kernel.has_barriers ? warps_.size() : 1;
    Lanes undefined;
    undefined.fill(kUndefined);
    rows_.assign(files * kernel.rows, undefined);
    for (size_t file = 0; file < files; ++file) SetConstants(&rows_[file * kernel.rows]);
    for (size_t w = 0; w < warps_.size(); ++w) {
      warps_[w].rows = &rows_[w % files * kernel.rows];
      warps_[w].block = &block_;
      warps_[w].first_thread = w * kLanes;
      for (int lane = 0; lane < kLanes; ++lane) {
        const Dim3 id = Unravel(w * kLanes + lane, launch.block);
        for (int axis = 0; axis < 3; ++axis) thread_ids_[w][axis][lane] = id[axis];
      }
    }
  }

  Traffic Run() {
    const uint64_t blocks = Volume(launch_.grid);
    // Backwards, so that relying on their order shows, unless blocks may wait for earlier ones.
    for (uint64_t i = 0; i < blocks; ++i) RunBlock(kernel_.has_fences ? i : blocks - 1 - i);
    spaces_.Finish();
    return traffic_;
  }

 private:
  void SetConstants(Lanes* rows) const {
    for (const auto& [row, value] : kernel_.constants) rows[row].fill(value);
    for (int axis = 0; axis < 3; ++axis) {
      rows[kBlockSize + axis].fill(launch_.block[axis]);
      rows[kGridSize + axis].fill(launch_.grid[axis]);
    }
    for (int lane = 0; lane < kLanes; ++lane) {
      const Mask own = Mask{1} << lane, below = own - 1;
      rows[kLaneId][lane] = lane;
      rows[kLanesEqual][lane] = own;
      rows[kLanesBelow][lane] = below;
      rows[kLanesUpTo][lane] = below | own;
      rows[kLanesAbove][lane] = ~(below | own);
      rows[kLanesFrom][lane] = ~below;
    }
  }

  void Start(size_t w, const Dim3& block_id) {
    Warp& warp = warps_[w];
    const unsigned lanes = std::min<unsigned>(kLanes, threads_ - warp.first_thread);
    warp.live = ~Mask{0} >> (kLanes - lanes);
    warp.at_block_barrier = warp.at_warp_barrier = warp.last_barrier = warp.lane = 0;
    warp.next.fill(0);
    for (int axis = 0; axis < 3; ++axis) {
      warp.rows[kThreadId + axis] = thread_ids_[w][axis];
      warp.rows[kBlockId + axis].fill(block_id[axis]);
    }
  }

  void RunBlock(uint64_t index) {
    block_ = {&spaces_, &traffic_, static_cast<uint32_t>(index), 1, 0, 0, 0};
    spaces_.StartBlock();
    const Dim3 id = Unravel(index, launch_.grid);
    size_t w = 0;
    try {
      bool is_first = true;
      do {
        for (size_t left = warps_.size(); left > 0; --left) {
          w = left - 1;
          if (is_first) Start(w, id);
          while (RunLowest(warps_[w])) continue;
        }
        is_first = false;
      } while (PassBarrier());
    } catch (Error& error) {
      error.message +=
          Format(" (line %d of the PTX, block %u,%u,%u, thread %u)", kernel_.code[pc_].line, id[0],
                 id[1], id[2], warps_[w].first_thread + warps_[w].lane);
      throw;
    }
  }

  // Runs the lanes that are furthest behind until they part, wait or catch up, so that paths join
  // again. Returns false if no lane can run.
  bool RunLowest(Warp& warp) {
    const Mask ready = warp.live & ~warp.at_block_barrier & ~warp.at_warp_barrier;
    if (ready == 0) {
      if (warp.at_warp_barrier == 0) return false;
      pc_ = warp.next[warp.lane = __builtin_ctz(warp.at_warp_barrier)];
      Fail(kLaunchFailed, "divergent warp: lanes %08x wait for lanes that never come",
           warp.at_warp_barrier);
    }
    int lowest = INT_MAX, others = INT_MAX;
    Mask mask = 0;
    HLOX_FOR_LANES(lane, ready) lowest = std::min(lowest, warp.next[lane]);
    HLOX_FOR_LANES(lane, ready) {
      if (warp.next[lane] == lowest) mask |= Mask{1} << lane;
      if (warp.next[lane] != lowest) others = std::min(others, warp.next[lane]);
    }
    for (pc_ = lowest; pc_ < others;) {
      const Instruction& op = kernel_.code[pc_];
      const Mask active =
          op.guard == kSink ? mask : Holding(warp.rows[op.guard], op.guard_is_negated, mask);
      ++traffic_.instructions;
      if (active == 0) {
        ++pc_;
      } else if (op.flow == Flow::kNext) {
        Execute(warp, op, active);
        ++pc_;
      } else if (op.flow == Flow::kBranch && active == mask) {
        pc_ = op.offset;
      } else {
        HLOX_FOR_LANES(lane, mask) warp.next[lane] = pc_ + !(active >> lane & 1);
        Part(warp, op, active);
        return true;
      }
    }
    HLOX_FOR_LANES(lane, mask) warp.next[lane] = pc_;
    return true;
  }

  void Part(Warp& warp, const Instruction& op, Mask active) {
    if (op.flow == Flow::kBranch) {
      HLOX_FOR_LANES(lane, active) warp.next[lane] = op.offset;
    } else if (op.flow == Flow::kIndexedBranch) {
      const std::vector<int>& table = kernel_.branch_tables[op.offset];
      HLOX_FOR_LANES(lane, active) {
        const uint32_t index = warp.rows[op.in[0]][lane];
        if (index >= table.size()) Fail(kIllegalInstruction, "brx.idx has no target %u", index);
        warp.next[lane] = table[index];
      }
    } else if (op.flow == Flow::kExit) {
      warp.live &= ~active;
      warp.at_warp_barrier = 0;  // They try again, since nobody waits for a lane that has left.
    } else if (op.flow == Flow::kBlockBarrier) {
      warp.at_block_barrier |= active;
    } else {
      Meet(warp, op, active);
    }
  }

  void Meet(Warp& warp, const Instruction& op, Mask arrived) {
    HLOX_FOR_LANES(lane, warp.at_warp_barrier) arrived |= Mask{warp.next[lane] == pc_} << lane;
    warp.at_warp_barrier |= arrived;
    const Lanes& members = warp.rows[op.address];
    while (arrived) {
      const Mask wanted = members[warp.lane = __builtin_ctz(arrived)], team = wanted & warp.live;
      HLOX_FOR_LANES(lane, (team & arrived) | Mask{1} << warp.lane) {
        if (!(wanted >> lane & 1) || static_cast<Mask>(members[lane]) != wanted) {
          Fail(kIllegalInstruction, "lane %u does not agree with the member mask %08x", lane,
               wanted);
        }
      }
      if ((team & ~arrived) == 0) {
        op.run(warp, op, team);
        HLOX_FOR_LANES(lane, team)++ warp.next[lane];
        warp.at_warp_barrier &= ~team;
      }
      arrived &= ~team;
    }
  }

  // Returns false if every thread has left.
  bool PassBarrier() {
    const auto first = std::find_if(warps_.begin(), warps_.end(), [](auto& w) { return w.live; });
    if (first == warps_.end()) return false;
    pc_ = first->next[__builtin_ctz(first->live)];
    const Instruction& op = kernel_.code[pc_];
    block_.arrived = block_.agreeing = 0;
    for (const Warp& warp : warps_) {
      HLOX_FOR_LANES(lane, warp.live) block_.arrived += warp.next[lane] == pc_;
      block_.agreeing += __builtin_popcount(Holding(warp.rows[op.in[0]], op.negate, warp.live));
    }
    if (block_.arrived != threads_) {
      Fail(kLaunchFailed, "divergent barrier: only %u of %u threads reach it", block_.arrived,
           threads_);
    }
    block_.last_barrier = ++block_.now;
    for (Warp& warp : warps_) {
      if (op.run) op.run(warp, op, warp.live);
      warp.next.fill(pc_ + 1);
      warp.at_block_barrier = 0;
    }
    return true;
  }

  const Kernel& kernel_;
  const Launch& launch_;
  const unsigned threads_;
  Spaces spaces_;
  Block block_{};
  std::vector<Warp> warps_;
  std::vector<std::array<Lanes, 3>> thread_ids_;
  std::vector<Lanes> rows_;
  int pc_ = 0;
  Traffic traffic_;
};

}  // namespace

void CheckLimits(const Kernel& kernel, const Launch& launch) {
  const Dim3 &grid = launch.grid, &block = launch.block;
  HLOX_REQUIRE(grid[0] >= 1 && grid[1] >= 1 && grid[2] >= 1);
  HLOX_REQUIRE(grid[0] <= INT_MAX && grid[1] <= 65535 && grid[2] <= 65535);
  HLOX_REQUIRE(block[0] >= 1 && block[1] >= 1 && block[2] >= 1);
  HLOX_REQUIRE(block[0] <= 1024 && block[1] <= 1024 && block[2] <= 64);
  HLOX_REQUIRE(Volume(block) <= kernel.max_threads);
  HLOX_REQUIRE(kernel.required_block[0] == 0 || kernel.required_block == block);
  HLOX_REQUIRE(uint64_t{kernel.shared.bytes} + launch.dynamic_shared_bytes <= 48 * 1024);
}

Traffic RunGrid(const Kernel& kernel, const Launch& launch, Task& task) {
  return GridRun(kernel, launch, task).Run();
}

}  // namespace xla::gpu::simulator
