// A C++ program that runs graphs with hlox's kernels. It embeds Python, for the compiler.
//
// BUILD links it twice: with xla_ops, which clusters its first graph, and with
// xla_ops_no_jit_rewrite_registration, which leaves that alone. XlaLaunch works in both.

#include <Python.h>

#include <cstdio>

#include "framework/core/session.h"
#include "jit/tf2xla/python_bridge.h"

namespace {

constexpr hlox::DataType kFloat = hlox::DataType::kFloat32;

// Adds -(x * x + x) * x.
hlox::Output AddPolynomial(hlox::Graph& graph, hlox::Output x) {
  const auto add = [&](const char* name, const char* op, std::vector<hlox::Output> inputs) {
    return hlox::Output{graph.Add({name, op, std::move(inputs), {kFloat}, {{"T", {kFloat}}}})};
  };
  const hlox::Output sum = add("sum", "AddV2", {add("square", "Mul", {x, x}), x});
  return add("y", "Mul", {add("negated", "Neg", {sum}), x});
}

absl::Status RunAndPrint(hlox::Session& session, const char* fetch) {
  const float x[] = {1, 2, 3};
  HLOX_ASSIGN_OR_RETURN(const auto callable, session.Prepare({"x"}, {fetch}));
  HLOX_ASSIGN_OR_RETURN(const hlox::Tensors results,
                        callable->Run({hlox::Tensor::Borrow(kFloat, {3}, x, nullptr)}));
  const float* y = results[0].data<float>();
  std::printf("%s = %g %g %g, by", fetch, y[0], y[1], y[2]);
  for (const hlox::Node& node : callable->function().graph.nodes) {
    if (node.op != "_Arg" && node.op != "_Retval") std::printf(" %s", node.op.c_str());
  }
  std::printf("\n");
  return absl::OkStatus();
}

absl::Status Run() {
  HLOX_RETURN_IF_ERROR(jit::InstallPythonCompiler());
  hlox::Session session;

  hlox::Function function{"polynomial", {}};
  const hlox::Output argument{function.graph.Add(hlox::ArgNode("x", 0, kFloat))};
  function.graph.Add(
      hlox::RetvalNode("result", 0, AddPolynomial(function.graph, argument), kFloat));
  HLOX_RETURN_IF_ERROR(session.runtime().library().Add(std::move(function)));

  hlox::Graph graph;
  const hlox::Output x{graph.Add({"x", "Placeholder", {}, {kFloat}, {{"dtype", {kFloat}}}})};
  AddPolynomial(graph, x);
  graph.Add(
      {"launched", "XlaLaunch", {x}, {kFloat}, {{"function", {hlox::FunctionName{"polynomial"}}}}});
  HLOX_RETURN_IF_ERROR(session.SetGraph(std::move(graph)));

  HLOX_RETURN_IF_ERROR(RunAndPrint(session, "y"));
  return RunAndPrint(session, "launched");
}

// Starts Python as if it were `executable`, so that it finds the same packages.
void StartPython(const char* executable) {
  PyConfig config;
  PyConfig_InitPythonConfig(&config);
  PyStatus status = PyConfig_SetBytesString(&config, &config.executable, executable);
  if (!PyStatus_Exception(status)) status = Py_InitializeFromConfig(&config);
  PyConfig_Clear(&config);
  if (PyStatus_Exception(status)) Py_ExitStatusException(status);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fprintf(stderr, "usage: %s PYTHON, the path of a Python that can import hlox\n", argv[0]);
    return 2;
  }
  StartPython(argv[1]);
  PyThreadState* const python = PyEval_SaveThread();  // Sessions run without the GIL.
  const absl::Status status = Run();
  PyEval_RestoreThread(python);
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.ToString().c_str());
  return Py_FinalizeEx() == 0 && status.ok() ? 0 : 1;
}
