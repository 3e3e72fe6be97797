#include "xla/kernels/lapack/blas.h"

#include <algorithm>
#include <cctype>
#include <complex>

#include "xla/kernels/lapack/routines.h"
#include "xla/kernels/lapack/symmetric_columns.h"
#include "xla/kernels/lapack/tiles.h"

namespace xla::lapack {
namespace {

// Symv deals columns out in blocks of this many. Complex ones are read twice, from the core's
// cache.
constexpr int64_t kSymvColumns = 32;
// Gemv cuts a matrix by rows if it has this many times as many rows as columns.
constexpr int64_t kTall = 8;

bool Is(char option, char letter) { return std::toupper(option) == letter; }

// Where a row starts, in a matrix that is read as it is or transposed.
template <typename T>
const T* Row(const T* a, int64_t lda, bool transposed, int64_t row) {
  return a + (transposed ? row * lda : row);
}

// Where a part of a vector starts. One with a negative step is stored from its end.
template <typename T>
T* Segment(T* x, int64_t step, int64_t length, Range part) {
  return x + (step > 0 ? part.begin : part.end - length) * step;
}

// Calls `body(rows, columns)` on the tiles of a triangle. Those on its diagonal are square.
template <typename Body>
void ForEachTileOfTriangle(char triangle, int64_t n, double cycles, const Body& body) {
  const int64_t parts = ChooseGrid(n, n, cycles).columns;
  if (parts == 1) return body(Range{0, n}, Range{0, n});
  ForEachTile(parts * (parts + 1) / 2, [&](int64_t index) {
    int64_t far = 0;
    for (; index > far; ++far) index -= far + 1;
    const bool lower = Is(triangle, 'L');
    body(Part(n, lower ? far : index, parts), Part(n, lower ? index : far, parts));
  });
}

// One tile of c = alpha * a * adjoint(b) + beta * c, where `operation` applies to both.
template <typename T>
void MultiplyByAdjoint(char operation, Range rows, Range columns, int64_t k, T alpha, const T* a,
                       int64_t lda, const T* b, int64_t ldb, T beta, T* c, int64_t ldc) {
  const bool transposed = !Is(operation, 'N');
  Call<T>(kGemm, transposed ? 'C' : 'N', transposed ? 'N' : 'C', rows.size(), columns.size(), k,
          alpha, Row(a, lda, transposed, rows.begin), lda, Row(b, ldb, transposed, columns.begin),
          ldb, beta, c + rows.begin + columns.begin * ldc, ldc);
}

// A triangle on the left leaves the columns of b independent, and one on the right the rows.
template <typename T>
void ApplyTriangle(Routine routine, char side, char triangle, char operation, char diagonal,
                   int64_t m, int64_t n, T alpha, const T* a, int64_t lda, T* b, int64_t ldb) {
  const bool left = Is(side, 'L');
  ForEachStrip(left ? n : m, ProductCycles<T>(0.5 * m * n * (left ? m : n)), [&](Range part) {
    Call<T>(routine, side, triangle, operation, diagonal, left ? m : part.size(),
            left ? part.size() : n, alpha, a, lda, b + part.begin * (left ? ldb : 1), ldb);
  });
}

// y = beta * y + alpha * the sum of `count` vectors. `add(index, vector)` adds one's terms to
// zeros.
template <typename T, typename Add>
void SumOfTiles(int64_t count, int64_t length, T alpha, T beta, T* y, int64_t y_step,
                const Add& add) {
  const Array<T> terms(count * length);
  ForEachTile(count, [&](int64_t index) {
    std::fill_n(&terms[index * length], length, T{0});
    add(index, &terms[index * length]);
  });
  const Array<T> ones(count);
  std::fill_n(ones.data(), count, T{1});
  Call<T>(kGemv, 'N', length, count, alpha, terms.data(), length, ones.data(), 1, beta, y, y_step);
}

// As AddSymmetricColumns, for a complex matrix that is its own adjoint.
template <typename T>
void AddHermitianColumns(bool lower, int64_t n, const T* a, int64_t lda, Range columns, const T* x,
                         T* y) {
  const int64_t first = columns.begin;
  const Range rows = lower ? Range{columns.end, n} : Range{0, first};
  const T* const block = a + rows.begin + first * lda;
  const T one = 1;
  Call<T>(kSymv, lower ? 'L' : 'U', columns.size(), one, a + first * (lda + 1), lda, x + first, 1,
          one, y + first, 1);
  Call<T>(kGemv, 'C', rows.size(), columns.size(), one, block, lda, x + rows.begin, 1, one,
          y + first, 1);
  Call<T>(kGemv, 'N', rows.size(), columns.size(), one, block, lda, x + first, 1, one,
          y + rows.begin, 1);
}

}  // namespace

template <typename T>
void Blas<T>::Gemm(char operation_a, char operation_b, int64_t m, int64_t n, int64_t k, T alpha,
                   const T* a, int64_t lda, const T* b, int64_t ldb, T beta, T* c, int64_t ldc) {
  const auto multiply = [&](Range rows, Range columns) {
    Call<T>(kGemm, operation_a, operation_b, rows.size(), columns.size(), k, alpha,
            Row(a, lda, !Is(operation_a, 'N'), rows.begin), lda,
            Row(b, ldb, Is(operation_b, 'N'), columns.begin), ldb, beta,
            c + rows.begin + columns.begin * ldc, ldc);
  };
  const Grid grid = ChooseGrid(m, n, ProductCycles<T>(1.0 * m * n * k));
  if (grid.rows * grid.columns == 1) return multiply({0, m}, {0, n});
  ForEachTile(grid.rows * grid.columns, [&](int64_t index) {
    multiply(Part(m, index % grid.rows, grid.rows), Part(n, index / grid.rows, grid.columns));
  });
}

template <typename T>
void Blas<T>::Syrk(char triangle, char operation, int64_t n, int64_t k, Real<T> alpha, const T* a,
                   int64_t lda, Real<T> beta, T* c, int64_t ldc) {
  const double cycles = ProductCycles<T>(0.5 * n * n * k);
  ForEachTileOfTriangle(triangle, n, cycles, [&](Range rows, Range columns) {
    if (rows.begin != columns.begin) {
      return MultiplyByAdjoint<T>(operation, rows, columns, k, alpha, a, lda, a, lda, beta, c, ldc);
    }
    Call<T>(kSyrk, triangle, operation, rows.size(), k, alpha,
            Row(a, lda, !Is(operation, 'N'), rows.begin), lda, beta, c + rows.begin * (ldc + 1),
            ldc);
  });
}

template <typename T>
void Blas<T>::Syr2k(char triangle, char operation, int64_t n, int64_t k, T alpha, const T* a,
                    int64_t lda, const T* b, int64_t ldb, Real<T> beta, T* c, int64_t ldc) {
  const double cycles = ProductCycles<T>(1.0 * n * n * k);
  ForEachTileOfTriangle(triangle, n, cycles, [&](Range rows, Range columns) {
    if (rows.begin != columns.begin) {
      MultiplyByAdjoint<T>(operation, rows, columns, k, alpha, a, lda, b, ldb, beta, c, ldc);
      MultiplyByAdjoint<T>(operation, rows, columns, k, Conjugate(alpha), b, ldb, a, lda, 1, c,
                           ldc);
      return;
    }
    const bool transposed = !Is(operation, 'N');
    Call<T>(kSyr2k, triangle, operation, rows.size(), k, alpha, Row(a, lda, transposed, rows.begin),
            lda, Row(b, ldb, transposed, rows.begin), ldb, beta, c + rows.begin * (ldc + 1), ldc);
  });
}

template <typename T>
void Blas<T>::Trmm(char side, char triangle, char operation, char diagonal, int64_t m, int64_t n,
                   T alpha, const T* a, int64_t lda, T* b, int64_t ldb) {
  ApplyTriangle(kTrmm, side, triangle, operation, diagonal, m, n, alpha, a, lda, b, ldb);
}

template <typename T>
void Blas<T>::Trsm(char side, char triangle, char operation, char diagonal, int64_t m, int64_t n,
                   T alpha, const T* a, int64_t lda, T* b, int64_t ldb) {
  ApplyTriangle(kTrsm, side, triangle, operation, diagonal, m, n, alpha, a, lda, b, ldb);
}

template <typename T>
void Blas<T>::Gemv(char operation, int64_t m, int64_t n, T alpha, const T* a, int64_t lda,
                   const T* x, int64_t x_step, T beta, T* y, int64_t y_step) {
  const double cycles = PassCycles<T>(1.0 * m * n);
  if (!Is(operation, 'N')) {
    return ForEachStrip(n, cycles, [&](Range columns) {
      Call<T>(kGemv, operation, m, columns.size(), alpha, a + columns.begin * lda, lda, x, x_step,
              beta, Segment(y, y_step, n, columns), y_step);
    });
  }
  // By columns, each thread finds in its cache what it read for a product with the transpose.
  if (const int64_t count = ChooseGrid(n, 1, cycles).rows; count > 1 && m < kTall * n) {
    return SumOfTiles(count, m, alpha, beta, y, y_step, [&](int64_t index, T* sum) {
      const Range columns = Part(n, index, count);
      Call<T>(kGemv, operation, m, columns.size(), T{1}, a + columns.begin * lda, lda,
              Segment(x, x_step, n, columns), x_step, T{1}, sum, 1);
    });
  }
  ForEachStrip(m, cycles, [&](Range rows) {
    Call<T>(kGemv, operation, rows.size(), n, alpha, a + rows.begin, lda, x, x_step, beta,
            Segment(y, y_step, m, rows), y_step);
  });
}

template <typename T>
void Blas<T>::Symv(char triangle, int64_t n, T alpha, const T* a, int64_t lda, const T* x,
                   int64_t x_step, T beta, T* y, int64_t y_step) {
  const int64_t count = ChooseGrid(n, 1, PassCycles<T>(0.5 * n * n)).rows;
  if (count == 1 || x_step != 1) {
    return Call<T>(kSymv, triangle, n, alpha, a, lda, x, x_step, beta, y, y_step);
  }
  SumOfTiles(count, n, alpha, beta, y, y_step, [&](int64_t index, T* sum) {
    // Dealing the blocks out in turn gives each tile as many long columns as short ones.
    for (int64_t first = index * kSymvColumns; first < n; first += count * kSymvColumns) {
      const Range columns{first, std::min(first + kSymvColumns, n)};
      if constexpr (kIsComplex<T>) {
        AddHermitianColumns(Is(triangle, 'L'), n, a, lda, columns, x, sum);
      } else {
        AddSymmetricColumns(Is(triangle, 'L'), n, a, lda, columns, x, sum);
      }
    }
  });
}

template <typename T>
void Blas<T>::Ger(int64_t m, int64_t n, T alpha, const T* x, int64_t x_step, const T* y,
                  int64_t y_step, T* a, int64_t lda) {
  ForEachStrip(m, PassCycles<T>(2.0 * m * n), [&](Range rows) {
    Call<T>(kGer, rows.size(), n, alpha, Segment(x, x_step, m, rows), x_step, y, y_step,
            a + rows.begin, lda);
  });
}

template struct Blas<float>;
template struct Blas<double>;
template struct Blas<std::complex<float>>;
template struct Blas<std::complex<double>>;

}  // namespace xla::lapack
