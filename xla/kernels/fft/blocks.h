// The kernels of kernels.h, for the instruction set that HLOX_VECTOR_BYTES stands for.
//
// A block is read once, transformed in the cache, and written once. The inverse transform is the
// forward one with the real and imaginary parts swapped before and after.

#ifndef HLOX_XLA_KERNELS_FFT_BLOCKS_H_
#define HLOX_XLA_KERNELS_FFT_BLOCKS_H_

#include <algorithm>
#include <complex>
#include <cstdint>

#include "xla/kernels/fft/kernels.h"
#include "xla/kernels/fft/lanes.h"
#include "xla/kernels/fft/lines.h"
#include "xla/kernels/fft/passes.h"

namespace xla::fft {
namespace {

// The spectra of a real line's even and odd elements are told apart by their symmetry, and joined.
template <typename T>
HLOX_INLINE void UntanglePair(Lanes<T>& low, Lanes<T>& high, const Lanes<T>& twiddle) {
  const Lanes<T> a = low * T{0.5}, b = Conjugate(high) * T{0.5};
  const Lanes<T> even = a + b, odd = (a - b) * twiddle;
  low = even + odd;
  high = Conjugate(even - odd);
}

template <typename T>
void Untangle(int64_t half, const std::complex<T>* half_twiddles, Direction direction,
              const std::complex<T>* in, std::complex<T>* out, int64_t begin, int64_t end) {
  constexpr int kCount = kLanes<T>;
  const auto load = [](const auto* from) { return LoadPairs(reinterpret_cast<const T*>(from)); };
  const auto join = [&](Lanes<T>& low, Lanes<T>& high, const Lanes<T>& twiddle) {
    UntanglePair(low, high, direction == Direction::kForward ? twiddle : Conjugate(twiddle));
  };
  int64_t k = begin;
  for (; k + kCount <= end; k += kCount) {
    const int64_t mirror = half - k - (kCount - 1);
    Lanes<T> low = load(in + k), high = Reversed(load(in + mirror));
    join(low, high, load(half_twiddles + k));
    StorePairs(low, reinterpret_cast<T*>(out + k));
    StorePairs(Reversed(high), reinterpret_cast<T*>(out + mirror));
  }
  for (; k < end; ++k) {
    Lanes<T> low = Splat(in[k]), high = Splat(in[half - k]);
    join(low, high, Splat(half_twiddles[k]));
    out[k] = {low.re[0], low.im[0]};
    out[half - k] = {high.re[0], high.im[0]};
  }
}

// Up to a vector's worth of a job's lines.
template <typename T>
class Block {
 public:
  Block(const Job<T>& job, int64_t first, int count, void* memory)
      : job_(job),
        n_(job.plan->length),
        places_(job.plan->places.data()),
        first_(first),
        count_(count),
        data_(static_cast<Lanes<T>*>(memory)),
        spare_(data_ + n_ + 1) {}

  void Transform() {
    const bool is_forward = job_.direction == Direction::kForward;
    if (job_.chirp != nullptr) return Convolve(!is_forward);
    if (job_.real_length == 0) return FromComplex(!is_forward);
    if (job_.real_length % 2 == 1) return is_forward ? FromOddReal() : ToOddReal();
    return is_forward ? FromEvenReal() : ToEvenReal();
  }

 private:
  void FromComplex(int swap) {
    Read(2 * n_, data_, swap);
    RunAllPasses();
    if (job_.twiddles != nullptr) Twiddle();
    Write(2 * n_, swap);
  }

  void Twiddle() {
    const int64_t inner = job_.out_inner;
    const int64_t column = first_ / inner % job_.columns;
    if (first_ % inner + count_ <= inner) {
      for (int64_t k = 0; k < n_; ++k) {
        Result(k) = Result(k) * Splat(job_.twiddles[k * job_.columns + column]);
      }
      return;
    }
    Lines<T> columns(0, count_, 2 * n_, job_.columns);
    for (int lane = 0; lane < kLanes<T>; ++lane) {
      columns.starts[lane] = 2 * (column + (first_ % inner + std::min(lane, count_ - 1)) / inner);
    }
    ReadLines(columns, reinterpret_cast<const T*>(job_.twiddles), Numbers(spare_), 0);
    for (int64_t k = 0; k < n_; ++k) Result(k) = Result(k) * spare_[k];
  }

  void Convolve(int swap) {
    const auto& [values, spectrum] = *job_.chirp;
    const int64_t length = values.size();
    Read(2 * length, data_, swap);
    for (int64_t i = 0; i < length; ++i) data_[i] = data_[i] * Splat(values[i]);
    for (int64_t i = length; i < n_; ++i) data_[i] = {Vector<T>{}, Vector<T>{}};
    RunAllPasses();
    for (int64_t k = 0; k < n_; ++k) spare_[k] = Swapped(Result(k) * Splat(spectrum[k]));
    RunPasses(*job_.plan, 0, spare_, spare_ + n_);
    for (int64_t k = 0; k < length; ++k) Result(k) = Swapped(spare_[places_[k]]) * Splat(values[k]);
    Write(2 * length, swap);
  }

  void FromEvenReal() {
    Read(2 * n_, data_, 0);
    RunAllPasses();
    const Lanes<T> first = Result(0);
    Result(0) = {first.re + first.im, Vector<T>{}};
    Result(n_) = {first.re - first.im, Vector<T>{}};
    for (int64_t k = 1; 2 * k <= n_; ++k) {
      Lanes<T> low = Result(k), high = Result(n_ - k);
      UntanglePair(low, high, Splat(job_.half_twiddles[k]));
      Result(k) = low;
      Result(n_ - k) = high;
    }
    Write(2 * n_ + 2, 0);
  }

  void ToEvenReal() {
    Read(2 * n_ + 2, data_, 0);
    const Vector<T> first = data_[0].re * T{0.5}, last = data_[n_].re * T{0.5};
    data_[0] = {first - last, first + last};
    for (int64_t k = 1; 2 * k <= n_; ++k) {
      Lanes<T> low = data_[k], high = data_[n_ - k];
      UntanglePair(low, high, Conjugate(Splat(job_.half_twiddles[k])));
      data_[k] = Swapped(low);
      data_[n_ - k] = Swapped(high);
    }
    RunAllPasses();
    Write(2 * n_, 1);
  }

  void FromOddReal() {
    Read(n_, spare_, 0);
    for (int64_t i = 0; i < n_; ++i) data_[i] = {Numbers(spare_)[i], Vector<T>{}};
    RunAllPasses();
    Result(0).im = Vector<T>{};
    Write(n_ + 1, 0);
  }

  void ToOddReal() {
    Read(n_ + 1, data_, 1);
    data_[0].re = Vector<T>{};
    for (int64_t k = 1; 2 * k < n_; ++k) data_[n_ - k] = {-data_[k].re, data_[k].im};
    RunAllPasses();
    WriteLines(Lines<T>(first_, count_, n_, 1), job_.out,
               [this, scale = job_.scale](int64_t i) { return Result(i).im * scale; });
  }

  void Read(int64_t numbers, Lanes<T>* to, int swap) {
    ReadLines(Lines<T>(first_, count_, numbers, job_.in_inner), job_.in, Numbers(to), swap);
  }

  void RunAllPasses() { RunPasses(*job_.plan, 0, data_, data_ + n_); }

  void Write(int64_t numbers, int swap) {
    WriteLines(Lines<T>(first_, count_, numbers, job_.out_inner), job_.out,
               [from = Numbers(data_), places = places_, scale = job_.scale, swap](uint64_t j) {
                 return from[2 * int64_t{places[j / 2]} + ((j ^ swap) & 1)] * scale;
               });
  }

  Lanes<T>& Result(int64_t frequency) { return data_[places_[frequency]]; }
  static Vector<T>* Numbers(Lanes<T>* pairs) { return reinterpret_cast<Vector<T>*>(pairs); }

  const Job<T>& job_;
  const int64_t n_;
  const int32_t* const places_;
  const int64_t first_;
  const int count_;
  Lanes<T>* const data_;
  Lanes<T>* const spare_;
};

template <typename T>
void TransformBlocks(const Job<T>& job, int64_t begin, int64_t end, void* memory) {
  const int64_t blocks_in_run = (job.run + kLanes<T> - 1) / kLanes<T>;
  for (int64_t block = begin; block < end; ++block) {
    const int64_t line = block % blocks_in_run * kLanes<T>;
    const int count = std::min<int64_t>(kLanes<T>, job.run - line);
    Block<T>(job, block / blocks_in_run * job.run + line, count, memory).Transform();
  }
}

template <typename T>
constexpr TypedKernels<T> kTyped = {kLanes<T>, TransformBlocks<T>, Untangle<T>};

constexpr Kernels kInstantiated = {kTyped<float>, kTyped<double>};

}  // namespace
}  // namespace xla::fft

#endif  // HLOX_XLA_KERNELS_FFT_BLOCKS_H_
