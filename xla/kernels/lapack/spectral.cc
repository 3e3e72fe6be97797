// The decompositions that iterate. LAPACK may hang or print on NaN and infinity, so it never sees
// them: such a matrix, like one that doesn't converge, gives NaN throughout.

#include <algorithm>
#include <complex>
#include <cstdint>

#include "xla/kernels/lapack/batch.h"
#include "xla/kernels/lapack/matrix.h"
#include "xla/kernels/lapack/routines.h"

namespace xla::lapack {
namespace {

template <typename T, bool kWithVectors>
struct SymmetricEigenproblem : Batch {
  void Run(int64_t index) {
    if (n == 0) return;
    const bool lower = matrices.flags<TriangleFlags>().lower;
    T* vectors = kWithVectors ? At<T>(1, index, area) : nullptr;
    Real<T>* values = At<Real<T>>(1 + kWithVectors, index, n);
    Transpose(At<T>(0, index, area), n, n, a.data());
    KeepTriangle(a.data(), n, !lower);
    const auto solve = [&](T* work, int64_t size, Int* info) {
      const char job = kWithVectors ? 'V' : 'N';
      const char triangle = lower ? 'L' : 'U';
      if constexpr (kIsComplex<T>) {
        Call<T>(kSyevd, job, triangle, n, a.data(), n, values, work, size, real_work.data(),
                real_work.size(), int_work.data(), 3 + 5 * n, info);
      } else {
        Call<T>(kSyevd, job, triangle, n, a.data(), n, values, work, size, int_work.data(),
                3 + 5 * n, info);
      }
    };
    if (AllFinite(a.data(), area) && workspace.Run(solve) == 0) {
      if (kWithVectors) Transpose(a.data(), n, n, vectors);
    } else {
      if (kWithVectors) FillWithNan(vectors, area);
      FillWithNan(values, n);
    }
  }

  Array<T> a{area};
  Array<Real<T>> real_work{kIsComplex<T> ? 1 + 5 * n + 2 * area * kWithVectors : 0};
  Array<Int> int_work{3 + 5 * n};
  // heevd asks for too little to apply its reflectors in blocks, and then does so one at a time.
  static constexpr int64_t kWidestBlock = 64;
  Workspace<T> workspace{kIsComplex<T> ? kWidestBlock * (n + kWidestBlock + 1) : 0};
};

template <typename T>
using Eigh = SymmetricEigenproblem<T, true>;
template <typename T>
using Eigvalsh = SymmetricEigenproblem<T, false>;

template <typename T>
void FillWithIdentity(T* a, int64_t rows, int64_t columns) {
  std::fill_n(a, rows * columns, T{0});
  for (int64_t i = 0; i < std::min(rows, columns); ++i) a[i * columns + i] = 1;
}

template <typename T>
struct Svd : Batch {
  void Run(int64_t index) {
    Real<T>* values = At<Real<T>>(compute_uv ? 2 : 1, index, k);
    T* u = compute_uv ? At<T>(1, index, left.size()) : nullptr;
    T* vh = compute_uv ? At<T>(3, index, right.size()) : nullptr;
    if (k == 0) {
      FillWithIdentity(u, m, u_columns);
      return FillWithIdentity(vh, vh_rows, n);
    }
    Transpose(At<T>(0, index, area), m, n, a.data());
    const auto solve = [&](T* work, int64_t size, Int* info) {
      const char job = !compute_uv ? 'N' : full_matrices ? 'A' : 'S';
      if constexpr (kIsComplex<T>) {
        Call<T>(kGesdd, job, m, n, a.data(), m, values, left.data(), m, right.data(),
                std::max<int64_t>(vh_rows, 1), work, size, real_work.data(), int_work.data(), info);
      } else {
        Call<T>(kGesdd, job, m, n, a.data(), m, values, left.data(), m, right.data(),
                std::max<int64_t>(vh_rows, 1), work, size, int_work.data(), info);
      }
    };
    if (AllFinite(a.data(), area) && workspace.Run(solve) == 0) {
      Transpose(left.data(), u_columns, m, u);
      Transpose(right.data(), n, vh_rows, vh);
    } else {
      FillWithNan(values, k);
      FillWithNan(u, left.size());
      FillWithNan(vh, right.size());
    }
  }

  // The least that gesdd's documentation allows.
  int64_t RealWorkSize() const {
    if (!kIsComplex<T>) return 0;
    const int64_t small = k, large = std::max(m, n);
    return small * (compute_uv ? std::max(5 * small + 7, 2 * large + 2 * small + 1) : 7);
  }

  bool compute_uv = matrices.flags<SvdFlags>().compute_uv;
  bool full_matrices = matrices.flags<SvdFlags>().full_matrices;
  int64_t u_columns = compute_uv * (full_matrices ? m : k);
  int64_t vh_rows = compute_uv * (full_matrices ? n : k);
  Array<T> a{area};
  Array<T> left{m * u_columns};
  Array<T> right{vh_rows * n};
  Array<Real<T>> real_work{RealWorkSize()};
  Array<Int> int_work{8 * k};
  Workspace<T> workspace{};
};

template <typename T>
struct Eig : Batch {
  using Complex = std::complex<Real<T>>;

  void Run(int64_t index) {
    if (n == 0) return;
    Complex* values = At<Complex>(1, index, n);
    Transpose(At<T>(0, index, area), n, n, a.data());
    const auto solve = [&](T* work, int64_t size, Int* info) {
      const char left = flags.left ? 'V' : 'N', right = flags.right ? 'V' : 'N';
      if constexpr (kIsComplex<T>) {
        Call<T>(kGeev, left, right, n, a.data(), n, values, vectors[0].data(), n, vectors[1].data(),
                n, work, size, reals.data(), info);
      } else {
        Call<T>(kGeev, left, right, n, a.data(), n, &reals[0], &reals[n], vectors[0].data(), n,
                vectors[1].data(), n, work, size, info);
        for (int64_t i = 0; i < n; ++i) values[i] = {reals[i], reals[n + i]};
      }
    };
    const bool solved = AllFinite(a.data(), area) && workspace.Run(solve) == 0;
    if (!solved) FillWithNan(values, n);
    for (int side = 0, buffer = 2; side < 2; ++side) {
      if (!(side == 0 ? flags.left : flags.right)) continue;
      Complex* out = At<Complex>(buffer++, index, area);
      if (solved) {
        Unpack(vectors[side].data(), values, out);
      } else {
        FillWithNan(out, area);
      }
    }
  }

  // A real matrix's pair of conjugate vectors comes as a column of real parts and one of imaginary.
  void Unpack(const T* columns, const Complex* values, Complex* out) const {
    if constexpr (kIsComplex<T>) {
      Transpose(columns, n, n, out);
    } else {
      for (int64_t j = 0; j < n; ++j) {
        const bool pair = values[j].imag() != 0 && j + 1 < n;
        for (int64_t i = 0; i < n; ++i) {
          out[i * n + j] = {columns[j * n + i], pair ? columns[(j + 1) * n + i] : 0};
          if (pair) out[i * n + j + 1] = std::conj(out[i * n + j]);
        }
        j += pair;
      }
    }
  }

  Array<T> a{area};
  EigFlags flags = matrices.flags<EigFlags>();
  Array<T> vectors[2] = {Array<T>(flags.left * area), Array<T>(flags.right * area)};
  Array<Real<T>> reals{2 * n};
  Workspace<T> workspace{};
};

template <typename T>
struct Schur : Batch {
  void Run(int64_t index) {
    if (n == 0) return;
    Transpose(At<T>(0, index, area), n, n, a.data());
    const auto solve = [&](T* work, int64_t size, Int* info) {
      const char job = compute_vectors ? 'V' : 'N';
      void* const unused = nullptr;  // What only sorting needs.
      Int sorted = 0;
      if constexpr (kIsComplex<T>) {
        Call<T>(kGees, job, 'N', unused, n, a.data(), n, &sorted, values.data(), vectors.data(), n,
                work, size, reals.data(), unused, info);
      } else {
        Call<T>(kGees, job, 'N', unused, n, a.data(), n, &sorted, values.data(), reals.data(),
                vectors.data(), n, work, size, unused, info);
      }
    };
    if (!AllFinite(a.data(), area) || workspace.Run(solve) != 0) {
      FillWithNan(a.data(), area);
      FillWithNan(vectors.data(), vectors.size());
    }
    Transpose(a.data(), n, n, At<T>(1, index, area));
    if (compute_vectors) Transpose(vectors.data(), n, n, At<T>(2, index, area));
  }

  Array<T> a{area};
  bool compute_vectors = matrices.flags<SchurFlags>().compute_vectors;
  Array<T> vectors{compute_vectors * area};
  Array<T> values{n};
  Array<Real<T>> reals{n};
  Workspace<T> workspace{};
};

HLOX_LIBRARY_FUNCTION(hlox_lapack_eig, RunWithRoutines<Eig>);
HLOX_LIBRARY_FUNCTION(hlox_lapack_eigh, RunWithRoutines<Eigh>);
HLOX_LIBRARY_FUNCTION(hlox_lapack_eigvalsh, RunWithRoutines<Eigvalsh>);
HLOX_LIBRARY_FUNCTION(hlox_lapack_schur, RunWithRoutines<Schur>);
HLOX_LIBRARY_FUNCTION(hlox_lapack_svd, RunWithRoutines<Svd>);

}  // namespace
}  // namespace xla::lapack
