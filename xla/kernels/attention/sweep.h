// A task of a sweep: it feeds the tiles of some blocks of queries to the sinks. Including this file
// compiles all the kernels for the instruction set whose vectors have HLOX_VECTOR_BYTES.

#ifndef HLOX_XLA_KERNELS_ATTENTION_SWEEP_H_
#define HLOX_XLA_KERNELS_ATTENTION_SWEEP_H_

#include "xla/kernels/attention/blocks.h"
#include "xla/kernels/attention/kernels.h"
#include "xla/kernels/attention/key_operands.h"
#include "xla/kernels/attention/softmax.h"
#include "xla/kernels/attention/tiles.h"

namespace xla::attention {
namespace {

// A block of what an OVER_QUERIES sink has summed, within the sums of a task.
inline Rows SumsOf(const Call& call, const Sink& sink, float* task_sums, int64_t block) {
  const int64_t step = Padded(call.arrays[sink.result].width);
  return {task_sums + sink.sums + block * kBlock * step, step};
}

// Adds the sums of `tasks` neighbouring tasks to those of the first, and writes them out.
inline void WriteSums(const Call& call, float* sums, int64_t tasks, int64_t batch, int64_t block) {
  for (const Sink& sink : call.sinks) {
    if (sink.kind != Kind::kOverQueries) continue;
    const Rows total = SumsOf(call, sink, sums, block);
    const int64_t keys = call.KeysIn(block);
    for (int64_t task = 1; task < tasks; ++task) {
      const float* part = total.data + task * call.settings.task_sums;
      for (int64_t i = 0; i < keys * total.step; i += kLanes) {
        Store(total.data + i, Load(total.data + i) + Load(part + i));
      }
    }
    const Array& result = call.arrays[sink.result];
    const int64_t start = call.Start(result, batch * call.settings.group);
    const Block place = {start + block * kBlock * result.key_stride,
                         {keys, result.key_stride},
                         {result.width, result.width_stride}};
    Prefetch(call, result, place);
    Write(call, total, result, place);
  }
}

// The sinks of a sweep without a softmax, for one block of queries.
class Sinks {
 public:
  Sinks(const Call& call, Workspace& workspace, Tiles& tiles, float* task_sums)
      : call_(call), workspace_(workspace), tiles_(tiles), task_sums_(task_sums) {
    std::fill_n(ones_, kMaxWidth, 1.0f);
    for (size_t i = 0; i < call.sinks.size(); ++i) {
      const Sink& sink = call.sinks[i];
      if (sink.kind == Kind::kOverKeys) key_rows_[i] = tiles.Keys(sink.operand);
      if (sink.kind != Kind::kOverQueries) continue;
      const Array& array = call.arrays[sink.operand];
      const auto [start, width, queries] = tiles.ByQuery(array);
      Read(call, array, {start, queries, width}, Queries(i));
      has_finite_queries_[i] = call.settings.uses_ranges &&
                               RangeOf(Queries(i), queries.size, width.size, true).IsFinite();
      if (InPairs(sink)) PairRows(Queries(i), queries.size, width.size, Queries(i));
    }
  }

  void Run() {
    for (int64_t block = 0; block < Blocks(call_.settings.keys) && !call_.IsCancelled(); ++block) {
      tiles_.MoveTo(block);
      for (size_t i = 0; i < call_.sinks.size(); ++i) {
        if (!AddsNothing(i, block)) tiles_.Want(call_.sinks[i].value);
      }
      tiles_.Compute();
      for (size_t i = 0; i < call_.sinks.size(); ++i) {
        if (!AddsNothing(i, block)) Add(i, block);
      }
    }
  }

 private:
  Rows Queries(size_t i) const {
    return {workspace_.sinks[i], Padded(call_.arrays[call_.sinks[i].operand].width)};
  }

  bool AddsNothing(size_t i, int64_t block) const {
    const Sink& sink = call_.sinks[i];
    if (!tiles_.range(sink.value).Is(sink.kind == Kind::kMaximum ? -kInfinity : 0)) return false;
    if (sink.kind == Kind::kOverKeys) return key_rows_[i].Bound(block) < kInfinity;
    return sink.kind != Kind::kOverQueries || has_finite_queries_[i];
  }

  template <typename Function>
  void Reduce(Rows tile, int64_t keys, float* totals, Function combine) const {
    for (int64_t j = 0; j < tiles_.queries(); j += kLanes) {
      Floats part = Load(tile.At(0, j));
      for (int64_t i = 1; i < keys; ++i) part = combine(part, Load(tile.At(i, j)));
      Store(totals + j, combine(Load(totals + j), part));
    }
  }

  void Add(size_t i, int64_t block) const {
    const Sink& sink = call_.sinks[i];
    const Rows tile = tiles_.place(sink.value), totals = {workspace_.sinks[i], kBlock};
    const int64_t keys = call_.KeysIn(block), queries = tiles_.queries();
    switch (sink.kind) {
      case Kind::kMaximum:
        return Reduce(tile, keys, totals.data, [](auto x, auto y) { return Maximum(x, y); });
      case Kind::kSum:
        return Reduce(tile, keys, totals.data, [](auto x, auto y) { return x + y; });
      case Kind::kOverKeys:
        return key_rows_[i].AddWeighted(block, tile, queries, totals, ones_);
      case Kind::kOverQueries:
        return AddOverQueries(i, block, tile);
    }
  }

  void AddOverQueries(size_t i, int64_t block, Rows tile) const {
    const Sink& sink = call_.sinks[i];
    const int64_t keys = call_.KeysIn(block), width = call_.arrays[sink.result].width;
    int64_t steps = tiles_.queries();
    if (InPairs(sink)) {
      const Rows paired = {workspace_.spare, kBlock / 2};
      PairColumns(tile, keys, steps, paired);
      tile = paired;
      steps = Pairs(steps);
    }
    const Rows sums = SumsOf(call_, sink, task_sums_, block);
    Multiply(
        {tile.data, {keys, tile.step}, {steps, 1}, Queries(i), sums, width, ones_, InPairs(sink)});
  }

  bool InPairs(const Sink& sink) const { return call_.uses_pairs && sink.is_bf16; }

  const Call& call_;
  Workspace& workspace_;
  Tiles& tiles_;
  float* const task_sums_;
  KeyRows key_rows_[kMaxSinks];
  bool has_finite_queries_[kMaxSinks];
  alignas(64) float ones_[kMaxWidth];
};

inline void SweepQueries(const Call& call, int64_t batch, int64_t block, float* task_sums) {
  Workspace& workspace = ThreadWorkspace();
  Tiles tiles(call, workspace, batch, block);
  for (size_t i = 0; i < call.sinks.size(); ++i) {
    const Sink& sink = call.sinks[i];
    if (sink.kind == Kind::kOverQueries) continue;
    Prefetch(call, call.arrays[sink.result], tiles.ByQuery(call.arrays[sink.result]));
    const Floats initial = Splat(sink.kind == Kind::kMaximum ? -kInfinity : 0);
    const int64_t size = call.arrays[sink.result].width * kBlock;
    for (int64_t j = 0; j < size; j += kLanes) Store(workspace.sinks[i] + j, initial);
  }
  if (call.settings.softmax == Softmax::kNone) {
    Sinks(call, workspace, tiles, task_sums).Run();
  } else {
    RunningSoftmax(call, workspace, tiles).Run();
  }
  for (size_t i = 0; i < call.sinks.size(); ++i) {
    if (call.sinks[i].kind == Kind::kOverQueries) continue;
    const Array& result = call.arrays[call.sinks[i].result];
    Write(call, {workspace.sinks[i], kBlock}, result, tiles.ByQuery(result));
  }
}

inline float* TaskSums(const Call& call, int64_t batch, int64_t split) {
  const Settings& settings = call.settings;
  if (settings.sums == kNowhere) return ThreadWorkspace().sums;
  return call.Scratch(settings.sums) + (batch * settings.splits + split) * settings.task_sums;
}

inline void Sweep(const Call& call, int64_t batch, int64_t split) {
  const Settings& settings = call.settings;
  float* sums = TaskSums(call, batch, split);
  std::fill_n(sums, settings.task_sums, 0.0f);
  const int64_t blocks = Blocks(settings.queries);
  for (int64_t i = split; i < settings.group * blocks; i += settings.splits) {
    // Under a causal mask the last queries take longest, so they go first.
    SweepQueries(call, batch * settings.group + i / blocks, blocks - 1 - i % blocks, sums);
  }
  if (settings.task_sums == 0 || settings.splits > 1) return;
  for (int64_t block = 0; block < Blocks(settings.keys); ++block) {
    WriteSums(call, sums, 1, batch, block);
  }
}

inline void GatherSums(const Call& call, int64_t batch, int64_t block) {
  WriteSums(call, TaskSums(call, batch, 0), call.settings.splits, batch, block);
}

inline void Prepare(const Call& call, const KeyOperand& operand, int64_t batch, int64_t block) {
  KeyRows(call, operand, batch).Prepare(block);
}

constexpr Kernels kInstantiated = {Prepare, Sweep, GatherSums};

}  // namespace
}  // namespace xla::attention

#endif  // HLOX_XLA_KERNELS_ATTENTION_SWEEP_H_
