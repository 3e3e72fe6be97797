// cuBLAS, whose matrices are column-major.

#include "tests/gpu/simulator/libraries/library.h"

namespace xla::gpu::simulator {
namespace {

struct Handle : Streamed {
  void* workspace = nullptr;
};

// The matrix that an operand stands for, of `rows` and `columns`.
struct Operand {
  Operand(Floats memory, int op, int rows, int columns, int leading)
      : memory(memory), flips(op == kCublasTransposed), leading(leading) {
    HLOX_REQUIRE(op == kCublasAsIs || op == kCublasTransposed);
    if (flips) std::swap(rows, columns);
    HLOX_REQUIRE(rows > 0 && columns > 0 && leading >= rows);
    extent = int64_t{leading} * (columns - 1) + rows;
  }

  int64_t Place(int64_t i, int64_t j) const { return flips ? j + i * leading : i + j * leading; }

  Floats memory;
  bool flips;
  int leading;
  int64_t extent;
};

int Trsm(const char* function, int type, cublasContext* handle, int side, int triangle, int op,
         int diagonal, int m, int n, const void* alpha, const void* a, int lda, void* b, int ldb) {
  return Guard(function, [&] {
    HLOX_REQUIRE(HostScalar(alpha, type) == 1 && (side | triangle | diagonal) >> 1 == 0);
    const bool left = side == kCublasLeft;
    const int order = left ? m : n;
    // x A = b is A' x' = b'.
    const Operand matrix({a, type}, left ? op : op ^ 1, order, order, lda);
    const Operand rhs({b, type}, left ? kCublasAsIs : kCublasTransposed, order, left ? n : m, ldb);
    const bool forwards = (triangle == kCublasLower) != matrix.flips;
    FindOwn<Handle>(handle)->Enqueue(function, [=](Task& task) {
      const Numbers t = matrix.memory.Read(task, matrix.extent);
      Numbers x = rhs.memory.Read(task, rhs.extent);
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
      rhs.memory.Write(task, x);
    });
  });
}

}  // namespace

int cublasCreate_v2(cublasContext** handle) { return Create<Handle>(__func__, handle); }
int cublasDestroy_v2(cublasContext* handle) { return Destroy<Handle>(__func__, handle); }

int cublasSetStream_v2(cublasContext* handle, CUstream stream) {
  return Guard(__func__, [&] {
    FindOwn<Handle>(handle)->stream = stream;
    FindOwn<Handle>(handle)->workspace = nullptr;
  });
}

int cublasSetWorkspace_v2(cublasContext* handle, void* workspace, size_t bytes) {
  return Guard(__func__, [&] {
    const auto address = reinterpret_cast<Address>(workspace);
    HLOX_REQUIRE(address % 256 == 0 && Locate(address, bytes).device == CurrentDevice().ordinal);
    FindOwn<Handle>(handle)->workspace = workspace;
  });
}

int cublasGemmStridedBatchedEx(cublasContext* handle, int op_a, int op_b, int m, int n, int k,
                               const void* alpha, const void* a, int a_type, int lda,
                               long long a_stride, const void* b, int b_type, int ldb,
                               long long b_stride, const void* beta, void* c, int c_type, int ldc,
                               long long c_stride, int batch, int compute_type, int algorithm) {
  return Guard(__func__, [&] {
    const auto blas = FindOwn<Handle>(handle);
    HLOX_REQUIRE(a_type == b_type && (a_type == kCudaF64) == (c_type == kCudaF64));
    HLOX_REQUIRE(c_type == kCudaF64 ? compute_type == kCublasComputeF64
                                    : c_type == kCudaF32 && compute_type == kCublasComputeF32);
    HLOX_REQUIRE(HostScalar(alpha, c_type) == 1 && HostScalar(beta, c_type) == 0);
    HLOX_REQUIRE(algorithm == kCublasAnyAlgorithm && ldc == m);
    HLOX_REQUIRE(blas->workspace != nullptr || !OwnStream(blas->stream)->capture);
    const Operand lhs({a, a_type}, op_a, m, k, lda), rhs({b, b_type}, op_b, k, n, ldb);
    blas->Enqueue("a product", [=, workspace = blas->workspace](Task& task) {
      Scribble(task, workspace, workspace ? 256 : 0);
      for (int64_t index = 0; index < batch; ++index) {
        const Numbers x = lhs.memory.From(index * a_stride).Read(task, lhs.extent);
        const Numbers y = rhs.memory.From(index * b_stride).Read(task, rhs.extent);
        Numbers z(int64_t{m} * n);
        for (int64_t j = 0; j < n; ++j) {
          for (int p = 0; p < k; ++p) {
            for (int i = 0; i < m; ++i) z[i + j * m] += x[lhs.Place(i, p)] * y[rhs.Place(p, j)];
          }
        }
        Floats{c, c_type}.From(index * c_stride).Write(task, z);
      }
    });
  });
}

int cublasStrsm_v2(cublasContext* handle, int side, int triangle, int op, int diagonal, int m,
                   int n, const float* alpha, const float* a, int lda, float* b, int ldb) {
  return Trsm(__func__, kCudaF32, handle, side, triangle, op, diagonal, m, n, alpha, a, lda, b,
              ldb);
}

int cublasDtrsm_v2(cublasContext* handle, int side, int triangle, int op, int diagonal, int m,
                   int n, const double* alpha, const double* a, int lda, double* b, int ldb) {
  return Trsm(__func__, kCudaF64, handle, side, triangle, op, diagonal, m, n, alpha, a, lda, b,
              ldb);
}

}  // namespace xla::gpu::simulator
