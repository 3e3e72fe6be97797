// The parts of NVIDIA's libraries that hlox uses, declared here so that building needs none of
// them.
// ../api_test.py checks every line against their headers.

#ifndef HLOX_XLA_PJRT_GPU_LIBRARIES_API_H_
#define HLOX_XLA_PJRT_GPU_LIBRARIES_API_H_

#include <cstddef>
#include <cstdint>

#include "xla/pjrt/gpu/driver_api.h"

struct cublasContext;
struct cudnnContext;
struct cudnnConvolutionStruct;
struct cudnnFilterStruct;
struct cudnnTensorStruct;
struct cusolverDnContext;
struct cusolverDnParams;
struct ncclComm;

namespace xla::gpu {

struct NcclId {
  char bytes[128];
};

// X(our name, NVIDIA's name, value). Every enumeration is passed as an int.
#define HLOX_LIBRARY_CONSTANTS(X)                                               \
  X(kCudaF32, CUDA_R_32F, 0)                                                    \
  X(kCudaF64, CUDA_R_64F, 1)                                                    \
  X(kCudaF16, CUDA_R_16F, 2)                                                    \
  X(kCudaC64, CUDA_C_32F, 4)                                                    \
  X(kCudaC128, CUDA_C_64F, 5)                                                   \
  X(kCudaBF16, CUDA_R_16BF, 14)                                                 \
  X(kCublasAsIs, CUBLAS_OP_N, 0)                                                \
  X(kCublasTransposed, CUBLAS_OP_T, 1)                                          \
  X(kCublasLower, CUBLAS_FILL_MODE_LOWER, 0)                                    \
  X(kCublasUpper, CUBLAS_FILL_MODE_UPPER, 1)                                    \
  X(kCublasLeft, CUBLAS_SIDE_LEFT, 0)                                           \
  X(kCublasRight, CUBLAS_SIDE_RIGHT, 1)                                         \
  X(kCublasNonUnit, CUBLAS_DIAG_NON_UNIT, 0)                                    \
  X(kCublasUnit, CUBLAS_DIAG_UNIT, 1)                                           \
  X(kCublasComputeF32, CUBLAS_COMPUTE_32F, 68)                                  \
  X(kCublasComputeF64, CUBLAS_COMPUTE_64F, 70)                                  \
  X(kCublasAnyAlgorithm, CUBLAS_GEMM_DEFAULT, -1)                               \
  X(kCudnnF32, CUDNN_DATA_FLOAT, 0)                                             \
  X(kCudnnF64, CUDNN_DATA_DOUBLE, 1)                                            \
  X(kCudnnFeaturesSecond, CUDNN_TENSOR_NCHW, 0)                                 \
  X(kCudnnCrossCorrelation, CUDNN_CROSS_CORRELATION, 1)                         \
  X(kCudnnFmaMath, CUDNN_FMA_MATH, 3)                                           \
  X(kCudnnImplicitGemm, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, 0)            \
  X(kCudnnPrecomputedGemm, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, 1) \
  X(kCufftForward, CUFFT_FORWARD, -1)                                           \
  X(kCufftInverse, CUFFT_INVERSE, 1)                                            \
  X(kCusolverWithVectors, CUSOLVER_EIG_MODE_VECTOR, 1)                          \
  X(kNcclS8, ncclInt8, 0)                                                       \
  X(kNcclU8, ncclUint8, 1)                                                      \
  X(kNcclS32, ncclInt32, 2)                                                     \
  X(kNcclU32, ncclUint32, 3)                                                    \
  X(kNcclS64, ncclInt64, 4)                                                     \
  X(kNcclU64, ncclUint64, 5)                                                    \
  X(kNcclF32, ncclFloat32, 7)                                                   \
  X(kNcclF64, ncclFloat64, 8)                                                   \
  X(kNcclSum, ncclSum, 0)                                                       \
  X(kNcclProduct, ncclProd, 1)                                                  \
  X(kNcclMax, ncclMax, 2)                                                       \
  X(kNcclMin, ncclMin, 3)

#define HLOX_DECLARE(name, nvidia_name, value) inline constexpr int name = value;
HLOX_LIBRARY_CONSTANTS(HLOX_DECLARE)
#undef HLOX_DECLARE

// X(the exported symbol, parameters). Each returns a status, which is zero for success.
#define HLOX_CUBLAS_FUNCTIONS(X)                                                                 \
  X(cublasCreate_v2, (cublasContext**))                                                          \
  X(cublasDestroy_v2, (cublasContext*))                                                          \
  X(cublasSetStream_v2, (cublasContext*, CUstream))                                              \
  X(cublasSetWorkspace_v2, (cublasContext*, void* workspace, size_t bytes))                      \
  X(cublasGemmStridedBatchedEx,                                                                  \
    (cublasContext*, int op_a, int op_b, int m, int n, int k, const void* alpha, const void* a,  \
     int a_type, int lda, long long a_stride, const void* b, int b_type, int ldb,                \
     long long b_stride, const void* beta, void* c, int c_type, int ldc, long long c_stride,     \
     int batch, int compute_type, int algorithm))                                                \
  X(cublasStrsm_v2, (cublasContext*, int side, int triangle, int op, int diagonal, int m, int n, \
                     const float* alpha, const float* a, int lda, float* b, int ldb))            \
  X(cublasDtrsm_v2, (cublasContext*, int side, int triangle, int op, int diagonal, int m, int n, \
                     const double* alpha, const double* a, int lda, double* b, int ldb))

#define HLOX_CUDNN_FUNCTIONS(X)                                                               \
  X(cudnnCreate, (cudnnContext**))                                                            \
  X(cudnnDestroy, (cudnnContext*))                                                            \
  X(cudnnSetStream, (cudnnContext*, CUstream))                                                \
  X(cudnnCreateTensorDescriptor, (cudnnTensorStruct**))                                       \
  X(cudnnDestroyTensorDescriptor, (cudnnTensorStruct*))                                       \
  X(cudnnSetTensorNdDescriptor,                                                               \
    (cudnnTensorStruct*, int type, int rank, const int* dimensions, const int* strides))      \
  X(cudnnCreateFilterDescriptor, (cudnnFilterStruct**))                                       \
  X(cudnnDestroyFilterDescriptor, (cudnnFilterStruct*))                                       \
  X(cudnnSetFilterNdDescriptor,                                                               \
    (cudnnFilterStruct*, int type, int format, int rank, const int* dimensions))              \
  X(cudnnCreateConvolutionDescriptor, (cudnnConvolutionStruct**))                             \
  X(cudnnDestroyConvolutionDescriptor, (cudnnConvolutionStruct*))                             \
  X(cudnnSetConvolutionNdDescriptor,                                                          \
    (cudnnConvolutionStruct*, int rank, const int* padding, const int* strides,               \
     const int* dilations, int mode, int type))                                               \
  X(cudnnSetConvolutionGroupCount, (cudnnConvolutionStruct*, int groups))                     \
  X(cudnnSetConvolutionMathType, (cudnnConvolutionStruct*, int math))                         \
  X(cudnnGetConvolutionForwardWorkspaceSize,                                                  \
    (cudnnContext*, cudnnTensorStruct * x, cudnnFilterStruct*, cudnnConvolutionStruct*,       \
     cudnnTensorStruct * y, int algorithm, size_t* bytes))                                    \
  X(cudnnConvolutionForward,                                                                  \
    (cudnnContext*, const void* alpha, cudnnTensorStruct*, const void* x, cudnnFilterStruct*, \
     const void* w, cudnnConvolutionStruct*, int algorithm, void* workspace, size_t bytes,    \
     const void* beta, cudnnTensorStruct*, void* y))

#define HLOX_CUFFT_FUNCTIONS(X)                                                        \
  X(cufftCreate, (int* plan))                                                          \
  X(cufftDestroy, (int plan))                                                          \
  X(cufftSetAutoAllocation, (int plan, int allocates))                                 \
  X(cufftSetStream, (int plan, CUstream))                                              \
  X(cufftSetWorkArea, (int plan, void* workspace))                                     \
  X(cufftXtMakePlanMany,                                                               \
    (int plan, int rank, long long* lengths, long long* in_embed, long long in_stride, \
     long long in_distance, int in_type, long long* out_embed, long long out_stride,   \
     long long out_distance, int out_type, long long batch, size_t* bytes, int type))  \
  X(cufftXtExec, (int plan, void* in, void* out, int direction))

#define HLOX_CUSOLVER_FUNCTIONS(X)                                                                 \
  X(cusolverDnCreate, (cusolverDnContext**))                                                       \
  X(cusolverDnDestroy, (cusolverDnContext*))                                                       \
  X(cusolverDnSetStream, (cusolverDnContext*, CUstream))                                           \
  X(cusolverDnCreateParams, (cusolverDnParams**))                                                  \
  X(cusolverDnDestroyParams, (cusolverDnParams*))                                                  \
  X(cusolverDnXpotrf_bufferSize,                                                                   \
    (cusolverDnContext*, cusolverDnParams*, int triangle, int64_t n, int a_type, const void* a,    \
     int64_t lda, int type, size_t* device_bytes, size_t* host_bytes))                             \
  X(cusolverDnXpotrf, (cusolverDnContext*, cusolverDnParams*, int triangle, int64_t n, int a_type, \
                       void* a, int64_t lda, int type, void* on_device, size_t device_bytes,       \
                       void* on_host, size_t host_bytes, int* info))                               \
  X(cusolverDnXgetrf_bufferSize,                                                                   \
    (cusolverDnContext*, cusolverDnParams*, int64_t m, int64_t n, int a_type, const void* a,       \
     int64_t lda, int type, size_t* device_bytes, size_t* host_bytes))                             \
  X(cusolverDnXgetrf, (cusolverDnContext*, cusolverDnParams*, int64_t m, int64_t n, int a_type,    \
                       void* a, int64_t lda, int64_t* pivots, int type, void* on_device,           \
                       size_t device_bytes, void* on_host, size_t host_bytes, int* info))          \
  X(cusolverDnXgeqrf_bufferSize,                                                                   \
    (cusolverDnContext*, cusolverDnParams*, int64_t m, int64_t n, int a_type, const void* a,       \
     int64_t lda, int tau_type, const void* taus, int type, size_t* device_bytes,                  \
     size_t* host_bytes))                                                                          \
  X(cusolverDnXgeqrf, (cusolverDnContext*, cusolverDnParams*, int64_t m, int64_t n, int a_type,    \
                       void* a, int64_t lda, int tau_type, void* taus, int type, void* on_device,  \
                       size_t device_bytes, void* on_host, size_t host_bytes, int* info))          \
  X(cusolverDnXsyevd_bufferSize,                                                                   \
    (cusolverDnContext*, cusolverDnParams*, int job, int triangle, int64_t n, int a_type,          \
     const void* a, int64_t lda, int w_type, const void* w, int type, size_t* device_bytes,        \
     size_t* host_bytes))                                                                          \
  X(cusolverDnXsyevd,                                                                              \
    (cusolverDnContext*, cusolverDnParams*, int job, int triangle, int64_t n, int a_type, void* a, \
     int64_t lda, int w_type, void* w, int type, void* on_device, size_t device_bytes,             \
     void* on_host, size_t host_bytes, int* info))                                                 \
  X(cusolverDnSorgqr_bufferSize, (cusolverDnContext*, int m, int n, int k, const float* a,         \
                                  int lda, const float* taus, int* size))                          \
  X(cusolverDnSorgqr, (cusolverDnContext*, int m, int n, int k, float* a, int lda,                 \
                       const float* taus, float* work, int size, int* info))                       \
  X(cusolverDnDorgqr_bufferSize, (cusolverDnContext*, int m, int n, int k, const double* a,        \
                                  int lda, const double* taus, int* size))                         \
  X(cusolverDnDorgqr, (cusolverDnContext*, int m, int n, int k, double* a, int lda,                \
                       const double* taus, double* work, int size, int* info))

#define HLOX_NCCL_FUNCTIONS(X)                                                                  \
  X(ncclGetUniqueId, (NcclId*))                                                                 \
  X(ncclCommInitRank, (ncclComm**, int size, NcclId, int rank))                                 \
  X(ncclCommAbort, (ncclComm*))                                                                 \
  X(ncclGroupStart, ())                                                                         \
  X(ncclGroupEnd, ())                                                                           \
  X(ncclAllReduce,                                                                              \
    (const void* in, void* out, size_t count, int type, int op, ncclComm*, CUstream))           \
  X(ncclReduceScatter,                                                                          \
    (const void* in, void* out, size_t out_count, int type, int op, ncclComm*, CUstream))       \
  X(ncclAllGather, (const void* in, void* out, size_t in_count, int type, ncclComm*, CUstream)) \
  X(ncclSend, (const void* in, size_t count, int type, int peer, ncclComm*, CUstream))          \
  X(ncclRecv, (void* out, size_t count, int type, int peer, ncclComm*, CUstream))

// X(our name, the file, its functions). The files are also in ../nvidia_libraries.py.
#define HLOX_LIBRARIES(X)                                   \
  X(Cublas, "libcublas.so.13", HLOX_CUBLAS_FUNCTIONS)       \
  X(Cudnn, "libcudnn.so.9", HLOX_CUDNN_FUNCTIONS)           \
  X(Cufft, "libcufft.so.12", HLOX_CUFFT_FUNCTIONS)          \
  X(Cusolver, "libcusolver.so.12", HLOX_CUSOLVER_FUNCTIONS) \
  X(Nccl, "libnccl.so.2", HLOX_NCCL_FUNCTIONS)

// A table of functions for each library. `ForEach` calls `visit(pointer, symbol)`.
#define HLOX_MEMBER(symbol, parameters) int(*symbol) parameters = nullptr;
#define HLOX_VISIT(symbol, parameters) visit(symbol, #symbol);
#define HLOX_DECLARE(Name, file, FUNCTIONS) \
  struct Name {                             \
    static constexpr char kFile[] = file;   \
    FUNCTIONS(HLOX_MEMBER)                  \
    template <typename Visit>               \
    void ForEach(Visit visit) {             \
      FUNCTIONS(HLOX_VISIT)                 \
    }                                       \
  };
HLOX_LIBRARIES(HLOX_DECLARE)
#undef HLOX_DECLARE
#undef HLOX_VISIT
#undef HLOX_MEMBER

}  // namespace xla::gpu

#endif  // HLOX_XLA_PJRT_GPU_LIBRARIES_API_H_
