#include "tests/gpu/simulator/ptx/traffic.h"

#include <algorithm>

namespace xla::gpu::simulator {
namespace {

constexpr int kSectorBytes = 32, kBankBytes = 4, kBanks = 32;

// Leaves the numbers of the different units that the addresses lie in, and returns how many.
int Distinct(Bits* addresses, int count, uint32_t unit) {
  for (int i = 0; i < count; ++i) addresses[i] >>= __builtin_ctz(unit);
  if (!std::is_sorted(addresses, addresses + count)) std::sort(addresses, addresses + count);
  return std::unique(addresses, addresses + count) - addresses;
}

}  // namespace

void Traffic::Note(Space space, Bits* addresses, int count, uint32_t bytes) {
  if (space == Space::kGlobal) sectors += Distinct(addresses, count, kSectorBytes);
  if (space != Space::kShared) return;
  const uint32_t unit = std::max<uint32_t>(bytes, kBankBytes);
  const int units = Distinct(addresses, count, unit), each_turn = kBanks * kBankBytes / unit;
  int loads[kBanks] = {}, turns = 0;
  for (int i = 0; i < units; ++i) turns = std::max(turns, ++loads[addresses[i] % each_turn]);
  bank_conflicts += turns - (units + each_turn - 1) / each_turn;
}

}  // namespace xla::gpu::simulator
