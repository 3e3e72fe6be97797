#include "jit/kernels/check_numerics.h"

#include "base/status_macros.h"

namespace jit {
namespace {

// Returns null if all are finite.
template <typename Bits>
const char* FindNonFinite(const hlox::Tensor& tensor, Bits infinity) {
  constexpr Bits kMagnitude = static_cast<Bits>(~Bits{0}) >> 1;
  const Bits* values = tensor.data<Bits>();
  Bits largest = 0;
  for (size_t i = 0, count = tensor.byte_size() / sizeof(Bits); i < count; ++i) {
    largest = std::max<Bits>(largest, values[i] & kMagnitude);
  }
  return largest > infinity ? "NaN" : largest == infinity ? "infinity" : nullptr;
}

const char* FindNonFinite(const hlox::Tensor& tensor) {
  switch (tensor.type()) {
    case hlox::DataType::kFloat16:
      return FindNonFinite<uint16_t>(tensor, 0x7c00);
    case hlox::DataType::kBfloat16:
      return FindNonFinite<uint16_t>(tensor, 0x7f80);
    case hlox::DataType::kFloat32:
    case hlox::DataType::kComplex64:
      return FindNonFinite<uint32_t>(tensor, 0x7f800000);
    case hlox::DataType::kFloat64:
    case hlox::DataType::kComplex128:
      return FindNonFinite<uint64_t>(tensor, 0x7ff0000000000000);
    default:
      return nullptr;
  }
}

}  // namespace

absl::Status CheckNumerics(const hlox::Tensor& tensor, const char* role, int number) {
  const char* found = FindNonFinite(tensor);
  if (found == nullptr) return absl::OkStatus();
  return hlox::InvalidArgument("The cluster's ", role, " ", number, ", ", tensor.ShapeString(),
                               ", holds ", found);
}

}  // namespace jit
