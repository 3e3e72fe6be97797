// Lets a library function keep a form that it has made of an array, such as packed weights, for as
// long as the array lives and does not change.

#ifndef HLOX_XLA_KERNELS_KEEPER_H_
#define HLOX_XLA_KERNELS_KEEPER_H_

#include <array>
#include <cstdint>
#include <functional>

namespace xla {

class Keeper {
 public:
  using Key = std::array<int64_t, 10>;  // Tells one form of an array from another.

  // The form, aligned to 64 bytes, which `fill` writes the first time. Null if it is not worth
  // keeping or there is no room, and the caller must then get the same result without it. Any
  // thread of the run may call this. `array` may point into one, such as at a layer of a stack.
  virtual const void* Find(const void* array, const Key& key, int64_t bytes,
                           const std::function<void(void*)>& fill) = 0;

 protected:
  ~Keeper() = default;
};

}  // namespace xla

#endif  // HLOX_XLA_KERNELS_KEEPER_H_
