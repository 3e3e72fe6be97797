// Lets the host's tensors and the device's buffers use each other's memory.

#ifndef HLOX_JIT_TF_ALLOCATOR_ADAPTER_H_
#define HLOX_JIT_TF_ALLOCATOR_ADAPTER_H_

#include <memory>

#include "framework/core/tensor.h"
#include "xla/pjrt/pjrt_client.h"

namespace jit {

// A buffer over the tensor's memory, which it keeps alive until the last run that reads it ends.
absl::StatusOr<std::unique_ptr<xla::PjRtBuffer>> LendToDevice(const hlox::Tensor& tensor,
                                                              xla::PjRtDevice* device);

// Waits for a buffer of a device that shares the host's memory, and makes that memory a tensor's.
absl::StatusOr<hlox::Tensor> AdoptFromDevice(xla::PjRtBuffer& buffer, hlox::DataType type,
                                             xla::Interruption* interruption);

}  // namespace jit

#endif  // HLOX_JIT_TF_ALLOCATOR_ADAPTER_H_
