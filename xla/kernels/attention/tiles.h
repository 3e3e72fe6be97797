// Computes a sweep's values for one block of queries, and one block of keys after another.

#ifndef HLOX_XLA_KERNELS_ATTENTION_TILES_H_
#define HLOX_XLA_KERNELS_ATTENTION_TILES_H_

#include "xla/kernels/attention/blocks.h"
#include "xla/kernels/attention/elementwise.h"
#include "xla/kernels/attention/kernels.h"
#include "xla/kernels/attention/key_operands.h"
#include "xla/kernels/attention/ranges.h"

namespace xla::attention {
namespace {

// A tile has a row for each key, so that what is known of each query is a vector, and no sum along
// the keys crosses lanes.
class Tiles {
 public:
  Tiles(const Call& call, Workspace& workspace, int64_t batch, int64_t query_block)
      : call_(call),
        workspace_(workspace),
        batch_(batch),
        first_query_(query_block * kBlock),
        queries_(std::min(kBlock, call.settings.queries - first_query_)),
        uses_ranges_(call.settings.uses_ranges),
        count_(call.values.size()) {
    for (int64_t i = 0; i < count_; ++i) Start(i);
  }

  int64_t queries() const { return queries_; }
  KeyRows Keys(int64_t operand) const { return {call_, call_.key_operands[operand], batch_}; }

  // These queries of an array, as columns.
  Block ByQuery(const Array& array) const {
    return {call_.Start(array, batch_) + first_query_ * array.query_stride,
            {array.width, array.width_stride},
            {queries_, array.query_stride}};
  }

  // Moves to a block of keys, and finds the ranges there.
  void MoveTo(int64_t block) {
    block_ = block;
    keys_ = call_.KeysIn(block);
    std::fill_n(is_wanted_, count_, false);
    for (int64_t i = 0; uses_ranges_ && i < count_; ++i) {
      if (call_.values[i].tile != kNowhere) ranges_[i] = FindRange(i);
    }
  }

  Range range(int64_t value) const { return uses_ranges_ ? ranges_[value] : kAnyFloat; }
  void Want(int64_t value) { is_wanted_[value] = true; }

  // Computes the values that are wanted, and what they need in this tile.
  void Compute() {
    for (int64_t i = count_ - 1; i >= 0; --i) {
      const Value& value = call_.values[i];
      if (!is_wanted_[i] || value.op < Op::kSelect || IsKnownTruth(i)) continue;
      if (const int64_t chosen = Chosen(value); chosen != kNowhere) {
        Want(chosen);
        continue;
      }
      for (const int64_t operand : {value.x, value.y, value.z}) {
        if (operand != kNowhere) Want(operand);
      }
    }
    for (int64_t i = 0; i < count_; ++i) {
      if (is_wanted_[i] && call_.values[i].tile != kNowhere) places_[i] = Compute(i);
    }
  }

  Rows place(int64_t value) const { return places_[value]; }

 private:
  void Start(int64_t i) {
    const Value& value = call_.values[i];
    if (value.op == Op::kProduct) {
      const Array& array = call_.arrays[value.x];
      const Rows rows = {workspace_.queries[value.z], kBlock};
      Read(call_, array, ByQuery(array), rows);
      key_rows_[value.z] = Keys(value.y);
      if (uses_ranges_) bounds_[value.z] = RangeOf(rows, array.width, queries_, true).Magnitude();
      if (key_rows_[value.z].InPairs()) PairRows(rows, array.width, queries_, rows);
      return;
    }
    if (value.op == Op::kRead) starts_[i] = ByQuery(call_.arrays[value.x]).start;
    if (value.tile != kNowhere) return;
    places_[i] = value.op == Op::kConstant ? Fill(i, value.x) : ReadInto(i, 1, Row(i));
    if (uses_ranges_) ranges_[i] = RangeOf(places_[i], 1, queries_, value.on_floats);
  }

  Range FindRange(int64_t i) const {
    const Value& value = call_.values[i];
    if (value.op == Op::kProduct) {
      const int64_t width = call_.arrays[value.x].width;
      return RangeOfProduct(width, bounds_[value.z], key_rows_[value.z].Bound(block_));
    }
    if (value.op != Op::kRead) return RangeOf(value, ranges_);
    const Array& array = call_.arrays[value.x];
    Block block = InTile(i, keys_);
    if (array.query_stride == 0) block.columns.size = 1;
    if (array.query_stride != 1) std::swap(block.rows, block.columns);
    const Rows spare = {workspace_.spare, kBlock};
    Read(call_, array, block, spare);
    return RangeOf(spare, block.rows.size, block.columns.size, value.on_floats);
  }

  bool IsKnownTruth(int64_t i) const {
    return call_.values[i].op >= Op::kEq && (range(i).Is(0) || range(i).Is(1));
  }

  // The operand that a select takes throughout the tile, if there is one.
  int64_t Chosen(const Value& value) const {
    if (value.op != Op::kSelect) return kNowhere;
    return range(value.x).Is(1) ? value.y : range(value.x).Is(0) ? value.z : kNowhere;
  }

  Rows Compute(int64_t i) {
    const Value& value = call_.values[i];
    const Rows tile = {workspace_.tiles[value.tile], kBlock};
    if (value.op == Op::kRead) return ReadInto(i, keys_, tile);
    if (value.op == Op::kProduct) {
      key_rows_[value.z].MultiplyQueries(block_, {workspace_.queries[value.z], kBlock}, queries_,
                                         tile);
      return tile;
    }
    if (IsKnownTruth(i)) return Fill(i, range(i).Is(1));
    if (const int64_t chosen = Chosen(value); chosen != kNowhere) {
      const Rows source = places_[chosen];
      if (source.step == 0 || source.data == tile.data) return source;
      Map<Floats, 1>({keys_, queries_, tile, source, source, source}, [](auto x) { return x; });
      return tile;
    }
    const auto at = [&](int64_t operand) {
      return places_[operand == kNowhere ? value.x : operand];
    };
    const Operands operands = {keys_, queries_, tile, at(value.x), at(value.y), at(value.z)};
    value.on_floats ? ApplyToFloats(value.op, operands) : ApplyToIntegers(value.op, operands);
    return tile;
  }

  Rows Row(int64_t i) const { return {workspace_.rows[i], 0}; }

  Rows Fill(int64_t i, uint32_t bits) const {
    for (int64_t j = 0; j < queries_; j += kLanes) Store(Row(i).At(0, j), Floats(Bits{} + bits));
    return Row(i);
  }

  Block InTile(int64_t i, int64_t keys) const {
    const Array& array = call_.arrays[call_.values[i].x];
    return {starts_[i] + block_ * kBlock * array.key_stride,
            {keys, array.key_stride},
            {queries_, array.query_stride}};
  }

  Rows ReadInto(int64_t i, int64_t keys, Rows to) const {
    Read(call_, call_.arrays[call_.values[i].x], InTile(i, keys), to);
    return to;
  }

  const Call& call_;
  Workspace& workspace_;
  const int64_t batch_;
  const int64_t first_query_;
  const int64_t queries_;
  const bool uses_ranges_;
  const int64_t count_;
  int64_t block_ = 0;
  int64_t keys_ = 0;

  // For each product.
  KeyRows key_rows_[kMaxProducts];
  double bounds_[kMaxProducts];

  // For each value.
  int64_t starts_[kMaxValues];
  Range ranges_[kMaxValues];
  Rows places_[kMaxValues];
  bool is_wanted_[kMaxValues];
};

}  // namespace
}  // namespace xla::attention

#endif  // HLOX_XLA_KERNELS_ATTENTION_TILES_H_
