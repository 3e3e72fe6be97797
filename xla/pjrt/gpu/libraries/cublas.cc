// Matrix products and triangular solves.
// The library reads our row-major matrices as their transposes.

#include "xla/pjrt/gpu/device.h"
#include "xla/pjrt/gpu/libraries/loading.h"

namespace xla::gpu {
namespace {

// With a workspace of ours it allocates nothing during a call, so a graph can record that.
constexpr int64_t kWorkspaceBytes = 32 << 20;

struct Session : Cublas {
  absl::Status Open(const LibraryCall& call) {
    workspace = call.device->card.AllocateFromDriver(kWorkspaceBytes);
    if (workspace == nullptr) {
      return absl::ResourceExhaustedError(
          absl::StrCat("Out of memory allocating ", kWorkspaceBytes,
                       " bytes for cuBLAS: lower XLA_PYTHON_CLIENT_MEM_FRACTION"));
    }
    return HLOX_CREATE(handle, *this, cublasCreate_v2, cublasDestroy_v2);
  }

  std::shared_ptr<void> workspace;
  Owned<cublasContext*> handle;
};

absl::StatusOr<Session*> OnStream(const LibraryCall& call) {
  HLOX_ASSIGN_OR_RETURN(Session* const blas, OpenSession<Session>(call));
  // Setting the stream makes it forget the workspace.
  HLOX_RETURN_IF_ERROR(HLOX_CALL(*blas, cublasSetStream_v2, blas->handle, call.stream));
  HLOX_RETURN_IF_ERROR(HLOX_CALL(*blas, cublasSetWorkspace_v2, blas->handle, blas->workspace.get(),
                                 kWorkspaceBytes));
  return blas;
}

int CudaType(int64_t type) {
  return type == F64 ? kCudaF64 : type == F32 ? kCudaF32 : type == F16 ? kCudaF16 : kCudaBF16;
}

// The transposed result is the product in the other order.
absl::Status Gemm(const LibraryCall& call) {
  HLOX_ASSIGN_OR_RETURN(Session* const blas, OnStream(call));
  const auto& gemm = call.As<records::Gemm>();
  const int in = CudaType(gemm.operand_type), out = CudaType(gemm.result_type);
  const int64_t batch = gemm.batch, rows = gemm.rows, depth = gemm.depth, columns = gemm.columns;
  const bool flips_lhs = gemm.transposes_lhs, flips_rhs = gemm.transposes_rhs;
  const bool is_double = out == kCudaF64;
  return HLOX_CALL(
      *blas, cublasGemmStridedBatchedEx, blas->handle, flips_rhs ? kCublasTransposed : kCublasAsIs,
      flips_lhs ? kCublasTransposed : kCublasAsIs, columns, rows, depth, Factor(true, is_double),
      call.buffers[1].pointer(), in, flips_rhs ? depth : columns, depth * columns,
      call.buffers[0].pointer(), in, flips_lhs ? rows : depth, rows * depth,
      Factor(false, is_double), call.buffers[2].pointer(), out, columns, rows * columns, batch,
      is_double ? kCublasComputeF64 : kCublasComputeF32, kCublasAnyAlgorithm);
}

// Transposing both matrices swaps the sides and the triangles.
template <typename T, typename Function>
absl::Status SolveEach(const LibraryCall& call, cublasContext* handle, Function trsm) {
  const auto& s = call.As<records::Trsm>();
  const int64_t rows = s.rows, columns = s.columns, order = s.left ? rows : columns;
  const T one = 1;
  for (int64_t i = 0; i < s.batch; ++i) {
    const int status =
        trsm(handle, s.left ? kCublasRight : kCublasLeft, s.lower ? kCublasUpper : kCublasLower,
             s.transposed ? kCublasTransposed : kCublasAsIs,
             s.unit_diagonal ? kCublasUnit : kCublasNonUnit, columns, rows, &one,
             call.buffers[0].At<T>(i * order * order), order,
             call.buffers[2].At<T>(i * rows * columns), columns);
    HLOX_RETURN_IF_ERROR(LibraryStatus(status, "cublasTrsm"));
  }
  return absl::OkStatus();
}

absl::Status Trsm(const LibraryCall& call) {
  HLOX_ASSIGN_OR_RETURN(Session* const blas, OnStream(call));
  return call.As<records::Trsm>().type == F64
             ? SolveEach<double>(call, blas->handle, blas->cublasDtrsm_v2)
             : SolveEach<float>(call, blas->handle, blas->cublasStrsm_v2);
}

[[maybe_unused]] const bool kRegistered[] = {
    RegisterLibraryFunction("cublas_gemm", {Gemm, LibraryKind::kCapturable}),
    RegisterLibraryFunction("cublas_trsm", {Trsm, LibraryKind::kEager}),
};

}  // namespace
}  // namespace xla::gpu
