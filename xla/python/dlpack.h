// Exchanges buffers with other array libraries, through DLPack's capsules.

#ifndef HLOX_XLA_PYTHON_DLPACK_H_
#define HLOX_XLA_PYTHON_DLPACK_H_

#include <Python.h>

#include <memory>

#include "xla/pjrt/gpu/client.h"
#include "xla/pjrt/pjrt_client.h"

namespace xla::python {

// A `versioned` capsule is DLPack 1.0's, which can say that the memory is read-only.
// `stream` is the one on which the consumer will use a GPU's buffer.
absl::StatusOr<PyObject*> ToDlpack(PjRtBuffer& buffer, bool take_ownership, bool versioned,
                                   gpu::ForeignStream stream);

// A tensor on a GPU stays there, so its buffer may be on another of the client's devices.
absl::StatusOr<std::unique_ptr<PjRtBuffer>> FromDlpack(PyObject* capsule, PjRtDevice* device);

}  // namespace xla::python

#endif  // HLOX_XLA_PYTHON_DLPACK_H_
