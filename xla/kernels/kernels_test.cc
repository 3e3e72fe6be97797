// Calls each kind of kernel from a program that links nothing else of hlox.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <complex>
#include <cstring>
#include <vector>

#include "xla/kernels/records/dense.h"
#include "xla/kernels/records/fft.h"
#include "xla/kernels/records/sort.h"
#include "xla/kernels/test_context.h"

namespace xla {
namespace {

using ::testing::ElementsAre;

// Its settings are the parts, one after another.
template <typename... Parts>
void Call(const char* symbol, std::vector<void*> buffers, const Parts&... parts) {
  int64_t settings[(sizeof(parts) + ...) / 8];
  char* next = reinterpret_cast<char*>(settings);
  ((std::memcpy(next, &parts, sizeof(parts)), next += sizeof(parts)), ...);
  const auto function = reinterpret_cast<LibraryFunction>(LookUpSymbol(symbol));
  ASSERT_NE(function, nullptr);
  EXPECT_EQ(function(TestContext(2).get(), buffers.data(), settings, nullptr), kOk);
}

TEST(KernelsTest, Multiplies) {
  using namespace dense;
  const auto axes = [](Axis axis) {
    return std::array<int64_t, 6>{axis.size, 1, axis.size, axis.a, axis.b, axis.c};
  };
  float a[] = {1, 2, 3, 4}, b[] = {5, 6, 7, 8}, c[4];
  const Array result = {Buffer::kResult, 0, Type::kF32};
  const Product product = {{Buffer::kLhs, 0, Type::kF32},
                           {Buffer::kRhs, 0, Type::kF32},
                           result,
                           result,
                           Method::kOuter,
                           /*depth_block=*/16,
                           /*depth_run=*/16,
                           /*splits=*/1,
                           /*partial_size=*/4,
                           /*most_rows=*/2,
                           /*piece_count=*/1,
                           /*columns=*/{2, 0, 1, 1},
                           Type::kF32,
                           Type::kF32,
                           /*weights=*/{0, 0},
                           /*epilogue_chunk=*/0};
  const int64_t words = (sizeof(Step) + sizeof(Product) + sizeof(Piece) + 3 * sizeof(axes({}))) / 8;
  Call("hlox_dense", {a, b, c}, Step{Kind::kProduct, words, 1}, product, axes({1}), Piece{},
       axes({2, 2, 0, 2}), axes({2, 1, 2, 0}), Kind::kEnd);
  EXPECT_THAT(c, ElementsAre(19, 22, 43, 50));
}

constexpr sort::Blocking kOneRowOfFour = {1, 4, 1, 1, 64};
constexpr sort::Key kAscendingInt32 = {0, 4, {0, 0}, INT32_MAX};

TEST(KernelsTest, Sorts) {
  int32_t in[] = {3, -1, 4, 2}, out[4];
  alignas(64) char scratch[64];
  Call("hlox_sort", {in, out, scratch}, sort::SortPlan{kOneRowOfFour, 1, 64, 1, 1},
       sort::Operand{4, 64}, kAscendingInt32);
  EXPECT_THAT(out, ElementsAre(-1, 2, 3, 4));
}

TEST(KernelsTest, Selects) {
  int32_t in[] = {3, -1, 4, 2}, values[2], indices[2];
  alignas(64) char scratch[64];
  Call("hlox_top_k", {in, values, indices, scratch},
       sort::TopKPlan{kOneRowOfFour, 2, 0, 0, 0, kAscendingInt32});
  EXPECT_THAT(values, ElementsAre(-1, 2));
  EXPECT_THAT(indices, ElementsAre(1, 3));
}

TEST(KernelsTest, Transforms) {
  std::complex<float> in[] = {3, 1}, out[2];
  Call("hlox_fft", {in, out}, fft::Settings{fft::Kind::kFft, false, 1, sizeof(out), {1, 1, 2}});
  EXPECT_THAT(out, ElementsAre(4.0f, 2.0f));
}

TEST(KernelsTest, SharesALoopAmongThreads) {
  std::atomic<int64_t> tasks{0};
  ParallelFor(TestContext(2).get(), 100, [&](int64_t begin, int64_t end) { tasks += end - begin; });
  EXPECT_EQ(tasks, 100);
}

}  // namespace
}  // namespace xla
