// Decompositions of real matrices. xla/backends/gpu/library/solvers.py says what the buffers hold.

#include <algorithm>

#include "xla/pjrt/gpu/libraries/loading.h"

namespace xla::gpu {
namespace {

struct Session : Cusolver {
  absl::Status Open() {
    HLOX_RETURN_IF_ERROR(HLOX_CREATE(handle, *this, cusolverDnCreate, cusolverDnDestroy));
    return HLOX_CREATE(params, *this, cusolverDnCreateParams, cusolverDnDestroyParams);
  }

  Owned<cusolverDnContext*> handle;
  Owned<cusolverDnParams*> params;
};

// One matrix of the batch.
struct Problem {
  // Its share of a buffer.
  template <typename T = void>
  T* In(int buffer) const {
    const DeviceSlice& slice = call.buffers[buffer];
    return reinterpret_cast<T*>(slice.At<char>(slice.size / record.batch * index));
  }
  int* info() const { return In<int>(call.buffers.size() - 1); }

  // Calls `size(arguments..., &device_bytes, &host_bytes)`, and finds that much memory.
  template <typename Size, typename... Arguments>
  absl::Status Reserve(Size size, Arguments... arguments) {
    const int status = size(solver.handle, solver.params, arguments..., &device_bytes, &host_bytes);
    HLOX_RETURN_IF_ERROR(LibraryStatus(status, "cuSOLVER's query for a workspace"));
    HLOX_ASSIGN_OR_RETURN(on_device, call.device->allocator->Allocate(device_bytes));
    HLOX_ASSIGN_OR_RETURN(on_host, AllocateOnHost(host_bytes));
    return absl::OkStatus();
  }

  // Calls `solve(arguments..., the workspaces, info)`.
  template <typename Solve, typename... Arguments>
  absl::Status Run(const char* name, Solve solve, Arguments... arguments) {
    const int status = solve(solver.handle, solver.params, arguments..., on_device.get(),
                             device_bytes, on_host.get(), host_bytes, info());
    call.device->card.watcher.ReleaseAfterCompute(std::move(on_host));
    return LibraryStatus(status, name);
  }

  const LibraryCall& call;
  Session& solver;
  const int64_t index;
  const records::Decomposition& record = call.As<records::Decomposition>();
  const int type = record.type == F64 ? kCudaF64 : kCudaF32;
  const int64_t m = record.rows, n = record.columns;
  void* const a = In(0);
  size_t device_bytes = 0, host_bytes = 0;
  std::shared_ptr<void> on_device, on_host;
};

// For the functions whose query takes the arguments that they do.
#define HLOX_SOLVE(p, symbol, ...)                                            \
  HLOX_RETURN_IF_ERROR(p.Reserve(p.solver.symbol##_bufferSize, __VA_ARGS__)); \
  return p.Run(#symbol, p.solver.symbol, __VA_ARGS__)

absl::Status Potrf(Problem& p) {
  HLOX_SOLVE(p, cusolverDnXpotrf, kCublasLower, p.n, p.type, p.a, p.m, p.type);
}

absl::Status Getrf(Problem& p) {
  HLOX_RETURN_IF_ERROR(
      p.Reserve(p.solver.cusolverDnXgetrf_bufferSize, p.m, p.n, p.type, p.a, p.m, p.type));
  return p.Run("cusolverDnXgetrf", p.solver.cusolverDnXgetrf, p.m, p.n, p.type, p.a, p.m,
               p.In<int64_t>(2), p.type);
}

absl::Status Geqrf(Problem& p) {
  HLOX_SOLVE(p, cusolverDnXgeqrf, p.m, p.n, p.type, p.a, p.m, p.type, p.In(2), p.type);
}

absl::Status Syevd(Problem& p) {
  HLOX_SOLVE(p, cusolverDnXsyevd, kCusolverWithVectors, kCublasLower, p.n, p.type, p.a, p.m, p.type,
             p.In(2), p.type);
}

// Its results are the matrix, the values, u and vt. The size of u says which vectors are wanted.
absl::Status Gesvd(Problem& p) {
  const int64_t u_bytes = p.call.buffers[3].size;
  const signed char job = u_bytes == 0 ? 'N' : u_bytes == p.call.buffers[0].size ? 'S' : 'A';
  HLOX_SOLVE(p, cusolverDnXgesvd, job, job, p.m, p.n, p.type, p.a, p.m, p.type, p.In(2), p.type,
             p.In(3), p.m, p.type, p.In(4), p.n, p.type);
}

template <typename T, typename Size, typename Solve>
absl::Status MultiplyReflectors(Problem& p, Size size, Solve solve) {
  T *const a = p.In<T>(0), *const taus = p.In<T>(1);
  const int k = p.call.buffers[1].size / p.record.batch / sizeof(T);
  int count = 0;
  HLOX_RETURN_IF_ERROR(LibraryStatus(size(p.solver.handle, p.m, p.n, k, a, p.m, taus, &count),
                                     "cusolverDnOrgqr_bufferSize"));
  HLOX_ASSIGN_OR_RETURN(const auto memory, p.call.device->allocator->Allocate(count * sizeof(T)));
  T* const work = static_cast<T*>(memory.get());
  return LibraryStatus(solve(p.solver.handle, p.m, p.n, k, a, p.m, taus, work, count, p.info()),
                       "cusolverDnOrgqr");
}

absl::Status Orgqr(Problem& p) {
  const Session& s = p.solver;
  return p.type == kCudaF64
             ? MultiplyReflectors<double>(p, s.cusolverDnDorgqr_bufferSize, s.cusolverDnDorgqr)
             : MultiplyReflectors<float>(p, s.cusolverDnSorgqr_bufferSize, s.cusolverDnSorgqr);
}

// These two take the whole batch, from its first matrix on.
absl::Status SyevBatched(Problem& p) {
  const auto for_batch = [&](auto function) {
    return
        [&p, function](const auto&... arguments) { return function(arguments..., p.record.batch); };
  };
  HLOX_RETURN_IF_ERROR(p.Reserve(for_batch(p.solver.cusolverDnXsyevBatched_bufferSize),
                                 kCusolverWithVectors, kCublasLower, p.n, p.type, p.a, p.m, p.type,
                                 p.In(2), p.type));
  return p.Run("cusolverDnXsyevBatched", for_batch(p.solver.cusolverDnXsyevBatched),
               kCusolverWithVectors, kCublasLower, p.n, p.type, p.a, p.m, p.type, p.In(2), p.type);
}

template <typename T, typename Solve>
absl::Status FactorAll(Problem& p, Solve solve) {
  HLOX_ASSIGN_OR_RETURN(const auto a, Matrices<T>::In(p.call, 0, p.record.batch));
  const int status =
      solve(p.solver.handle, kCublasLower, p.n, a.get(), p.m, p.info(), p.record.batch);
  return LibraryStatus(status, "cusolverDnPotrfBatched");
}

absl::Status PotrfBatched(Problem& p) {
  return p.type == kCudaF64 ? FactorAll<double>(p, p.solver.cusolverDnDpotrfBatched)
                            : FactorAll<float>(p, p.solver.cusolverDnSpotrfBatched);
}

template <absl::Status (*kSolve)(Problem&), bool kIsBatched = false>
absl::Status Solve(const LibraryCall& call) {
  HLOX_ASSIGN_OR_RETURN(Session* const solver, OpenSession<Session>(call.resources));
  HLOX_RETURN_IF_ERROR(HLOX_CALL(*solver, cusolverDnSetStream, solver->handle, call.stream));
  const int64_t calls = kIsBatched ? 1 : call.As<records::Decomposition>().batch;
  for (int64_t index = 0; index < calls; ++index) {
    if (call.cancelled != 0) return absl::CancelledError();
    Problem problem{call, *solver, index};
    HLOX_RETURN_IF_ERROR(kSolve(problem));
  }
  return absl::OkStatus();
}

// The library waits for the stream inside some of them.
[[maybe_unused]] const bool kRegistered[] = {
    RegisterLibraryFunction("cusolver_potrf", {Solve<Potrf>, LibraryKind::kBlocking}),
    RegisterLibraryFunction("cusolver_potrf_batched",
                            {Solve<PotrfBatched, true>, LibraryKind::kBlocking}),
    RegisterLibraryFunction("cusolver_syevd_batched",
                            {Solve<SyevBatched, true>, LibraryKind::kBlocking}),
    RegisterLibraryFunction("cusolver_gesvd", {Solve<Gesvd>, LibraryKind::kBlocking}),
    RegisterLibraryFunction("cusolver_getrf", {Solve<Getrf>, LibraryKind::kBlocking}),
    RegisterLibraryFunction("cusolver_geqrf", {Solve<Geqrf>, LibraryKind::kBlocking}),
    RegisterLibraryFunction("cusolver_orgqr", {Solve<Orgqr>, LibraryKind::kBlocking}),
    RegisterLibraryFunction("cusolver_syevd", {Solve<Syevd>, LibraryKind::kBlocking}),
};

}  // namespace
}  // namespace xla::gpu
