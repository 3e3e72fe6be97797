#include "framework/python/convert.h"

#include <unordered_map>

namespace hlox::python {
namespace {

// The classes of framework/core/defs.py.
struct Classes {
  PyObject *data_type, *static_shape, *function_name, *output, *node_def, *function_def;
};

const Classes* GetClasses() {
  static const Classes* known = nullptr;  // Guarded by the GIL.
  if (known != nullptr) return known;
  const auto get = [](const char* name) {
    return PyErr_Occurred() ? nullptr : Import("hlox.framework.core.defs", name).release();
  };
  const Classes classes = {get("DataType"), get("StaticShape"), get("FunctionName"),
                           get("Output"),   get("NodeDef"),     get("FunctionDef")};
  return PyErr_Occurred() ? nullptr : known = new Classes(classes);
}

bool IsInstance(PyObject* object, PyObject* type) {
  return PyObject_TypeCheck(object, reinterpret_cast<PyTypeObject*>(type));
}

// Calls `type`, unless an argument is null.
template <typename... Refs>
Ref Construct(PyObject* type, const Refs&... arguments) {
  if ((!arguments || ...)) return nullptr;
  return Ref(PyObject_CallFunctionObjArgs(type, arguments.get()..., nullptr));
}

template <typename Items, typename Convert>
Ref MakeTuple(const Items& items, Convert convert) {
  if (PyErr_Occurred()) return nullptr;
  Ref tuple(PyTuple_New(items.size()));
  for (size_t i = 0; tuple && i < items.size(); ++i) {
    Ref item = convert(items[i]);
    if (!item) return nullptr;
    PyTuple_SET_ITEM(tuple.get(), i, item.release());
  }
  return tuple;
}

// Stops at the first item for which `visit` returns false.
template <typename Visit>
bool ForEach(PyObject* sequence, Visit visit) {
  const Ref items(PySequence_Tuple(sequence));
  if (!items) return false;
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(items.get()); ++i) {
    if (!visit(PyTuple_GET_ITEM(items.get(), i))) return false;
  }
  return true;
}

Ref FromInteger(int64_t value) { return Ref(PyLong_FromLongLong(value)); }

Ref FromString(const std::string& text) {
  if (PyErr_Occurred()) return nullptr;
  if (PyObject* decoded = PyUnicode_FromStringAndSize(text.data(), text.size()))
    return Ref(decoded);
  PyErr_Clear();
  return Ref(PyBytes_FromStringAndSize(text.data(), text.size()));
}

bool ToInteger(PyObject* object, int64_t& value) {
  value = PyLong_AsLongLong(object);
  return value != -1 || !PyErr_Occurred();
}

bool ToDataType(PyObject* object, DataType& type) {
  if (IsInstance(object, GetClasses()->data_type)) {
    type = static_cast<DataType>(PyLong_AsLong(object));
    return true;
  }
  PyErr_Format(PyExc_TypeError, "%R is not a DataType", object);
  return false;
}

bool ToStaticShape(PyObject* dims, StaticShape& shape) {
  if (dims == Py_None) return true;
  shape.dims.emplace();
  return ForEach(dims, [&](PyObject* dim) { return ToInteger(dim, shape.dims->emplace_back()); });
}

bool ReadAttr(PyObject* object, const Classes& classes, AttrValue& attr) {
  auto& value = attr.value;
  if (PyBool_Check(object)) {
    value = object == Py_True;
  } else if (IsInstance(object, classes.data_type)) {
    return ToDataType(object, value.emplace<DataType>());
  } else if (PyLong_Check(object)) {
    return ToInteger(object, value.emplace<int64_t>());
  } else if (PyFloat_Check(object)) {
    value = PyFloat_AS_DOUBLE(object);
  } else if (PyUnicode_Check(object) || PyBytes_Check(object)) {
    return ToString(object, value.emplace<std::string>());
  } else if (IsInstance(object, classes.static_shape)) {
    return ToStaticShape(PyTuple_GET_ITEM(object, 0), value.emplace<StaticShape>());
  } else if (IsInstance(object, classes.function_name)) {
    return ToString(PyTuple_GET_ITEM(object, 0), value.emplace<FunctionName>().name);
  } else if (PyTuple_Check(object) || PyList_Check(object)) {
    AttrList& list = value.emplace<AttrList>();
    if (Py_EnterRecursiveCall(" in an attribute")) return false;
    const bool ok = ForEach(
        object, [&](PyObject* item) { return ReadAttr(item, classes, list.emplace_back()); });
    Py_LeaveRecursiveCall();
    return ok;
  } else if (IsArray(object)) {
    std::optional<Tensor> tensor = ToTensor(object, /*borrow=*/IsSettled(object));
    if (!tensor) return false;
    value = *std::move(tensor);
  } else if (PyIndex_Check(object)) {
    return ToInteger(object, value.emplace<int64_t>());
  } else {
    value = PyFloat_AsDouble(object);
    return !PyErr_Occurred();
  }
  return true;
}

class GraphReader {
 public:
  explicit GraphReader(const Classes& classes) : classes_(classes) {}

  bool ReadNode(PyObject* node_def) {
    PyObject *name, *op, *inputs, *types, *attrs, *controls;
    if (!IsInstance(node_def, classes_.node_def)) {
      PyErr_Format(PyExc_TypeError, "%.80R is not a NodeDef", node_def);
      return false;
    }
    Node& node = graph.nodes.emplace_back();
    const bool ok =
        PyArg_UnpackTuple(node_def, "NodeDef", 6, 6, &name, &op, &inputs, &types, &attrs,
                          &controls) &&
        ToString(name, node.name) && ToString(op, node.op) &&
        ForEach(inputs, [&](PyObject* input) { return ReadInput(input, node); }) &&
        ForEach(
            types,
            [&](PyObject* type) { return ToDataType(type, node.output_types.emplace_back()); }) &&
        ForEach(
            controls,
            [&](PyObject* source) { return Find(source, node.control_inputs.emplace_back()); }) &&
        ReadAttrs(attrs, node);
    indices_[node.name] = graph.nodes.size() - 1;
    return ok;
  }

  Graph graph;

 private:
  bool Find(PyObject* name, int& index) {
    std::string text;
    if (!ToString(name, text)) return false;
    const auto found = indices_.find(text);
    if (found == indices_.end()) {
      Raise(InvalidArgument("node '", graph.nodes.back().name, "' has the input '", text,
                            "', which is not an earlier node"));
      return false;
    }
    index = found->second;
    return true;
  }

  bool ReadInput(PyObject* input, Node& node) {
    Output& output = node.inputs.emplace_back();
    PyObject* source;
    return PyArg_Parse(input, "(Oi)", &source, &output.number) && Find(source, output.node);
  }

  bool ReadAttrs(PyObject* attrs, Node& node) {
    const Ref items(PyMapping_Items(attrs));
    return items && ForEach(items.get(), [&](PyObject* item) {
             PyObject *key, *value;
             std::string name;
             return PyArg_Parse(item, "(OO)", &key, &value) && ToString(key, name) &&
                    (value == Py_None || ReadAttr(value, classes_, node.attrs[name]));
           });
  }

  const Classes& classes_;
  std::unordered_map<std::string, int> indices_;
};

}  // namespace

bool ToString(PyObject* object, std::string& text) {
  Py_ssize_t size = PyBytes_Check(object) ? PyBytes_GET_SIZE(object) : 0;
  const char* data =
      PyBytes_Check(object) ? PyBytes_AS_STRING(object) : PyUnicode_AsUTF8AndSize(object, &size);
  if (data != nullptr) text.assign(data, size);
  return data != nullptr;
}

Ref Import(const char* module, const char* name) {
  const Ref imported(PyImport_ImportModule(module));
  return Ref(imported ? PyObject_GetAttrString(imported.get(), name) : nullptr);
}

Ref FromDataType(DataType type) {
  const Classes* classes = GetClasses();
  return classes ? Construct(classes->data_type, FromInteger(static_cast<int>(type))) : nullptr;
}

Ref FromAttr(const AttrValue& attr) {
  const Classes* classes = GetClasses();
  if (classes == nullptr) return nullptr;
  if (const auto* value = attr.As<int64_t>()) return FromInteger(*value);
  if (const auto* value = attr.As<double>()) return Ref(PyFloat_FromDouble(*value));
  if (const auto* value = attr.As<bool>()) return Ref(PyBool_FromLong(*value));
  if (const auto* value = attr.As<std::string>()) return FromString(*value);
  if (const auto* value = attr.As<DataType>()) return FromDataType(*value);
  if (const auto* value = attr.As<Tensor>()) return ViewAsArray(*value);
  if (const auto* value = attr.As<AttrList>()) return MakeTuple(*value, FromAttr);
  if (const auto* value = attr.As<FunctionName>()) {
    return Construct(classes->function_name, FromString(value->name));
  }
  const std::optional<Dims>& dims = attr.As<StaticShape>()->dims;
  return Construct(classes->static_shape,
                   dims ? MakeTuple(*dims, FromInteger) : Ref(Py_NewRef(Py_None)));
}

std::optional<AttrValue> ToAttr(PyObject* value) {
  const Classes* classes = GetClasses();
  AttrValue attr;
  if (classes == nullptr || !ReadAttr(value, *classes, attr)) return std::nullopt;
  return attr;
}

Ref FromNode(const Node& node, const Graph* graph) {
  const Classes* classes = GetClasses();
  const Ref attrs(classes ? PyDict_New() : nullptr);
  if (!attrs) return nullptr;
  for (const auto& [name, attr] : node.attrs) {
    const Ref key = FromString(name);
    const Ref value = key ? FromAttr(attr) : nullptr;
    if (!value || PyDict_SetItem(attrs.get(), key.get(), value.get()) != 0) return nullptr;
  }
  const auto name_of = [&](int index) { return FromString(graph->nodes[index].name); };
  const Ref inputs = MakeTuple(node.inputs, [&](const Output& input) {
    if (graph) return Construct(classes->output, name_of(input.node), FromInteger(input.number));
    return Construct(classes->output, FromString(absl::StrCat("input", &input - &node.inputs[0])));
  });
  return Construct(classes->node_def, FromString(node.name), FromString(node.op), inputs,
                   MakeTuple(node.output_types, FromDataType), attrs,
                   MakeTuple(graph ? node.control_inputs : std::vector<int>(), name_of));
}

Ref FromFunction(const Function& function) {
  const Classes* classes = GetClasses();
  if (classes == nullptr) return nullptr;
  const Ref nodes = MakeTuple(function.graph.nodes,
                              [&](const Node& node) { return FromNode(node, &function.graph); });
  return Construct(classes->function_def, FromString(function.name), nodes);
}

std::optional<Graph> ToGraph(PyObject* nodes) {
  const Classes* classes = GetClasses();
  if (classes == nullptr) return std::nullopt;
  GraphReader reader(*classes);
  if (!ForEach(nodes, [&](PyObject* node) { return reader.ReadNode(node); })) return std::nullopt;
  return std::move(reader.graph);
}

std::optional<Function> ToFunction(PyObject* function_def) {
  Function function;
  PyObject *name, *nodes;
  if (!PyArg_Parse(function_def, "(OO)", &name, &nodes) || !ToString(name, function.name)) {
    return std::nullopt;
  }
  std::optional<Graph> graph = ToGraph(nodes);
  if (!graph) return std::nullopt;
  function.graph = *std::move(graph);
  return function;
}

Runtime* ToRuntime(PyObject* capsule) {
  return static_cast<Runtime*>(PyCapsule_GetPointer(capsule, kRuntimeCapsule));
}

absl::Status TakeException() {
  if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception)) {
    return absl::CancelledError("the run was interrupted");
  }
  PyObject *type, *value, *traceback;
  PyErr_Fetch(&type, &value, &traceback);
  PyErr_NormalizeException(&type, &value, &traceback);
  const Ref owned[] = {Ref(type), Ref(value), Ref(traceback)};
  const Ref to_status = value ? Import("hlox.framework.errors", "to_status") : nullptr;
  const Ref status = to_status ? Construct(to_status.get(), owned[1]) : nullptr;
  int code;
  PyObject* text;
  std::string message;
  if (status && PyArg_Parse(status.get(), "(iO)", &code, &text) && ToString(text, message)) {
    return absl::Status(static_cast<absl::StatusCode>(code), message);
  }
  PyErr_Clear();
  return absl::UnknownError(type ? PyExceptionClass_Name(type) : "a call to Python failed");
}

std::nullptr_t Raise(const absl::Status& status) {
  if (PyErr_Occurred() || PyErr_CheckSignals() != 0) return nullptr;
  const absl::string_view message = status.message();
  const Ref from_status = Import("hlox.framework.errors", "from_status");
  if (!from_status) return nullptr;
  const Ref error = Construct(from_status.get(), FromInteger(static_cast<int>(status.code())),
                              Ref(PyUnicode_DecodeUTF8(message.data(), message.size(), "replace")));
  if (error) PyErr_SetObject(PyExceptionInstance_Class(error.get()), error.get());
  return nullptr;
}

}  // namespace hlox::python
