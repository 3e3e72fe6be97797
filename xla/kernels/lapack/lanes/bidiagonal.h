// The QR iteration for the singular values of an upper bidiagonal matrix. It follows Demmel and
// Kahan, "Accurate singular values of bidiagonal matrices" (1990), and so finds even the smallest
// to a small relative error.

#ifndef HLOX_XLA_KERNELS_LAPACK_LANES_BIDIAGONAL_H_
#define HLOX_XLA_KERNELS_LAPACK_LANES_BIDIAGONAL_H_

#include "xla/kernels/lapack/lanes/band.h"

namespace xla::lapack::lanes {
namespace {

// The decomposition of [[f, g], [0, h]], where g isn't zero. The values may be negative.
template <typename V>
struct TriangleSvd {
  HLOX_INLINE TriangleSvd(V f, V g, V h) {
    const V one = Splat<V>(1);
    const Mask<V> swapped = Abs(h) > Abs(f);
    SwapWhere(swapped, f, h);
    // Everything is relative to f. The values' sum and difference are the two roots.
    const V slope = g / f;
    const V less = (Abs(f) - Abs(h)) / Abs(f);
    const V more = 2 - less;
    const V sum = Sqrt(MulAdd(more, more, slope * slope));
    const V difference = less == 0 ? Abs(slope) : Sqrt(MulAdd(less, less, slope * slope));
    const V growth = (sum + difference) / 2;
    const V steep_part = less == 0 ? TimesSignOf(one, slope) : slope / (difference + less);
    const V tangent = (slope / (sum + more) + steep_part) * (1 + growth) / 2;
    const V secant = Sqrt(MulAdd(tangent, tangent, one));
    right = {1 / secant, tangent / secant};
    left = {MulAdd(right.s, slope, right.c) / growth, h / f * right.s / growth};

    const Mask<V> g_dominates = Abs(f) < Abs(g) * kRoundoff<V>;
    major = g_dominates ? g : f * growth;
    minor = g_dominates ? f / g * h : h / growth;
    left = Select<V>(g_dominates, {one, h / g}, left);
    right = Select<V>(g_dominates, {f / g, one}, right);
    SwapWhere(swapped, left.c, right.s);
    SwapWhere(swapped, left.s, right.c);
  }

  V major, minor;
  Rotation<V> left, right;
};

// The method that Band::Diagonalize takes. Reversing the band transposes it too.
template <typename V>
class BidiagonalIteration : public Band<V> {
 public:
  using Band<V>::Band, Band<V>::n, Band<V>::d, Band<V>::e;
  using Band<V>::left, Band<V>::right, Band<V>::reversed;

  // Sweeps without a shift converge only linearly.
  static constexpr int kPatience = 300;

  // Takes the band for a lower one, and rotates it into an upper one.
  void MakeUpper() {
    for (int64_t i = 0; i < n - 1; ++i) {
      const Givens<V> rotation(d[i], e[i]);
      d[i] = rotation.length;
      e[i] = rotation.s * d[i + 1];
      d[i + 1] *= rotation.c;
      rotation.ApplyWhere(~Mask<V>{}, left, i);
    }
  }

  // Leaves the singular values on the diagonal, in descending order.
  void Solve() {
    V bound = Abs(d[0]), least = bound;
    for (int64_t i = 0; i < n - 1; ++i) {
      bound = NextBound(bound, i);
      least = Min(bound, least);
    }
    threshold_ =
        Max(least * tolerance_ / Sqrt(Splat<V>(n)), Splat<V>(6 * n * n * Limits<V>::min()));
    this->Diagonalize(*this);
    const View<V> negated = n == 1 ? left : right;  // As in LAPACK.
    negated.Corner(negated.rows, n).Assign([&](int64_t row, int64_t i) {
      return d[i] < 0 ? -negated(row, i) : negated(row, i);
    });
    for (int64_t i = 0; i < n; ++i) d[i] = Abs(d[i]);
    this->template Sort</*kAscending=*/false, /*kFromEnd=*/true>();
    // LAPACK sorts twice more, which changes the order of the vectors of equal values.
    Mask<V> has_ties{};
    for (int64_t i = 0; i < n - 1; ++i) has_ties |= d[i] == d[i + 1];
    if (left.rows == 0 || !Any(has_ties)) return;
    this->template Sort</*kAscending=*/true>();
    this->template Sort</*kAscending=*/false>();
  }

  HLOX_INLINE Mask<V> IsNegligible(int64_t i) const { return Abs(e[i]) <= threshold_; }

  HLOX_INLINE Mask<V> SweepsUpwards(V top, V end) const { return end > top; }

  // A lane whose block can be split does that instead.
  void Sweep(V first, int64_t last) {
    const V end = Splat<V>(last);
    const auto split_if_below = [&](V size, int64_t i) {
      const Mask<V> splits = (first <= Splat<V>(i)) & (Abs(e[i]) <= tolerance_ * size);
      e[i] = splits ? V{} : e[i];
      first = splits ? end : first;
    };
    split_if_below(Abs(d[last]), last - 1);
    V top{}, bound{}, least{}, greatest{};
    for (int64_t i = 0; i < last; ++i) {
      const Mask<V> starts = first == Splat<V>(i);
      top = starts ? d[i] : top;
      bound = starts ? Abs(d[i]) : bound;
      split_if_below(bound, i);
      const V next = NextBound(bound, i);
      least = Min(next, starts ? bound : least);
      greatest = Max(Max(Abs(e[i]), Abs(d[i + 1])), starts ? bound : greatest);
      bound = next;
    }
    if (!Any(first < end)) return;

    // A shift would spoil the small values of a block whose values are far apart.
    const V shift = Abs(TriangleSvd<V>(d[last - 1], e[last - 1], d[last]).minor);
    const V ratio = shift / top;
    const Mask<V> shifts = (Splat<V>(n) * tolerance_ * least > kRoundoff<V> * greatest) &
                           (ratio * ratio >= kRoundoff<V>);
    if (const V some = shifts ? first : end; Any(some < end)) {
      SweepWithShift(some, last, (Abs(top) - shift) * (TimesSignOf(Splat<V>(1), top) + ratio));
    }
    if (const V others = shifts ? end : first; Any(others < end)) SweepWithoutShift(others, last);
  }

  void SolvePair(Mask<V> mask, int64_t i) {
    TriangleSvd<V> pair(reversed ? d[i + 1] : d[i], e[i], reversed ? d[i] : d[i + 1]);
    SwapWhere(reversed, pair.major, pair.minor);
    d[i] = mask ? pair.major : d[i];
    d[i + 1] = mask ? pair.minor : d[i + 1];
    pair.left.Reversed(reversed).ApplyWhere(mask, left, i);
    pair.right.Reversed(reversed).ApplyWhere(mask, right, i);
  }

 private:
  // One step of a recurrence whose least term estimates the least singular value.
  HLOX_INLINE V NextBound(V bound, int64_t i) const {
    return bound == 0 ? V{} : Abs(d[i + 1]) * (bound / (bound + Abs(e[i])));
  }

  HLOX_INLINE void RotateVectors(Mask<V> mask, int64_t i, Rotation<V> of_rows,
                                 Rotation<V> of_columns) {
    Select(reversed, of_columns, of_rows).ApplyWhere(mask, left, i);
    Select(reversed, of_rows, of_columns).ApplyWhere(mask, right, i);
  }

  // `shifted_top` is (top * top - shift * shift) / top.
  void SweepWithShift(V first, int64_t last, V shifted_top) {
    Rotation<V> of_rows{};
    V lead{};  // What the bulge is rotated into.
    for (int64_t i = 0; i < last; ++i) {
      const Mask<V> inside = first <= Splat<V>(i);
      const Mask<V> continues = first < Splat<V>(i);
      const Givens<V> of_columns(continues ? lead : shifted_top,
                                 continues ? of_rows.s * e[i] : e[i]);
      if (i > 0) e[i - 1] = continues ? of_columns.length : e[i - 1];
      V diagonal = d[i];
      lead = continues ? of_rows.c * e[i] : e[i];
      of_columns.Apply(diagonal, lead);
      const Givens<V> clearing(diagonal, of_columns.s * d[i + 1]);
      of_rows = clearing;
      V next = of_columns.c * d[i + 1];
      of_rows.Apply(lead, next);
      d[i] = inside ? clearing.length : d[i];
      d[i + 1] = inside ? next : d[i + 1];
      RotateVectors(inside, i, of_rows, of_columns);
    }
    e[last - 1] = first < Splat<V>(last) ? lead : e[last - 1];
  }

  // It subtracts nothing, so every element keeps its relative accuracy.
  void SweepWithoutShift(V first, int64_t last) {
    Rotation<V> of_rows{};
    V diagonal{};
    for (int64_t i = 0; i < last; ++i) {
      const Mask<V> inside = first <= Splat<V>(i);
      const Mask<V> continues = first < Splat<V>(i);
      const Givens<V> of_columns(continues ? diagonal : d[i], e[i]);
      const V length = of_columns.length;
      if (i > 0) e[i - 1] = continues ? of_rows.s * length : e[i - 1];
      const Givens<V> clearing(continues ? of_rows.c * length : length, of_columns.s * d[i + 1]);
      of_rows = clearing;
      diagonal = of_columns.c * d[i + 1];
      d[i] = inside ? clearing.length : d[i];
      RotateVectors(inside, i, of_rows, of_columns);
    }
    const Mask<V> swept = first < Splat<V>(last);
    d[last] = swept ? diagonal * of_rows.c : d[last];
    e[last - 1] = swept ? diagonal * of_rows.s : e[last - 1];
  }

  // The relative error that a split may cause. With vectors it is LAPACK's, for the sake of their
  // signs. Without, LAPACK has another method, which is more accurate in f64.
  const Element<V> tolerance_ =
      kRoundoff<V> * (sizeof(Element<V>) == 8 && left.rows > 0 ? 98.7 : 10);
  V threshold_;
};

}  // namespace
}  // namespace xla::lapack::lanes

#endif  // HLOX_XLA_KERNELS_LAPACK_LANES_BIDIAGONAL_H_
