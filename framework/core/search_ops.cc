// Unique and Where, which can't be compiled because the data decide the sizes of their results.

#include <algorithm>
#include <cstring>
#include <string_view>

#include "framework/core/simple_kernel.h"

namespace hlox {
namespace {

// How a float's bits are laid out, which lets all widths share the code. All 0 for other types.
struct FloatBits {
  uint64_t sign = 0;
  uint64_t infinity = 0;

  bool IsZero(uint64_t bits) const { return (bits & ~sign) == 0; }
  bool IsNan(uint64_t bits) const { return sign != 0 && (bits & ~sign) > infinity; }
};

FloatBits BitsOf(DataType type) {
  if (type == DataType::kFloat16) return {0x8000, 0x7c00};
  if (type == DataType::kBfloat16) return {0x8000, 0x7f80};
  if (type == DataType::kFloat32 || type == DataType::kComplex64) return {1u << 31, 0x7f800000};
  if (type == DataType::kFloat64 || type == DataType::kComplex128) {
    return {uint64_t{1} << 63, uint64_t{0x7ff} << 52};
  }
  return {};
}

bool IsComplex(DataType type) {
  return type == DataType::kComplex64 || type == DataType::kComplex128;
}

uint64_t LoadBits(const Tensor& tensor, int width, int64_t index) {
  if (width == 1) return tensor.data<uint8_t>()[index];
  if (width == 2) return tensor.data<uint16_t>()[index];
  if (width == 4) return tensor.data<uint32_t>()[index];
  return tensor.data<uint64_t>()[index];
}

// Numbers the distinct elements in order of appearance. Both zeros are equal, and no NaNs are.
void NumberElements(const Tensor& input, std::vector<int64_t>& numbers,
                    std::vector<int64_t>& firsts) {
  const int width = ByteWidth(input.type());
  const FloatBits floats = BitsOf(input.type());
  const std::string* strings = width == 0 ? input.data<std::string>() : nullptr;
  const auto key = [&](int64_t i) -> uint64_t {
    if (strings != nullptr) return std::hash<std::string_view>()(strings[i]);
    const uint64_t bits = LoadBits(input, width, i);
    return floats.IsZero(bits) ? 0 : bits;
  };
  // An open-addressed table of numbers, at most half full.
  const int64_t count = input.size();
  const int shift = __builtin_clzll(2 * count + 1);
  std::vector<int64_t> table(size_t{1} << (64 - shift), -1);
  for (int64_t i = 0; i < count; ++i) {
    const uint64_t own = key(i);
    int64_t number = firsts.size();
    if (!floats.IsNan(own)) {
      size_t at = (own ^ own >> 32) * 0x9e3779b97f4a7c15 >> shift;
      const auto is_equal = [&](int64_t first) {
        return strings != nullptr ? strings[first] == strings[i] : key(first) == own;
      };
      while (table[at] >= 0 && !is_equal(firsts[table[at]])) at = (at + 1) & (table.size() - 1);
      if (table[at] < 0) table[at] = number;
      number = table[at];
    }
    if (static_cast<size_t>(number) == firsts.size()) firsts.push_back(i);
    numbers[i] = number;
  }
}

absl::Status Unique(const Node& node, OpKernelContext& context) {
  const Tensor& input = context.input(0);
  const int width = ByteWidth(input.type());
  if (input.rank() != 1 || IsComplex(input.type())) {
    return InvalidArgument("the input must be a real vector, not ", input.ShapeString());
  }
  std::vector<int64_t> numbers(input.size()), firsts;
  NumberElements(input, numbers, firsts);
  const int64_t count = firsts.size();
  HLOX_ASSIGN_OR_RETURN(Tensor values, Tensor::Allocate(input.type(), {count}));
  for (int64_t i = 0; i < count; ++i) {
    if (width == 0) {
      values.data<std::string>()[i] = input.data<std::string>()[firsts[i]];
    } else {
      std::memcpy(values.data<char>() + i * width, input.data<char>() + firsts[i] * width, width);
    }
  }
  HLOX_ASSIGN_OR_RETURN(Tensor indices, IntegerTensor(node.output_types[1], input.dims(), numbers));
  context.set_output(0, std::move(values));
  context.set_output(1, std::move(indices));
  if (context.num_outputs() == 2) return absl::OkStatus();
  std::vector<int64_t> totals(count);
  for (int64_t number : numbers) ++totals[number];
  HLOX_ASSIGN_OR_RETURN(Tensor counts, IntegerTensor(node.output_types[2], {count}, totals));
  context.set_output(2, std::move(counts));
  return absl::OkStatus();
}

absl::Status Where(const Node&, OpKernelContext& context) {
  const Tensor& input = context.input(0);
  const int parts = IsComplex(input.type()) ? 2 : 1;
  const int width = ByteWidth(input.type()) / parts;
  if (width == 0) return InvalidArgument("the input can't be ", input.ShapeString());
  const FloatBits floats = BitsOf(input.type());
  const auto is_true = [&](int64_t i) {
    return !floats.IsZero(LoadBits(input, width, i * parts)) ||
           (parts == 2 && !floats.IsZero(LoadBits(input, width, i * 2 + 1)));
  };
  const int64_t size = input.size();
  int64_t count = 0;
  for (int64_t i = 0; i < size; ++i) count += is_true(i);
  HLOX_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(DataType::kInt64, {count, input.rank()}));
  int64_t* next = result.data<int64_t>();
  Dims position(input.rank(), 0);
  for (int64_t i = 0; i < size; ++i) {
    if (is_true(i)) next = std::copy(position.begin(), position.end(), next);
    for (int axis = input.rank() - 1; axis >= 0; --axis) {
      if (++position[axis] < input.dims()[axis]) break;
      position[axis] = 0;
    }
  }
  context.set_output(0, std::move(result));
  return absl::OkStatus();
}

const bool registered =
    RegisterKernel("Unique", {SimpleKernel({{Signature::kAny}, 2}, Unique)}) &&
    RegisterKernel("UniqueWithCounts", {SimpleKernel({{Signature::kAny}, 3}, Unique)}) &&
    RegisterKernel("Where", {SimpleKernel({{Signature::kAny}, 1}, Where)});

}  // namespace
}  // namespace hlox
