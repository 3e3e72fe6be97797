// A softmax and its product with the values, in one sweep. Each query keeps the largest score so
// far, and what it has summed is scaled down whenever that grows.

#ifndef HLOX_XLA_KERNELS_ATTENTION_SOFTMAX_H_
#define HLOX_XLA_KERNELS_ATTENTION_SOFTMAX_H_

#include "xla/kernels/attention/blocks.h"
#include "xla/kernels/attention/kernels.h"
#include "xla/kernels/attention/lanes.h"
#include "xla/kernels/attention/tiles.h"

namespace xla::attention {
namespace {

// Leaves the totals of the sinks in the workspace, where they must be at their initial values.
class RunningSoftmax {
 public:
  RunningSoftmax(const Call& call, Workspace& workspace, Tiles& tiles)
      : call_(call),
        tiles_(tiles),
        value_(call.sinks[0].value),
        queries_(tiles.queries()),
        width_(call.sinks.size() > 2 ? call.arrays[call.sinks[2].result].width : 0),
        is_divided_(call.settings.softmax == Softmax::kDivided),
        maxima_(workspace.sinks[0]),
        sums_(workspace.sinks[1]),
        results_{workspace.sinks[2], kBlock},
        weights_{workspace.tiles[call.values[value_].tile], kBlock} {
    if (width_) values_ = tiles.Keys(call.sinks[2].operand);
  }

  void Run() {
    // Masked tiles are negligible only beside a larger score, so they wait for the others.
    double faintest = -kInfinity;
    EachBlock([&](int64_t block) {
      if (const double ceiling = Ceiling(block); ceiling < kFaint) {
        faintest = std::max(faintest, ceiling);
      } else if (!IsNegligible(ceiling)) {
        Add(block);
      }
    });
    if (!IsNegligible(faintest)) {
      EachBlock([&](int64_t block) {
        if (const double ceiling = Ceiling(block); ceiling < kFaint && !IsNegligible(ceiling)) {
          Add(block);
        }
      });
    }
    if (!Finish()) RunAsWritten();
  }

 private:
  static constexpr double kFaint = -1000;

  template <typename Function>
  void EachBlock(Function function) {
    for (int64_t block = 0; block < Blocks(call_.settings.keys) && !call_.IsCancelled(); ++block) {
      tiles_.MoveTo(block);
      function(block);
    }
  }

  // No score of the tile is above this. It is NaN if even weights of zero would change the result.
  double Ceiling(int64_t block) const {
    const double ceiling = tiles_.range(value_).high;
    return ceiling == ceiling && width_ && !(values_.Bound(block) < kInfinity) ? kNaN : ceiling;
  }

  // Whether scores up to `ceiling` have no weight for any query.
  bool IsNegligible(double ceiling) const {
    if (ceiling == -kInfinity) return true;
    return std::all_of(maxima_, maxima_ + queries_,
                       [&](float maximum) { return ceiling - maximum <= kUnderflow; });
  }

  Rows Scores() {
    tiles_.Want(value_);
    tiles_.Compute();
    return tiles_.place(value_);
  }

  // Takes kVectors of queries at once, so that no sum or maximum waits for the one before.
  template <int kVectors>
  HLOX_INLINE void Weigh(Rows scores, int64_t keys, int64_t column) {
    Floats tops[kVectors], sums[kVectors] = {};
    HLOX_UNROLL for (int j = 0; j < kVectors; ++j) tops[j] = Load(maxima_ + column + j * kLanes);
    for (int64_t i = 0; i < keys; ++i) {
      HLOX_UNROLL for (int j = 0; j < kVectors; ++j) {
        tops[j] = Larger(Load(scores.At(i, column + j * kLanes)), tops[j]);
      }
    }
    HLOX_UNROLL for (int j = 0; j < kVectors; ++j) {
      const int64_t at = column + j * kLanes;
      const Floats before = Load(maxima_ + at);
      Store(maxima_ + at, tops[j]);
      // While all of a query's scores are -inf, they have no weight.
      tops[j] = Larger(tops[j], Splat(std::numeric_limits<float>::lowest()));
      Store(scales_ + at, ExpOfBounded(before - tops[j]));
    }
    const Rows weights = weights_;
    for (int64_t i = 0; i < keys; ++i) {
      HLOX_UNROLL for (int j = 0; j < kVectors; ++j) {
        const Floats weight = ExpOfBounded(Load(scores.At(i, column + j * kLanes)) - tops[j]);
        Store(weights.At(i, column + j * kLanes), weight);
        sums[j] += weight;
      }
    }
    HLOX_UNROLL for (int j = 0; j < kVectors; ++j) {
      const int64_t at = column + j * kLanes;
      Store(sums_ + at, Load(sums_ + at) * Load(scales_ + at) + sums[j]);
    }
  }

  void Add(int64_t block) {
    const Rows scores = Scores();
    const int64_t keys = call_.KeysIn(block);
    int64_t column = 0;
    for (; queries_ - column > 3 * kLanes; column += 4 * kLanes) Weigh<4>(scores, keys, column);
    for (; column < queries_; column += kLanes) Weigh<1>(scores, keys, column);
    AddValues(block);
  }

  void AddValues(int64_t block) const {
    if (width_) values_.AddWeighted(block, weights_, queries_, results_, scales_);
  }

  // Divides by the sums. Returns whether all came out finite.
  bool Finish() {
    alignas(64) float zeros[kBlock];
    for (int64_t j = 0; j < queries_; j += kLanes) {
      const Floats sum = Load(maxima_ + j) == -kInfinity ? Splat(kNaN) : Load(sums_ + j);
      Store(sums_ + j, sum);
      const Floats scale = is_divided_ ? 1.0f / sum : Splat(1);  // The sum is at least 1.
      Floats zero = sum * 0.0f;
      for (int64_t i = 0; i < width_; ++i) {
        const Floats result = Load(results_.At(i, j));
        zero += result - result;
        Store(results_.At(i, j), result * scale);
      }
      Store(zeros + j, zero);
    }
    return std::all_of(zeros, zeros + queries_, [](float zero) { return zero == 0; });
  }

  // With the final weights, an infinite value meets a weight of zero just where the program says,
  // and no sum overflows for want of its division. This also takes NaN into the maxima.
  void RunAsWritten() {
    std::fill_n(results_.data, width_ * kBlock, 0.0f);
    std::fill_n(scales_, kBlock, 1.0f);
    EachBlock([&](int64_t block) {
      const Rows scores = Scores();
      for (int64_t j = 0; j < queries_; j += kLanes) {
        const Floats divisor = is_divided_ ? Load(sums_ + j) : Splat(1);
        Floats maximum = Load(maxima_ + j);
        for (int64_t i = 0; i < call_.KeysIn(block); ++i) {
          const Floats score = Load(scores.At(i, j));
          maximum = Maximum(maximum, score);
          Store(weights_.At(i, j), ExpOfBounded(score - maximum) / divisor);
        }
        Store(maxima_ + j, maximum);
      }
      AddValues(block);
    });
  }

  const Call& call_;
  Tiles& tiles_;
  const int64_t value_;
  const int64_t queries_;
  const int64_t width_;
  const bool is_divided_;
  float* const maxima_;
  float* const sums_;
  const Rows results_;
  const Rows weights_;
  KeyRows values_ = {};
  alignas(64) float scales_[kBlock];
};

}  // namespace
}  // namespace xla::attention

#endif  // HLOX_XLA_KERNELS_ATTENTION_SOFTMAX_H_
