// Compiles only if driver_api.h agrees with NVIDIA's cuda.h. driver_api_test.py compiles it.

#include <cuda.h>

#include <type_traits>

#include "xla/pjrt/gpu/driver_api.h"

namespace {

// The type with each enumeration replaced by an int.
template <typename T>
struct Plain {
  using Type = std::conditional_t<std::is_enum_v<T>, int, T>;
  static_assert(!std::is_enum_v<T> || sizeof(std::conditional_t<std::is_enum_v<T>, T, int>) == 4);
};
template <typename T>
struct Plain<T*> {
  using Type = typename Plain<T>::Type*;
};
template <typename Result, typename... Parameters>
struct Plain<Result(Parameters...)> {
  using Type = typename Plain<Result>::Type(typename Plain<Parameters>::Type...);
};

#define HLOX_CHECK(name, cuda_name, value) static_assert(cuda_name == xla::gpu::name, #name);
HLOX_CUDA_CONSTANTS(HLOX_CHECK)
#undef HLOX_CHECK

#define HLOX_CHECK(name, symbol, parameters) \
  static_assert(                             \
      std::is_same_v<Plain<decltype(&symbol)>::Type, decltype(xla::gpu::DriverApi::name)>, #name);
HLOX_CUDA_FUNCTIONS(HLOX_CHECK)

}  // namespace
