// Builds Python values with the GIL held. Each function passes a null on, with its exception.

#ifndef HLOX_JIT_TF2XLA_PYTHON_VALUES_H_
#define HLOX_JIT_TF2XLA_PYTHON_VALUES_H_

#include <string>
#include <type_traits>

#include "framework/python/convert.h"

namespace jit::python {

using hlox::python::Ref;

inline Ref None() { return Ref(Py_NewRef(Py_None)); }

inline Ref Bytes(const std::string& bytes) {
  return Ref(PyBytes_FromStringAndSize(bytes.data(), bytes.size()));
}

inline Ref ToPython(Ref object) { return object; }

inline Ref ToPython(const std::string& text) {
  return Ref(PyUnicode_DecodeUTF8(text.data(), text.size(), "replace"));
}

template <typename Integer, typename = std::enable_if_t<std::is_integral_v<Integer>>>
Ref ToPython(Integer number) {
  return Ref(std::is_same_v<Integer, bool> ? PyBool_FromLong(number) : PyLong_FromLongLong(number));
}

template <typename Items, typename Convert>
Ref TupleOf(Items&& items, Convert convert) {
  Ref tuple(PyTuple_New(std::size(items)));
  Py_ssize_t i = 0;
  for (auto&& item : items) {
    Ref converted = ToPython(convert(item));
    if (tuple == nullptr || converted == nullptr) return nullptr;
    PyTuple_SET_ITEM(tuple.get(), i++, converted.release());
  }
  return tuple;
}

template <typename... Values>
Ref Tuple(Values&&... values) {
  Ref items[] = {ToPython(std::forward<Values>(values))...};
  return TupleOf(items, [](Ref& item) { return std::move(item); });
}

template <typename Integers>
Ref IntegerTuple(const Integers& integers) {
  return TupleOf(integers, [](int64_t number) { return number; });
}

}  // namespace jit::python

#endif  // HLOX_JIT_TF2XLA_PYTHON_VALUES_H_
