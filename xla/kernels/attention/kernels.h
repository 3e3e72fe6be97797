// The single-threaded work of a sweep, compiled once for each instruction set.

#ifndef HLOX_XLA_KERNELS_ATTENTION_KERNELS_H_
#define HLOX_XLA_KERNELS_ATTENTION_KERNELS_H_

// The kernels' standard headers are included here, before any `#pragma GCC target`. Otherwise the
// linker could give the whole library an AVX-512 copy of one of their inline functions.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include "xla/kernels/dense/kernels.h"
#include "xla/kernels/records/attention.h"

namespace xla::attention {

constexpr int64_t Blocks(int64_t size) { return (size + kBlock - 1) / kBlock; }
constexpr int64_t Padded(int64_t width) { return (width + kRowGrain - 1) / kRowGrain * kRowGrain; }

// One run of a sweep.
struct Call {
  Call(const Settings& settings, void* const* buffers, const std::atomic<int32_t>* cancelled,
       bool uses_pairs)
      : settings(settings),
        axes(settings.axes()),
        arrays(settings.arrays()),
        key_operands(settings.key_operands()),
        values(settings.values()),
        sinks(settings.sinks()),
        buffers(buffers),
        cancelled(cancelled),
        uses_pairs(uses_pairs) {}

  // Where an array's elements start for one of the batches times the group.
  int64_t Start(const Array& array, int64_t batch) const {
    int64_t start = array.offset;
    for (int64_t i = array.first_axis; i < array.end_axis; batch /= axes[i++].size) {
      start += batch % axes[i].size * axes[i].stride;
    }
    return start;
  }

  float* Scratch(int64_t byte_offset) const {
    return static_cast<float*>(buffers[settings.scratch_buffer]) + byte_offset / sizeof(float);
  }

  int64_t KeysIn(int64_t block) const { return std::min(kBlock, settings.keys - block * kBlock); }
  bool IsCancelled() const { return cancelled->load(std::memory_order_relaxed) != 0; }

  const Settings& settings;
  const records::List<Axis> axes;
  const records::List<Array> arrays;
  const records::List<KeyOperand> key_operands;
  const records::List<Value> values;
  const records::List<Sink> sinks;
  void* const* const buffers;
  const std::atomic<int32_t>* const cancelled;
  const bool uses_pairs;  // See pairs.h.
};

// Memory that each thread keeps, so that no call allocates. Queries run along each row of kBlock.
struct Workspace {
  alignas(64) float tiles[kMaxTerms][kBlock * kBlock];
  alignas(64) float rows[kMaxValues][kBlock];  // Values that are the same for each key.
  alignas(64) float queries[kMaxProducts][kMaxWidth * kBlock];
  alignas(64) float sinks[kMaxSinks][kMaxWidth * kBlock];  // Sums over the keys, or queries.
  alignas(64) float spare[kMaxWidth * kBlock];
  alignas(64) float sums[kLocalSumBytes / sizeof(float)];
};

// Allocated on a thread's first call. Pages that are never used are never touched.
Workspace& ThreadWorkspace();

struct Kernels {
  // Fills in the bound and the copy of one block of a key operand.
  void (*prepare)(const Call& call, const KeyOperand& operand, int64_t batch, int64_t block);
  void (*sweep)(const Call& call, int64_t batch, int64_t split);
  // Adds up what the tasks of a batch have summed over their queries, for one block of keys.
  void (*gather_sums)(const Call& call, int64_t batch, int64_t block);
};

extern const Kernels kPortable;
#if defined(__x86_64__)
extern const Kernels kAvx2;
extern const Kernels kAvx512;
#endif

}  // namespace xla::attention

#endif  // HLOX_XLA_KERNELS_ATTENTION_KERNELS_H_
