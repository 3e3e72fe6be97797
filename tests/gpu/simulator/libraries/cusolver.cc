// cuSOLVER's decompositions of dense, real, column-major matrices, with LAPACK's conventions.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/gpu/simulator/libraries/library.h"

namespace xla::gpu::simulator {
namespace {

constexpr size_t kDeviceBytes = 800, kHostBytes = 24;

struct Handle : Streamed {};
struct Params : Object {};

struct Matrix {
  double& operator()(int64_t i, int64_t j) { return values[i + j * m]; }

  int64_t m, n;
  Numbers values;
  int64_t k = std::min(m, n);
};

// `solve` updates the matrix, and returns what goes in `info`.
void Enqueue(cusolverDnContext* handle, int64_t m, int64_t n, Floats a, int64_t lda,
             void* workspace, size_t bytes, int* info, std::function<int(Task&, Matrix&)> solve) {
  HLOX_REQUIRE(m > 0 && n > 0 && lda == m && (a.type == kCudaF32 || a.type == kCudaF64));
  HLOX_REQUIRE(bytes >= kDeviceBytes);
  FindOwn<Handle>(handle)->Enqueue("a decomposition", [=](Task& task) {
    Scribble(task, workspace, bytes);
    Matrix matrix{m, n, a.Read(task, m * n)};
    *task.Write<int>(info, 1) = solve(task, matrix);
    a.Write(task, matrix.values);
  });
}

void CheckGeneric(cusolverDnParams* params, std::vector<int> types, void* on_host, size_t bytes) {
  Find<Params>(params);
  HLOX_REQUIRE(std::equal(types.begin() + 1, types.end(), types.begin()));
  HLOX_REQUIRE(bytes >= kHostBytes);
  std::memset(on_host, kPoison, bytes);
}

int Sizes(const char* function, cusolverDnContext* handle, size_t* on_device, size_t* on_host) {
  *on_device = kDeviceBytes;
  *on_host = kHostBytes;
  return Guard(function, [&] { FindOwn<Handle>(handle); });
}

int Cholesky(Matrix& a) {
  for (int64_t j = 0; j < a.n; ++j) {
    for (int64_t i = j; i < a.n; ++i) {
      for (int64_t p = 0; p < j; ++p) a(i, j) -= a(i, p) * a(j, p);
      if (i == j && !(a(j, j) > 0)) return j + 1;
      a(i, j) = i == j ? std::sqrt(a(j, j)) : a(i, j) / a(j, j);
    }
  }
  return 0;
}

// Applies the reflector below the diagonal of column `j` to the columns of `x` from `first` on.
void Reflect(Matrix& reflectors, int64_t j, double tau, Matrix& x, int64_t first) {
  const auto v = [&](int64_t i) { return i == j ? 1 : reflectors(i, j); };
  for (int64_t c = first; c < x.n; ++c) {
    double product = 0;
    for (int64_t i = j; i < x.m; ++i) product += v(i) * x(i, c);
    for (int64_t i = j; i < x.m; ++i) x(i, c) -= tau * v(i) * product;
  }
}

Numbers Qr(Matrix& a) {
  Numbers taus(a.k);
  for (int64_t j = 0; j < a.k; ++j) {
    double below = 0;
    for (int64_t i = j + 1; i < a.m; ++i) below = std::hypot(below, a(i, j));
    if (below == 0) continue;
    const double beta = -std::copysign(std::hypot(a(j, j), below), a(j, j));
    taus[j] = (beta - a(j, j)) / beta;
    for (int64_t i = j + 1; i < a.m; ++i) a(i, j) /= a(j, j) - beta;
    a(j, j) = beta;
    Reflect(a, j, taus[j], a, j + 1);
  }
  return taus;
}

Matrix Identity(int64_t m, int64_t n) {
  Matrix result{m, n, Numbers(m * n)};
  for (int64_t i = 0; i < result.k; ++i) result(i, i) = 1;
  return result;
}

// By Jacobi's rotations. It leaves the vectors in `a`.
Numbers Eigenvalues(Matrix& a) {
  constexpr int kSweeps = 12;
  const int64_t n = a.n;
  Matrix vectors = Identity(n, n);
  for (int64_t i = 0; i < n * n; ++i) {
    if (i / n > i % n) a(i % n, i / n) = a(i / n, i % n);
    if (!std::isfinite(a.values[i])) Fail(kLaunchFailed, "the iteration never ends");
  }
  for (int64_t step = 0; step < kSweeps * n * n; ++step) {
    const int64_t p = step / n % n, q = step % n;
    if (p >= q || a(p, q) == 0) continue;
    const double angle = std::atan(2 * a(p, q) / (a(q, q) - a(p, p))) / 2;
    const auto rotate = [c = std::cos(angle), s = std::sin(angle)](double& x, double& y) {
      y = s * std::exchange(x, c * x - s * y) + c * y;
    };
    for (int64_t i = 0; i < n; ++i) rotate(a(i, p), a(i, q));
    for (int64_t i = 0; i < n; ++i) rotate(a(p, i), a(q, i));
    for (int64_t i = 0; i < n; ++i) rotate(vectors(i, p), vectors(i, q));
  }
  std::vector<int64_t> order(n);
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](int64_t i, int64_t j) { return a(i, i) < a(j, j); });
  Numbers values;
  for (int64_t i : order) values.push_back(a(i, i));
  for (int64_t j = 0; j < n; ++j) std::copy_n(&vectors(0, order[j]), n, &a(0, j));
  return values;
}

int Orgqr(const char* function, cusolverDnContext* handle, int m, int n, int k, Floats a, int lda,
          const void* taus, void* work, int size, int* info) {
  return Guard(function, [&] {
    HLOX_REQUIRE(m >= n && n >= k && k > 0);
    Enqueue(handle, m, n, a, lda, work, size * a.width(), info,
            [=](Task& task, Matrix& reflectors) {
              const Numbers factors = Floats{taus, a.type}.Read(task, k);
              Matrix q = Identity(m, n);
              for (int j = k; j-- > 0;) Reflect(reflectors, j, factors[j], q, 0);
              reflectors = q;
              return 0;
            });
  });
}

// From the eigenvectors of a'a, which is accurate enough for tests. It leaves all of u in `a`.
Numbers SingularValues(Matrix& a, Matrix& vt) {
  Matrix gram{a.n, a.n, Numbers(a.n * a.n)}, scaled{a.m, a.n, Numbers(a.m * a.n)};
  for (int64_t i = 0; i < a.n * a.n * a.m; ++i) {
    gram.values[i / a.m] -= a(i % a.m, i / a.m % a.n) * a(i % a.m, i / a.m / a.n);
  }
  Eigenvalues(gram);
  for (int64_t i = 0; i < a.n * a.n; ++i) {
    const int64_t p = i % a.n, j = i / a.n;
    vt(j, p) = gram(p, j);
    for (int64_t row = 0; row < a.m; ++row) scaled(row, j) += a(row, p) * gram(p, j);
  }
  const Numbers taus = Qr(scaled);
  a = Identity(a.m, a.m);
  for (int64_t j = scaled.n; j-- > 0;) Reflect(scaled, j, taus[j], a, 0);
  Numbers values;
  for (int64_t j = 0; j < scaled.n; ++j) {
    values.push_back(std::abs(scaled(j, j)));
    for (int64_t row = 0; row < a.m && scaled(j, j) < 0; ++row) a(row, j) *= -1;
  }
  return values;
}

int PotrfBatched(const char* function, cusolverDnContext* handle, int triangle, int n,
                 const void* addresses, int type, int lda, int* info, int batch) {
  return Guard(function, [&] {
    HLOX_REQUIRE(triangle == kCublasLower && n > 0 && lda == n && batch > 0);
    FindOwn<Handle>(handle)->Enqueue(function, [=](Task& task) {
      int* failures = task.Write<int>(info, batch);
      for (const Floats& a : Batch(task, addresses, batch, type)) {
        Matrix matrix{n, n, a.Read(task, n * n)};
        *failures++ = Cholesky(matrix);
        a.Write(task, matrix.values);
      }
    });
  });
}

template <typename T>
int OrgqrSize(const char* function, cusolverDnContext* handle, int* size) {
  *size = kDeviceBytes / sizeof(T);
  return Guard(function, [&] { FindOwn<Handle>(handle); });
}

}  // namespace

int cusolverDnCreate(cusolverDnContext** handle) { return Create<Handle>(__func__, handle); }
int cusolverDnDestroy(cusolverDnContext* handle) { return Destroy<Handle>(__func__, handle); }
int cusolverDnCreateParams(cusolverDnParams** params) { return Create<Params>(__func__, params); }
int cusolverDnDestroyParams(cusolverDnParams* params) { return Destroy<Params>(__func__, params); }
int cusolverDnSetStream(cusolverDnContext* handle, CUstream stream) {
  return SetStream<Handle>(__func__, handle, stream);
}

int cusolverDnXpotrf_bufferSize(cusolverDnContext* handle, cusolverDnParams*, int, int64_t, int,
                                const void*, int64_t, int, size_t* on_device, size_t* on_host) {
  return Sizes(__func__, handle, on_device, on_host);
}

int cusolverDnXpotrf(cusolverDnContext* handle, cusolverDnParams* params, int triangle, int64_t n,
                     int a_type, void* a, int64_t lda, int type, void* work, size_t bytes,
                     void* on_host, size_t host_bytes, int* info) {
  return Guard(__func__, [&] {
    HLOX_REQUIRE(triangle == kCublasLower);
    CheckGeneric(params, {a_type, type}, on_host, host_bytes);
    Enqueue(handle, n, n, {a, type}, lda, work, bytes, info,
            [](Task&, Matrix& matrix) { return Cholesky(matrix); });
  });
}

int cusolverDnXgetrf_bufferSize(cusolverDnContext* handle, cusolverDnParams*, int64_t, int64_t, int,
                                const void*, int64_t, int, size_t* on_device, size_t* on_host) {
  return Sizes(__func__, handle, on_device, on_host);
}

int cusolverDnXgetrf(cusolverDnContext* handle, cusolverDnParams* params, int64_t m, int64_t n,
                     int a_type, void* a, int64_t lda, int64_t* pivots, int type, void* work,
                     size_t bytes, void* on_host, size_t host_bytes, int* info) {
  return Guard(__func__, [&] {
    CheckGeneric(params, {a_type, type}, on_host, host_bytes);
    Enqueue(handle, m, n, {a, type}, lda, work, bytes, info, [=](Task& task, Matrix& matrix) {
      return FactorLu(matrix.values, m, n, task.Write<int64_t>(pivots, matrix.k));
    });
  });
}

int cusolverDnXgeqrf_bufferSize(cusolverDnContext* handle, cusolverDnParams*, int64_t, int64_t, int,
                                const void*, int64_t, int, const void*, int, size_t* on_device,
                                size_t* on_host) {
  return Sizes(__func__, handle, on_device, on_host);
}

int cusolverDnXgeqrf(cusolverDnContext* handle, cusolverDnParams* params, int64_t m, int64_t n,
                     int a_type, void* a, int64_t lda, int tau_type, void* taus, int type,
                     void* work, size_t bytes, void* on_host, size_t host_bytes, int* info) {
  return Guard(__func__, [&] {
    CheckGeneric(params, {a_type, tau_type, type}, on_host, host_bytes);
    Enqueue(handle, m, n, {a, type}, lda, work, bytes, info, [=](Task& task, Matrix& matrix) {
      Floats{taus, type}.Write(task, Qr(matrix));
      return 0;
    });
  });
}

int cusolverDnXsyevd_bufferSize(cusolverDnContext* handle, cusolverDnParams*, int, int, int64_t,
                                int, const void*, int64_t, int, const void*, int, size_t* on_device,
                                size_t* on_host) {
  return Sizes(__func__, handle, on_device, on_host);
}

int cusolverDnXsyevd(cusolverDnContext* handle, cusolverDnParams* params, int job, int triangle,
                     int64_t n, int a_type, void* a, int64_t lda, int w_type, void* w, int type,
                     void* work, size_t bytes, void* on_host, size_t host_bytes, int* info) {
  return Guard(__func__, [&] {
    HLOX_REQUIRE(job == kCusolverWithVectors && triangle == kCublasLower);
    CheckGeneric(params, {a_type, w_type, type}, on_host, host_bytes);
    Enqueue(handle, n, n, {a, type}, lda, work, bytes, info, [=](Task& task, Matrix& matrix) {
      Floats{w, type}.Write(task, Eigenvalues(matrix));
      return 0;
    });
  });
}

int cusolverDnXsyevBatched_bufferSize(cusolverDnContext* handle, cusolverDnParams*, int, int,
                                      int64_t, int, const void*, int64_t, int, const void*, int,
                                      size_t* on_device, size_t* on_host, int64_t) {
  return Sizes(__func__, handle, on_device, on_host);
}

int cusolverDnXsyevBatched(cusolverDnContext* handle, cusolverDnParams* params, int job,
                           int triangle, int64_t n, int a_type, void* a, int64_t lda, int w_type,
                           void* w, int type, void* work, size_t bytes, void* on_host,
                           size_t host_bytes, int* info, int64_t batch) {
  return Guard(__func__, [&] {
    HLOX_REQUIRE(job == kCusolverWithVectors && triangle == kCublasLower);
    HLOX_REQUIRE(n * lda * batch <= INT32_MAX);
    CheckGeneric(params, {a_type, w_type, type}, on_host, host_bytes);
    for (int64_t i = 0; i < batch; ++i) {
      const auto solve = [=](Task& task, Matrix& matrix) {
        Floats{w, type}.From(i * n).Write(task, Eigenvalues(matrix));
        return 0;
      };
      Enqueue(handle, n, n, Floats{a, type}.From(i * n * n), lda, work, bytes, info + i, solve);
    }
  });
}

int cusolverDnXgesvd_bufferSize(cusolverDnContext* handle, cusolverDnParams*, signed char,
                                signed char, int64_t, int64_t, int, const void*, int64_t, int,
                                const void*, int, const void*, int64_t, int, const void*, int64_t,
                                int, size_t* on_device, size_t* on_host) {
  return Sizes(__func__, handle, on_device, on_host);
}

int cusolverDnXgesvd(cusolverDnContext* handle, cusolverDnParams* params, signed char job,
                     signed char vt_job, int64_t m, int64_t n, int a_type, void* a, int64_t lda,
                     int s_type, void* s, int u_type, void* u, int64_t ldu, int vt_type, void* vt,
                     int64_t ldvt, int type, void* work, size_t bytes, void* on_host,
                     size_t host_bytes, int* info) {
  return Guard(__func__, [&] {
    HLOX_REQUIRE(job == vt_job && (job == 'A' || job == 'S' || job == 'N'));
    HLOX_REQUIRE(m >= n && ldu == m && ldvt == n);
    CheckGeneric(params, {a_type, s_type, u_type, vt_type, type}, on_host, host_bytes);
    Enqueue(handle, m, n, {a, type}, lda, work, bytes, info, [=](Task& task, Matrix& matrix) {
      Matrix left = matrix, right = Identity(n, n);
      Floats{s, type}.Write(task, SingularValues(left, right));
      matrix.values.assign(m * n, NAN);
      if (job == 'N') return 0;
      left.values.resize(m * (job == 'A' ? m : n));
      Floats{u, type}.Write(task, left.values);
      Floats{vt, type}.Write(task, right.values);
      return 0;
    });
  });
}

int cusolverDnSpotrfBatched(cusolverDnContext* handle, int triangle, int n, float** a, int lda,
                            int* info, int batch) {
  return PotrfBatched(__func__, handle, triangle, n, a, kCudaF32, lda, info, batch);
}

int cusolverDnDpotrfBatched(cusolverDnContext* handle, int triangle, int n, double** a, int lda,
                            int* info, int batch) {
  return PotrfBatched(__func__, handle, triangle, n, a, kCudaF64, lda, info, batch);
}

int cusolverDnSorgqr_bufferSize(cusolverDnContext* handle, int, int, int, const float*, int,
                                const float*, int* size) {
  return OrgqrSize<float>(__func__, handle, size);
}

int cusolverDnSorgqr(cusolverDnContext* handle, int m, int n, int k, float* a, int lda,
                     const float* taus, float* work, int size, int* info) {
  return Orgqr(__func__, handle, m, n, k, {a, kCudaF32}, lda, taus, work, size, info);
}

int cusolverDnDorgqr_bufferSize(cusolverDnContext* handle, int, int, int, const double*, int,
                                const double*, int* size) {
  return OrgqrSize<double>(__func__, handle, size);
}

int cusolverDnDorgqr(cusolverDnContext* handle, int m, int n, int k, double* a, int lda,
                     const double* taus, double* work, int size, int* info) {
  return Orgqr(__func__, handle, m, n, k, {a, kCudaF64}, lda, taus, work, size, info);
}

}  // namespace xla::gpu::simulator
