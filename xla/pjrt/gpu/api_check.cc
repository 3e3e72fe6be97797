// Compiles only if our declarations agree with NVIDIA's headers. api_test.py compiles it.

#include <cuda.h>

#include <type_traits>

#include "xla/pjrt/gpu/driver_api.h"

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

#define HLOX_CHECK_VALUE(name, nvidia_name, value) \
  static_assert(nvidia_name == xla::gpu::name, #name);
#define HLOX_CHECK_TYPE(symbol, ours) \
  static_assert(std::is_same_v<Plain<decltype(&symbol)>::Type, decltype(ours)>, #symbol);

#define HLOX_CHECK_DRIVER(name, symbol, parameters) \
  HLOX_CHECK_TYPE(symbol, xla::gpu::DriverApi::name)
HLOX_CUDA_CONSTANTS(HLOX_CHECK_VALUE)
HLOX_CUDA_FUNCTIONS(HLOX_CHECK_DRIVER)

#ifdef HLOX_WITH_LIBRARIES

#include <cublas_v2.h>
#include <cudnn.h>
#include <cufftXt.h>
#include <cusolverDn.h>
#include <nccl.h>

#include "xla/pjrt/gpu/libraries/api.h"

template <>
struct Plain<ncclUniqueId> {
  using Type = xla::gpu::NcclId;
  static_assert(sizeof(Type) == sizeof(ncclUniqueId) && alignof(Type) == alignof(ncclUniqueId));
};

namespace without_overloads {

cublasStatus_t (&cublasGemmStridedBatchedEx)(cublasHandle_t, cublasOperation_t, cublasOperation_t,
                                             int, int, int, const void*, const void*, cudaDataType,
                                             int, long long, const void*, cudaDataType, int,
                                             long long, const void*, void*, cudaDataType, int,
                                             long long, int, cublasComputeType_t,
                                             cublasGemmAlgo_t) = ::cublasGemmStridedBatchedEx;

#define HLOX_CHECK_FUNCTION(symbol, parameters) HLOX_CHECK_TYPE(symbol, Table::symbol)
#define HLOX_CHECK_LIBRARY(Name, file, FUNCTIONS) \
  struct Name {                                   \
    using Table = xla::gpu::Name;                 \
    FUNCTIONS(HLOX_CHECK_FUNCTION)                \
  };
HLOX_LIBRARY_CONSTANTS(HLOX_CHECK_VALUE)
HLOX_LIBRARIES(HLOX_CHECK_LIBRARY)

}  // namespace without_overloads

#endif
