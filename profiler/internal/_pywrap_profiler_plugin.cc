// The extension that a profile viewer calls, under the names that xprof's plugin uses.
//
// The converters and the gRPC client are Python. Each function here imports its namesake when it
// is first called, so that a converter needs no gRPC.

#include <Python.h>

namespace {

constexpr char kCapture[] = "hlox.profiler.rpc.capture_profile";
constexpr char kConvert[] = "hlox.profiler.convert.xplane_to_tools_data";

constexpr char kTrace[] = "trace";
constexpr char kMonitor[] = "monitor";
constexpr char kFromFiles[] = "xspace_to_tools_data";
constexpr char kFromBytes[] = "xspace_to_tools_data_from_byte_string";

template <const char* kModule, const char* kName>
PyObject* Forward(PyObject*, PyObject* arguments, PyObject* keywords) {
  PyObject* const module = PyImport_ImportModule(kModule);
  if (module == nullptr) return nullptr;
  PyObject* const function = PyObject_GetAttrString(module, kName);
  Py_DECREF(module);
  if (function == nullptr) return nullptr;
  PyObject* const result = PyObject_Call(function, arguments, keywords);
  Py_DECREF(function);
  return result;
}

// `documentation` starts with the signature, in the form that `inspect` reads.
template <const char* kModule, const char* kName>
PyMethodDef Function(const char* documentation) {
  const auto forward = reinterpret_cast<void (*)()>(&Forward<kModule, kName>);
  return {kName, reinterpret_cast<PyCFunction>(forward), METH_VARARGS | METH_KEYWORDS,
          documentation};
}

PyMethodDef functions[] = {
    Function<kCapture, kTrace>(
        "trace(service_addr, logdir, worker_list='', include_dataset_ops=True, duration_ms=2000, "
        "num_tracing_attempts=3, options=None)\n--\n\n"
        "Captures a profile from each server, and saves it under logdir."),
    Function<kCapture, kMonitor>(
        "monitor(service_addr, duration_ms, level=1, display_timestamp=False)\n--\n\n"
        "Watches a server for a while, and says how its time was spent."),
    Function<kConvert, kFromFiles>("xspace_to_tools_data(paths, tool, options=None)\n--\n\n"
                                   "Returns the tool's JSON and True, or what is wrong and False."),
    Function<kConvert, kFromBytes>(
        "xspace_to_tools_data_from_byte_string(xspaces, filenames, tool, options=None)\n--\n\n"
        "Returns the tool's JSON and True, or what is wrong and False."),
    {},
};

PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_pywrap_profiler_plugin",
                          "Captures profiles, and converts them for viewers.", 0, functions};

}  // namespace

PyMODINIT_FUNC PyInit__pywrap_profiler_plugin() { return PyModuleDef_Init(&definition); }
