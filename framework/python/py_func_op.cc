// Kernels that call Python: PyFunc, through framework/api/py_funcs.py, and the ops on text that
// framework/python/text_kernels.py runs.

#include "framework/core/simple_kernel.h"
#include "framework/python/convert.h"
#include "xla/python/gil.h"

namespace hlox::python {
namespace {

// Gives the module's `call` what `describe` returns, and the inputs.
template <typename Describe>
bool CallPython(const char* module, Describe describe, OpKernelContext& context) {
  const Ref arguments(PyList_New(0));
  if (!arguments) return false;
  for (int i = 0; i < context.num_inputs(); ++i) {
    const Ref array = ToArray(context.TakeInput(i));
    if (!array || PyList_Append(arguments.get(), array.get()) != 0) return false;
  }
  const Ref call = Import(module, "call");
  const Ref what = call ? describe() : nullptr;
  const Ref returned(what ? PyObject_CallFunction(call.get(), "OO", what.get(), arguments.get())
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

template <typename Describe>
absl::Status Run(const char* module, Describe describe, OpKernelContext& context) {
  xla::python::GilHeld gil;
  const bool ok =
      xla::python::SurviveShutdown([&] { return CallPython(module, describe, context); });
  return ok ? absl::OkStatus() : TakeException();
}

absl::Status PyFunc(const Node& node, OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(const std::string token, node.Attr<std::string>("token"));
  return Run("hlox.framework.api.py_funcs", [&] { return FromAttr({token}); }, context);
}

absl::Status Text(const Node& node, OpKernelContext& context) {
  return Run("hlox.framework.python.text_kernels", [&] { return FromNode(node); }, context);
}

const bool registered = [] {
  for (const char* op : {"PyFunc", "PyFuncStateless"}) {
    RegisterKernel(op, {VariadicKernel(0, -1, PyFunc)});
  }
  // "_Text" is for the core's kernels to pass a node on to.
  for (const char* op :
       {"RegexFullMatch", "RegexReplace", "StaticRegexFullMatch", "StaticRegexReplace", "_Text"}) {
    RegisterKernel(op, {VariadicKernel(1, 1, Text)});
  }
  return true;
}();

}  // namespace
}  // namespace hlox::python
