// A kernel, decoded once into instructions that each run all lanes of a warp.

#ifndef HLOX_TESTS_GPU_SIMULATOR_PTX_KERNEL_H_
#define HLOX_TESTS_GPU_SIMULATOR_PTX_KERNEL_H_

#include <array>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "tests/gpu/simulator/floats.h"

namespace xla::gpu::simulator {

inline constexpr int kLanes = 32;
using Mask = uint32_t;  // A bit for each lane.

// Registers, constants and special registers are all rows: a value for each lane. The bits above a
// value's width hold anything.
using Row = uint32_t;
using Lanes = std::array<Bits, kLanes>;
using Dim3 = std::array<unsigned, 3>;

enum SpecialRow : Row {
  kSink,
  kThreadId,  // Like the next three, it has x, y and z.
  kBlockSize = kThreadId + 3,
  kBlockId = kBlockSize + 3,
  kGridSize = kBlockId + 3,
  kLaneId = kGridSize + 3,
  kLanesEqual,
  kLanesBelow,
  kLanesUpTo,
  kLanesAbove,
  kLanesFrom,
  kCarry,
  kSpecialRows,
};

struct Type {
  enum Kind : uint8_t { kBits, kUnsigned, kSigned, kFloat, kBrainFloat, kPredicate };

  Kind kind = kBits;
  uint8_t bits = 0;
  uint8_t count = 1;  // Two in a packed type.

  int width() const { return bits * count; }
  bool is_float() const { return kind == kFloat || kind == kBrainFloat; }
  HalfFormat half() const { return kind == kFloat ? kF16 : kBF16; }
  // An integer's value, extended to 64 bits.
  Bits Extend(Bits x) const {
    const int spare = 64 - width();
    return kind == kSigned ? static_cast<int64_t>(x << spare) >> spare : x << spare >> spare;
  }
  bool Less(Bits a, Bits b) const {
    return kind == kSigned ? static_cast<int64_t>(Extend(a)) < static_cast<int64_t>(Extend(b))
                           : Extend(a) < Extend(b);
  }
};

enum class Space : uint8_t { kGeneric, kGlobal, kShared, kLocal, kParameter };

// Outside global memory, variable `k` lies in a region of its own, so its bounds are exact.
inline constexpr int kRegionBits = 20;
// Where generic addresses find such a space.
constexpr Bits Window(Space space) {
  return space <= Space::kGlobal ? 0 : static_cast<Bits>(space) << 56;
}

struct Variable {
  std::string name;
  uint32_t address, size;
  uint32_t offset;  // In the space's storage.
};

struct Variables {
  std::vector<Variable> list;
  uint32_t bytes = 0;
};

enum class Flow : uint8_t { kNext, kBranch, kIndexedBranch, kExit, kBlockBarrier, kWarpBarrier };

struct Warp;
struct Instruction;
using Handler = void (*)(Warp&, const Instruction&, Mask);

struct Instruction {
  Handler run = nullptr;
  Flow flow = Flow::kNext;
  Row guard = kSink;
  bool guard_is_negated = false;
  std::array<Row, 4> out{};
  std::array<Row, 8> in{};
  Row address = kSink;  // Or the lanes that a warp barrier waits for.
  Bits offset = 0;      // From that address, or the target of a branch.
  Bits address_mask = ~Bits{0};
  Type type, source;
  Space space = Space::kGeneric;
  Rounding rounding = Rounding::kNearest;
  bool flush = false, saturate = false;
  bool negate = false;              // Whether a predicate among the operands is negated.
  uint8_t count = 1;                // Of a vector's elements.
  uint8_t variant = 0, option = 0;  // Each family of instructions gives these its own meaning.
  int line = 0;
};

struct Kernel {
  std::string name;
  std::vector<Instruction> code;
  std::vector<std::vector<int>> branch_tables;
  Row rows = kSpecialRows;
  std::vector<std::pair<Row, Bits>> constants;
  Variables parameters, shared, local;
  int dynamic_shared = -1;  // The shared variable whose size the launch gives.
  uint64_t max_threads = 1024;
  Dim3 required_block{};
  bool has_barriers = false;
  bool has_fences = false;  // Then it orders its own uses of global memory.
};

}  // namespace xla::gpu::simulator

#endif  // HLOX_TESTS_GPU_SIMULATOR_PTX_KERNEL_H_
