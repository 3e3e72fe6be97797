// The singular value decomposition: reflections make a matrix bidiagonal, and rotations diagonal.
// It takes the route that LAPACK's gesdd takes for each shape, which decides the vectors' signs.

#ifndef HLOX_XLA_KERNELS_LAPACK_LANES_SVD_H_
#define HLOX_XLA_KERNELS_LAPACK_LANES_SVD_H_

#include "xla/kernels/lapack/lanes/bidiagonal.h"
#include "xla/kernels/lapack/lanes/reflections.h"

namespace xla::lapack::lanes {
namespace {

template <typename V>
struct Svd : Batch {
  void Run(Group group) {
    matrix.Load(buffers[0], group);
    band.Normalize(matrix);
    const View<V> tall = m >= n ? matrix : matrix.Transposed();
    V qr_taus[kMaxLaneOrder], column_taus[kMaxLaneOrder], row_taus[kMaxLaneOrder];
    if (starts_with_qr) {
      for (int64_t j = 0; j < k; ++j) qr_taus[j] = ClearColumn(tall.From(j, j));
      const View<V> r = m >= n ? triangle : triangle.Transposed();
      r.Assign([&](int64_t i, int64_t j) { return i <= j ? tall(i, j) : V{}; });
    }
    const View<V> a = starts_with_qr ? triangle : tall;
    for (int64_t j = 0; j < k; ++j) {
      column_taus[j] = ClearColumn(a.From(j, j));
      band.d[j] = a(j, j);
      if (j == k - 1) break;
      row_taus[j] = ClearColumn(a.From(j, j + 1).Transposed());
      band.e[j] = a(j, j + 1);
    }

    u.SetToIdentity();
    vh.SetToIdentity();
    const bool is_transposed = m < n && !starts_with_qr;
    if (is_transposed) band.MakeUpper();
    band.Solve();
    band.GetValues(values);
    values.Store(buffers[compute_uv ? 2 : 1], group);
    if (!compute_uv) return;

    const View<V> v = vh.Transposed();
    const View<V> of_columns = is_transposed ? v : u;
    const View<V> of_rows = is_transposed ? u : v;
    ApplyReflectors(a, column_taus, starts_with_qr ? u.Corner(k, k) : of_columns);
    ApplyReflectors(a.Transposed().From(1, 0), row_taus, of_rows.Corner(k, k).From(1, 0));
    if (starts_with_qr) ApplyReflectors(tall, qr_taus, m >= n ? u : v);
    u.SetToNanWhere(band.failed);
    vh.SetToNanWhere(band.failed);
    u.Store(buffers[1], group);
    vh.Store(buffers[3], group);
  }

  bool compute_uv = matrices.flags<SvdFlags>().compute_uv;
  bool full_matrices = matrices.flags<SvdFlags>().full_matrices;
  bool starts_with_qr = std::max(m, n) >= k * 11 / 6;
  int64_t rotated_rows = compute_uv ? k : 0;
  Matrix<V> matrix{m, n};
  Matrix<V> triangle{starts_with_qr ? k : 0, k};
  Matrix<V> values{1, k};
  Matrix<V> u{compute_uv ? m : 0, full_matrices ? m : k};
  Matrix<V> vh{full_matrices ? n : k, compute_uv ? n : 0};
  BidiagonalIteration<V> band{k, u.Corner(rotated_rows, k),
                              vh.Transposed().Corner(rotated_rows, k)};
};

}  // namespace
}  // namespace xla::lapack::lanes

#endif  // HLOX_XLA_KERNELS_LAPACK_LANES_SVD_H_
