// cuBLAS, whose matrices are column-major.

#include "tests/gpu/simulator/libraries/library.h"

namespace xla::gpu::simulator {
namespace {

struct Handle : Streamed {};

// With a `batch`, a and b are arrays of addresses.
int Trsm(const char* function, int type, cublasContext* handle, int side, int triangle, int op,
         int diagonal, int m, int n, const void* alpha, const void* a, int lda, const void* b,
         int ldb, int batch = 0) {
  return Guard(function, [&] {
    HLOX_REQUIRE(HostScalar(alpha, type) == 1 && (side | triangle | diagonal) >> 1 == 0);
    const bool left = side == kCublasLeft;
    const int order = left ? m : n;
    // x A = b is A' x' = b'.
    const Operand matrix(left ? op : op ^ 1, order, order, lda);
    const Operand rhs(left ? kCublasAsIs : kCublasTransposed, order, left ? n : m, ldb);
    const bool forwards = (triangle == kCublasLower) != matrix.flips;
    const auto solve = [=](Task& task, Floats triangular, Floats sides) {
      const Numbers t = triangular.Read(task, matrix.extent);
      Numbers x = sides.Read(task, rhs.extent);
      const auto unknown = [&](int step) { return forwards ? step : order - 1 - step; };
      for (int system = 0; system < (left ? n : m); ++system) {
        for (int step = 0; step < order; ++step) {
          const int i = unknown(step);
          double& value = x[rhs.Place(i, system)];
          for (int k = 0; k < step; ++k) {
            value -= t[matrix.Place(i, unknown(k))] * x[rhs.Place(unknown(k), system)];
          }
          if (diagonal == kCublasNonUnit) value /= t[matrix.Place(i, i)];
        }
      }
      sides.Write(task, x);
    };
    FindOwn<Handle>(handle)->Enqueue(function, [=](Task& task) {
      if (batch == 0) return solve(task, {a, type}, {b, type});
      const auto triangular = Batch(task, a, batch, type), sides = Batch(task, b, batch, type);
      for (int i = 0; i < batch; ++i) solve(task, triangular[i], sides[i]);
    });
  });
}

int Getrf(const char* function, int type, cublasContext* handle, int n, const void* addresses,
          int lda, int* pivots, int* info, int batch) {
  return Guard(function, [&] {
    HLOX_REQUIRE(n > 0 && lda == n && batch > 0);
    FindOwn<Handle>(handle)->Enqueue(function, [=](Task& task) {
      int *swaps = task.Write<int>(pivots, batch * n), *failures = task.Write<int>(info, batch);
      for (const Floats& a : Batch(task, addresses, batch, type)) {
        Numbers matrix = a.Read(task, n * n);
        std::vector<int64_t> rows(n);
        *failures++ = FactorLu(matrix, n, n, rows.data());
        swaps = std::copy(rows.begin(), rows.end(), swaps);
        a.Write(task, matrix);
      }
    });
  });
}

}  // namespace

int cublasCreate_v2(cublasContext** handle) { return Create<Handle>(__func__, handle); }
int cublasDestroy_v2(cublasContext* handle) { return Destroy<Handle>(__func__, handle); }
int cublasSetStream_v2(cublasContext* handle, CUstream stream) {
  return SetStream<Handle>(__func__, handle, stream);
}

#define HLOX_DEFINE(letter, T, type)                                                               \
  int cublas##letter##trsm_v2(cublasContext* handle, int side, int triangle, int op, int diagonal, \
                              int m, int n, const T* alpha, const T* a, int lda, T* b, int ldb) {  \
    return Trsm(__func__, type, handle, side, triangle, op, diagonal, m, n, alpha, a, lda, b,      \
                ldb);                                                                              \
  }                                                                                                \
  int cublas##letter##trsmBatched(cublasContext* handle, int side, int triangle, int op,           \
                                  int diagonal, int m, int n, const T* alpha, const T* const* a,   \
                                  int lda, T* const* b, int ldb, int batch) {                      \
    return Trsm(__func__, type, handle, side, triangle, op, diagonal, m, n, alpha, a, lda, b, ldb, \
                batch);                                                                            \
  }                                                                                                \
  int cublas##letter##getrfBatched(cublasContext* handle, int n, T* const* a, int lda,             \
                                   int* pivots, int* info, int batch) {                            \
    return Getrf(__func__, type, handle, n, a, lda, pivots, info, batch);                          \
  }
HLOX_DEFINE(S, float, kCudaF32)
HLOX_DEFINE(D, double, kCudaF64)

}  // namespace xla::gpu::simulator
