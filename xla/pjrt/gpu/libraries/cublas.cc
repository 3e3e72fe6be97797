// Triangular solves, and the LU factors of a batch.

#include "xla/pjrt/gpu/libraries/loading.h"

namespace xla::gpu {
namespace {

struct Session : Cublas {
  absl::Status Open() { return HLOX_CREATE(handle, *this, cublasCreate_v2, cublasDestroy_v2); }

  Owned<cublasContext*> handle;
};

absl::StatusOr<Session*> OnStream(const LibraryCall& call) {
  HLOX_ASSIGN_OR_RETURN(Session* const blas, OpenSession<Session>(call.resources));
  HLOX_RETURN_IF_ERROR(HLOX_CALL(*blas, cublasSetStream_v2, blas->handle, call.stream));
  return blas;
}

// The library reads our row-major matrices as their transposes, which swaps sides and triangles.
template <typename T, typename One, typename Batched>
absl::Status Solve(const LibraryCall& call, cublasContext* handle, One for_one, Batched for_batch) {
  const auto& s = call.As<records::Trsm>();
  const int64_t rows = s.rows, columns = s.columns, order = s.left ? rows : columns;
  const T one = 1;
  const auto solve = [&](auto trsm, auto a, auto b, auto... batch) {
    const int status =
        trsm(handle, s.left ? kCublasRight : kCublasLeft, s.lower ? kCublasUpper : kCublasLower,
             s.transposed ? kCublasTransposed : kCublasAsIs,
             s.unit_diagonal ? kCublasUnit : kCublasNonUnit, columns, rows, &one, a, order, b,
             columns, batch...);
    return LibraryStatus(status, "cublasTrsm");
  };
  if (s.is_batched) {
    HLOX_ASSIGN_OR_RETURN(const auto a, Matrices<T>::In(call, 0, s.batch));
    HLOX_ASSIGN_OR_RETURN(const auto b, Matrices<T>::In(call, 2, s.batch));
    return solve(for_batch, a.get(), b.get(), s.batch);
  }
  for (int64_t i = 0; i < s.batch; ++i) {
    HLOX_RETURN_IF_ERROR(solve(for_one, call.buffers[0].At<T>(i * order * order),
                               call.buffers[2].At<T>(i * rows * columns)));
  }
  return absl::OkStatus();
}

absl::Status Trsm(const LibraryCall& call) {
  HLOX_ASSIGN_OR_RETURN(Session* const blas, OnStream(call));
  return call.As<records::Trsm>().type == F64
             ? Solve<double>(call, blas->handle, blas->cublasDtrsm_v2, blas->cublasDtrsmBatched)
             : Solve<float>(call, blas->handle, blas->cublasStrsm_v2, blas->cublasStrsmBatched);
}

// Its buffers are like those of cuSOLVER's getrf, but its pivots are s32.
template <typename T, typename Function>
absl::Status Factor(const LibraryCall& call, cublasContext* handle, Function getrf) {
  const auto& s = call.As<records::Decomposition>();
  HLOX_ASSIGN_OR_RETURN(const auto a, Matrices<T>::In(call, 0, s.batch));
  const int status = getrf(handle, s.rows, a.get(), s.rows, call.buffers[2].At<int>(0),
                           call.buffers[3].At<int>(0), s.batch);
  return LibraryStatus(status, "cublasGetrfBatched");
}

absl::Status GetrfBatched(const LibraryCall& call) {
  HLOX_ASSIGN_OR_RETURN(Session* const blas, OnStream(call));
  return call.As<records::Decomposition>().type == F64
             ? Factor<double>(call, blas->handle, blas->cublasDgetrfBatched)
             : Factor<float>(call, blas->handle, blas->cublasSgetrfBatched);
}

[[maybe_unused]] const bool kRegistered[] = {
    RegisterLibraryFunction("cublas_trsm", {Trsm, LibraryKind::kEager}),
    RegisterLibraryFunction("cublas_getrf_batched", {GetrfBatched, LibraryKind::kEager}),
};

}  // namespace
}  // namespace xla::gpu
