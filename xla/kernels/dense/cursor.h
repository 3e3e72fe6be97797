// Counts through Axes, and makes the tables of offsets by which kernels read any layout.

#ifndef HLOX_XLA_KERNELS_DENSE_CURSOR_H_
#define HLOX_XLA_KERNELS_DENSE_CURSOR_H_

#include "xla/kernels/dense/kernels.h"
#include "xla/kernels/dense/vector.h"

namespace xla::dense {
namespace {

class Cursor {
 public:
  HLOX_INLINE Cursor(const Axes& axes, int64_t position) : axes_(axes), at_{0, 0, 0} {
    for (size_t i = 0; i < axes.each().size(); ++i) {
      const int64_t size = axes.each()[i].size;
      const int64_t carry = position < size || size == 0 ? 0 : position / size;
      index_[i] = 0;
      Move(i, position - carry * size);
      position = carry;
    }
  }

  HLOX_INLINE const Offsets& at() const { return at_; }

  // How many positions are left on the innermost axis.
  HLOX_INLINE int64_t run() const { return axes_.each()[0].size - index_[0]; }

  // Moves on by at most run().
  HLOX_INLINE void Advance(int64_t count) {
    Move(0, count);
    for (size_t i = 0; i + 1 < axes_.each().size() && index_[i] == axes_.each()[i].size; ++i) {
      Move(i, -index_[i]);
      Move(i + 1, 1);
    }
  }

 private:
  HLOX_INLINE void Move(int64_t axis, int64_t count) {
    const Axis& stride = axes_.each()[axis];
    index_[axis] += count;
    at_ = {at_.a + count * stride.a, at_.b + count * stride.b, at_.c + count * stride.c};
  }

  const Axes& axes_;
  Offsets at_;
  int64_t index_[64];  // Enough, since each of several axes at least doubles their size.
};

// Tables are filled a vector at a time, so they need this many spare entries.
constexpr int kTableSlack = kLanes<int64_t>;

template <int... kLane>
HLOX_INLINE Vector<int64_t> Iota(std::integer_sequence<int, kLane...>) {
  return Vector<int64_t>{kLane...};
}

HLOX_INLINE void FillTable(int64_t* table, int64_t count, int64_t first, int64_t stride) {
  Vector<int64_t> offsets = first + Iota(kEachLane<int64_t>) * stride;
  for (int64_t i = 0; i < count; i += kLanes<int64_t>) {
    Store(table + i, offsets);
    offsets += kLanes<int64_t> * stride;
  }
}

// The offsets of a range of positions in A, and in one other array. It keeps them until it is
// asked for another range, so that a batch of small products works them out once.
template <int64_t kCapacity, int64_t Offsets::* kOther>
struct OffsetTable {
  HLOX_INLINE OffsetTable() : begin(-1) {}

  HLOX_INLINE void Locate(const Axes& axes, int64_t first, int64_t count) {
    if (first == begin) return;
    begin = first;
    const Offsets stride = Strides(axes.each()[0]);
    if (axes.each().size() == 1) {
      FillTable(a, count, first * stride.a, stride.a);
      FillTable(other, count, first * stride.*kOther, stride.*kOther);
      return;
    }
    Cursor cursor(axes, first);
    for (int64_t done = 0; done < count;) {
      const int64_t run = std::min(cursor.run(), count - done);
      FillTable(a + done, run, cursor.at().a, stride.a);
      FillTable(other + done, run, cursor.at().*kOther, stride.*kOther);
      cursor.Advance(run);
      done += run;
    }
  }

  alignas(64) int64_t a[kCapacity + kTableSlack];
  alignas(64) int64_t other[kCapacity + kTableSlack];
  int64_t begin;
};

// How many of the `count` offsets are consecutive, from the first.
HLOX_INLINE int64_t ContiguousRun(const int64_t* offsets, int64_t count) {
  int64_t run = 1;
  while (run < count && offsets[run] == offsets[0] + run) ++run;
  return run;
}

}  // namespace
}  // namespace xla::dense

#endif  // HLOX_XLA_KERNELS_DENSE_CURSOR_H_
