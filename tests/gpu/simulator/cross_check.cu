// Kernels for nvcc_test.py. Each takes an input and an output.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define KERNEL extern "C" __global__ void

__device__ int Index() { return blockIdx.x * blockDim.x + threadIdx.x; }

// NVIDIA's math library uses most of the instruction set, and knows what each instruction gives.
template <typename T>
__device__ void Mathematics(const T* in, T* out) {
  const T x = in[Index()], m = fabs(x);
  const T results[] = {sin(x), cos(x * T(1e12)), tan(x),  exp(x),          log(m),   pow(m, x),
                       erf(x), tanh(x),          cbrt(x), atan2(x, T(3)),  rint(x),  fmod(x, T(0.3)),
                       1 / x,  rsqrt(m),         log1p(m), lgamma(m + 3)};
  for (int i = 0; i < 16; ++i) out[Index() * 16 + i] = results[i];
}

KERNEL singles(const float* in, float* out) { Mathematics(in, out); }
KERNEL doubles(const double* in, double* out) { Mathematics(in, out); }

KERNEL integers(const long long* in, long long* out) {
  const long long a = in[2 * Index()], b = in[2 * Index() + 1];
  const unsigned long long u = a;
  const long long results[] = {a / b,
                               a % 1000003,
                               __mul64hi(a, b),
                               __popcll(a),
                               __clzll(b),
                               (long long)(u << 13 | u >> 51),
                               (short)a * (signed char)b,
                               (long long)((__int128)a * b * 3 >> 70)};
  for (int i = 0; i < 8; ++i) out[Index() * 8 + i] = results[i];
}

KERNEL halves(const float* in, float* out) {
  const float x = in[Index()];
  const __half2 h = __floats2half2_rn(x, -x);
  out[2 * Index()] = __high2float(__hmul2(h, h));
  out[2 * Index() + 1] = __bfloat162float(__hadd(__float2bfloat16(x), __float2bfloat16(1)));
}

KERNEL transpose(const int* in, int* out) {
  __shared__ int tile[16][17];
  const int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * 16, top = blockIdx.y * 16;
  tile[y][x] = in[(top + y) * gridDim.x * 16 + left + x];
  __syncthreads();
  out[(left + y) * gridDim.y * 16 + top + x] = tile[x][y];
}

KERNEL sum(const int4* in, int* out) {
  const int4 four = in[Index()];
  int total = four.x + four.y + four.z + four.w;
  for (int step = 16; step; step /= 2) total += __shfl_down_sync(~0u, total, step);
  if (threadIdx.x % 32 == 0) atomicAdd(out, total);
}

__device__ __noinline__ int Collatz(long long n) {
  int steps = 0;
  for (; n > 1; ++steps) n = n % 2 ? 3 * n + 1 : n / 2;
  return steps;
}

KERNEL collatz(const int* in, int* out) { out[Index()] = Collatz(in[Index()]); }
