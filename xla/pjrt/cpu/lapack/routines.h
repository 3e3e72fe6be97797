// Calls LAPACK and BLAS through function pointers that Python takes from SciPy, so that nothing
// is linked in, and programs without decompositions never load them.

#ifndef HLOX_XLA_PJRT_CPU_LAPACK_ROUTINES_H_
#define HLOX_XLA_PJRT_CPU_LAPACK_ROUTINES_H_

#include <algorithm>
#include <climits>
#include <complex>
#include <type_traits>
#include <vector>

namespace xla::cpu::lapack {

template <typename T>
using Real = decltype(std::abs(T{}));

template <typename T>
inline constexpr bool kIsComplex = !std::is_same_v<T, Real<T>>;

// Named as for real types. For complex ones, orgqr is ungqr, syevd is heevd and sytrd is hetrd.
enum Routine {
  kGees,
  kGeev,
  kGehrd,
  kGeqp3,
  kGeqrf,
  kGesdd,
  kGetrf,
  kOrgqr,
  kPotrf,
  kSyevd,
  kSytrd,
  kTrsm,
  kRoutineCount
};

// Looks every routine up by its name, such as "dgetrf". Returns whether all were found.
extern "C" bool hlox_bind_lapack(void* (*find)(const char* name));

bool IsBound();

// `type` counts through s, d, c, z.
void* Address(Routine routine, int type);

// Fortran takes everything by pointer.
template <typename T>
void* Argument(T& value) {
  if constexpr (std::is_pointer_v<T>) {
    return const_cast<std::remove_const_t<std::remove_pointer_t<T>>*>(value);
  } else {
    static_assert(std::is_same_v<T, int> || std::is_same_v<T, char>);
    return &value;
  }
}

// Calls the routine for elements of type T. Each argument is a pointer, an int or a char.
template <typename T, typename... Arguments>
void Call(Routine routine, Arguments... arguments) {
  using Function = void (*)(decltype(Argument(arguments))...);
  const int type = 2 * kIsComplex<T> + std::is_same_v<Real<T>, double>;
  reinterpret_cast<Function>(Address(routine, type))(Argument(arguments)...);
}

// The workspace of a routine, which is sized by asking the routine on first use.
template <typename T>
class Workspace {
 public:
  // Returns LAPACK's `info` from `call(work, lwork, info)`.
  template <typename Function>
  int Run(const Function& call) {
    int info = 0;
    if (work_.empty()) {
      T size = 0;
      call(&size, -1, &info);
      // A float may have rounded the size down.
      work_.resize(std::clamp(std::real(size) * (1 + 1e-6), 1.0, 1.0 * INT_MAX));
    }
    call(work_.data(), static_cast<int>(work_.size()), &info);
    return info;
  }

 private:
  std::vector<T> work_;
};

}  // namespace xla::cpu::lapack

#endif  // HLOX_XLA_PJRT_CPU_LAPACK_ROUTINES_H_
