// Calls the routines of hlox's own copy of OpenBLAS, which has 64-bit integers and no threads.

#ifndef HLOX_XLA_KERNELS_LAPACK_ROUTINES_H_
#define HLOX_XLA_KERNELS_LAPACK_ROUTINES_H_

#include <algorithm>
#include <complex>
#include <cstdint>
#include <type_traits>

#include "xla/kernels/lapack/elements.h"

namespace xla::lapack {

// Named as for real types. For complex ones, orgqr is ungqr, sy is he, and ger is gerc.
// laed3, laed4 and nrm2 are for real types only.
enum Routine {
  kGees,
  kGeev,
  kGehrd,
  kGemm,
  kGemv,
  kGeqp3,
  kGeqrf,
  kGer,
  kGesdd,
  kGetrf,
  kLaed3,
  kLaed4,
  kLaswp,
  kNrm2,
  kOrgqr,
  kPotrf,
  kSyevd,
  kSymv,
  kSyr2k,
  kSyrk,
  kSytrd,
  kTrmm,
  kTrsm,
  kRoutineCount
};

// `type` counts through s, d, c, z.
void* Address(Routine routine, int type);

// Fortran takes everything by pointer.
template <typename T>
class Argument {
 public:
  explicit Argument(T value) : value_(value) {}

  const void* get() const {
    if constexpr (std::is_pointer_v<T>) {
      return value_;
    } else {
      return &value_;
    }
  }

 private:
  std::conditional_t<std::is_same_v<T, int>, int64_t, T> value_;
};

// Calls the routine for elements of type T, on this thread.
template <typename T, typename Result = void, typename... Values>
Result Call(Routine routine, Values... values) {
  using Function = Result (*)(decltype(Argument(values).get())...);
  const int type = 2 * kIsComplex<T> + std::is_same_v<Real<T>, double>;
  return reinterpret_cast<Function>(Address(routine, type))(Argument(values).get()...);
}

// The workspace of a routine, which is sized by asking the routine on first use.
template <typename T>
class Workspace {
 public:
  explicit Workspace(int64_t spare = 0) : spare_(spare) {}

  // Returns LAPACK's `info` from `call(work, lwork, info)`.
  template <typename Function>
  int64_t Run(const Function& call) {
    int64_t info = 0;
    if (work_.size() == 0) {
      T size = 0;
      call(&size, -1, &info);
      // A float may have rounded the size down.
      work_ = Array<T>(std::max(std::real(size) * (1 + 1e-6), 1.0) + spare_);
    }
    call(work_.data(), work_.size(), &info);
    return info;
  }

 private:
  int64_t spare_;
  Array<T> work_;
};

}  // namespace xla::lapack

#endif  // HLOX_XLA_KERNELS_LAPACK_ROUTINES_H_
