// The C++ session, for framework/api/session.py. It uses CPython's own API, since pybind11's
// dispatch would take longer than a small graph does. Objects are capsules, described in _host.pyi.

#include "framework/core/session.h"
#include "framework/core/step_stats.h"
#include "framework/python/convert.h"
#include "xla/python/gil.h"

namespace hlox::python {
namespace {

using xla::python::WithoutGil;

constexpr char kPlanCapsule[] = "hlox.Plan";

xla::Interruption* signals = nullptr;

struct Plan {
  Ref session;  // Outlives `callable`.
  Ref convert_feed;
  std::unique_ptr<Callable> callable;
};

Session* ToSession(PyObject* capsule) {
  return ToRuntime(capsule) ? static_cast<Session*>(PyCapsule_GetContext(capsule)) : nullptr;
}

// Destructors may wait for background work that needs the GIL.
void DeleteSession(PyObject* capsule) {
  Session* session = ToSession(capsule);
  WithoutGil([&] { delete session; });
}

void DeletePlan(PyObject* capsule) {
  const std::unique_ptr<Plan> plan(static_cast<Plan*>(PyCapsule_GetPointer(capsule, kPlanCapsule)));
  WithoutGil([&] { plan->callable.reset(); });
}

PyObject* NoneOrRaise(const absl::Status& status) {
  return status.ok() ? Py_NewRef(Py_None) : Raise(status);
}

PyObject* NewSession(PyObject*, PyObject* arguments) {
  int auto_jit;
  if (!PyArg_ParseTuple(arguments, "p", &auto_jit)) return nullptr;
  auto session = std::make_unique<Session>(SessionOptions{auto_jit != 0});
  PyObject* capsule = PyCapsule_New(&session->runtime(), kRuntimeCapsule, DeleteSession);
  if (capsule != nullptr) PyCapsule_SetContext(capsule, session.release());
  return capsule;
}

PyObject* SetGraph(PyObject*, PyObject* arguments) {
  PyObject *capsule, *nodes;
  Session* session =
      PyArg_ParseTuple(arguments, "OO", &capsule, &nodes) ? ToSession(capsule) : nullptr;
  std::optional<Graph> graph = session ? ToGraph(nodes) : std::nullopt;
  if (!graph) return nullptr;
  return NoneOrRaise(WithoutGil([&] { return session->SetGraph(*std::move(graph)); }));
}

PyObject* AddFunction(PyObject*, PyObject* arguments) {
  PyObject *capsule, *function_def;
  Runtime* runtime =
      PyArg_ParseTuple(arguments, "OO", &capsule, &function_def) ? ToRuntime(capsule) : nullptr;
  std::optional<Function> function = runtime ? ToFunction(function_def) : std::nullopt;
  return function ? NoneOrRaise(runtime->library().Add(*std::move(function))) : nullptr;
}

// A converter for PyArg_ParseTuple, from a list to a std::vector<std::string>.
int ToNames(PyObject* list, void* result) {
  auto& names = *static_cast<std::vector<std::string>*>(result);
  for (Py_ssize_t i = 0; i < PyList_Size(list); ++i) {
    if (!ToString(PyList_GET_ITEM(list, i), names.emplace_back())) return false;
  }
  return !PyErr_Occurred();
}

PyObject* Prepare(PyObject*, PyObject* arguments) {
  PyObject *capsule, *convert_feed;
  std::vector<std::string> feeds, fetches, targets;
  if (!PyArg_ParseTuple(arguments, "OO&O&O&O", &capsule, ToNames, &feeds, ToNames, &fetches,
                        ToNames, &targets, &convert_feed)) {
    return nullptr;
  }
  Session* session = ToSession(capsule);
  if (session == nullptr) return nullptr;
  auto callable = WithoutGil([&] { return session->Prepare(feeds, fetches, targets); });
  if (!callable.ok() || PyErr_Occurred()) return Raise(callable.status());
  auto* plan =
      new Plan{Ref(Py_NewRef(capsule)), Ref(Py_NewRef(convert_feed)), *std::move(callable)};
  return PyCapsule_New(plan, kPlanCapsule, DeletePlan);
}

std::optional<Tensor> ToFeed(const Plan& plan, const Callable::Feed& feed, PyObject* value) {
  if (IsArrayOf(value, feed.type)) return ToTensor(value, /*borrow=*/true);
  const Ref array(PyObject_CallFunction(plan.convert_feed.get(), "Ois", value,
                                        static_cast<int>(feed.type), feed.name.c_str()));
  return array ? ToTensor(array.get(), /*borrow=*/true) : std::nullopt;
}

template <typename Convert>
Ref ListOf(size_t size, Convert convert) {
  Ref list(PyList_New(size));
  for (size_t i = 0; list && i < size; ++i) {
    Ref item = convert(i);
    if (!item) return nullptr;
    PyList_SET_ITEM(list.get(), i, item.release());
  }
  return list;
}

// Takes a plan and its feeds, and lists what `convert` makes of each result.
template <typename Convert>
PyObject* RunPlan(PyObject* const* arguments, Py_ssize_t count, StepStats* stats, Convert convert) {
  if (count == 0) return PyErr_Format(PyExc_TypeError, "a run needs a plan");
  const auto* plan = static_cast<Plan*>(PyCapsule_GetPointer(arguments[0], kPlanCapsule));
  if (plan == nullptr) return nullptr;
  const std::vector<Callable::Feed>& declared = plan->callable->feeds();
  if (static_cast<size_t>(count - 1) != declared.size()) {
    return PyErr_Format(PyExc_TypeError, "got %zd values for %zu feeds", count - 1,
                        declared.size());
  }
  // These are kept until the GIL is back, since dropping an array without it is slow.
  Tensors feeds;
  feeds.reserve(declared.size());
  for (const Callable::Feed& feed : declared) {
    std::optional<Tensor> tensor = ToFeed(*plan, feed, *++arguments);
    if (!tensor) return nullptr;
    feeds.push_back(*std::move(tensor));
  }
  absl::StatusOr<Tensors> results =
      WithoutGil([&] { return plan->callable->Run(feeds, signals, stats); });
  if (!results.ok() || PyErr_Occurred()) return Raise(results.status());
  return ListOf(results->size(), [&](size_t i) { return convert(std::move((*results)[i])); })
      .release();
}

PyObject* Run(PyObject*, PyObject* const* arguments, Py_ssize_t count) {
  return RunPlan(arguments, count, nullptr, ToArray);
}

Ref FromStats(const NodeStats& node) {
  Ref outputs = ListOf(node.outputs.size(), [&](size_t i) {
    const auto& [type, dims] = node.outputs[i];
    return Ref(
        Py_BuildValue("iN", static_cast<int>(type), FromAttr({StaticShape{dims}}).release()));
  });
  return Ref(Py_BuildValue("yyyLLLLLNy", node.scope.c_str(), node.name.c_str(), node.op.c_str(),
                           node.runs, node.start_ns, node.nanoseconds, node.allocated_bytes,
                           node.peak_bytes, outputs.release(), node.program.c_str()));
}

PyObject* RunMeasured(PyObject*, PyObject* const* arguments, Py_ssize_t count) {
  StepStats stats;
  const Ref results(RunPlan(arguments, count, &stats, ToArray));
  if (!results) return nullptr;
  Ref nodes = ListOf(stats.nodes().size(), [&](size_t i) { return FromStats(stats.nodes()[i]); });
  return Py_BuildValue("ON", results.get(), nodes.release());
}

Ref ShardsOf(const Tensor& handle) {
  if (handle.type() != DataType::kResource) {
    return Raise(InvalidArgument("only a variable has shards, not ", handle.ShapeString()));
  }
  Variable& variable = handle.variable();
  const Tensors shards = WithoutGil([&] {
    std::lock_guard lock(variable.mutex());
    return variable.value().has_value() ? Tensors{variable.value()} : variable.shards().shards;
  });
  if (shards.empty()) return Raise(variable.NotInitialized());
  return ListOf(shards.size(), [&](size_t i) { return ViewAsArray(shards[i]); });
}

PyObject* Shards(PyObject*, PyObject* plan) { return RunPlan(&plan, 1, nullptr, ShardsOf); }

PyCFunction FastCall(PyObject* (*function)(PyObject*, PyObject* const*, Py_ssize_t)) {
  return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function));
}

PyObject* ShutDown(PyObject*, PyObject*) {
  xla::python::StopCollecting();
  Py_RETURN_NONE;
}

PyMethodDef functions[] = {
    {"new_session", NewSession, METH_VARARGS},
    {"set_graph", SetGraph, METH_VARARGS},
    {"add_function", AddFunction, METH_VARARGS},
    {"prepare", Prepare, METH_VARARGS},
    {"run", FastCall(Run), METH_FASTCALL},
    {"run_measured", FastCall(RunMeasured), METH_FASTCALL},
    {"shards", Shards, METH_O},
    {"shut_down", ShutDown, METH_NOARGS},
    {},
};

PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_host", nullptr, -1, functions};

PyObject* CreateModule() {
  // The runtime's extension owns the handler of Ctrl-C, of which there must be only one.
  const Ref capsule = Import("hlox.xla.python._runtime", "signals");
  if (!capsule) return nullptr;
  signals = static_cast<xla::Interruption*>(PyCapsule_GetPointer(capsule.get(), nullptr));
  return signals != nullptr ? PyModule_Create(&definition) : nullptr;
}

}  // namespace
}  // namespace hlox::python

PyMODINIT_FUNC PyInit__host() { return hlox::python::CreateModule(); }
