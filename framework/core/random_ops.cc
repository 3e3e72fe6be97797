// Random numbers from Philox 4x32-10, laid out so that a seeded node gives what it does in
// TensorFlow.

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <random>

#include "framework/core/runtime.h"
#include "framework/core/simple_kernel.h"

namespace hlox {
namespace {

using Block = std::array<uint32_t, 4>;

// A node's place in its sequence, which all the graphs pruned from one session's share.
struct Stream {
  uint64_t seed = 0;
  uint64_t seed2 = 0;
  std::atomic<uint64_t> position{0};

  Block At(uint64_t counter) const {
    Block block = {static_cast<uint32_t>(counter), static_cast<uint32_t>(counter >> 32),
                   static_cast<uint32_t>(seed2), static_cast<uint32_t>(seed2 >> 32)};
    uint32_t key_low = seed, key_high = seed >> 32;
    for (int round = 0; round < 10; ++round, key_low += 0x9e3779b9, key_high += 0xbb67ae85) {
      const uint64_t first = uint64_t{0xd2511f53} * block[0];
      const uint64_t second = uint64_t{0xcd9e8d57} * block[2];
      block = {
          static_cast<uint32_t>(second >> 32) ^ block[1] ^ key_low, static_cast<uint32_t>(second),
          static_cast<uint32_t>(first >> 32) ^ block[3] ^ key_high, static_cast<uint32_t>(first)};
    }
    return block;
  }
};

// The `i`th number in [0, 1) of a block: as many bits as the mantissa has.
template <typename T>
T Uniform(const Block& block, int i) {
  if constexpr (std::is_same_v<T, float>) {
    return (block[i] & 0x7fffff) * 0x1p-23f;
  } else {
    return (uint64_t{block[2 * i] & 0xfffff} << 32 | block[2 * i + 1]) * 0x1p-52;
  }
}

template <typename T>
void Fill(const Stream& stream, uint64_t counter, bool normal, T* values, int64_t size) {
  constexpr int kPerBlock = sizeof(Block) / sizeof(T);
  for (int64_t start = 0; start < size; start += kPerBlock) {
    const Block block = stream.At(counter++);
    T group[kPerBlock];
    for (int i = 0; i < kPerBlock; ++i) group[i] = Uniform<T>(block, i);
    for (int i = 0; normal && i < kPerBlock; i += 2) {  // The Box-Muller transform.
      const T radius = std::sqrt(-2 * std::log(std::max<T>(group[i], 1e-7)));
      const T angle = 2 * M_PI * group[i + 1];
      group[i] = radius * std::sin(angle);
      group[i + 1] = radius * std::cos(angle);
    }
    std::copy_n(group, std::min<int64_t>(kPerBlock, size - start), values + start);
  }
}

class RandomKernel final : public OpKernel {
 public:
  RandomKernel(const Node& node, std::shared_ptr<Stream> stream)
      : type_(node.output_types[0]),
        normal_(node.op == "RandomStandardNormal"),
        stream_(std::move(stream)) {}

  absl::Status Compute(OpKernelContext& context) override {
    constexpr uint64_t kBlocksReservedPerElement = 256;
    if (context.input(0).rank() != 1) {
      return InvalidArgument("the shape must be a vector, not ", context.input(0).ShapeString());
    }
    HLOX_ASSIGN_OR_RETURN(Dims dims, context.input(0).ToIntegers());
    HLOX_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(type_, std::move(dims)));
    const uint64_t counter = stream_->position.fetch_add(result.size() * kBlocksReservedPerElement);
    if (type_ == DataType::kFloat32) {
      Fill(*stream_, counter, normal_, result.data<float>(), result.size());
    } else {
      Fill(*stream_, counter, normal_, result.data<double>(), result.size());
    }
    context.set_output(0, std::move(result));
    return absl::OkStatus();
  }

 private:
  const DataType type_;
  const bool normal_;
  const std::shared_ptr<Stream> stream_;
};

KernelOr CreateRandom(const KernelConstruction& construction) {
  const Node& node = construction.node;
  HLOX_RETURN_IF_ERROR(construction.CheckArity(1, 1));
  if (node.output_types[0] != DataType::kFloat32 && node.output_types[0] != DataType::kFloat64) {
    return CreateDefaultKernel(construction);
  }
  const int64_t seed = node.AttrOr<int64_t>("seed", 0), seed2 = node.AttrOr<int64_t>("seed2", 0);
  const auto create = [&] {
    auto stream = std::make_shared<Stream>();
    std::random_device device;
    const auto fresh = [&] { return uint64_t{device()} << 32 | device(); };
    const bool seeded = seed != 0 || seed2 != 0;
    stream->seed = seeded ? seed : fresh();
    stream->seed2 = seeded ? seed2 : fresh();
    return stream;
  };
  const std::string name = absl::StrCat("random:", seed, ":", seed2, ":", node.name);
  return std::make_unique<RandomKernel>(
      node, construction.runtime.resources().LookupOrCreate<Stream>(name, create));
}

const bool registered = RegisterKernel("RandomUniform", {CreateRandom}) &&
                        RegisterKernel("RandomStandardNormal", {CreateRandom});

}  // namespace
}  // namespace hlox
