// The complex Fourier transform along one axis of an array, for any length.

#ifndef HLOX_XLA_KERNELS_FFT_AXIS_H_
#define HLOX_XLA_KERNELS_FFT_AXIS_H_

#include <complex>
#include <cstdint>
#include <memory>
#include <new>

#include "xla/kernels/abi.h"
#include "xla/kernels/fft/kernels.h"

namespace xla::fft {

// The middle axis of a row-major array [outer, length, inner].
struct Axis {
  int64_t outer, length, inner;

  int64_t lines() const { return outer * inner; }
  int64_t size() const { return outer * length * inner; }
};

// Uninitialised memory for `count` values.
template <typename T>
auto Temporary(int64_t count) {
  constexpr std::align_val_t kAlignment{64};
  const auto release = [](T* values) { operator delete(values, kAlignment); };
  return std::unique_ptr<T[], decltype(release)>(
      static_cast<T*>(operator new(count * sizeof(T), kAlignment)), release);
}

template <typename T>
const TypedKernels<T>& KernelsFor() {
  return BestKernels();
}

// Whether the kernels should take the axis's lines whole, rather than as parts or as convolutions.
template <typename T>
bool SuitsKernels(Axis axis);

// Shares the blocks of a job among threads.
template <typename T>
void RunJob(RunContext* context, const Job<T>& job);

// Writes `scale` times the unnormalised transform of `in` to `out`, which may be `in`.
template <typename T>
void TransformAxis(RunContext* context, Axis axis, Direction direction, T scale,
                   const std::complex<T>* in, std::complex<T>* out);

}  // namespace xla::fft

#endif  // HLOX_XLA_KERNELS_FFT_AXIS_H_
