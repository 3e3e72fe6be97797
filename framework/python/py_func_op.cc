// PyFunc: a node that calls a Python function of framework/api/py_funcs.py.

#include "framework/core/simple_kernel.h"
#include "framework/python/convert.h"
#include "xla/python/gil.h"

namespace hlox::python {
namespace {

bool CallPython(const std::string& token, OpKernelContext& context) {
  const Ref arguments(PyList_New(0));
  if (!arguments) return false;
  for (int i = 0; i < context.num_inputs(); ++i) {
    const Ref array = ToArray(context.TakeInput(i));
    if (!array || PyList_Append(arguments.get(), array.get()) != 0) return false;
  }
  const Ref call = Import("hlox.framework.api.py_funcs", "call");
  const Ref returned(call ? PyObject_CallFunction(call.get(), "sO", token.c_str(), arguments.get())
                          : nullptr);
  const Ref results(returned ? PySequence_Tuple(returned.get()) : nullptr);
  if (!results) return false;
  if (PyTuple_GET_SIZE(results.get()) != context.num_outputs()) {
    PyErr_Format(PyExc_ValueError, "the function returned %zd values for %d outputs",
                 PyTuple_GET_SIZE(results.get()), context.num_outputs());
    return false;
  }
  for (int i = 0; i < context.num_outputs(); ++i) {
    std::optional<Tensor> tensor = ToTensor(PyTuple_GET_ITEM(results.get(), i));
    if (!tensor) return false;
    context.set_output(i, *std::move(tensor));
  }
  return true;
}

absl::Status PyFunc(const Node& node, OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(const std::string token, node.Attr<std::string>("token"));
  xla::python::GilHeld gil;
  const bool ok = xla::python::SurviveShutdown([&] { return CallPython(token, context); });
  return ok ? absl::OkStatus() : TakeException();
}

KernelOr CreatePyFunc(const KernelConstruction& construction) {
  return MakeSimpleKernel(construction.node, PyFunc);
}

const bool registered =
    RegisterKernel("PyFunc", {CreatePyFunc}) && RegisterKernel("PyFuncStateless", {CreatePyFunc});

}  // namespace
}  // namespace hlox::python
