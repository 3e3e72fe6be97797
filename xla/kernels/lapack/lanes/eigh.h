// Eigenvalues and vectors of symmetric matrices: reflections make them tridiagonal, and the
// implicit QR iteration with Wilkinson's shift makes them diagonal.

#ifndef HLOX_XLA_KERNELS_LAPACK_LANES_EIGH_H_
#define HLOX_XLA_KERNELS_LAPACK_LANES_EIGH_H_

#include "xla/kernels/lapack/lanes/band.h"
#include "xla/kernels/lapack/lanes/reflections.h"

namespace xla::lapack::lanes {
namespace {

// The method that Band::Diagonalize takes. The vectors are the band's `left`.
template <typename V>
struct TridiagonalIteration : Band<V> {
  using Band<V>::Band, Band<V>::d, Band<V>::e, Band<V>::left, Band<V>::reversed;

  static constexpr int kPatience = 30;

  HLOX_INLINE Mask<V> IsNegligible(int64_t i) const {
    const V bound = Abs(d[i] * kRoundoff<V> * (d[i + 1] * kRoundoff<V>));
    return e[i] * e[i] <= bound + Limits<V>::min();
  }

  HLOX_INLINE Mask<V> SweepsUpwards(V top, V end) const { return end >= top; }

  void Sweep(V first, int64_t last) {
    const V one = Splat<V>(1);
    const V slope = (d[last - 1] - d[last]) / (2 * e[last - 1]);
    const V correction = e[last - 1] / (slope + TimesSignOf(Hypot(slope, one), slope));
    Rotation<V> previous{one, one};
    V lead{};   // What the bulge is rotated into.
    V moved{};  // What the previous rotation took from this row's diagonal element.
    for (int64_t i = 0; i < last; ++i) {
      const Mask<V> inside = first <= Splat<V>(i);
      const Mask<V> continues = first < Splat<V>(i);
      const V bulge = continues ? previous.s * e[i] : e[i];
      const V joint = continues ? previous.c * e[i] : e[i];
      const V diagonal = continues ? d[i] - moved : d[i];
      const Givens<V> rotation(continues ? lead : d[i] - d[last] + correction, bulge);
      if (i > 0) e[i - 1] = continues ? rotation.length : e[i - 1];
      const V mixed = MulAdd(d[i + 1] - diagonal, rotation.s, 2 * joint * rotation.c);
      moved = rotation.s * mixed;
      lead = MulAdd(rotation.c, mixed, -joint);
      d[i] = inside ? diagonal + moved : d[i];
      rotation.ApplyWhere(inside, left, i);
      previous = rotation;
    }
    const Mask<V> swept = first < Splat<V>(last);
    d[last] = swept ? d[last] - moved : d[last];
    e[last - 1] = swept ? lead : e[last - 1];
  }

  // The eigenvalue of greater magnitude comes first, in the band's true order.
  void SolvePair(Mask<V> mask, int64_t i) {
    V a = d[i], c = d[i + 1];
    SwapWhere(reversed, a, c);
    const V b = e[i];
    const V sum = a + c;
    const V difference = a - c;
    const V gap = Hypot(difference, 2 * b);
    V major = (sum < 0 ? sum - gap : sum + gap) / 2;
    SwapWhere(Abs(a) <= Abs(c), a, c);
    V minor = sum == 0 ? -major : MulAdd(a / major, c, -(b / major * b));
    SwapWhere(reversed, major, minor);
    d[i] = mask ? major : d[i];
    d[i + 1] = mask ? minor : d[i + 1];

    // (x, y) is an eigenvector that is free of cancellation. Its larger element is made positive.
    V x = -2 * b;
    V y = difference < 0 ? difference - gap : difference + gap;
    const Mask<V> is_steep = Abs(y) > Abs(x);
    SwapWhere(is_steep, x, y);
    Rotation<V> rotation = Givens<V>(x, y);
    SwapWhere(is_steep, rotation.c, rotation.s);
    const Mask<V> is_major = (sum < 0) ^ (difference < 0);
    rotation = Select<V>(is_major, rotation, {-rotation.s, rotation.c});
    rotation.Reversed(reversed).ApplyWhere(mask, left, i);
  }
};

// Reflects a symmetric matrix from both sides. Only its lower triangle is read and written.
template <typename V>
void ReflectSymmetric(View<V> reflector, V tau, View<V> a) {
  V v[kMaxLaneOrder], w[kMaxLaneOrder];
  for (int64_t i = 0; i < a.rows; ++i) {
    v[i] = i == 0 ? Splat<V>(1) : reflector(i, 0);
    V sum = a(i, i) * v[i];
    for (int64_t j = 0; j < i; ++j) {
      sum = MulAdd(a(i, j), v[j], sum);
      w[j] = MulAdd(a(i, j), v[i], w[j]);
    }
    w[i] = sum;
  }
  V overlap{};
  for (int64_t i = 0; i < a.rows; ++i) {
    w[i] *= -tau;
    overlap = MulAdd(w[i], v[i], overlap);
  }
  overlap *= -tau / 2;
  for (int64_t i = 0; i < a.rows; ++i) {
    w[i] = MulAdd(overlap, v[i], w[i]);
    for (int64_t j = 0; j <= i; ++j) a(i, j) += MulAdd(v[i], w[j], w[i] * v[j]);
  }
}

template <typename V, bool kWithVectors>
struct SymmetricEigenproblem : Batch {
  void Run(Group group) {
    matrix.Load(buffers[0], group);
    // LAPACK reduces an upper triangle from its last column.
    const View<V> a = lower ? matrix : matrix.UpsideDown().Mirrored();
    a.Assign([&](int64_t i, int64_t j) { return i >= j ? a(i, j) : V{}; });
    band.Normalize(a);
    V taus[kMaxLaneOrder];
    for (int64_t j = 0; j < n - 2; ++j) {
      taus[j] = MakeReflector(a.From(j + 1, j));
      ReflectSymmetric(a.From(j + 1, j), taus[j], a.From(j + 1, j + 1));
    }
    for (int64_t i = 0; i < n; ++i) band.d[i] = matrix(i, i);
    for (int64_t i = 0; i < n - 1; ++i) band.e[i] = lower ? matrix(i + 1, i) : matrix(i, i + 1);

    vectors.SetToIdentity();
    band.Diagonalize(band);
    band.template Sort</*kAscending=*/true>();
    band.GetValues(values);
    values.Store(buffers[1 + kWithVectors], group);
    if constexpr (kWithVectors) {
      ApplyReflectors(a.From(1, 0), taus, (lower ? vectors : vectors.UpsideDown()).From(1, 0));
      vectors.SetToNanWhere(band.failed);
      vectors.Store(buffers[1], group);
    }
  }

  bool lower = matrices.flags<TriangleFlags>().lower;
  Matrix<V> matrix{n, n};
  Matrix<V> values{1, n};
  Matrix<V> vectors{kWithVectors ? n : 0, n};
  TridiagonalIteration<V> band{n, vectors, View<V>{}};
};

template <typename V>
using Eigh = SymmetricEigenproblem<V, true>;
template <typename V>
using Eigvalsh = SymmetricEigenproblem<V, false>;

}  // namespace
}  // namespace xla::lapack::lanes

#endif  // HLOX_XLA_KERNELS_LAPACK_LANES_EIGH_H_
