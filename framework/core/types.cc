#include "framework/core/types.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace hlox {
namespace {

struct TypeFacts {
  const char* name;
  int width;
};

TypeFacts FactsOf(DataType type) {
  static constexpr TypeFacts kInvalid = {"invalid", 0};
  static constexpr TypeFacts kByNumber[] = {
      kInvalid,        {"float32", 4}, {"float64", 8}, {"int32", 4},       {"uint8", 1},
      {"int16", 2},    {"int8", 1},    {"string", 0},  {"complex64", 8},   {"int64", 8},
      {"bool", 1},     kInvalid,       kInvalid,       kInvalid,           {"bfloat16", 2},
      kInvalid,        kInvalid,       {"uint16", 2},  {"complex128", 16}, {"float16", 2},
      {"resource", 0}, {"variant", 0}, {"uint32", 4},  {"uint64", 8}};
  const size_t number = static_cast<size_t>(type);
  return number < std::size(kByNumber) ? kByNumber[number] : kInvalid;
}

}  // namespace

const char* DataTypeName(DataType type) { return FactsOf(type).name; }

int ByteWidth(DataType type) { return FactsOf(type).width; }

std::string DimsToString(absl::Span<const int64_t> dims) {
  std::string text = "[";
  for (int64_t dim : dims) {
    absl::StrAppend(&text, text.size() > 1 ? "," : "", dim == -1 ? "?" : std::to_string(dim));
  }
  return text + "]";
}

int64_t CountElements(absl::Span<const int64_t> dims) {
  constexpr int64_t kMostElements = int64_t{1} << 56;
  int64_t product = 1;
  bool empty = false;
  for (int64_t dim : dims) {
    if (dim < 0) return -1;
    empty |= dim == 0;
    if (dim > 0 && (__builtin_mul_overflow(product, dim, &product) || product > kMostElements)) {
      return -1;
    }
  }
  return empty ? 0 : product;
}

bool StaticShape::IsFullyKnown() const {
  return dims && std::all_of(dims->begin(), dims->end(), [](int64_t dim) { return dim >= 0; });
}

bool StaticShape::Admits(absl::Span<const int64_t> actual) const {
  return !dims || std::equal(dims->begin(), dims->end(), actual.begin(), actual.end(),
                             [](int64_t dim, int64_t size) { return dim < 0 || dim == size; });
}

std::string StaticShape::ToString() const { return dims ? DimsToString(*dims) : "[...]"; }

}  // namespace hlox
