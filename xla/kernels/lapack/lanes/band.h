// What the QR iterations for eigenvalues and for singular values share. Each makes a band of two
// diagonals diagonal, by sweeps of rotations that chase a bulge from one end of a block to the
// other. A block is a run of rows that the off-diagonal joins.
//
// The signs of the vectors follow from the direction, the shifts and the number of the sweeps, so
// all three are chosen by LAPACK's rules.

#ifndef HLOX_XLA_KERNELS_LAPACK_LANES_BAND_H_
#define HLOX_XLA_KERNELS_LAPACK_LANES_BAND_H_

#include "xla/kernels/lapack/lanes/matrices.h"

namespace xla::lapack::lanes {
namespace {

// Takes (x, y) to (c * x + s * y, c * y - s * x).
template <typename V>
struct Rotation {
  HLOX_INLINE void Apply(V& x, V& y) const {
    const V old = x;
    x = MulAdd(c, x, s * y);
    y = MulAdd(c, y, -s * old);
  }

  // To a column and the next.
  HLOX_INLINE void ApplyWhere(Mask<V> mask, View<V> a, int64_t column) const {
    for (int64_t row = 0; row < a.rows; ++row) {
      V x = a(row, column), y = a(row, column + 1);
      Apply(x, y);
      a(row, column) = mask ? x : a(row, column);
      a(row, column + 1) = mask ? y : a(row, column + 1);
    }
  }

  // The same rotation, for a pair that is given in reverse order where `mask` is set.
  HLOX_INLINE Rotation Reversed(Mask<V> mask) const { return {c, mask ? -s : s}; }

  V c, s;
};

template <typename V>
HLOX_INLINE Rotation<V> Select(Mask<V> mask, Rotation<V> x, Rotation<V> y) {
  return {mask ? x.c : y.c, mask ? x.s : y.s};
}

// The rotation that takes (x, y) to (length, 0), and whose cosine isn't negative.
template <typename V>
struct Givens : Rotation<V> {
  HLOX_INLINE Givens(V x, V y) {
    const V largest = Max(Abs(x), Abs(y));
    const Unit<V> unit(largest);
    x = largest == 0 ? Splat<V>(1) : MulAdd(x, unit.inverse, V{});  // -0 counts as positive.
    y *= unit.inverse;
    const V scaled = TimesSignOf(Sqrt(MulAdd(x, x, y * y)), x);
    this->c = x / scaled;
    this->s = y / scaled;
    length = largest == 0 ? V{} : scaled * unit.value;
  }

  V length;
};

template <typename V>
class Band {
 public:
  // Normalize brings the largest element near this, which leaves room for a product of two
  // eigenvalues above, and as much as it can for small elements below.
  static constexpr Element<V> kNorm = sizeof(Element<V>) == 4 ? 0x1p50 : 0x1p498;

  // Rotations reach the columns of `left` and `right`, which may have no rows.
  Band(int64_t order, View<V> left, View<V> right) : n(order), left(left), right(right) {}

  // Scales a matrix by a power of two. One that isn't finite becomes zero, and has failed.
  void Normalize(View<V> a) {
    V largest{}, zero_if_finite{};
    a.Assign([&](int64_t i, int64_t j) {
      largest = Max(largest, Abs(a(i, j)));
      zero_if_finite += a(i, j) * 0;
      return a(i, j);
    });
    failed = zero_if_finite != 0;
    const Unit<V> unit(Max(largest, Splat<V>(kNorm * Limits<V>::min())));
    const V scale = unit.inverse * kNorm;
    a.Assign([&](int64_t i, int64_t j) { return failed ? V{} : a(i, j) * scale; });
    unscale_ = unit.value / kNorm;
    norm_ = largest * scale;
  }

  // Leaves the off-diagonal zero. A `Method` has:
  //   kPatience:                 the sweeps for one value after which small ones lose precision.
  //   IsNegligible(i):           whether e[i] may be taken for zero.
  //   SweepsUpwards(top, end):   the direction for a block, from the sizes of its ends.
  //   Sweep(first, last):        one downward sweep, in the lanes where first < last.
  //   SolvePair(mask, i):        finishes the block of rows i and i + 1.
  template <typename Method>
  void Diagonalize(Method& method) {
    V top[kMaxLaneOrder];
    top[0] = d[0];
    for (int64_t i = 0; i < n - 1; ++i) {
      e[i] = method.IsNegligible(i) ? V{} : e[i];
      top[i + 1] = e[i] == 0 ? d[i + 1] : top[i];
    }
    // A lane with blocks to sweep upwards is reversed. Its other blocks wait for a second round.
    V waiting[kMaxLaneOrder];
    V end = d[n - 1];
    reversed = Mask<V>{};
    for (int64_t i = n - 2; i >= 0; --i) {
      end = e[i] == 0 ? d[i] : end;
      waiting[i] = method.SweepsUpwards(Abs(top[i]), Abs(end)) ? V{} : e[i];
      reversed |= waiting[i] != e[i];
    }
    Mask<V> waits{};
    for (int64_t i = 0; i < n - 1; ++i) {
      waiting[i] = reversed ? waiting[i] : V{};
      e[i] -= waiting[i];
      waits |= waiting[i] != 0;
    }
    for (bool again = Any(waits);; again = false) {
      Reverse();
      for (int64_t last = n - 1; last > 0; --last) Deflate(method, last);
      Reverse();
      if (!again) return;
      for (int64_t i = 0; i < n - 1; ++i) e[i] = waiting[i];
      reversed = Mask<V>{};
    }
  }

  // A selection sort of the diagonal and its vectors, which fills the places from one end.
  template <bool kAscending, bool kFromEnd = false>
  void Sort() {
    const auto place = [&](int64_t rank) { return kFromEnd ? n - 1 - rank : rank; };
    const auto key = [&](int64_t rank) {
      return kAscending != kFromEnd ? d[place(rank)] : -d[place(rank)];
    };
    for (int64_t rank = 0; rank < n - 1; ++rank) {
      V least = key(rank), where = Splat<V>(rank);
      for (int64_t other = rank + 1; other < n; ++other) {
        where = key(other) < least ? Splat<V>(other) : where;
        least = Min(key(other), least);
      }
      for (int64_t other = rank + 1; other < n; ++other) {
        Swap(where == Splat<V>(other), place(rank), place(other));
      }
    }
  }

  // Writes the diagonal at the matrix's own scale.
  void GetValues(View<V> values) const {
    values.Assign([&](int64_t, int64_t i) { return d[i] * unscale_; });
    values.SetToNanWhere(failed);
  }

  const int64_t n;
  const View<V> left, right;
  V d[kMaxLaneOrder];  // The diagonal.
  V e[kMaxLaneOrder];  // e[i] joins rows i and i + 1.
  Mask<V> reversed;    // Whether the band and the columns are in reverse order just now.
  Mask<V> failed;

 private:
  HLOX_INLINE void Swap(Mask<V> mask, int64_t i, int64_t j) {
    SwapWhere(mask, d[i], d[j]);
    left.SwapColumnsWhere(mask, i, j);
    right.SwapColumnsWhere(mask, i, j);
  }

  void Reverse() {
    if (!Any(reversed)) return;
    for (int64_t i = 0; i < n / 2; ++i) Swap(reversed, i, n - 1 - i);
    for (int64_t i = 0; i < (n - 1) / 2; ++i) SwapWhere(reversed, e[i], e[n - 2 - i]);
  }

  // Cuts row `last` off from those above it.
  template <typename Method>
  void Deflate(Method& method, int64_t last) {
    const V end = Splat<V>(last);
    V first{};
    for (int sweeps = 0;; ++sweeps) {
      // Underflow can stop a bulge, and then only an error relative to the norm can be had.
      const V floor = sweeps < Method::kPatience ? V{} : norm_ * kRoundoff<V>;
      Mask<V> joined = first < end;
      first = end;
      for (int64_t i = last - 1; i >= 0; --i) {
        const Mask<V> cut = joined & (method.IsNegligible(i) | (Abs(e[i]) <= floor));
        e[i] = cut ? V{} : e[i];
        joined &= ~cut;
        first = joined ? Splat<V>(i) : first;
      }
      first = first < end - 1 ? first : end;
      if (!Any(first < end)) break;
      if (sweeps == 3 * Method::kPatience) {
        failed |= first < end;
        break;
      }
      method.Sweep(first, last);
    }
    if (const Mask<V> is_pair = e[last - 1] != 0; Any(is_pair)) method.SolvePair(is_pair, last - 1);
    e[last - 1] = V{};
  }

  V unscale_;
  V norm_;
};

}  // namespace
}  // namespace xla::lapack::lanes

#endif  // HLOX_XLA_KERNELS_LAPACK_LANES_BAND_H_
