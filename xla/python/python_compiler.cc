// The Python compiler, and what it makes, behind the C++ interfaces.

#include "base/status_macros.h"
#include "xla/kernels/abi.h"
#include "xla/kernels/float_mode.h"
#include "xla/kernels/run_state.h"
#include "xla/pjrt/common/replica.h"
#include "xla/python/bindings.h"
#include "xla/python/gil.h"
#include "xla/service/probes.h"

namespace xla::python {
namespace {

template <typename Integers>
Integers ToIntegers(py::handle sequence) {
  Integers integers;
  for (py::handle item : sequence) integers.push_back(item.cast<typename Integers::value_type>());
  return integers;
}

// Calls `function` with the GIL, and turns its exception into a status.
template <typename T, typename Function>
absl::StatusOr<T> CallPython(Function function) {
  const bool called_from_python = PyGILState_GetThisThreadState() != nullptr;
  if (!called_from_python && !Py_IsInitialized()) return absl::CancelledError("Python is exiting");
  GilHeld gil;
  if (PyErr_Occurred() != nullptr) return absl::CancelledError("Interrupted");
  try {
    return function();
  } catch (py::error_already_set& error) {
    if (error.matches(PyExc_Exception)) {
      const Owned text(PyObject_Str(error.value().ptr()));
      const Owned bytes(text ? PyUnicode_AsEncodedString(text.get(), "utf-8", "replace") : nullptr);
      PyErr_Clear();
      const char* message = bytes ? PyBytes_AS_STRING(bytes.get()) : "";
      if (error.matches(PyExc_RuntimeError)) return absl::InvalidArgumentError(message);
      return absl::InternalError(std::string(Py_TYPE(error.value().ptr())->tp_name) + ": " +
                                 message);
    }
    // KeyboardInterrupt and its kin stay pending for the Python code that made the call.
    if (called_from_python) error.restore();
    return absl::CancelledError("Interrupted");
  } catch (const std::exception& error) {
    return absl::InternalError(error.what());
  }
}

std::string ToText(py::handle text) {
  return text.attr("encode")("utf-8", "replace").cast<std::string>();
}

class PythonProbes final : public Probes {
 public:
  explicit PythonProbes(py::handle executable) : object_(ShareAcrossThreads(executable.ptr())) {
    if (executable.attr("probes").is_none()) return;
    const py::tuple fields = executable.attr("probes");
    sites = fields[0].cast<int>();
    sampled_spans = ToIntegers<std::vector<bool>>(fields[1]);
    counters = ToIntegers<std::vector<int64_t>>(fields[2]);
    labelled_bytes = fields[3].cast<int64_t>();
    entry = executable.attr("entry").cast<uintptr_t>();
  }

  absl::StatusOr<ProgramDescription> Describe() const override {
    return CallPython<ProgramDescription>([&] {
      py::list sizes;
      for (int64_t size : sizes_) sizes.append(size);
      const py::tuple fields = py::handle(object_.get()).attr("describe")(*sizes);
      ProgramDescription description{fields[0].cast<std::string>()};
      for (py::handle row : fields[1]) {
        const auto site = row.cast<py::tuple>();
        description.sites.push_back(
            {ToText(site[0]), ToText(site[1]), ToText(site[2]), ToText(site[3]),
             site[4].cast<int>(), site[5].cast<int>(), site[6].cast<int>(), site[7].cast<double>(),
             site[8].cast<double>(), site[9].cast<double>(), site[10].cast<double>()});
      }
      for (py::handle row : fields[2]) {
        description.addresses.push_back(row.cast<std::pair<int64_t, int>>());
      }
      return description;
    });
  }

  std::shared_ptr<const Probes> WithSizes(std::vector<int64_t> values) const override {
    auto copy = std::make_shared<PythonProbes>(*this);
    copy->sizes_ = std::move(values);
    return copy;
  }

 private:
  const std::shared_ptr<PyObject> object_;
  std::vector<int64_t> sizes_;
};

std::shared_ptr<const SymbolicSizes> ToSymbolicSizes(py::handle given) {
  if (given.is_none()) return nullptr;
  auto sizes = std::make_shared<SymbolicSizes>();
  for (py::handle source : given.attr("sources")) {
    sizes->symbols.push_back({ToText(source.attr("symbol").attr("text")),
                              source.attr("leaf").cast<int>(), source.attr("axis").cast<int>(),
                              source.attr("scale").cast<int64_t>(),
                              source.attr("offset").cast<int64_t>()});
  }
  sizes->measure = reinterpret_cast<MeasureFunction>(given.attr("measure").cast<uintptr_t>());
  sizes->table_length = given.attr("table_length").cast<int64_t>();
  for (py::handle fault : given.attr("faults")) sizes->faults.push_back(ToText(fault));
  return sizes;
}

ProgramInfo ToProgramInfo(py::handle executable) {
  ProgramInfo info;
  info.name = ToText(executable.attr("name"));
  info.probes = std::make_shared<PythonProbes>(executable);
  info.options = ToCompileOptions(executable.attr("request"));
  for (py::handle shape : executable.attr("parameters"))
    info.parameters.push_back(ToArrayShape(shape));
  for (py::handle shape : executable.attr("outputs")) info.outputs.push_back(ToArrayShape(shape));
  for (py::handle alias : executable.attr("aliases")) {
    const auto pair = ToIntegers<std::vector<int>>(alias);
    info.aliases.push_back({pair.at(0), pair.at(1)});
  }
  for (py::handle kind : executable.attr("parameter_memories"))
    info.parameter_memories.push_back(ToText(kind));
  for (py::handle kind : executable.attr("output_memories"))
    info.output_memories.push_back(ToText(kind));
  for (py::handle memory : executable.attr("constant_memory")) {
    const auto [address, bytes] = memory.cast<std::pair<uintptr_t, int64_t>>();
    info.constants.emplace_back(reinterpret_cast<const void*>(address), bytes);
  }
  info.sizes = ToSymbolicSizes(executable.attr("sizes"));
  info.temp_bytes = executable.attr("temp_bytes").cast<int64_t>();
  info.code_bytes = executable.attr("code_bytes").cast<int64_t>();
  info.blocks = executable.attr("blocks").cast<bool>();
  if (!executable.attr("cost").is_none()) info.cost = executable.attr("cost").cast<int64_t>();
  return info;
}

// It keeps the Python object, which owns the code.
class PythonExecutable final : public Executable {
 public:
  explicit PythonExecutable(py::handle executable)
      : Executable(ToProgramInfo(executable)),
        object_(ShareAcrossThreads(executable.ptr())),
        entry_(reinterpret_cast<EntryFunction>(executable.attr("entry").cast<uintptr_t>())) {}

  int32_t Run(void* context) const override {
    auto* run = static_cast<RunContext*>(context);
    return entry_ != nullptr ? entry_(run) : Interpret(run);
  }

  absl::StatusOr<std::shared_ptr<HloModule>> OptimizedModule() const override {
    HLOX_ASSIGN_OR_RETURN(auto proto, Bytes("optimized_proto"));
    return std::make_shared<HloModule>(info().name, std::move(proto));
  }
  absl::StatusOr<std::string> Serialize() const override { return Bytes("serialize"); }
  absl::StatusOr<std::string> Fingerprint() const override { return Bytes("fingerprint"); }
  absl::StatusOr<std::string> DeviceCode() const override { return Bytes("device_code"); }
  absl::StatusOr<Costs> CostAnalysis() const override {
    return CallPython<Costs>([&] {
      Costs costs;
      for (auto [name, cost] : py::dict(py::handle(object_.get()).attr("costs")())) {
        costs[name.cast<std::string>()] = cost.cast<double>();
      }
      return costs;
    });
  }

 private:
  absl::StatusOr<std::string> Bytes(const char* method) const {
    return CallPython<std::string>(
        [&] { return py::handle(object_.get()).attr(method)().cast<std::string>(); });
  }

  RunStatus Interpret(RunContext* run) const {
    ScopedFloatMode mode(kKeepSubnormals);
    const int participant = run->state->replica()->participant;
    const absl::StatusOr<int> status = CallPython<int>([&] {
      const auto call = [&] {
        return PyObject_CallMethod(object_.get(), "interpret", "ni",
                                   reinterpret_cast<Py_ssize_t>(run), participant);
      };
      return Steal(SurviveShutdown(call)).cast<int>();
    });
    if (status.ok()) return static_cast<RunStatus>(*status);
    if (absl::IsCancelled(status.status())) return kCancelled;
    return Fail(run, std::string(status.status().message()).c_str());
  }

  const std::shared_ptr<PyObject> object_;
  const EntryFunction entry_;
};

class PythonCompiler final : public Compiler {
 public:
  explicit PythonCompiler(py::handle compiler) : object_(ShareAcrossThreads(compiler.ptr())) {}

  absl::StatusOr<std::shared_ptr<Executable>> Compile(const HloModule& module,
                                                      const CompileOptions& options) override {
    return CallPython<std::shared_ptr<Executable>>([&] {
      const absl::string_view bytes = module.serialized_proto();
      const auto code = py::memoryview::from_memory(bytes.data(), bytes.size());
      py::list device_ids;
      for (int id : options.device_ids) device_ids.append(id);
      py::dict overrides;
      for (const auto& [name, value] : options.overrides) overrides[py::str(name)] = value;
      return ToExecutable(py::handle(object_.get())
                              .attr("compile_proto")(
                                  code, options.num_replicas, options.num_partitions, device_ids,
                                  options.optimization_level, options.keep_subnormals, overrides));
    });
  }

  absl::StatusOr<std::shared_ptr<Executable>> Deserialize(absl::string_view stored) override {
    return CallPython<std::shared_ptr<Executable>>([&] {
      const py::bytes data(stored.data(), stored.size());
      return ToExecutable(py::handle(object_.get()).attr("deserialize")(data));
    });
  }

 private:
  const std::shared_ptr<PyObject> object_;
};

}  // namespace

ArrayShape ToArrayShape(py::handle shape) {
  const py::object layout = shape.attr("layout");
  return {static_cast<PrimitiveType>(shape.attr("type").attr("number").cast<int>()),
          ToIntegers<Dimensions>(shape.attr("dims")),
          layout.is_none() ? Dimensions() : ToIntegers<Dimensions>(layout)};
}

CompileOptions ToCompileOptions(py::handle request) {
  return {request.attr("num_replicas").cast<int>(), request.attr("num_partitions").cast<int>(),
          ToIntegers<std::vector<int>>(request.attr("device_ids")),
          request.attr("optimization_level").cast<int>(),
          request.attr("keep_subnormals").cast<bool>()};
}

std::shared_ptr<Executable> ToExecutable(py::handle executable) {
  return std::make_shared<PythonExecutable>(executable);
}

void RegisterCompiler(const std::string& platform, py::handle compiler) {
  Compiler::Register(platform, std::make_shared<PythonCompiler>(compiler));
}

}  // namespace xla::python
