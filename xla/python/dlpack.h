// Exchanges buffers with other array libraries, through DLPack's capsules.

#ifndef HLOX_XLA_PYTHON_DLPACK_H_
#define HLOX_XLA_PYTHON_DLPACK_H_

#include <Python.h>

#include <memory>

#include "xla/pjrt/pjrt_client.h"

namespace xla::python {

// A `versioned` capsule is DLPack 1.0's, which can say that the memory is read-only.
absl::StatusOr<PyObject*> ToDlpack(PjRtBuffer& buffer, bool take_ownership, bool versioned);

absl::StatusOr<std::unique_ptr<PjRtBuffer>> FromDlpack(PyObject* capsule, PjRtDevice* device);

}  // namespace xla::python

#endif  // HLOX_XLA_PYTHON_DLPACK_H_
