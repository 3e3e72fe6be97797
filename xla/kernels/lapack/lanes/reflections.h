// Householder reflections, with LAPACK's signs and storage, and the QR decomposition.
//
// A reflector is I - tau * v * transpose(v). It is given by a view whose first column holds v,
// except that v starts with a 1 that isn't stored.

#ifndef HLOX_XLA_KERNELS_LAPACK_LANES_REFLECTIONS_H_
#define HLOX_XLA_KERNELS_LAPACK_LANES_REFLECTIONS_H_

#include "xla/kernels/lapack/lanes/matrices.h"

namespace xla::lapack::lanes {
namespace {

// Finds the reflector that clears the first column below its top. Leaves it there, under the new
// top, and returns its tau. That is zero if there is nothing to clear.
template <typename V>
V MakeReflector(View<V> a) {
  V largest = Abs(a(0, 0));
  Mask<V> needed{};
  for (int64_t i = 1; i < a.rows; ++i) {
    largest = Max(largest, Abs(a(i, 0)));
    needed |= a(i, 0) != 0;
  }
  if (!Any(needed)) return V{};
  const Unit<V> unit(largest);
  V squares{};
  for (int64_t i = a.rows - 1; i >= 0; --i) {
    const V x = a(i, 0) * unit.inverse;
    squares = MulAdd(x, x, squares);
  }
  const V top = a(0, 0) * unit.inverse;
  const V new_top = -TimesSignOf(Sqrt(squares), top);
  const V factor = 1 / (top - new_top);
  a(0, 0) = needed ? new_top * unit.value : a(0, 0);
  for (int64_t i = 1; i < a.rows; ++i) a(i, 0) = needed ? a(i, 0) * unit.inverse * factor : a(i, 0);
  return needed ? (new_top - top) / new_top : V{};
}

// Reflects the first kCount columns of c. Their sums overlap in time.
template <int kCount, typename V>
HLOX_INLINE void ReflectColumns(const View<V>& v, V tau, const View<V>& c) {
  V sums[kCount];
  HLOX_UNROLL for (int j = 0; j < kCount; ++j) sums[j] = c(0, j);
  for (int64_t i = 1; i < v.rows; ++i) {
    HLOX_UNROLL for (int j = 0; j < kCount; ++j) sums[j] = MulAdd(v(i, 0), c(i, j), sums[j]);
  }
  HLOX_UNROLL for (int j = 0; j < kCount; ++j) {
    sums[j] = tau == 0 ? V{} : -tau * sums[j];
    c(0, j) += sums[j];
  }
  for (int64_t i = 1; i < v.rows; ++i) {
    const V element = v(i, 0);
    HLOX_UNROLL for (int j = 0; j < kCount; ++j) c(i, j) = MulAdd(element, sums[j], c(i, j));
  }
}

// Multiplies the first rows of c by a reflector, from the left.
template <typename V>
void Reflect(View<V> v, V tau, View<V> c) {
  for (; c.columns >= 3; c = c.From(0, 3)) ReflectColumns<3>(v, tau, c);
  for (; c.columns >= 1; c = c.From(0, 1)) ReflectColumns<1>(v, tau, c);
}

// Clears the first column of a matrix below its top, and returns the reflector's tau.
template <typename V>
V ClearColumn(View<V> a) {
  const V tau = MakeReflector(a);
  Reflect(a, tau, a.From(0, 1));
  return tau;
}

// Multiplies the first rows of c by the product of the reflectors below a matrix's diagonal.
template <typename V>
void ApplyReflectors(View<V> reflectors, const V* taus, View<V> c) {
  for (int64_t j = std::min(reflectors.rows - 1, reflectors.columns) - 1; j >= 0; --j) {
    Reflect(reflectors.From(j, j), taus[j], c.From(j, 0));
  }
}

template <typename V>
struct Qr : Batch {
  void Run(Group group) {
    a.Load(buffers[0], group);
    for (int64_t j = 0; j < k; ++j) taus[j] = ClearColumn(a.From(j, j));
    a.Store(buffers[1], group);
    taus.Store(buffers[2], group);
  }

  Matrix<V> a{m, n};
  Matrix<V> taus{1, k};
};

template <typename V>
struct HouseholderProduct : Batch {
  void Run(Group group) {
    reflectors.Load(buffers[0], group);
    taus.Load(buffers[1], group);
    q.SetToIdentity();
    for (int64_t j = taus.size() - 1; j >= 0; --j) {
      Reflect(reflectors.From(j, j), taus[j], q.From(j, j));
    }
    q.Store(buffers[2], group);
  }

  Matrix<V> reflectors{m, n};
  Matrix<V> taus{1, matrices.flags<HouseholderFlags>().reflectors};
  Matrix<V> q{m, n};
};

}  // namespace
}  // namespace xla::lapack::lanes

#endif  // HLOX_XLA_KERNELS_LAPACK_LANES_REFLECTIONS_H_
