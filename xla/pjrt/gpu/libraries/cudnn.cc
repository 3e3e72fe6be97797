// Convolutions.
//
// It uses only the two algorithms that sum the products themselves. Winograd's and the Fourier
// ones lose digits, and spread a NaN to results that don't depend on it.

#include <vector>

#include "absl/strings/str_join.h"
#include "xla/pjrt/gpu/device.h"
#include "xla/pjrt/gpu/libraries/loading.h"

namespace xla::gpu {
namespace {

struct Session : Cudnn {
  absl::Status Open(const LibraryCall&) {
    return HLOX_CREATE(handle, *this, cudnnCreate, cudnnDestroy);
  }

  Owned<cudnnContext*> handle;
};

struct Plan {
  Owned<cudnnTensorStruct*> input, output;
  Owned<cudnnFilterStruct*> kernel;
  Owned<cudnnConvolutionStruct*> window;
  bool precomputes = false;  // The quicker algorithm, which needs a workspace.
  size_t workspace_bytes = 0;
};

std::vector<int> Ints(records::List<int64_t> list) { return {list.begin(), list.end()}; }

absl::Status Describe(Session& dnn, Owned<cudnnTensorStruct*>& tensor, int type,
                      const std::vector<int>& dimensions) {
  std::vector<int> strides(dimensions.size(), 1);
  for (size_t i = strides.size(); --i > 0;) strides[i - 1] = strides[i] * dimensions[i];
  HLOX_RETURN_IF_ERROR(
      HLOX_CREATE(tensor, dnn, cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor));
  return HLOX_CALL(dnn, cudnnSetTensorNdDescriptor, tensor, type, dimensions.size(),
                   dimensions.data(), strides.data());
}

absl::StatusOr<std::unique_ptr<Plan>> MakePlan(Session& dnn, const records::Convolution& record) {
  const int type = record.type == F64 ? kCudnnF64 : kCudnnF32;
  const auto kernel = Ints(record.kernel_dims()), padding = Ints(record.padding());
  const auto strides = Ints(record.strides()), dilations = Ints(record.dilations());
  auto plan = std::make_unique<Plan>();
  HLOX_RETURN_IF_ERROR(Describe(dnn, plan->input, type, Ints(record.input_dims())));
  HLOX_RETURN_IF_ERROR(Describe(dnn, plan->output, type, Ints(record.output_dims())));
  HLOX_RETURN_IF_ERROR(
      HLOX_CREATE(plan->kernel, dnn, cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor));
  HLOX_RETURN_IF_ERROR(HLOX_CALL(dnn, cudnnSetFilterNdDescriptor, plan->kernel, type,
                                 kCudnnFeaturesSecond, kernel.size(), kernel.data()));
  HLOX_RETURN_IF_ERROR(HLOX_CREATE(plan->window, dnn, cudnnCreateConvolutionDescriptor,
                                   cudnnDestroyConvolutionDescriptor));
  HLOX_RETURN_IF_ERROR(HLOX_CALL(dnn, cudnnSetConvolutionNdDescriptor, plan->window, padding.size(),
                                 padding.data(), strides.data(), dilations.data(),
                                 kCudnnCrossCorrelation, type));
  HLOX_RETURN_IF_ERROR(HLOX_CALL(dnn, cudnnSetConvolutionGroupCount, plan->window, record.groups));
  // By default it would round f32 to TF32.
  HLOX_RETURN_IF_ERROR(HLOX_CALL(dnn, cudnnSetConvolutionMathType, plan->window, kCudnnFmaMath));
  plan->precomputes = dnn.cudnnGetConvolutionForwardWorkspaceSize(
                          dnn.handle, plan->input, plan->kernel, plan->window, plan->output,
                          kCudnnPrecomputedGemm, &plan->workspace_bytes) == 0;
  return plan;
}

absl::Status Convolve(const LibraryCall& call) {
  HLOX_ASSIGN_OR_RETURN(Session* const dnn, OpenSession<Session>(call));
  const auto& record = call.As<records::Convolution>();
  const auto make = [&] { return MakePlan(*dnn, record); };
  const std::string key = "cudnn " + absl::StrJoin(call.settings, " ");
  HLOX_ASSIGN_OR_RETURN(Plan* const plan, call.resources.GetOrCreate<Plan>(key, make));
  HLOX_RETURN_IF_ERROR(HLOX_CALL(*dnn, cudnnSetStream, dnn->handle, call.stream));
  const auto run = [&, is_double = record.type == F64](int algorithm, void* work, size_t bytes) {
    return HLOX_CALL(*dnn, cudnnConvolutionForward, dnn->handle, Factor(true, is_double),
                     plan->input, call.buffers[0].pointer(), plan->kernel,
                     call.buffers[1].pointer(), plan->window, algorithm, work, bytes,
                     Factor(false, is_double), plan->output, call.buffers[2].pointer());
  };
  if (plan->precomputes) {
    const auto work = call.device->allocator->Allocate(plan->workspace_bytes);
    if (work.ok() && run(kCudnnPrecomputedGemm, work->get(), plan->workspace_bytes).ok()) {
      return absl::OkStatus();
    }
    plan->precomputes = false;
  }
  return run(kCudnnImplicitGemm, nullptr, 0);
}

[[maybe_unused]] const bool kRegistered =
    RegisterLibraryFunction("cudnn_convolve", {Convolve, LibraryKind::kEager});

}  // namespace
}  // namespace xla::gpu
