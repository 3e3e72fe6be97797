// Complex Fourier transforms, unscaled.

#include <vector>

#include "absl/strings/str_join.h"
#include "xla/pjrt/gpu/device.h"
#include "xla/pjrt/gpu/libraries/loading.h"

namespace xla::gpu {
namespace {

struct Session : Cufft {
  absl::Status Open(const LibraryCall&) { return absl::OkStatus(); }
};

struct Plan {
  Owned<int> handle;
  size_t workspace_bytes = 0;
};

absl::StatusOr<std::unique_ptr<Plan>> MakePlan(Session& fft, const LibraryCall& call) {
  const auto& record = call.As<records::Fourier>();
  const int type = record.type == F64 ? kCudaC128 : kCudaC64;
  std::vector<long long> lengths(record.lengths(), call.settings.end());
  auto plan = std::make_unique<Plan>();
  HLOX_RETURN_IF_ERROR(HLOX_CREATE(plan->handle, fft, cufftCreate, cufftDestroy));
  // Plans are kept, so a workspace for each would fill the card.
  HLOX_RETURN_IF_ERROR(HLOX_CALL(fft, cufftSetAutoAllocation, plan->handle, false));
  HLOX_RETURN_IF_ERROR(HLOX_CALL(fft, cufftXtMakePlanMany, plan->handle, lengths.size(),
                                 lengths.data(), nullptr, 1, 0, type, nullptr, 1, 0, type,
                                 record.batch, &plan->workspace_bytes, type));
  return plan;
}

absl::Status Transform(const LibraryCall& call) {
  HLOX_ASSIGN_OR_RETURN(Session* const fft, OpenSession<Session>(call));
  const auto make = [&] { return MakePlan(*fft, call); };
  const std::string key = "cufft " + absl::StrJoin(call.settings, " ");
  HLOX_ASSIGN_OR_RETURN(Plan* const plan, call.resources.GetOrCreate<Plan>(key, make));
  HLOX_ASSIGN_OR_RETURN(const auto work, call.device->allocator->Allocate(plan->workspace_bytes));
  HLOX_RETURN_IF_ERROR(HLOX_CALL(*fft, cufftSetStream, plan->handle, call.stream));
  if (work) HLOX_RETURN_IF_ERROR(HLOX_CALL(*fft, cufftSetWorkArea, plan->handle, work.get()));
  return HLOX_CALL(*fft, cufftXtExec, plan->handle, call.buffers[0].pointer(),
                   call.buffers[1].pointer(),
                   call.As<records::Fourier>().is_inverse ? kCufftInverse : kCufftForward);
}

[[maybe_unused]] const bool kRegistered =
    RegisterLibraryFunction("cufft_transform", {Transform, LibraryKind::kEager});

}  // namespace
}  // namespace xla::gpu
