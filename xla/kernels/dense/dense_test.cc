// Runs products from plans written here, so that the sanitizers see the kernels. The tests of
// xla/backends/cpu/library cover the plans that the compiler writes.

#include "xla/kernels/dense/dense.h"

#include <gtest/gtest.h>

#include <cstring>
#include <random>
#include <vector>

#include "xla/kernels/records/dense.h"
#include "xla/kernels/run_state.h"
#include "xla/kernels/test_context.h"

namespace xla::dense {
namespace {

struct Problem {
  Axis batch, rows, columns, depth;
  Method method;
  int64_t depth_block, depth_run, splits;

  int64_t result_size() const { return batch.size * rows.size * columns.size; }
};

Problem RandomProblem(std::mt19937& random) {
  const auto up_to = [&](int64_t limit) { return 1 + static_cast<int64_t>(random() % limit); };
  const bool inner = random() % 4 == 0;
  const int64_t m = up_to(70), n = up_to(inner ? 9 : 150), k = up_to(200);
  const bool a_transposed = !inner && random() % 2, b_transposed = inner || random() % 2;
  return {{up_to(2), m * k, k * n, m * n},
          {m, a_transposed ? 1 : k, 0, n},
          {n, 0, b_transposed ? k : 1, 1},
          {k, a_transposed ? m : 1, b_transposed ? 1 : n, 0},
          inner ? Method::kInner : Method::kOuter,
          up_to(300),
          up_to(100),
          up_to(3)};
}

template <typename T>
void Append(std::vector<int64_t>& settings, const T& value) {
  settings.resize(settings.size() + sizeof(T) / 8);
  std::memcpy(settings.data() + settings.size() - sizeof(T) / 8, &value, sizeof(T));
}

std::vector<int64_t> Settings(const Problem& problem, Type type) {
  constexpr int64_t kWorthThreads = 1'000'000;
  const Array c = {Buffer::kResult, 0, type}, partials = {Buffer::kScratch, 0, type};
  std::vector<int64_t> settings;
  const auto append_axes = [&](const Axis& axis) {
    settings.insert(settings.end(), {axis.size, 1});
    Append(settings, axis);
  };
  Append(settings, Step{Kind::kProduct, 0, kWorthThreads});
  Append(settings, Product{{Buffer::kLhs, 0, type},
                           {Buffer::kRhs, 0, type},
                           c,
                           partials,
                           problem.method,
                           problem.depth_block,
                           problem.depth_run,
                           problem.splits,
                           problem.result_size(),
                           problem.rows.size,
                           1,
                           problem.columns,
                           type,
                           type,
                           {0, 0},
                           0});
  append_axes(problem.batch);
  Append(settings, Piece{});
  append_axes(problem.rows);
  append_axes(problem.depth);
  reinterpret_cast<Step*>(settings.data())->words = settings.size();
  Append(settings, Step{Kind::kSum, (sizeof(Step) + sizeof(Sum)) / 8, kWorthThreads});
  Append(settings, Sum{partials, c, problem.splits - 1, problem.result_size()});
  Append(settings, Kind::kEnd);
  return settings;
}

template <typename T, typename Run>
void CheckRandomProducts(Type type, Run run) {
  std::mt19937 random(0);
  for (int trial = 0; trial < 100; ++trial) {
    const Problem problem = RandomProblem(random);
    const auto& [batch, rows, columns, depth, method, depth_block, depth_run, splits] = problem;
    std::vector<T> a(batch.size * batch.a), b(batch.size * batch.b);
    for (T& x : a) x = static_cast<int>(random() % 9) - 4;  // Sums of these are exact.
    for (T& x : b) x = static_cast<int>(random() % 9) - 4;
    std::vector<T> expected;
    for (int64_t g = 0; g < batch.size; ++g) {
      for (int64_t i = 0; i < rows.size; ++i) {
        for (int64_t j = 0; j < columns.size; ++j) {
          T sum = 0;
          for (int64_t k = 0; k < depth.size; ++k) {
            sum += a[g * batch.a + i * rows.a + k * depth.a] *
                   b[g * batch.b + j * columns.b + k * depth.b];
          }
          expected.push_back(sum);
        }
      }
    }
    std::vector<T> c(expected.size(), 0.5), scratch(expected.size() * (splits - 1), 0.5);
    void* const buffers[] = {a.data(), b.data(), c.data(), scratch.data()};
    run(buffers, Settings(problem, type).data());
    ASSERT_EQ(c, expected) << "trial " << trial;
  }
}

TEST(DenseTest, MultipliesWithEachInstructionSet) {
  for (const int threads : {1, 3}) {
    TestContext context(threads);
    for (const char* cap : {"x86-64", "avx2", "avx512"}) {
      SCOPED_TRACE(cap);
      const auto run = [&](void* const* buffers, const int64_t* settings) {
        RunPlan(ChooseInstructionSet(cap), context.get(), buffers, settings);
      };
      CheckRandomProducts<float>(Type::kF32, run);
      CheckRandomProducts<double>(Type::kF64, run);
    }
  }
}

TEST(DenseTest, IsRegistered) {
  const auto function = reinterpret_cast<LibraryFunction>(LookUpSymbol("hlox_dense"));
  ASSERT_NE(function, nullptr);
  TestContext context;
  CheckRandomProducts<float>(Type::kF32, [&](void* const* buffers, const int64_t* settings) {
    EXPECT_EQ(function(context.get(), buffers, settings, nullptr), kOk);
  });
}

TEST(DenseTest, CapsTheInstructionSet) {
  EXPECT_EQ(&ChooseInstructionSet("x86-64"), &kPortable);
  EXPECT_EQ(&ChooseInstructionSet(nullptr), &ChooseInstructionSet("avx512"));
#if defined(__x86_64__)
  EXPECT_NE(&ChooseInstructionSet("avx2"), &kAvx512);
#endif
}

}  // namespace
}  // namespace xla::dense
