// A 3x3 convolution by Winograd's F(2x2, 3x3), with 16 multiplications in place of 36 for each
// patch of 2x2 outputs. Along one axis, from four inputs d and three weights g:
//
//   m0 = (d0 - d2) g0                 y0 = m0 + (m1 + m2) / 2
//   m1 = (d1 + d2) (g0 + g1 + g2)     y1 = (m1 - m2) / 2 - m3
//   m2 = (d2 - d1) (g0 - g1 + g2)
//   m3 = (d1 - d3) g2
//
// In two dimensions there are 4x4 such terms, and each is a matrix product over the features. They
// are made a line of four at a time, so that little lies between the steps. Unlike with larger
// patches, no output is touched by an input outside its own window.

#ifndef HLOX_XLA_KERNELS_DENSE_WINOGRAD_H_
#define HLOX_XLA_KERNELS_DENSE_WINOGRAD_H_

#include "xla/kernels/dense/cursor.h"
#include "xla/kernels/dense/epilogue.h"
#include "xla/kernels/dense/kernels.h"
#include "xla/kernels/dense/tile.h"
#include "xla/kernels/dense/vector.h"

namespace xla::dense {
namespace {

using Floats = Vector<float>;

// Calls `function(i)` for each whole vector of `count` floats, and `function(i, mask)` for a rest.
template <typename Function>
HLOX_INLINE void ForEachVector(int64_t count, Function function) {
  int64_t i = 0;
  for (; i + kLanes<float> <= count; i += kLanes<float>) function(i);
  if (i < count) function(i, FirstLanes<float>(count - i));
}

HLOX_INLINE std::array<Floats, kTerms> WeightTerms(Floats g0, Floats g1, Floats g2) {
  const Floats ends = g0 + g2;
  return {g0, ends + g1, ends - g1, g2};
}

// Fills the terms of some input features, counted through all panels.
inline void TransformWeights(const Winograd& winograd, const float* b, const WeightTermsLayout& to,
                             Range features) {
  const int64_t down = winograd.down.b, across = winograd.across.b;
  for (int64_t feature = features.begin; feature < features.end; ++feature) {
    const int64_t panel = feature / to.depth, k = feature % to.depth;
    const float* from = b + k * winograd.inputs.b + panel * to.width;
    const auto transform = [&](int64_t n, auto... mask) __attribute__((always_inline)) {
      std::array<Floats, kTerms> columns[3];
      HLOX_UNROLL for (int x = 0; x < 3; ++x) {
        const float* top = from + x * across + n;
        columns[x] = WeightTerms(Load(top, mask...), Load(top + down, mask...),
                                 Load(top + 2 * down, mask...));
      }
      HLOX_UNROLL for (int line = 0; line < kTerms; ++line) {
        const auto terms = WeightTerms(columns[0][line], columns[1][line], columns[2][line]);
        HLOX_UNROLL for (int j = 0; j < kTerms; ++j) {
          Store(to.Matrix(line, panel, j) + k * to.width + n, terms[j]);
        }
      }
    };
    ForEachVector(std::min(to.width, winograd.outputs - panel * to.width), transform);
  }
}

class WinogradLoops {
 public:
  explicit WinogradLoops(const WinogradTask& task)
      : task_(task),
        winograd_(*task.winograd),
        weights_(task.weights),
        // An odd number of cache lines spreads the rows over the cache's sets.
        input_stride_((CeilDiv(weights_.depth, kLineFloats) | 1) * kLineFloats),
        inputs_(reinterpret_cast<float*>(ThreadWorkspace().packed_b)),
        sums_(reinterpret_cast<float*>(ThreadWorkspace().packed_a)) {
    FillTable(input_rows_, kMaxPatchBlock, 0, kTerms * input_stride_);
    FillTable(sum_rows_, kMaxPatchBlock, 0, kSumStride);
    FillTable(a_depth_, weights_.depth, 0, 1);
    FillTable(b_depth_, weights_.depth, 0, weights_.width);
  }

  void Run() {
    const int64_t fitting = sizeof(Workspace::packed_b) / sizeof(float) / kTerms / input_stride_;
    const int64_t most = std::min(kMaxPatchBlock, fitting);
    for (int64_t first = task_.patches.begin; first < task_.patches.end; first += count_) {
      const int64_t left = task_.patches.end - first;
      count_ = left < 2 * most ? CeilDiv(left, CeilDiv(left, most)) : most;
      Locate(first);
      Floats non_finite = {};
      AddLine<0>(non_finite);
      AddLine<1>(non_finite);
      AddLine<2>(non_finite);
      AddLine<3>(non_finite);
      if (HasNaN(non_finite)) SumNonFiniteDirectly();
      if (task_.epilogue.function != nullptr) Finish();
    }
  }

 private:
  static constexpr int64_t kMaxPatchBlock = 60;  // So many share each reading of the weights.
  static constexpr int64_t kLineFloats = 64 / sizeof(float);
  static constexpr int64_t kPanelFloats = kBestTileVectors * kLanes<float>;
  static constexpr int64_t kSumStride = kTerms * kPanelFloats + kLineFloats;
  static_assert(kMaxPatchBlock * kSumStride * sizeof(float) <= sizeof(Workspace::packed_a));
  alignas(64) static constexpr float kPadding[kMaxDepthBlock] = {};

  struct Patch {
    const float* inputs[kTerms][kTerms];  // kPadding outside the image.
    float* outputs[2][2];                 // Null past an odd edge.
  };

  static HLOX_INLINE bool HasNaN(Floats values) {
    bool found = false;
    for (int lane = 0; lane < kLanes<float>; ++lane) found |= values[lane] != values[lane];
    return found;
  }

  void Locate(int64_t first) {
    const Side down = winograd_.down, across = winograd_.across;
    const int64_t height = CeilDiv(down.outputs, 2), width = CeilDiv(across.outputs, 2);
    int64_t image = first / (height * width), y = first / width % height * 2, x = first % width * 2;
    for (int p = 0; p < count_; ++p) {
      const int64_t top = y - down.padding, left = x - across.padding;
      const int64_t corner = image * winograd_.images.a + top * down.a + left * across.a;
      HLOX_UNROLL for (int i = 0; i < kTerms; ++i) {
        HLOX_UNROLL for (int j = 0; j < kTerms; ++j) {
          const bool is_inside = static_cast<uint64_t>(top + i) < uint64_t(down.inputs) &&
                                 static_cast<uint64_t>(left + j) < uint64_t(across.inputs);
          patches_[p].inputs[i][j] =
              is_inside ? task_.a + (corner + i * down.a + j * across.a) : kPadding;
        }
      }
      float* output = task_.c + image * winograd_.images.c + y * down.c + x * across.c;
      HLOX_UNROLL for (int i = 0; i < 2; ++i) {
        HLOX_UNROLL for (int j = 0; j < 2; ++j) {
          const bool is_inside = y + i < down.outputs && x + j < across.outputs;
          patches_[p].outputs[i][j] = is_inside ? output + i * down.c + j * across.c : nullptr;
        }
      }
      if ((x += 2) < across.outputs) continue;
      x = 0;
      if ((y += 2) < down.outputs) continue;
      y = 0;
      ++image;
    }
  }

  // Adds a line of terms to the outputs. A lane of `non_finite` becomes NaN if one ends up so.
  template <int kLine>
  void AddLine(Floats& non_finite) {
    TransformInputs<kLine>();
    const int64_t first_panel = task_.columns.begin / weights_.width;
    for (int64_t n = task_.columns.begin; n < task_.columns.end; n += weights_.width) {
      const int64_t panel = n / weights_.width;
      const int64_t columns = std::min(weights_.width, task_.columns.end - n);
      const float* next = n + columns < task_.columns.end
                              ? weights_.Matrix(kLine, panel + 1, 0)
                              : weights_.Matrix((kLine + 1) % kTerms, first_panel, 0);
      for (int j = 0; j < kTerms; ++j) {
        Multiply(j, weights_.Matrix(kLine, panel, j),
                 j + 1 < kTerms ? weights_.Matrix(kLine, panel, j + 1) : next, columns);
      }
      non_finite += AddToOutputs<kLine>(n, columns);
    }
  }

  template <int kLine>
  HLOX_INLINE void TransformInputs() {
    constexpr int kFirst[] = {0, 1, 2, 1}, kSecond[] = {2, 2, 1, 3};
    const int64_t stride = input_stride_, depth = weights_.depth;
    for (int p = 0; p < count_; ++p) {
      const float *first[kTerms], *second[kTerms];
      HLOX_UNROLL for (int j = 0; j < kTerms; ++j) {
        first[j] = patches_[p].inputs[kFirst[kLine]][j];
        second[j] = patches_[p].inputs[kSecond[kLine]][j];
      }
      float* to = inputs_ + input_rows_[p];
      ForEachVector(depth, [&](int64_t k, auto... mask) __attribute__((always_inline)) {
        Floats d[kTerms];
        HLOX_UNROLL for (int j = 0; j < kTerms; ++j) {
          const Floats x = Load(first[j] + k, mask...), y = Load(second[j] + k, mask...);
          d[j] = kLine == 1 ? x + y : x - y;
        }
        Store(to + k, d[0] - d[2]);
        Store(to + k + stride, d[1] + d[2]);
        Store(to + k + 2 * stride, d[2] - d[1]);
        Store(to + k + 3 * stride, d[1] - d[3]);
      });
    }
  }

  // One term of each patch, for one panel. Meanwhile it asks memory for the `next` weights.
  __attribute__((noinline)) void Multiply(int term, const float* weights, const float* next,
                                          int64_t columns) {
    Block<float> block = {};
    block.a = reinterpret_cast<const char*>(inputs_ + term * input_stride_);
    block.a_rows = input_rows_;
    block.a_depth = a_depth_;
    block.b = weights;
    block.b_depth = b_depth_;
    block.c = sums_ + term * kPanelFloats;
    block.c_rows = sum_rows_;
    block.depth = weights_.depth;
    block.run = winograd_.depth_run;
    const int vectors = CeilDiv(columns, kLanes<float>);
    const StripFunction<float>* strip =
        FindStripFunctions<float>(vectors, kPanels | (block.run < block.depth ? kRuns : 0));
    const int strips = CeilDiv(count_, TileRows(vectors));
    block.ahead = reinterpret_cast<const char*>(next);
    block.ahead_step = std::min<int>(weights_.width * sizeof(float) / strips, 64);
    for (int left = strips, row = 0, height; left > 0; --left, row += height) {
      height = (count_ - row) / left;
      strip[height - 1](block, row, 0, 1);
      block.ahead += block.ahead_step * block.depth;
    }
  }

  // Returns zeros, but NaN in the lanes in which an output that is now finished is not finite.
  template <int kLine>
  HLOX_INLINE Floats AddToOutputs(int64_t first, int64_t columns) {
    Floats non_finite[2] = {};
    for (int p = 0; p < count_; ++p) {
      const float* sums = sums_ + sum_rows_[p];
      float* const upper[] = {patches_[p].outputs[0][0], patches_[p].outputs[0][1]};
      float* const lower[] = {patches_[p].outputs[1][0], patches_[p].outputs[1][1]};
      ForEachVector(columns, [&](int64_t n, auto... mask) __attribute__((always_inline)) {
        Floats m[kTerms];
        HLOX_UNROLL for (int j = 0; j < kTerms; ++j) m[j] = Load(sums + j * kPanelFloats + n);
        const Floats terms[] = {m[0] + 0.5f * (m[1] + m[2]), 0.5f * (m[1] - m[2]) - m[3]};
        HLOX_UNROLL for (int j = 0; j < 2; ++j) {
          if (kLine < 3 && upper[j] != nullptr) {
            float* to = upper[j] + first + n;
            const Floats y = kLine == 0 ? terms[j] : Load(to, mask...) + 0.5f * terms[j];
            Store(to, y, mask...);
            if (kLine == 2) non_finite[j] += y - y;
          }
          if (kLine > 0 && lower[j] != nullptr) {
            float* to = lower[j] + first + n;
            const Floats term = kLine == 3 ? terms[j] : 0.5f * terms[j];
            const Floats y = kLine == 1 ? term : Load(to, mask...) - term;
            Store(to, y, mask...);
            if (kLine == 3) non_finite[j] += y - y;
          }
        }
      });
    }
    return non_finite[0] + non_finite[1];
  }

  // The terms can overflow, or make NaN of an infinity, where the direct sum does not.
  __attribute__((noinline)) void SumNonFiniteDirectly() {
    for (int64_t n = task_.columns.begin; n < task_.columns.end; n += kPanelFloats) {
      const int64_t columns = std::min(kPanelFloats, task_.columns.end - n);
      for (int p = 0; p < count_; ++p) {
        for (int pixel = 0; pixel < 4; ++pixel) {
          float* output = patches_[p].outputs[pixel / 2][pixel % 2];
          if (output == nullptr) continue;
          const auto is_finite = [](float y) { return y - y == 0; };
          if (std::all_of(output + n, output + n + columns, is_finite)) continue;
          float direct[kPanelFloats];
          SumDirectly(patches_[p], pixel / 2, pixel % 2, n, columns, direct);
          for (int64_t i = 0; i < columns; ++i) {
            if (!is_finite(output[n + i])) output[n + i] = direct[i];
          }
        }
      }
    }
  }

  void SumDirectly(const Patch& patch, int y, int x, int64_t first, int64_t columns,
                   float* to) const {
    std::fill_n(to, kPanelFloats, 0.0f);
    for (int tap = 0; tap < 9; ++tap) {
      const float* a = patch.inputs[y + tap / 3][x + tap % 3];
      if (a == kPadding) continue;
      const float* b = task_.b + tap / 3 * winograd_.down.b + tap % 3 * winograd_.across.b + first;
      for (int64_t begin = 0; begin < weights_.depth; begin += winograd_.depth_run) {
        const int64_t end = std::min(begin + winograd_.depth_run, weights_.depth);
        ForEachVector(columns, [&](int64_t n, auto... mask) {
          Floats sum = {};
          for (int64_t k = begin; k < end; ++k) {
            sum += a[k] * Load(b + k * winograd_.inputs.b + n, mask...);
          }
          Store(to + n, Load(to + n) + sum);
        });
      }
    }
  }

  void Finish() const {
    for (int i = 0; i < 2; ++i) {
      int64_t offsets[2 * kMaxPatchBlock], count = 0;
      for (int p = 0; p < count_; ++p) {
        for (const float* output : patches_[p].outputs[i]) {
          if (output != nullptr) offsets[count++] = output - task_.c;
        }
      }
      RunEpilogue(task_.epilogue, 0, offsets, count, task_.columns);
    }
  }

  const WinogradTask& task_;
  const Winograd& winograd_;
  const WeightTermsLayout weights_;
  const int64_t input_stride_;
  float* const inputs_;  // A line of the inputs' terms, as [patch][term][input_stride_].
  float* const sums_;    // Their products with a panel, as [patch][term][kPanelFloats].
  int count_ = 0;        // Of the patches in hand.
  Patch patches_[kMaxPatchBlock];
  int64_t input_rows_[kMaxPatchBlock + kTableSlack];
  int64_t sum_rows_[kMaxPatchBlock + kTableSlack];
  int64_t a_depth_[kMaxDepthBlock + kTableSlack];
  int64_t b_depth_[kMaxDepthBlock + kTableSlack];
};

inline void WinogradPatches(const WinogradTask& task) { WinogradLoops(task).Run(); }

}  // namespace
}  // namespace xla::dense

#endif  // HLOX_XLA_KERNELS_DENSE_WINOGRAD_H_
