// Matrices whose elements are vectors, and how they are filled from a batch and written back.

#ifndef HLOX_XLA_KERNELS_LAPACK_LANES_MATRICES_H_
#define HLOX_XLA_KERNELS_LAPACK_LANES_MATRICES_H_

#include "xla/kernels/lapack/lanes/arithmetic.h"

namespace xla::lapack::lanes {
namespace {

// Some matrices of the batch that follow each other, one for each lane or fewer.
struct Group {
  int64_t first, count;
};

// Its elements may be plain numbers too.
template <typename V>
struct View {
  HLOX_INLINE V& operator()(int64_t row, int64_t column) const {
    return data[row * down + column * across];
  }
  View Transposed() const { return {data, columns, rows, across, down}; }
  View UpsideDown() const { return {data + (rows - 1) * down, rows, columns, -down, across}; }
  View Mirrored() const { return Transposed().UpsideDown().Transposed(); }
  View Corner(int64_t height, int64_t width) const { return {data, height, width, down, across}; }
  View From(int64_t row, int64_t column) const {
    return {data + row * down + column * across, rows - row, columns - column, down, across};
  }

  // Sets each element to `function(row, column)`.
  template <typename Function>
  HLOX_INLINE void Assign(Function function) const {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column) {
        (*this)(row, column) = function(row, column);
      }
    }
  }

  void SetToIdentity() const {
    Assign([&](int64_t row, int64_t column) { return row == column ? Splat<V>(1) : V{}; });
  }

  template <typename M>
  void SetToNanWhere(M mask) const {
    if (!Any(mask)) return;
    const V nan = Splat<V>(Limits<V>::quiet_NaN());
    Assign([&](int64_t row, int64_t column) { return mask ? nan : (*this)(row, column); });
  }

  template <typename M>
  void SwapColumnsWhere(M mask, int64_t one, int64_t other) const {
    const View self = *this;
    for (int64_t row = 0; row < self.rows; ++row) SwapWhere(mask, self(row, one), self(row, other));
  }

  V* data;
  int64_t rows, columns;
  int64_t down, across;  // The steps between elements.
};

template <typename V>
View<V> SidesAsRows(const TriangularSystem& system, V* data) {
  const View<V> matrix{data, system.m, system.n, system.n, 1};
  return system.left ? matrix.Transposed() : matrix;
}

// Reads arrays of `size` elements from a buffer. Spare lanes get zeros. `to` is padded to a
// multiple of the number of lanes.
template <typename V>
void Load(const void* buffer, Group group, int64_t size, V* to) {
  using T = Element<V>;
  const T* const from = static_cast<const T*>(buffer) + group.first * size;
  for (int64_t first = 0; first < size; first += kLanes<V>) {
    V square[kLanes<V>];
    HLOX_UNROLL for (int lane = 0; lane < kLanes<V>; ++lane) {
      const int64_t start = lane * size + first;
      const int64_t left = group.count * size - start;
      square[lane] = left >= kLanes<V> ? dense::Load(from + start)
                     : left > 0        ? dense::Load(from + start, dense::FirstLanes<T>(left))
                                       : V{};
    }
    dense::Transpose<T>(square);
    HLOX_UNROLL for (int i = 0; i < kLanes<V>; ++i) to[first + i] = square[i];
  }
}

// The reverse. The ends of the arrays go first, since a whole vector spills into the next array.
template <typename V>
void Store(const V* from, Group group, int64_t size, void* buffer) {
  using T = Element<V>;
  T* const to = static_cast<T*>(buffer) + group.first * size;
  for (int64_t first = (size - 1) / kLanes<V> * kLanes<V>; first >= 0; first -= kLanes<V>) {
    V square[kLanes<V>];
    HLOX_UNROLL for (int i = 0; i < kLanes<V>; ++i) square[i] = from[first + i];
    dense::Transpose<T>(square);
    HLOX_UNROLL for (int lane = 0; lane < kLanes<V>; ++lane) {
      const int64_t start = lane * size + first;
      const int64_t left = group.count * size - start;
      if (left >= kLanes<V>) {
        dense::Store(to + start, square[lane]);
      } else if (left > 0) {
        dense::Store(to + start, square[lane], dense::FirstLanes<T>(left));
      }
    }
  }
}

// Owns its elements, which are row-major.
template <typename V>
class Matrix : public View<V> {
 public:
  Matrix(int64_t rows, int64_t columns)
      : View<V>{nullptr, rows, columns, columns, 1},
        elements_((rows * columns + kLanes<V>)*kLanes<V>) {
    this->data = reinterpret_cast<V*>(elements_.data());
  }

  V& operator[](int64_t index) const { return this->data[index]; }
  int64_t size() const { return this->rows * this->columns; }

  void Load(const void* buffer, Group group) { lanes::Load(buffer, group, size(), this->data); }
  void Store(void* buffer, Group group) const {
    if (size() > 0) lanes::Store(this->data, group, size(), buffer);
  }

  // For whole numbers, to a buffer of s32.
  void StoreIndices(void* buffer, Group group) const {
    int32_t* const to = static_cast<int32_t*>(buffer) + group.first * size();
    for (int64_t lane = 0; lane < group.count; ++lane) {
      for (int64_t i = 0; i < size(); ++i) to[lane * size() + i] = this->data[i][lane];
    }
  }

 private:
  Array<Element<V>> elements_;
};

}  // namespace
}  // namespace xla::lapack::lanes

#endif  // HLOX_XLA_KERNELS_LAPACK_LANES_MATRICES_H_
