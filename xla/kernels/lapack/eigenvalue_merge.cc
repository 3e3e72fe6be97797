#include "xla/kernels/lapack/eigenvalue_merge.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "xla/kernels/lapack/blas.h"
#include "xla/kernels/lapack/routines.h"
#include "xla/kernels/lapack/tiles.h"

namespace xla::lapack {
namespace {

// Finding a root takes a few steps, each with a division for every pole.
constexpr double kCyclesPerPole = 20;
// The root finder treats one or two poles apart, and leaves other values for them.
constexpr int64_t kFewestPoles = 3;

// Rows of the result: `height` by `depth` of the old vectors, times `depth` rows of the new.
template <typename T>
void Combine(const T* old_vectors, int64_t height, int64_t depth, int64_t k, const T* new_vectors,
             T* scratch, T* result, int64_t ld) {
  for (int64_t j = 0; j < k; ++j) std::copy_n(new_vectors + j * ld, depth, scratch + j * depth);
  Blas<T>::Gemm('N', 'N', height, k, depth, 1, old_vectors, std::max<int64_t>(height, 1), scratch,
                std::max<int64_t>(depth, 1), 0, result, ld);
}

}  // namespace

template <typename T>
void Laed3(int64_t k, int64_t n, int64_t n1, T* values, T* q, int64_t ldq, T rho, const T* poles,
           const T* old_vectors, const int64_t* order, const int64_t* counts, T* weights,
           T* scratch, int64_t* info) {
  if (k < kFewestPoles) {
    return Call<T>(kLaed3, k, n, n1, values, q, ldq, rho, poles, old_vectors, order, counts,
                   weights, scratch, info);
  }
  const double cycles = kCyclesPerPole * k * k;

  // Column j of q gets each pole's distance from root j.
  std::atomic<int64_t> failure = 0;
  ForEachStrip(k, cycles, [&](Range roots) {
    for (int64_t j = roots.begin; j < roots.end; ++j) {
      int64_t status = 0;
      Call<T>(kLaed4, k, j + 1, poles, weights, q + j * ldq, rho, values + j, &status);
      if (status != 0) failure = status;
    }
  });
  if ((*info = failure) != 0) return;

  // The weights for which those roots are exact, which keeps the vectors orthogonal.
  ForEachStrip(k, cycles, [&](Range rows) {
    T* const product = scratch;
    for (int64_t i = rows.begin; i < rows.end; ++i) product[i] = q[i + i * ldq];
    for (int64_t j = 0; j < k; ++j) {
      for (int64_t i = rows.begin; i < rows.end; ++i) {
        if (i != j) product[i] *= q[i + j * ldq] / (poles[i] - poles[j]);
      }
    }
    for (int64_t i = rows.begin; i < rows.end; ++i) {
      weights[i] = std::copysign(std::sqrt(-product[i]), weights[i]);
    }
  });

  const int64_t strips = ChooseGrid(k, 1, cycles).rows;
  const Array<T> unordered(strips * k);
  ForEachTile(strips, [&](int64_t strip) {
    T* const vector = &unordered[strip * k];
    const Range roots = Part(k, strip, strips);
    for (int64_t j = roots.begin; j < roots.end; ++j) {
      T* const column = q + j * ldq;
      for (int64_t i = 0; i < k; ++i) vector[i] = weights[i] / column[i];
      const T norm = Call<T, T>(kNrm2, k, vector, 1);
      for (int64_t i = 0; i < k; ++i) column[i] = vector[order[i] - 1] / norm;
    }
  });

  const int64_t upper_only = counts[0];
  const int64_t both = counts[1];
  const int64_t lower_only = counts[2];
  Combine(old_vectors + n1 * (upper_only + both), n - n1, both + lower_only, k, q + upper_only,
          scratch, q + n1, ldq);
  Combine(old_vectors, n1, upper_only + both, k, q, scratch, q, ldq);
}

template decltype(Laed3<float>) Laed3<float>;
template decltype(Laed3<double>) Laed3<double>;

}  // namespace xla::lapack
