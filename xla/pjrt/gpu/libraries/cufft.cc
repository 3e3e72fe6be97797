// Fourier transforms, unscaled. The inverse real one may overwrite its operand.

#include <vector>

#include "xla/pjrt/gpu/libraries/loading.h"

namespace xla::gpu {
namespace {

using records::FourierKind;

struct Session : Cufft {
  absl::Status Open() { return absl::OkStatus(); }
};

struct Plan {
  Owned<int> handle;
  size_t workspace_bytes = 0;
};

absl::StatusOr<std::shared_ptr<void>> MakePlan(Session& fft, const LibraryCall& call) {
  const auto& record = call.As<records::Fourier>();
  const int real = record.type == F64 ? kCudaF64 : kCudaF32;
  const int complex = record.type == F64 ? kCudaC128 : kCudaC64;
  const int in = record.kind == FourierKind::kRfft ? real : complex;
  const int out = record.kind == FourierKind::kIrfft ? real : complex;
  std::vector<long long> lengths(record.lengths(), call.settings.end());
  auto plan = std::make_shared<Plan>();
  HLOX_RETURN_IF_ERROR(HLOX_CREATE(plan->handle, fft, cufftCreate, cufftDestroy));
  // Plans are kept, so a workspace for each would fill the card.
  HLOX_RETURN_IF_ERROR(HLOX_CALL(fft, cufftSetAutoAllocation, plan->handle, false));
  HLOX_RETURN_IF_ERROR(HLOX_CALL(fft, cufftXtMakePlanMany, plan->handle, lengths.size(),
                                 lengths.data(), nullptr, 1, 0, in, nullptr, 1, 0, out,
                                 record.batch, &plan->workspace_bytes, complex));
  return plan;
}

absl::Status Transform(const LibraryCall& call) {
  HLOX_ASSIGN_OR_RETURN(Session* const fft, OpenSession<Session>(call.resources));
  HLOX_ASSIGN_OR_RETURN(Plan* const plan, call.Plan<Plan>([&] { return MakePlan(*fft, call); }));
  HLOX_ASSIGN_OR_RETURN(const auto work, call.device->allocator->Allocate(plan->workspace_bytes));
  HLOX_RETURN_IF_ERROR(HLOX_CALL(*fft, cufftSetStream, plan->handle, call.stream));
  if (work) HLOX_RETURN_IF_ERROR(HLOX_CALL(*fft, cufftSetWorkArea, plan->handle, work.get()));
  const FourierKind kind = call.As<records::Fourier>().kind;
  const bool is_inverse = kind == FourierKind::kIfft || kind == FourierKind::kIrfft;
  return HLOX_CALL(*fft, cufftXtExec, plan->handle, call.buffers[0].pointer(),
                   call.buffers.back().pointer(), is_inverse ? kCufftInverse : kCufftForward);
}

[[maybe_unused]] const bool kRegistered =
    RegisterLibraryFunction("cufft_transform", {Transform, LibraryKind::kEager});

}  // namespace
}  // namespace xla::gpu
