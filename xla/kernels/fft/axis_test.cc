#include "xla/kernels/fft/axis.h"

#include <cmath>
#include <complex>
#include <cstdint>
#include <random>
#include <vector>

#include "gtest/gtest.h"
#include "xla/kernels/test_context.h"

namespace xla::fft {
namespace {

using Values = std::vector<std::complex<double>>;

Values Random(int64_t count) {
  std::mt19937 generator(count);
  std::normal_distribution<double> normal;
  Values values(count);
  for (auto& value : values) value = {normal(generator), normal(generator)};
  return values;
}

Values ByDefinition(Axis axis, const Values& in) {
  const int64_t n = axis.length;
  Values roots, out(in.size());
  for (int64_t k = 0; k < n; ++k) roots.push_back(std::polar(1.0, -2 * M_PI * k / n));
  for (int64_t i = 0; i < axis.size(); ++i) {
    const int64_t k = i / axis.inner % n, start = i - k * axis.inner;
    for (int64_t j = 0; j < n; ++j) out[i] += in[start + j * axis.inner] * roots[j * k % n];
  }
  return out;
}

double Distance(const Values& a, const Values& b) {
  double sum = 0;
  for (size_t i = 0; i < a.size(); ++i) sum += std::norm(a[i] - b[i]);
  return std::sqrt(sum / a.size());
}

class AxisTest : public testing::TestWithParam<Axis> {};

TEST_P(AxisTest, MatchesTheDefinitionAndInvertsInPlace) {
  const Axis axis = GetParam();
  const Values in = Random(axis.size());
  Values out(in.size());
  TestContext context(3);
  TransformAxis(context.get(), axis, Direction::kForward, 1.0, in.data(), out.data());
  EXPECT_LT(Distance(out, ByDefinition(axis, in)), 1e-14 * std::sqrt(axis.length));
  TransformAxis(context.get(), axis, Direction::kInverse, 1.0 / axis.length, out.data(),
                out.data());
  EXPECT_LT(Distance(out, in), 3e-15);
}

TEST_P(AxisTest, DoesNotDependOnTheThreads) {
  const Axis axis = GetParam();
  const Values in = Random(axis.size());
  Values alone(in.size()), shared(in.size());
  TransformAxis(TestContext(1).get(), axis, Direction::kForward, 1.0, in.data(), alone.data());
  TransformAxis(TestContext(4).get(), axis, Direction::kForward, 1.0, in.data(), shared.data());
  EXPECT_EQ(alone, shared);
}

INSTANTIATE_TEST_SUITE_P(Lengths, AxisTest,
                         testing::Values(Axis{1, 1, 1}, Axis{3, 2, 1}, Axis{1, 120, 1},
                                         Axis{2, 7 * 11, 3}, Axis{70, 61, 1}, Axis{1, 256, 1},
                                         Axis{1, 2100, 2}, Axis{1, 67, 1}, Axis{7, 2 * 131, 3},
                                         Axis{1, 1031, 1}, Axis{40, 512, 1}, Axis{2, 64, 37},
                                         Axis{1, 4200, 1}));

}  // namespace
}  // namespace xla::fft
