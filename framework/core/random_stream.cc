#include "framework/core/random_stream.h"

#include <random>

#include "framework/core/runtime.h"

namespace hlox {

RandomStream::RandomStream(uint64_t seed, uint64_t seed2) : key_(seed), counter_high_(seed2) {
  if (seed != 0 || seed2 != 0) return;
  std::random_device device;
  key_ = uint64_t{device()} << 32 | device();
  counter_high_ = uint64_t{device()} << 32 | device();
}

std::shared_ptr<RandomStream> RandomStream::Of(const KernelConstruction& construction) {
  const Node& node = construction.node;
  Runtime& runtime = construction.runtime;
  const int64_t seed = node.AttrOr<int64_t>("seed", 0);
  const int64_t seed2 = node.AttrOr<int64_t>("seed2", 0);
  // The nodes of different functions may have one name.
  const Function* owner = runtime.library().Find(construction.function_name);
  const std::string name =
      absl::StrCat("random:", seed, ":", seed2, ":", owner ? owner->name : "", ":", node.name);
  return runtime.resources().LookupOrCreate<RandomStream>(
      name, [&] { return std::make_shared<RandomStream>(seed, seed2); });
}

RandomStream::Block RandomStream::At(uint64_t position) const {
  Block block = {static_cast<uint32_t>(position), static_cast<uint32_t>(position >> 32),
                 static_cast<uint32_t>(counter_high_), static_cast<uint32_t>(counter_high_ >> 32)};
  uint32_t key_low = key_, key_high = key_ >> 32;
  for (int round = 0; round < 10; ++round, key_low += 0x9e3779b9, key_high += 0xbb67ae85) {
    const uint64_t first = uint64_t{0xd2511f53} * block[0];
    const uint64_t second = uint64_t{0xcd9e8d57} * block[2];
    block = {
        static_cast<uint32_t>(second >> 32) ^ block[1] ^ key_low, static_cast<uint32_t>(second),
        static_cast<uint32_t>(first >> 32) ^ block[3] ^ key_high, static_cast<uint32_t>(first)};
  }
  return block;
}

}  // namespace hlox
