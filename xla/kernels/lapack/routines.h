// Calls LAPACK's routines: those of hlox's own copy of OpenBLAS, which has 64-bit integers and no
// threads, or in a C library the system's.

#ifndef HLOX_XLA_KERNELS_LAPACK_ROUTINES_H_
#define HLOX_XLA_KERNELS_LAPACK_ROUTINES_H_

#include <algorithm>
#include <complex>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "xla/kernels/lapack/batch.h"
#include "xla/kernels/lapack/elements.h"

namespace xla::lapack {

#if defined(HLOX_SYSTEM_LAPACK)
using Int = int32_t;
#else
using Int = int64_t;
#endif

// Each Routine, with its names for real and for complex types.
#define HLOX_LAPACK_ROUTINES(X) \
  X(kGees, gees, gees)          \
  X(kGeev, geev, geev)          \
  X(kGehrd, gehrd, gehrd)       \
  X(kGemm, gemm, gemm)          \
  X(kGemv, gemv, gemv)          \
  X(kGeqp3, geqp3, geqp3)       \
  X(kGeqrf, geqrf, geqrf)       \
  X(kGer, ger, gerc)            \
  X(kGesdd, gesdd, gesdd)       \
  X(kGetrf, getrf, getrf)       \
  X(kLaswp, laswp, laswp)       \
  X(kOrgqr, orgqr, ungqr)       \
  X(kPotrf, potrf, potrf)       \
  X(kSyevd, syevd, heevd)       \
  X(kSymv, symv, hemv)          \
  X(kSyr2k, syr2k, her2k)       \
  X(kSyrk, syrk, herk)          \
  X(kSytrd, sytrd, hetrd)       \
  X(kTrmm, trmm, trmm)          \
  X(kTrsm, trsm, trsm)

// The last three are for real types, and in OpenBLAS only.
#define HLOX_ENUMERATE(routine, real, complex) routine,
enum Routine { HLOX_LAPACK_ROUTINES(HLOX_ENUMERATE) kLaed3, kLaed4, kNrm2, kRoutineCount };
#undef HLOX_ENUMERATE

// `type` counts through s, d, c, z.
void* Address(Routine routine, int type);

// Fortran takes everything by pointer.
template <typename T>
class Argument {
 public:
  explicit Argument(T value) : value_(value) {
    static_assert(!std::is_same_v<T, int64_t*> || std::is_same_v<Int, int64_t>, "Use Int");
  }

  const void* get() const {
    if constexpr (std::is_pointer_v<T>) {
      return value_;
    } else {
      return &value_;
    }
  }

 private:
  std::conditional_t<std::is_same_v<T, int> || std::is_same_v<T, int64_t>, Int, T> value_;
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
    Int info = 0;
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

// RunBatch, for matrices whose workspaces LAPACK's integers can count.
template <template <typename> class Operation>
RunStatus RunWithRoutines(RunContext* context, void* const* buffers, const int64_t* settings,
                          PredicateFunction predicate) {
  constexpr int64_t kMostWorkPerElement = 8;
  const Matrices& matrices = records::As<Matrices>(settings);
  if (matrices.m * matrices.n > std::numeric_limits<Int>::max() / kMostWorkPerElement) {
    return Fail(context, "the matrix is too large for a LAPACK with 32-bit integers");
  }
  return RunBatch<Operation>(context, buffers, settings, predicate);
}

}  // namespace xla::lapack

#endif  // HLOX_XLA_KERNELS_LAPACK_ROUTINES_H_
