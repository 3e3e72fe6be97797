// The arrays with a row for each key, such as attention's keys and values, a block at a time.

#ifndef HLOX_XLA_KERNELS_ATTENTION_KEY_OPERANDS_H_
#define HLOX_XLA_KERNELS_ATTENTION_KEY_OPERANDS_H_

#include "xla/kernels/attention/blocks.h"
#include "xla/kernels/attention/kernels.h"
#include "xla/kernels/attention/pairs.h"
#include "xla/kernels/attention/ranges.h"

namespace xla::attention {
namespace {

// One key operand, for one of the batches times the group.
class KeyRows {
 public:
  KeyRows() = default;
  KeyRows(const Call& call, const KeyOperand& operand, int64_t batch)
      : call_(&call),
        operand_(&operand),
        array_(&call.arrays[operand.array]),
        start_(call.Start(*array_, batch)),
        first_block_(batch / operand.repeats * Blocks(call.settings.keys)) {}

  void Prepare(int64_t block) const {
    const Rows rows = operand_->copy == kNowhere
                          ? Rows{ThreadWorkspace().spare, Padded(array_->width)}
                          : Copy(block);
    const Block source = InArray(block);
    Read(*call_, *array_, source, rows);
    if (operand_->bounds != kNowhere) {
      Bound(block) = RangeOf(rows, source.rows.size, source.columns.size, true).Magnitude();
    }
    if (!InPairs()) return;
    const auto pair = operand_->pairing == Pairing::kKeys ? PairRows : PairColumns;
    pair(rows, source.rows.size, source.columns.size, rows);
  }

  // The largest magnitude, or NaN.
  float& Bound(int64_t block) const {
    return call_->Scratch(operand_->bounds)[first_block_ + block];
  }

  bool InPairs() const { return call_->uses_pairs && operand_->pairing != Pairing::kNone; }

  // tile = rows * queries. The queries have a row for each place along the width, or each pair.
  void MultiplyQueries(int64_t block, Rows queries, int64_t columns, Rows tile) const {
    auto [data, keys, width] = At(block);
    if (InPairs()) width.size = Pairs(width.size);
    Multiply({data, keys, width, queries, tile, columns, nullptr, InPairs()});
  }

  // totals = totals * scales + transposed rows * tile.
  void AddWeighted(int64_t block, Rows tile, int64_t columns, Rows totals,
                   const float* scales) const {
    auto [data, keys, width] = At(block);
    if (InPairs()) {
      const Rows paired = {ThreadWorkspace().spare, kBlock};
      PairRows(tile, keys.size, columns, paired);
      tile = paired;
      keys.size = Pairs(keys.size);
    }
    Multiply({data, width, keys, tile, totals, columns, scales, InPairs()});
  }

 private:
  struct Matrix {
    const float* data;
    Axis keys, width;
  };

  Matrix At(int64_t block) const {
    const auto [start, keys, width] = InArray(block);
    if (operand_->copy == kNowhere) {
      return {static_cast<const float*>(call_->buffers[array_->buffer]) + start, keys, width};
    }
    const Rows rows = Copy(block);
    return {rows.data, {keys.size, rows.step}, {width.size, 1}};
  }

  Block InArray(int64_t block) const {
    return {start_ + block * kBlock * array_->key_stride,
            {call_->KeysIn(block), array_->key_stride},
            {array_->width, array_->width_stride}};
  }

  Rows Copy(int64_t block) const {
    const int64_t step = Padded(array_->width);
    return {call_->Scratch(operand_->copy) + (first_block_ + block) * kBlock * step, step};
  }

  const Call* call_;
  const KeyOperand* operand_;
  const Array* array_;
  int64_t start_;
  int64_t first_block_;
};

}  // namespace
}  // namespace xla::attention

#endif  // HLOX_XLA_KERNELS_ATTENTION_KEY_OPERANDS_H_
