// The parts of NVIDIA's libraries that hlox uses, declared here so that building needs none of
// them. ../api_test.py checks every line against their headers.

#ifndef HLOX_XLA_PJRT_GPU_LIBRARIES_API_H_
#define HLOX_XLA_PJRT_GPU_LIBRARIES_API_H_

#include <cstddef>
#include <cstdint>

#include "xla/pjrt/gpu/driver_api.h"

struct cublasContext;
struct cublasLtContext;
struct cudnnContext;
struct cusolverDnContext;
struct cusolverDnParams;
struct ncclComm;

namespace xla::gpu {

struct NcclId {
  char bytes[128];
};

struct LtLayout;
struct LtOperation;
struct LtPreference;

struct LtAlgorithm {
  uint64_t data[8];
};

struct LtCandidate {
  LtAlgorithm algo;
  size_t workspaceSize;
  int state;
  float wavesCount;
  int reserved[4];
};

// X(our name, NVIDIA's name, value). Every enumeration is passed as an int.
#define HLOX_LIBRARY_CONSTANTS(X)                                           \
  X(kCudaF32, CUDA_R_32F, 0)                                                \
  X(kCudaF64, CUDA_R_64F, 1)                                                \
  X(kCudaF16, CUDA_R_16F, 2)                                                \
  X(kCudaC64, CUDA_C_32F, 4)                                                \
  X(kCudaC128, CUDA_C_64F, 5)                                               \
  X(kCudaBF16, CUDA_R_16BF, 14)                                             \
  X(kCudaS8, CUDA_R_8I, 3)                                                  \
  X(kCudaS32, CUDA_R_32I, 10)                                               \
  X(kCudaF8E4M3, CUDA_R_8F_E4M3, 28)                                        \
  X(kCudaF8E5M2, CUDA_R_8F_E5M2, 29)                                        \
  X(kCublasAsIs, CUBLAS_OP_N, 0)                                            \
  X(kCublasTransposed, CUBLAS_OP_T, 1)                                      \
  X(kCublasLower, CUBLAS_FILL_MODE_LOWER, 0)                                \
  X(kCublasUpper, CUBLAS_FILL_MODE_UPPER, 1)                                \
  X(kCublasLeft, CUBLAS_SIDE_LEFT, 0)                                       \
  X(kCublasRight, CUBLAS_SIDE_RIGHT, 1)                                     \
  X(kCublasNonUnit, CUBLAS_DIAG_NON_UNIT, 0)                                \
  X(kCublasUnit, CUBLAS_DIAG_UNIT, 1)                                       \
  X(kCublasComputeF32, CUBLAS_COMPUTE_32F, 68)                              \
  X(kCublasComputeF64, CUBLAS_COMPUTE_64F, 70)                              \
  X(kCublasComputeS32, CUBLAS_COMPUTE_32I, 72)                              \
  X(kCublasComputeTf32, CUBLAS_COMPUTE_32F_FAST_TF32, 77)                   \
  X(kLtBatch, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 5)                        \
  X(kLtBatchStride, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 6)         \
  X(kLtPointerMode, CUBLASLT_MATMUL_DESC_POINTER_MODE, 2)                   \
  X(kLtTransposesA, CUBLASLT_MATMUL_DESC_TRANSA, 3)                         \
  X(kLtTransposesB, CUBLASLT_MATMUL_DESC_TRANSB, 4)                         \
  X(kLtEpilogue, CUBLASLT_MATMUL_DESC_EPILOGUE, 7)                          \
  X(kLtBiasPointer, CUBLASLT_MATMUL_DESC_BIAS_POINTER, 8)                   \
  X(kLtBiasType, CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, 26)                   \
  X(kLtVectorAlpha, CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST, 4) \
  X(kLtRelu, CUBLASLT_EPILOGUE_RELU, 2)                                     \
  X(kLtBias, CUBLASLT_EPILOGUE_BIAS, 4)                                     \
  X(kLtGelu, CUBLASLT_EPILOGUE_GELU, 32)                                    \
  X(kLtMaxWorkspace, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, 1)           \
  X(kLtReductions, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, 3)           \
  X(kLtAlignmentA, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, 5)           \
  X(kLtAlignmentB, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, 6)           \
  X(kLtAlignmentC, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, 7)           \
  X(kLtAlignmentD, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, 8)           \
  X(kLtReducesInComputeType, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE, 2)     \
  X(kCufftForward, CUFFT_FORWARD, -1)                                       \
  X(kCufftInverse, CUFFT_INVERSE, 1)                                        \
  X(kCusolverWithVectors, CUSOLVER_EIG_MODE_VECTOR, 1)                      \
  X(kNcclS8, ncclInt8, 0)                                                   \
  X(kNcclU8, ncclUint8, 1)                                                  \
  X(kNcclS32, ncclInt32, 2)                                                 \
  X(kNcclU32, ncclUint32, 3)                                                \
  X(kNcclS64, ncclInt64, 4)                                                 \
  X(kNcclU64, ncclUint64, 5)                                                \
  X(kNcclF32, ncclFloat32, 7)                                               \
  X(kNcclF64, ncclFloat64, 8)                                               \
  X(kNcclSum, ncclSum, 0)                                                   \
  X(kNcclProduct, ncclProd, 1)                                              \
  X(kNcclMax, ncclMax, 2)                                                   \
  X(kNcclMin, ncclMin, 3)

#define HLOX_DECLARE(name, nvidia_name, value) inline constexpr int name = value;
HLOX_LIBRARY_CONSTANTS(HLOX_DECLARE)
#undef HLOX_DECLARE

// X(the exported symbol, parameters). Each returns a status, which is zero for success.
#define HLOX_CUBLAS_FUNCTIONS(X)                                                                  \
  X(cublasCreate_v2, (cublasContext**))                                                           \
  X(cublasDestroy_v2, (cublasContext*))                                                           \
  X(cublasSetStream_v2, (cublasContext*, CUstream))                                               \
  X(cublasStrsm_v2, (cublasContext*, int side, int triangle, int op, int diagonal, int m, int n,  \
                     const float* alpha, const float* a, int lda, float* b, int ldb))             \
  X(cublasStrsmBatched,                                                                           \
    (cublasContext*, int side, int triangle, int op, int diagonal, int m, int n,                  \
     const float* alpha, const float* const* a, int lda, float* const* b, int ldb, int batch))    \
  X(cublasSgetrfBatched,                                                                          \
    (cublasContext*, int n, float* const* a, int lda, int* pivots, int* info, int batch))         \
  X(cublasDtrsm_v2, (cublasContext*, int side, int triangle, int op, int diagonal, int m, int n,  \
                     const double* alpha, const double* a, int lda, double* b, int ldb))          \
  X(cublasDtrsmBatched,                                                                           \
    (cublasContext*, int side, int triangle, int op, int diagonal, int m, int n,                  \
     const double* alpha, const double* const* a, int lda, double* const* b, int ldb, int batch)) \
  X(cublasDgetrfBatched,                                                                          \
    (cublasContext*, int n, double* const* a, int lda, int* pivots, int* info, int batch))

#define HLOX_CUBLASLT_FUNCTIONS(X)                                                               \
  X(cublasLtCreate, (cublasLtContext**))                                                         \
  X(cublasLtDestroy, (cublasLtContext*))                                                         \
  X(cublasLtMatrixLayoutCreate,                                                                  \
    (LtLayout**, int type, uint64_t rows, uint64_t columns, int64_t leading))                    \
  X(cublasLtMatrixLayoutDestroy, (LtLayout*))                                                    \
  X(cublasLtMatrixLayoutSetAttribute, (LtLayout*, int name, const void* value, size_t bytes))    \
  X(cublasLtMatmulDescCreate, (LtOperation**, int compute_type, int scale_type))                 \
  X(cublasLtMatmulDescDestroy, (LtOperation*))                                                   \
  X(cublasLtMatmulDescSetAttribute, (LtOperation*, int name, const void* value, size_t bytes))   \
  X(cublasLtMatmulPreferenceCreate, (LtPreference**))                                            \
  X(cublasLtMatmulPreferenceDestroy, (LtPreference*))                                            \
  X(cublasLtMatmulPreferenceSetAttribute,                                                        \
    (LtPreference*, int name, const void* value, size_t bytes))                                  \
  X(cublasLtMatmulAlgoGetHeuristic,                                                              \
    (cublasLtContext*, LtOperation*, LtLayout * a, LtLayout * b, LtLayout * c, LtLayout * d,     \
     LtPreference*, int most, LtCandidate*, int* count))                                         \
  X(cublasLtMatmul,                                                                              \
    (cublasLtContext*, LtOperation*, const void* alpha, const void* a, LtLayout*, const void* b, \
     LtLayout*, const void* beta, const void* c, LtLayout*, void* d, LtLayout*,                  \
     const LtAlgorithm*, void* workspace, size_t bytes, CUstream))

// The numbers of its kinds, names and types are in xla/kernels/records/cudnn.py.
#define HLOX_CUDNN_FUNCTIONS(X)                                                               \
  X(cudnnCreate, (cudnnContext**))                                                            \
  X(cudnnDestroy, (cudnnContext*))                                                            \
  X(cudnnSetStream, (cudnnContext*, CUstream))                                                \
  X(cudnnBackendCreateDescriptor, (int kind, void**))                                         \
  X(cudnnBackendDestroyDescriptor, (void*))                                                   \
  X(cudnnBackendSetAttribute, (void*, int name, int type, int64_t count, const void* values)) \
  X(cudnnBackendGetAttribute,                                                                 \
    (void*, int name, int type, int64_t most, int64_t* count, void* values))                  \
  X(cudnnBackendFinalize, (void*))                                                            \
  X(cudnnBackendExecute, (cudnnContext*, void* plan, void* variant_pack))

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
  X(cusolverDnXsyevBatched_bufferSize,                                                             \
    (cusolverDnContext*, cusolverDnParams*, int job, int triangle, int64_t n, int a_type,          \
     const void* a, int64_t lda, int w_type, const void* w, int type, size_t* device_bytes,        \
     size_t* host_bytes, int64_t batch))                                                           \
  X(cusolverDnXsyevBatched,                                                                        \
    (cusolverDnContext*, cusolverDnParams*, int job, int triangle, int64_t n, int a_type, void* a, \
     int64_t lda, int w_type, void* w, int type, void* on_device, size_t device_bytes,             \
     void* on_host, size_t host_bytes, int* info, int64_t batch))                                  \
  X(cusolverDnXgesvd_bufferSize,                                                                   \
    (cusolverDnContext*, cusolverDnParams*, signed char u_job, signed char vt_job, int64_t m,      \
     int64_t n, int a_type, const void* a, int64_t lda, int s_type, const void* s, int u_type,     \
     const void* u, int64_t ldu, int vt_type, const void* vt, int64_t ldvt, int type,              \
     size_t* device_bytes, size_t* host_bytes))                                                    \
  X(cusolverDnXgesvd,                                                                              \
    (cusolverDnContext*, cusolverDnParams*, signed char u_job, signed char vt_job, int64_t m,      \
     int64_t n, int a_type, void* a, int64_t lda, int s_type, void* s, int u_type, void* u,        \
     int64_t ldu, int vt_type, void* vt, int64_t ldvt, int type, void* on_device,                  \
     size_t device_bytes, void* on_host, size_t host_bytes, int* info))                            \
  X(cusolverDnSpotrfBatched,                                                                       \
    (cusolverDnContext*, int triangle, int n, float** a, int lda, int* info, int batch))           \
  X(cusolverDnDpotrfBatched,                                                                       \
    (cusolverDnContext*, int triangle, int n, double** a, int lda, int* info, int batch))          \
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
  X(ncclCommGetAsyncError, (ncclComm*, int* status))                                            \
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
  X(CublasLt, "libcublasLt.so.13", HLOX_CUBLASLT_FUNCTIONS) \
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
