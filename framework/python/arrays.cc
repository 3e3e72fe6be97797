// Tensors as NumPy arrays, and back.

#include <array>

#include "framework/python/convert.h"
#include "pybind11/numpy.h"
#include "xla/python/gil.h"

namespace hlox::python {
namespace {

using Numpy = pybind11::detail::npy_api;
using pybind11::detail::array_proxy;

constexpr int kNumTypes = static_cast<int>(DataType::kUint64) + 1;
using Dtypes = std::array<PyObject*, kNumTypes>;

// NumPy's type for each DataType that has one, or null with an exception pending.
const Dtypes* GetDtypes() {
  static const Dtypes* known = nullptr;  // Guarded by the GIL.
  if (known != nullptr) return known;
  const Ref numpy(PyImport_ImportModule("numpy"));
  if (!numpy || !Ref(PyImport_ImportModule("ml_dtypes"))) return nullptr;
  Dtypes dtypes = {};
  for (int number = 0; number < kNumTypes; ++number) {
    const auto type = static_cast<DataType>(number);
    if (ByteWidth(type) == 0 && type != DataType::kString) continue;
    const char* name = type == DataType::kString ? "object" : DataTypeName(type);
    dtypes[number] = PyObject_CallMethod(numpy.get(), "dtype", "s", name);
    if (dtypes[number] == nullptr) return nullptr;
  }
  return known = new Dtypes(dtypes);
}

DataType TypeOf(PyObject* dtype, const Dtypes& dtypes) {
  for (const bool exactly : {true, false}) {
    for (int number = 0; number < kNumTypes; ++number) {
      if (dtypes[number] == nullptr) continue;
      if (exactly ? dtypes[number] == dtype
                  : Numpy::get().PyArray_EquivTypes_(dtypes[number], dtype)) {
        return static_cast<DataType>(number);
      }
    }
  }
  const char kind = pybind11::detail::array_descriptor_proxy(dtype)->kind;
  return kind == 'S' || kind == 'U' ? DataType::kString : DataType::kInvalid;
}

std::optional<Tensor> OrRaise(absl::StatusOr<Tensor> tensor) {
  if (tensor.ok()) return *std::move(tensor);
  Raise(tensor.status());
  return std::nullopt;
}

std::optional<Tensor> ToStrings(PyObject* array, Dims dims) {
  std::optional<Tensor> tensor = OrRaise(Tensor::Allocate(DataType::kString, std::move(dims)));
  for (Py_ssize_t i = 0; tensor && i < tensor->size(); ++i) {
    const Ref item(PyObject_CallMethod(array, "item", "n", i));
    if (!item || !ToString(item.get(), tensor->data<std::string>()[i])) return std::nullopt;
  }
  return tensor;
}

// An array over `data`, or with memory of its own if that is null.
Ref NewArray(const Tensor& tensor, void* data, int flags) {
  const Dtypes* dtypes = GetDtypes();
  if (dtypes == nullptr) return nullptr;
  if (ByteWidth(tensor.type()) == 0 && tensor.type() != DataType::kString) {
    PyErr_Format(PyExc_TypeError, "a %s tensor has no NumPy array", DataTypeName(tensor.type()));
    return nullptr;
  }
  const Numpy& numpy = Numpy::get();
  return Ref(numpy.PyArray_NewFromDescr_(
      numpy.PyArray_Type_, Py_NewRef((*dtypes)[static_cast<int>(tensor.type())]), tensor.rank(),
      const_cast<int64_t*>(tensor.dims().data()), nullptr, data, flags, nullptr));
}

Ref FromStrings(const Tensor& tensor) {
  Ref array = NewArray(tensor, nullptr, 0);
  for (int64_t i = 0; array && i < tensor.size(); ++i) {
    const std::string& text = tensor.data<std::string>()[i];
    PyObject* item = PyBytes_FromStringAndSize(text.data(), text.size());
    if (item == nullptr) return nullptr;
    Py_XSETREF(reinterpret_cast<PyObject**>(array_proxy(array.get())->data)[i], item);
  }
  return array;
}

Ref Wrap(const Tensor& tensor, int flags) {
  if (tensor.type() == DataType::kString) return FromStrings(tensor);
  Ref array = NewArray(tensor, tensor.has_value() ? tensor.data() : nullptr, flags);
  if (!array) return nullptr;
  using Holder = std::shared_ptr<TensorBuffer>;
  PyObject* base = PyCapsule_New(new Holder(tensor.buffer()), nullptr, [](PyObject* capsule) {
    delete static_cast<Holder*>(PyCapsule_GetPointer(capsule, nullptr));
  });
  if (base == nullptr || Numpy::get().PyArray_SetBaseObject_(array.get(), base) != 0)
    return nullptr;
  return array;
}

}  // namespace

bool IsArray(PyObject* object) { return GetDtypes() && Numpy::get().PyArray_Check_(object); }

bool IsArrayOf(PyObject* object, DataType type) {
  if (!IsArray(object) || ByteWidth(type) == 0) return false;
  // An array that was pickled, as by a queue between processes, has a dtype object of its own.
  PyObject* wanted = (*GetDtypes())[static_cast<int>(type)];
  return Numpy::get().PyArray_EquivTypes_(array_proxy(object)->descr, wanted);
}

bool IsSettled(PyObject* array) {
  const auto* fields = array_proxy(array);
  const auto is_read_only = [](PyObject* each) {
    return IsArray(each) && (array_proxy(each)->flags & Numpy::NPY_ARRAY_WRITEABLE_) == 0;
  };
  // A view's base is the array that owns the memory.
  return reinterpret_cast<uintptr_t>(fields->data) % 64 == 0 && is_read_only(array) &&
         fields->base != nullptr && is_read_only(fields->base) &&
         array_proxy(fields->base)->base == nullptr;
}

std::optional<Tensor> ToTensor(PyObject* object, bool borrow) {
  const Dtypes* dtypes = GetDtypes();
  if (dtypes == nullptr) return std::nullopt;
  constexpr int kPlain = Numpy::NPY_ARRAY_C_CONTIGUOUS_ | Numpy::NPY_ARRAY_ALIGNED_;
  const bool is_plain = IsArray(object) && (array_proxy(object)->flags & kPlain) == kPlain;
  const Ref array(is_plain ? Py_NewRef(object)
                           : Numpy::get().PyArray_FromAny_(object, nullptr, 0, 0, kPlain, nullptr));
  if (!array) return std::nullopt;
  const auto* fields = array_proxy(array.get());
  Dims dims(fields->dimensions, fields->dimensions + fields->nd);
  const DataType type = TypeOf(fields->descr, *dtypes);
  if (type == DataType::kInvalid) {
    PyErr_Format(PyExc_TypeError, "tensors can't have the type %S", fields->descr);
    return std::nullopt;
  }
  if (type == DataType::kString) return ToStrings(array.get(), std::move(dims));
  if (!borrow) return OrRaise(Tensor::FromBytes(type, std::move(dims), fields->data));
  return Tensor::Borrow(type, std::move(dims), fields->data,
                        xla::python::ShareAcrossThreads(array.get()));
}

Ref ToArray(Tensor tensor) {
  if (ByteWidth(tensor.type()) > 0 && !tensor.IsExclusive()) {
    std::optional<Tensor> copy = OrRaise(tensor.Copy());
    if (!copy) return nullptr;
    tensor = *std::move(copy);
  }
  return Wrap(tensor, Numpy::NPY_ARRAY_WRITEABLE_);
}

Ref ViewAsArray(const Tensor& tensor) { return Wrap(tensor, 0); }

}  // namespace hlox::python
