#include "framework/core/elements.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "absl/base/casts.h"
#include "absl/strings/numbers.h"
#include "base/status_macros.h"

namespace hlox {
namespace {

double FromFloat16(uint16_t bits) {
  const int exponent = bits >> 10 & 31, fraction = bits & 1023;
  double size = std::ldexp(fraction + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
  if (exponent == 31) size = fraction == 0 ? INFINITY : NAN;
  return bits >> 15 ? -size : size;
}

}  // namespace

absl::string_view ElementBytes(const Tensor& array, int64_t index) {
  if (array.type() == DataType::kString) return array.data<std::string>()[index];
  const size_t width = ByteWidth(array.type());
  return {array.data<char>() + index * width, width};
}

void SetElementBytes(const Tensor& array, int64_t index, absl::string_view bytes) {
  if (array.type() == DataType::kString) {
    array.data<std::string>()[index].assign(bytes.data(), bytes.size());
  } else {
    std::memcpy(array.data<char>() + index * bytes.size(), bytes.data(), bytes.size());
  }
}

void CopyElements(const Tensor& from, int64_t first, const Tensor& to, int64_t start,
                  int64_t count) {
  if (from.type() == DataType::kString) {
    std::copy_n(from.data<std::string>() + first, count, to.data<std::string>() + start);
    return;
  }
  const int width = ByteWidth(from.type());
  std::copy_n(from.data<char>() + first * width, count * width, to.data<char>() + start * width);
}

bool IsFloat(DataType type) {
  return type == DataType::kFloat16 || type == DataType::kBfloat16 || type == DataType::kFloat32 ||
         type == DataType::kFloat64;
}

double RealAt(const Tensor& array, int64_t index) {
  switch (array.type()) {
    case DataType::kFloat16:
      return FromFloat16(array.data<uint16_t>()[index]);
    case DataType::kBfloat16:
      return absl::bit_cast<float>(uint32_t{array.data<uint16_t>()[index]} << 16);
    case DataType::kFloat32:
      return array.data<float>()[index];
    case DataType::kFloat64:
      return array.data<double>()[index];
    default:
      return IntegerAt(array, index);
  }
}

int64_t IntegerAt(const Tensor& array, int64_t index) {
  if (array.type() == DataType::kInt8) return array.data<int8_t>()[index];
  if (array.type() == DataType::kInt16) return array.data<int16_t>()[index];
  if (array.type() == DataType::kInt32) return array.data<int32_t>()[index];
  int64_t value = 0;
  const size_t width = ByteWidth(array.type());
  std::memcpy(&value, array.data<char>() + index * width, std::min(width, sizeof value));
  return value;
}

absl::Status ParseElement(absl::string_view text, const Tensor& array, int64_t index) {
  const auto parse = [&] {
    switch (array.type()) {
      case DataType::kString:
        SetElementBytes(array, index, text);
        return true;
      case DataType::kInt32:
        return absl::SimpleAtoi(text, array.data<int32_t>() + index);
      case DataType::kInt64:
        return absl::SimpleAtoi(text, array.data<int64_t>() + index);
      case DataType::kUint32:
        return absl::SimpleAtoi(text, array.data<uint32_t>() + index);
      case DataType::kUint64:
        return absl::SimpleAtoi(text, array.data<uint64_t>() + index);
      case DataType::kFloat32:
        return absl::SimpleAtof(text, array.data<float>() + index);
      case DataType::kFloat64:
        return absl::SimpleAtod(text, array.data<double>() + index);
      default:
        return false;
    }
  };
  if (parse()) return absl::OkStatus();
  return InvalidArgument("can't read '", text.substr(0, 100), "' as ", DataTypeName(array.type()));
}

absl::StatusOr<Tensor> StringTensor(Dims dims, std::vector<std::string> strings) {
  HLOX_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(DataType::kString, std::move(dims)));
  std::move(strings.begin(), strings.end(), tensor.data<std::string>());
  return tensor;
}

absl::StatusOr<Dims> BroadcastDims(const Dims& a, const Dims& b) {
  if (a.size() < b.size()) return BroadcastDims(b, a);
  Dims dims = a;
  for (size_t i = 0; i < b.size(); ++i) {
    int64_t& size = dims[a.size() - b.size() + i];
    if (size == 1) size = b[i];
    if (b[i] != 1 && b[i] != size) {
      return InvalidArgument("the shapes ", DimsToString(a), " and ", DimsToString(b),
                             " are incompatible");
    }
  }
  return dims;
}

std::vector<int64_t> BroadcastSources(const Dims& from, const Dims& to) {
  std::vector<int64_t> sources(CountElements(to));
  if (sources.empty()) return sources;
  int64_t done = 1, stride = 1;
  for (size_t back = 1; back <= to.size(); ++back) {
    const int64_t own = back <= from.size() ? from[from.size() - back] : 1;
    const int64_t size = to[to.size() - back], step = own == 1 ? 0 : stride;
    for (int64_t i = done; i < done * size; ++i) sources[i] = sources[i - done] + step;
    done *= size;
    stride *= own;
  }
  return sources;
}

absl::StatusOr<Dims> RowSplits(const Tensor& splits, int64_t count) {
  HLOX_ASSIGN_OR_RETURN(Dims values, splits.ToIntegers());
  if (splits.rank() != 1 || values.empty() || values[0] != 0 || values.back() != count ||
      !std::is_sorted(values.begin(), values.end())) {
    return InvalidArgument("the row splits must be a vector that rises from 0 to ", count);
  }
  return values;
}

std::vector<int64_t> RowIds(const Dims& splits) {
  std::vector<int64_t> rows;
  for (size_t row = 1; row < splits.size(); ++row) rows.resize(splits[row], row - 1);
  return rows;
}

}  // namespace hlox
