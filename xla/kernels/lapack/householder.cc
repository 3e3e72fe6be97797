// The decompositions that are a fixed number of Householder reflections.

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "xla/kernels/lapack/batch.h"
#include "xla/kernels/lapack/matrix.h"
#include "xla/kernels/lapack/routines.h"

namespace xla::lapack {
namespace {

// Runs a routine on a column-major copy of the first operand.
template <typename T>
class ColumnMajor {
 public:
  explicit ColumnMajor(const Batch& batch) : batch_(batch), a_(batch.area) {}

  // Calls `routine(a, work, lwork, info)`, and writes what it leaves in `a` to `result_buffer`.
  template <typename Function>
  void Update(int64_t index, int result_buffer, const Function& routine) {
    if (batch_.area == 0) return;
    Transpose(batch_.At<T>(0, index, batch_.area), batch_.m, batch_.n, a_.data());
    workspace_.Run([&](T* work, int64_t size, Int* info) { routine(a_.data(), work, size, info); });
    Transpose(a_.data(), batch_.n, batch_.m, batch_.At<T>(result_buffer, index, batch_.area));
  }

 private:
  Batch batch_;
  Array<T> a_;
  Workspace<T> workspace_{};
};

template <typename T>
struct Qr : Batch {
  void Run(int64_t index) {
    matrix.Update(index, 1, [&](T* a, T* work, int64_t size, Int* info) {
      Call<T>(kGeqrf, m, n, a, m, At<T>(2, index, k), work, size, info);
    });
  }

  ColumnMajor<T> matrix{*this};
};

template <typename T>
struct PivotedQr : Batch {
  void Run(int64_t index) {
    int32_t* columns = At<int32_t>(3, index, n);
    if (area == 0) return std::iota(columns, columns + n, 0);
    matrix.Update(index, 2, [&](T* a, T* work, int64_t size, Int* info) {
      std::copy_n(At<int32_t>(1, index, n), n, order.data());
      T* taus = At<T>(4, index, k);
      if constexpr (kIsComplex<T>) {
        Call<T>(kGeqp3, m, n, a, m, order.data(), taus, work, size, real_work.data(), info);
      } else {
        Call<T>(kGeqp3, m, n, a, m, order.data(), taus, work, size, info);
      }
    });
    for (int64_t i = 0; i < n; ++i) columns[i] = order[i] - 1;
  }

  ColumnMajor<T> matrix{*this};
  Array<Int> order{n};
  Array<Real<T>> real_work{2 * n};
};

template <typename T>
struct HouseholderProduct : Batch {
  void Run(int64_t index) {
    const int64_t reflectors = matrices.flags<HouseholderFlags>().reflectors;
    matrix.Update(index, 2, [&](T* a, T* work, int64_t size, Int* info) {
      Call<T>(kOrgqr, m, n, reflectors, a, m, At<T>(1, index, reflectors), work, size, info);
    });
  }

  ColumnMajor<T> matrix{*this};
};

template <typename T>
struct Hessenberg : Batch {
  void Run(int64_t index) {
    matrix.Update(index, 1, [&](T* a, T* work, int64_t size, Int* info) {
      Call<T>(kGehrd, n, 1, n, a, n, At<T>(2, index, n - 1), work, size, info);
    });
  }

  ColumnMajor<T> matrix{*this};
};

template <typename T>
struct Tridiagonal : Batch {
  void Run(int64_t index) {
    matrix.Update(index, 1, [&](T* a, T* work, int64_t size, Int* info) {
      Call<T>(kSytrd, matrices.flags<TriangleFlags>().lower ? 'L' : 'U', n, a, n,
              At<Real<T>>(2, index, n), At<Real<T>>(3, index, n - 1), At<T>(4, index, n - 1), work,
              size, info);
    });
  }

  ColumnMajor<T> matrix{*this};
};

HLOX_LIBRARY_FUNCTION(hlox_lapack_hessenberg, RunWithRoutines<Hessenberg>);
HLOX_LIBRARY_FUNCTION(hlox_lapack_householder_product, RunWithRoutines<HouseholderProduct>);
HLOX_LIBRARY_FUNCTION(hlox_lapack_pivoted_qr, RunWithRoutines<PivotedQr>);
HLOX_LIBRARY_FUNCTION(hlox_lapack_qr, RunWithRoutines<Qr>);
HLOX_LIBRARY_FUNCTION(hlox_lapack_tridiagonal, RunWithRoutines<Tridiagonal>);

}  // namespace
}  // namespace xla::lapack
