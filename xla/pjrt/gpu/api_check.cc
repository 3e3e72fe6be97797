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

#include <cublasLt.h>
#include <cublas_v2.h>
#include <cudnn.h>
#include <cufftXt.h>
#include <cusolverDn.h>
#include <nccl.h>

#include "xla/pjrt/gpu/libraries/api.h"

#define HLOX_SAME_TYPE(theirs, ours) \
  template <>                        \
  struct Plain<theirs> {             \
    using Type = xla::gpu::ours;     \
  };
HLOX_SAME_TYPE(cublasLtMatrixLayoutOpaque_t, LtLayout)
HLOX_SAME_TYPE(cublasLtMatmulDescOpaque_t, LtOperation)
HLOX_SAME_TYPE(cublasLtMatmulPreferenceOpaque_t, LtPreference)

#define HLOX_SAME_STRUCT(theirs, ours)                      \
  HLOX_SAME_TYPE(theirs, ours)                              \
  static_assert(sizeof(theirs) == sizeof(xla::gpu::ours) && \
                alignof(theirs) == alignof(xla::gpu::ours));
HLOX_SAME_STRUCT(ncclUniqueId, NcclId)
HLOX_SAME_STRUCT(cublasLtMatmulAlgo_t, LtAlgorithm)
HLOX_SAME_STRUCT(cublasLtMatmulHeuristicResult_t, LtCandidate)
HLOX_SAME_TYPE(const cublasLtMatmulAlgo_t, LtAlgorithm const)

#define HLOX_SAME_PLACE(field)                                      \
  static_assert(offsetof(cublasLtMatmulHeuristicResult_t, field) == \
                offsetof(xla::gpu::LtCandidate, field));
HLOX_SAME_PLACE(algo)
HLOX_SAME_PLACE(workspaceSize)
HLOX_SAME_PLACE(state)

#define HLOX_CHECK_FUNCTION(symbol, parameters) HLOX_CHECK_TYPE(symbol, Table::symbol)
#define HLOX_CHECK_LIBRARY(Name, file, FUNCTIONS) \
  struct Name {                                   \
    using Table = xla::gpu::Name;                 \
    FUNCTIONS(HLOX_CHECK_FUNCTION)                \
  };
HLOX_LIBRARY_CONSTANTS(HLOX_CHECK_VALUE)
HLOX_LIBRARIES(HLOX_CHECK_LIBRARY)

#endif
