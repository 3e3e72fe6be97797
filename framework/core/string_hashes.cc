#include "framework/core/string_hashes.h"

#include <array>
#include <cstring>
#include <utility>

#include "absl/numeric/bits.h"

namespace hlox {
namespace {

using absl::rotl;
using absl::rotr;
using Pair = std::array<uint64_t, 2>;

constexpr uint64_t kPrime[] = {0xc3a5c85c97cb3127, 0xb492b66fbe98f273, 0x9ae16a3b2f90404f};

uint64_t Load(const char* at, size_t bytes = 8) {
  uint64_t word = 0;
  std::memcpy(&word, at, bytes);
  return word;
}

uint64_t Fold(uint64_t x) { return x ^ x >> 47; }

uint64_t Mix(uint64_t x, uint64_t y, uint64_t factor) {
  return Fold((y ^ Fold((x ^ y) * factor)) * factor) * factor;
}

// Up to 64 bytes, of which it reads words from both ends.
uint64_t ShortFingerprint(const char* start, size_t size) {
  const char* end = start + size;
  const uint64_t factor = kPrime[2] + 2 * size;
  if (size == 0) return kPrime[2];
  if (size < 4) {
    const uint64_t first = Load(start, 1) | Load(start + size / 2, 1) << 8;
    return Fold(first * kPrime[2] ^ (size + 4 * Load(end - 1, 1)) * kPrime[0]) * kPrime[2];
  }
  if (size < 8) return Mix(size + 8 * Load(start, 4), Load(end - 4, 4), factor);
  if (size <= 16) {
    const uint64_t first = Load(start) + kPrime[2], last = Load(end - 8);
    return Mix(rotr(last, 37) * factor + first, (rotr(first, 25) + last) * factor, factor);
  }
  const uint64_t head = Load(start) * kPrime[size <= 32 ? 1 : 2], next = Load(start + 8);
  const uint64_t tail = Load(end - 8) * factor;
  const uint64_t sum = rotr(head + next, 43) + rotr(tail, 30) + Load(end - 16) * kPrime[2];
  const uint64_t outer = Mix(sum, head + rotr(next + kPrime[2], 18) + tail, factor);
  if (size <= 32) return outer;
  const uint64_t third = Load(start + 16) * factor, fourth = Load(start + 24);
  const uint64_t left = (sum + Load(end - 32)) * factor, right = (outer + Load(end - 24)) * factor;
  return Mix(rotr(third + fourth, 43) + rotr(left, 30) + right,
             third + rotr(fourth + head, 18) + left, factor);
}

// Takes in 32 bytes.
Pair Absorb(const char* at, uint64_t x, uint64_t y) {
  const uint64_t before = x + Load(at), last = Load(at + 24);
  const uint64_t after = before + Load(at + 8) + Load(at + 16);
  return {after + last, rotr(y + before + last, 21) + rotr(after, 44) + before};
}

uint64_t LongFingerprint(const char* start, size_t size) {
  constexpr uint64_t kSeed = 81;
  uint64_t x = kSeed * kPrime[2] + Load(start), y = kSeed * kPrime[1] + 113;
  uint64_t z = Fold(y * kPrime[2] + 113) * kPrime[2];
  Pair v = {}, w = {};
  const auto take_block = [&](const char* at, uint64_t factor, uint64_t weight) {
    x = rotr(x + y + v[0] + Load(at + 8), 37) * factor ^ w[1] * weight;
    y = rotr(y + v[1] + Load(at + 48), 42) * factor + v[0] * weight + Load(at + 40);
    z = rotr(z + w[0], 33) * factor;
    v = Absorb(at, v[1] * factor, x + w[0]);
    w = Absorb(at + 32, z + w[1], y + Load(at + 16));
    std::swap(x, z);
  };
  for (size_t block = 0; block < (size - 1) / 64; ++block) {
    take_block(start + 64 * block, kPrime[1], 1);
  }
  const uint64_t factor = kPrime[1] + 2 * (z & 255);
  w[0] += (size - 1) % 64;
  v[0] += w[0];
  w[0] += v[0];
  take_block(start + size - 64, factor, 9);
  return Mix(Mix(v[0], w[0], factor) + Fold(y) * kPrime[0] + z, Mix(v[1], w[1], factor) + x,
             factor);
}

}  // namespace

uint64_t Fingerprint(absl::string_view text) {
  return (text.size() <= 64 ? ShortFingerprint : LongFingerprint)(text.data(), text.size());
}

uint64_t CombineFingerprints(uint64_t first, uint64_t second) {
  constexpr uint64_t kFactor = 0xc6a4a7935bd1e995;
  return Fold(Fold((first ^ kFactor ^ Fold(second * kFactor) * kFactor) * kFactor) * kFactor);
}

uint64_t KeyedHash(uint64_t key_low, uint64_t key_high, absl::string_view text) {
  uint64_t v[] = {key_low ^ 0x736f6d6570736575, key_high ^ 0x646f72616e646f6d,
                  key_low ^ 0x6c7967656e657261, key_high ^ 0x7465646279746573};
  const auto stir = [&](int sum, int turned, int bits) {
    v[sum] += v[turned];
    v[turned] = rotl(v[turned], bits) ^ v[sum];
  };
  const auto rounds = [&](int count) {
    while (count-- > 0) {
      stir(0, 1, 13), stir(2, 3, 16);
      v[0] = rotl(v[0], 32);
      stir(2, 1, 17), stir(0, 3, 21);
      v[2] = rotl(v[2], 32);
    }
  };
  for (size_t at = 0; at <= text.size(); at += 8) {
    const size_t left = text.size() - at;
    const uint64_t word =
        left >= 8 ? Load(text.data() + at) : Load(text.data() + at, left) | text.size() << 56;
    v[3] ^= word;
    rounds(2);
    v[0] ^= word;
  }
  v[2] ^= 255;
  rounds(4);
  return v[0] ^ v[1] ^ v[2] ^ v[3];
}

}  // namespace hlox
