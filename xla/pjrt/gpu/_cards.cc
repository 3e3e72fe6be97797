// What the compiler asks of the GPU. Like xla/pjrt/common/_symbols.cc, it is too small for
// pybind11.

#include <Python.h>

#include "base/status_macros.h"
#include "xla/pjrt/gpu/driver.h"

namespace xla::gpu {
namespace {

absl::Status AskFirstCard(int& multiprocessors, int& shared_bytes) {
  HLOX_RETURN_IF_ERROR(LoadDriver());
  CUdevice card;
  HLOX_RETURN_IF_ERROR(HLOX_CUDA(DeviceGet, &card, 0));
  HLOX_RETURN_IF_ERROR(HLOX_CUDA(DeviceGetAttribute, &multiprocessors, kMultiprocessorCount, card));
  return HLOX_CUDA(DeviceGetAttribute, &shared_bytes, kSharedBytesPerBlock, card);
}

PyObject* Figures(PyObject*, PyObject*) {
  int multiprocessors, shared_bytes;
  PyThreadState* const released = PyEval_SaveThread();
  const bool has_card = AskFirstCard(multiprocessors, shared_bytes).ok();
  PyEval_RestoreThread(released);
  if (!has_card) Py_RETURN_NONE;
  return Py_BuildValue("(ii)", multiprocessors, shared_bytes);
}

PyMethodDef functions[] = {{"figures", Figures, METH_NOARGS}, {}};

PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_cards", nullptr, -1, functions};

}  // namespace
}  // namespace xla::gpu

PyMODINIT_FUNC PyInit__cards() { return PyModule_Create(&xla::gpu::definition); }
