// Links xla_ops into a Python process, and lets Python see what it does. _jit.pyi describes it.

#include "jit/jit_state.h"
#include "jit/kernels/background_compiler.h"
#include "jit/tf2xla/python_bridge.h"
#include "jit/tf2xla/python_values.h"
#include "jit/xla_activity_listener.h"
#include "xla/python/gil.h"

namespace jit::python {
namespace {

Ref FromClustering(const std::shared_ptr<const ClusteringRecord>& record) {
  return Tuple(record->name, record->microseconds, TupleOf(record->nodes, [](const auto& node) {
                 return Tuple(node.name, node.op, IntegerTuple(node.inputs), node.cluster,
                              node.reason);
               }));
}

Ref FromCompilation(const CompilationRecord& record) {
  return Tuple(
      record.number, record.microseconds,
      TupleOf(record.changes,
              [](const auto& change) { return Tuple(change.name, change.before, change.after); }),
      record.failure, record.partitioning, record.symbolic_sizes, record.hot);
}

Ref FromFunction(const std::shared_ptr<XlaFunction>& function) {
  const FunctionStats stats = function->stats();
  return Tuple(function->name(), stats.runs, stats.fallbacks, stats.evictions, stats.megamorphic,
               TupleOf(function->records(), FromCompilation));
}

PyObject* Report(PyObject*, PyObject* capsule) {
  hlox::Runtime* runtime = hlox::python::ToRuntime(capsule);
  if (runtime == nullptr) return nullptr;
  const auto found = JitState::Of(*runtime);
  if (!found.ok()) return hlox::python::Raise(found.status());
  JitState& state = **found;
  return Tuple(TupleOf(state.clusterings(), FromClustering),
               TupleOf(state.functions(), FromFunction), TupleOf(state.single_ops(), FromFunction),
               state.cache().size(), state.cache().bytes())
      .release();
}

Ref FromHistogram(const OpHistogram& histogram) {
  return TupleOf(histogram, [](const auto& entry) { return Tuple(entry.first, entry.second); });
}

class PythonListener final : public XlaActivityListener {
 public:
  explicit PythonListener(PyObject* callback)
      : callback_(xla::python::ShareAcrossThreads(callback)) {}

  void Listen(const XlaAutoClusteringActivity& activity) override {
    const XlaAutoClusteringSummary& summary = activity.summary;
    xla::python::GilHeld gil;
    Send(Tuple("clustering", activity.global_jit_level, activity.cpu_global_jit_enabled,
               summary.unclustered_node_count, summary.clustered_node_count,
               TupleOf(summary.clusters,
                       [](const auto& cluster) {
                         return Tuple(cluster.name, cluster.size,
                                      FromHistogram(cluster.op_histogram));
                       }),
               FromHistogram(summary.unclustered_op_histogram)));
  }

  void Listen(const XlaJitCompilationActivity& activity) override {
    xla::python::GilHeld gil;
    Send(Tuple("compilation", activity.cluster_name, activity.compile_count,
               activity.compile_time_us, activity.cumulative_compile_time_us,
               activity.used_persistent_cache, activity.symbolic_sizes));
  }

  void Listen(const XlaOptimizationRemark& remark) override {
    xla::python::GilHeld gil;
    Send(Tuple("remark", static_cast<int>(remark.warning), remark.debug_information));
  }

 private:
  // A listener's failure is printed, and doesn't fail the run.
  void Send(Ref fields) {
    if (PyErr_Occurred() != nullptr) return;
    if (Ref(PyObject_CallObject(callback_.get(), fields.get())) == nullptr) {
      PyErr_WriteUnraisable(callback_.get());
    }
  }

  const std::shared_ptr<PyObject> callback_;
};

PyObject* SetListener(PyObject*, PyObject* callback) {
  static const XlaActivityListener* current = nullptr;
  UnregisterXlaActivityListener(std::exchange(current, nullptr));
  if (callback != Py_None) {
    auto listener = std::make_shared<PythonListener>(callback);
    current = listener.get();
    RegisterXlaActivityListener(std::move(listener));
  }
  Py_RETURN_NONE;
}

PyObject* InstallCompiler(PyObject*, PyObject*) {
  if (absl::Status status = InstallPythonCompiler(); !status.ok())
    return hlox::python::Raise(status);
  Py_RETURN_NONE;
}

PyObject* AwaitCompilations(PyObject*, PyObject*) {
  xla::python::WithoutGil(AwaitBackgroundCompilations);
  Py_RETURN_NONE;
}

PyMethodDef methods[] = {
    {"install_compiler", InstallCompiler, METH_NOARGS, nullptr},
    {"await_background_compilations", AwaitCompilations, METH_NOARGS, nullptr},
    {"set_listener", SetListener, METH_O, nullptr},
    {"report", Report, METH_O, nullptr},
    {},
};

PyModuleDef module = {PyModuleDef_HEAD_INIT, "_jit", nullptr, -1, methods};

}  // namespace
}  // namespace jit::python

PyMODINIT_FUNC PyInit__jit() { return PyModule_Create(&jit::python::module); }
