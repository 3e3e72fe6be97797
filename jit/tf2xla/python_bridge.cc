#include "jit/tf2xla/python_bridge.h"

#include "base/status_macros.h"
#include "jit/kernels/background_compiler.h"
#include "jit/tf2xla/python_values.h"
#include "jit/tf2xla/xla_compiler.h"
#include "xla/python/gil.h"

namespace jit::python {
namespace {

using hlox::DataType;
using hlox::Tensor;
using hlox::python::TakeException;
using xla::python::GilHeld;

// bridge.py returns tuples, which are trusted to have the shape that it documents.
PyObject* Item(PyObject* tuple, int i) { return PyTuple_GET_ITEM(tuple, i); }
int IntegerAt(PyObject* tuple, int i) { return PyLong_AsLong(Item(tuple, i)); }
std::string ToString(PyObject* bytes) {
  return std::string(PyBytes_AS_STRING(bytes), PyBytes_GET_SIZE(bytes));
}
absl::Span<PyObject* const> Items(PyObject* tuple) {
  return {PySequence_Fast_ITEMS(tuple), static_cast<size_t>(PyTuple_GET_SIZE(tuple))};
}
template <typename Integers = std::vector<int>>
Integers ToIntegers(PyObject* tuple) {
  Integers integers;
  for (PyObject* item : Items(tuple)) integers.push_back(PyLong_AsLong(item));
  return integers;
}

absl::StatusOr<Tensor> ToTensor(PyObject* array) {
  std::optional<Tensor> tensor = hlox::python::ToTensor(array);
  if (!tensor) return TakeException();
  return *std::move(tensor);
}

Ref ArrayOrNone(const Tensor& tensor) {
  return tensor.has_value() ? hlox::python::ViewAsArray(tensor) : None();
}

Ref FromArgument(const XlaArgument& argument) {
  return Tuple(static_cast<int>(argument.kind), hlox::python::FromDataType(argument.type),
               argument.dims ? IntegerTuple(*argument.dims) : None(), ArrayOrNone(argument.value),
               argument.same_as < 0 ? None() : ToPython(argument.same_as), Bytes(argument.sharding),
               argument.symbolic);
}

std::vector<std::shared_ptr<const hlox::ShardLayout>> ToLayouts(PyObject* tuple) {
  std::vector<std::shared_ptr<const hlox::ShardLayout>> layouts;
  for (PyObject* item : Items(tuple)) {
    hlox::ShardLayout layout{
        ToIntegers<hlox::Dims>(Item(item, 0)), ToIntegers<hlox::Dims>(Item(item, 1)), {}};
    for (PyObject* offset : Items(Item(item, 2))) {
      layout.offsets.push_back(ToIntegers<hlox::Dims>(offset));
    }
    layouts.push_back(std::make_shared<hlox::ShardLayout>(std::move(layout)));
  }
  return layouts;
}

PyObject* Pause(PyObject*, PyObject*) {
  xla::python::WithoutGil(PauseBackgroundCompilations);
  Py_RETURN_NONE;
}

PyObject* Resume(PyObject*, PyObject*) {
  ResumeBackgroundCompilations();
  Py_RETURN_NONE;
}

class PythonCompiler final : public XlaCompiler {
 public:
  explicit PythonCompiler(PyObject* bridge) : bridge_(xla::python::ShareAcrossThreads(bridge)) {}

  absl::StatusOr<NodeFacts> Describe(const hlox::Node& node,
                                     const FunctionClosure& callees) override {
    GilHeld gil;
    HLOX_ASSIGN_OR_RETURN(const Ref reply,
                          Call("describe", Tuple(hlox::python::FromNode(node),
                                                 TupleOf(callees, hlox::python::FromFunction))));
    PyObject* facts = reply.get();
    return NodeFacts{ToString(Item(facts, 0)), IntegerAt(facts, 1) != 0, ToIntegers(Item(facts, 2)),
                     ToIntegers(Item(facts, 3))};
  }

  absl::StatusOr<LoweredFunction> Lower(const FunctionClosure& functions,
                                        const std::vector<XlaArgument>& arguments, Rules rules,
                                        bool may_partition) override {
    GilHeld gil;
    xla::python::CollectGarbage();
    if (!std::exchange(holds_forks_, true)) HLOX_RETURN_IF_ERROR(HoldForks());
    HLOX_ASSIGN_OR_RETURN(const Ref reply,
                          Call("lower", Tuple(TupleOf(functions, hlox::python::FromFunction),
                                              TupleOf(arguments, FromArgument),
                                              rules == Rules::kTensorFlow, may_partition)));
    LoweredFunction lowered{ToString(Item(reply.get(), 0)),
                            {},
                            ToString(Item(reply.get(), 8)),
                            ToString(Item(reply.get(), 11))};
    CallingConvention& convention = lowered.convention;
    convention.parameters = ToIntegers(Item(reply.get(), 1));
    for (PyObject* item : Items(Item(reply.get(), 2))) {
      XlaResult result{
          XlaKind(IntegerAt(item, 0)), DataType(IntegerAt(item, 1)), IntegerAt(item, 2), {}};
      if (result.kind == XlaKind::kConstant) {
        HLOX_ASSIGN_OR_RETURN(result.value, ToTensor(Item(item, 3)));
      }
      convention.results.push_back(std::move(result));
    }
    for (PyObject* item : Items(Item(reply.get(), 3))) {
      convention.updates.push_back(
          {IntegerAt(item, 0), IntegerAt(item, 1), DataType(IntegerAt(item, 2)),
           ToIntegers<hlox::Dims>(Item(item, 3)), IntegerAt(item, 4) != 0});
    }
    convention.has_loops = IntegerAt(reply.get(), 4) != 0;
    convention.num_devices = IntegerAt(reply.get(), 5);
    convention.parameter_layouts = ToLayouts(Item(reply.get(), 6));
    convention.output_layouts = ToLayouts(Item(reply.get(), 7));
    convention.status_position = IntegerAt(reply.get(), 9);
    for (PyObject* item : Items(Item(reply.get(), 10))) {
      convention.failures.push_back(ToString(item));
    }
    for (PyObject* item : Items(Item(reply.get(), 12))) {
      convention.passed.emplace_back(IntegerAt(item, 0), IntegerAt(item, 1));
    }
    for (PyObject* item : Items(Item(reply.get(), 13))) {
      convention.symbols.push_back(
          {ToString(Item(item, 0)), IntegerAt(item, 1), IntegerAt(item, 2)});
    }
    return lowered;
  }

  absl::StatusOr<hlox::Tensors> Interpret(const hlox::Node& node,
                                          const hlox::Tensors& inputs) override {
    // Variables are read and written without the GIL, since each has a lock.
    hlox::Tensors values = inputs;
    std::vector<int> handles;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].type() != DataType::kResource) continue;
      handles.push_back(i);
      values[i] = inputs[i].variable().Read().value_or(Tensor());
    }
    hlox::Tensors outputs;
    std::vector<std::pair<int, Tensor>> writes;
    {
      GilHeld gil;
      HLOX_ASSIGN_OR_RETURN(const Ref reply, Call("interpret", Tuple(hlox::python::FromNode(node),
                                                                     TupleOf(values, ArrayOrNone),
                                                                     IntegerTuple(handles))));
      for (PyObject* array : Items(Item(reply.get(), 0))) {
        HLOX_ASSIGN_OR_RETURN(outputs.emplace_back(), ToTensor(array));
      }
      for (PyObject* write : Items(Item(reply.get(), 1))) {
        HLOX_ASSIGN_OR_RETURN(Tensor value, ToTensor(Item(write, 1)));
        writes.emplace_back(IntegerAt(write, 0), std::move(value));
      }
    }
    for (auto& [input, value] : writes) {
      HLOX_RETURN_IF_ERROR(inputs[input].variable().Assign(std::move(value)));
    }
    return outputs;
  }

  std::string ReadStored(const std::string& directory, const std::string& module_proto) override {
    GilHeld gil;
    const absl::StatusOr<Ref> reply =
        Call("read_stored", Tuple(Bytes(directory), Bytes(module_proto)));
    return reply.ok() ? ToString(reply->get()) : "";
  }

  void WriteStored(const std::string& directory, const std::string& module_proto,
                   const std::string& executable) override {
    GilHeld gil;
    Call("write_stored", Tuple(Bytes(directory), Bytes(module_proto), Bytes(executable)))
        .IgnoreError();
  }

  void SetInBackground(bool in_background) override {
    GilHeld gil;
    Call("set_in_background", Tuple(in_background)).IgnoreError();
  }

  void Warn(const std::string& message) override {
    GilHeld gil;
    Call("warn", Tuple(message)).IgnoreError();
  }

 private:
  absl::Status HoldForks() {
    static PyMethodDef hooks[] = {{"pause_compilations", Pause, METH_NOARGS, nullptr},
                                  {"resume_compilations", Resume, METH_NOARGS, nullptr}};
    return Call("hold_forks", Tuple(Ref(PyCFunction_New(&hooks[0], nullptr)),
                                    Ref(PyCFunction_New(&hooks[1], nullptr))))
        .status();
  }

  absl::StatusOr<Ref> Call(const char* name, Ref arguments) {
    if (PyErr_Occurred() != nullptr) return TakeException();
    const Ref function(PyObject_GetAttrString(bridge_.get(), name));
    if (function == nullptr) return TakeException();
    Ref reply(xla::python::SurviveShutdown(
        [&] { return PyObject_CallObject(function.get(), arguments.get()); }));
    if (reply == nullptr) return TakeException();
    return reply;
  }

  const std::shared_ptr<PyObject> bridge_;
  bool holds_forks_ = false;  // Under the GIL.
};

PyObject* StopAtExit(PyObject*, PyObject*) {
  xla::python::WithoutGil(StopBackgroundCompilations);
  xla::python::StopCollecting();
  Py_RETURN_NONE;
}

}  // namespace
}  // namespace jit::python

namespace jit {

absl::Status InstallPythonCompiler() {
  using python::Ref;
  if (!Py_IsInitialized()) return absl::FailedPreconditionError("Python isn't running");
  xla::python::GilHeld gil;
  static PyMethodDef stop{"stop_background_compilations", python::StopAtExit, METH_NOARGS, nullptr};
  const Ref bridge(PyImport_ImportModule("hlox.jit.tf2xla.bridge"));
  const Ref atexit(bridge == nullptr ? nullptr : PyImport_ImportModule("atexit"));
  if (atexit == nullptr || Ref(PyObject_CallMethod(atexit.get(), "register", "N",
                                                   PyCFunction_New(&stop, nullptr))) == nullptr) {
    return hlox::python::TakeException();
  }
  XlaCompiler::Register(std::make_shared<python::PythonCompiler>(bridge.get()));
  return absl::OkStatus();
}

}  // namespace jit
