// The four types of element that decompositions take, and arrays of them.

#ifndef HLOX_XLA_KERNELS_LAPACK_ELEMENTS_H_
#define HLOX_XLA_KERNELS_LAPACK_ELEMENTS_H_

#include <sys/mman.h>

#include <complex>
#include <cstdint>
#include <memory>
#include <new>
#include <type_traits>

namespace xla::lapack {

template <typename T>
using Real = decltype(std::abs(T{}));

template <typename T>
inline constexpr bool kIsComplex = !std::is_same_v<T, Real<T>>;

template <typename T>
T Conjugate(T value) {
  if constexpr (kIsComplex<T>) return std::conj(value);
  return value;
}

// The allocator maps a block this large afresh each time, and faulting it in by small pages can
// take as long as the arithmetic.
inline void AskForHugePages(void* data, size_t bytes) {
  constexpr size_t kAlwaysMapped = 32 << 20;
  constexpr size_t kHugePage = 2 << 20;
  if (bytes < kAlwaysMapped) return;
  std::align(kHugePage, kHugePage, data, bytes);
  madvise(data, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
}

// Uninitialised memory. It is aligned, since the order of some of OpenBLAS's sums follows the
// address, and results would then change from run to run.
template <typename T>
class Array {
 public:
  explicit Array(int64_t size = 0)
      : data_(static_cast<T*>(::operator new(size * sizeof(T), kAlignment))), size_(size) {
    AskForHugePages(data(), size * sizeof(T));
  }

  T* data() const { return data_.get(); }
  int64_t size() const { return size_; }
  T& operator[](int64_t index) const { return data()[index]; }

 private:
  static constexpr std::align_val_t kAlignment{64};

  struct Free {
    void operator()(T* data) const { ::operator delete(data, kAlignment); }
  };

  std::unique_ptr<T, Free> data_;
  int64_t size_;
};

}  // namespace xla::lapack

#endif  // HLOX_XLA_KERNELS_LAPACK_ELEMENTS_H_
