// Makes blas.h the BLAS that LAPACK calls. LAPACK finds those routines by name, and this library
// comes before OpenBLAS in its search. So every decomposition is shared among the run's threads.
// The names are seen by nothing else, since the two libraries are loaded privately.

#include <complex>
#include <cstdarg>
#include <tuple>
#include <type_traits>

#include "xla/kernels/lapack/blas.h"
#include "xla/kernels/lapack/eigenvalue_merge.h"

namespace xla::lapack {
namespace {

template <typename Parameter>
Parameter FromFortran(void* address) {
  if constexpr (std::is_pointer_v<Parameter>) {
    return static_cast<Parameter>(address);
  } else {
    return *static_cast<Parameter*>(address);
  }
}

template <typename First, typename... Others>
void Forward(void (*function)(First, Others...), void* first, va_list others) {
  // Braces evaluate in order.
  std::apply(function,
             std::tuple{FromFortran<First>(first), FromFortran<Others>(va_arg(others, void*))...});
}

}  // namespace

// Every argument is a pointer, which Linux's calling conventions pass alike to a variadic function.
#define HLOX_EXPORT(name, function)                                                     \
  extern "C" [[gnu::visibility("default")]] void scipy_##name##_64_(void* first, ...) { \
    va_list others;                                                                     \
    va_start(others, first);                                                            \
    Forward(function, first, others);                                                   \
    va_end(others);                                                                     \
  }

#define HLOX_EXPORT_ALL_TYPES(real_name, complex_name, function)    \
  HLOX_EXPORT(s##real_name, Blas<float>::function)                  \
  HLOX_EXPORT(d##real_name, Blas<double>::function)                 \
  HLOX_EXPORT(c##complex_name, Blas<std::complex<float>>::function) \
  HLOX_EXPORT(z##complex_name, Blas<std::complex<double>>::function)

HLOX_EXPORT_ALL_TYPES(gemm, gemm, Gemm)
HLOX_EXPORT_ALL_TYPES(gemv, gemv, Gemv)
HLOX_EXPORT_ALL_TYPES(ger, gerc, Ger)
HLOX_EXPORT_ALL_TYPES(symv, hemv, Symv)
HLOX_EXPORT_ALL_TYPES(syr2k, her2k, Syr2k)
HLOX_EXPORT_ALL_TYPES(trmm, trmm, Trmm)
HLOX_EXPORT(slaed3, Laed3<float>)
HLOX_EXPORT(dlaed3, Laed3<double>)

}  // namespace xla::lapack
