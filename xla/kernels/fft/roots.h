// Roots of unity, and the tables that are built from them once for each length.

#ifndef HLOX_XLA_KERNELS_FFT_ROOTS_H_
#define HLOX_XLA_KERNELS_FFT_ROOTS_H_

#include <cmath>
#include <complex>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace xla::fft {

// The product without std::complex's recovery of infinities, which would stop vectorisation.
template <typename T>
std::complex<T> Multiply(std::complex<T> a, std::complex<T> b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

// Gives exp(-2 pi i k / n) as a product from two tables of about sqrt(n) entries.
class Roots {
 public:
  explicit Roots(int64_t n) : n_(n), step_(std::ceil(std::sqrt(n))) {
    for (int64_t k = 0; k < step_; ++k) fine_.push_back(Exact(k));
    for (int64_t k = 0; k < n; k += step_) coarse_.push_back(Exact(k));
  }

  template <typename T>
  std::complex<T> At(int64_t k) const {
    k %= n_;
    if (4 * k % n_ == 0) {
      constexpr std::complex<T> kQuarters[] = {{1, 0}, {0, -1}, {-1, 0}, {0, 1}};
      return kQuarters[4 * k / n_];
    }
    return std::complex<T>(Multiply(coarse_[k / step_], fine_[k % step_]));
  }

 private:
  std::complex<long double> Exact(int64_t k) const { return std::polar(1.0L, -2 * M_PIl * k / n_); }

  int64_t n_, step_;
  std::vector<std::complex<long double>> coarse_, fine_;
};

// Returns `Table(n, arguments...)`, which is shared while `n` is among the last lengths built.
template <typename Table, typename... Arguments>
std::shared_ptr<const Table> Cached(int64_t n, Arguments... arguments) {
  constexpr size_t kCapacity = 16;
  struct Cache {
    std::mutex mutex;
    std::deque<std::pair<int64_t, std::shared_ptr<const Table>>> tables;
  };
  static Cache& cache = *new Cache;
  {
    std::lock_guard lock(cache.mutex);
    for (const auto& [length, table] : cache.tables) {
      if (length == n) return table;
    }
  }
  auto table = std::make_shared<const Table>(n, arguments...);
  std::lock_guard lock(cache.mutex);
  cache.tables.emplace_front(n, table);
  if (cache.tables.size() > kCapacity) cache.tables.pop_back();
  return table;
}

}  // namespace xla::fft

#endif  // HLOX_XLA_KERNELS_FFT_ROOTS_H_
