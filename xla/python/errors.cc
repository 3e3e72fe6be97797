#include "absl/strings/str_cat.h"
#include "xla/python/hot_types.h"

namespace xla::python {
namespace {

PyObject* error_type = nullptr;

// Spelt as XLA's client does, since programs match on them.
const char* CodeName(absl::StatusCode code) {
  switch (code) {
    case absl::StatusCode::kCancelled:
      return "Cancelled";
    case absl::StatusCode::kInvalidArgument:
      return "Invalid argument";
    case absl::StatusCode::kDeadlineExceeded:
      return "Deadline exceeded";
    case absl::StatusCode::kNotFound:
      return "Not found";
    case absl::StatusCode::kResourceExhausted:
      return "Resource exhausted";
    case absl::StatusCode::kFailedPrecondition:
      return "Failed precondition";
    case absl::StatusCode::kUnimplemented:
      return "Unimplemented";
    default:
      return "Internal";
  }
}

}  // namespace

bool AddErrorType(PyObject* module) {
  error_type = PyErr_NewExceptionWithDoc("hlox.xla.python.xla_extension.XlaRuntimeError",
                                         "An error from the runtime.", PyExc_RuntimeError, nullptr);
  return PyModule_AddObjectRef(module, "XlaRuntimeError", error_type) == 0;
}

std::nullptr_t Raise(const absl::Status& status) {
  if (PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0) return nullptr;
  const std::string text = absl::StrCat(CodeName(status.code()), ": ", status.message());
  const Owned message(PyUnicode_DecodeUTF8(text.data(), text.size(), "replace"));
  if (message != nullptr) PyErr_SetObject(error_type, message.get());
  return nullptr;
}

}  // namespace xla::python
