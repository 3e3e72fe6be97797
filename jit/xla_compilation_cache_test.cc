#include "jit/xla_compilation_cache.h"

#include <atomic>
#include <thread>

#include "gtest/gtest.h"
#include "jit/kernels/background_compiler.h"

namespace jit {
namespace {

using Cache = XlaCompilationCache;

class CacheTest : public testing::Test {
 protected:
  Cache::Result Lookup(const std::string& key, CompileMode mode) {
    profile_->CountRun();
    return cache_->Lookup("f", profile_, key, mode, [&]() -> Cache::Job {
      return [this]() -> Cache::Result {
        ++compiles_;
        while (held_) std::this_thread::yield();
        if (!outcome_.ok()) return outcome_;
        return std::make_shared<CompiledFunction>();
      };
    });
  }

  // How many requests it takes to get a program.
  int Requests(const std::string& key, CompileMode mode = CompileMode::kLazy) {
    int count = 1;
    while (*Lookup(key, mode) == nullptr && count < 1000) ++count;
    return count;
  }

  std::shared_ptr<Cache> cache_ = std::make_shared<Cache>(/*max_entries=*/3, /*max_bytes=*/100);
  std::shared_ptr<Cache::Profile> profile_ = std::make_shared<Cache::Profile>();
  std::atomic<int> compiles_{0};
  std::atomic<bool> held_{false};
  absl::Status outcome_;
};

TEST_F(CacheTest, EachModeWaitsForItsOwnNumberOfRequests) {
  EXPECT_EQ(Requests("first"), 1);
  EXPECT_EQ(Requests("second"), 1);
  EXPECT_EQ(Requests("first"), 1);
  EXPECT_EQ(Requests("eager", CompileMode::kEager), 1);
  EXPECT_EQ(Requests("hot", CompileMode::kWhenHot), 3);
  EXPECT_EQ(Requests("never", CompileMode::kNever), 1000);
  EXPECT_EQ(compiles_, 4);
}

TEST_F(CacheTest, MegamorphicFunctionCompilesOnlyWhatTurnsHot) {
  for (int i = 0; i < 11; ++i) EXPECT_EQ(Requests(std::to_string(i)), 1);
  EXPECT_EQ(Requests("hot"), 50);
  EXPECT_TRUE(cache_->stats(*profile_).megamorphic);
}

TEST_F(CacheTest, EachCallerMayBringASignature) {
  for (int i = 0; i < 30; ++i) profile_->AddCaller();
  for (int i = 0; i < 30; ++i) EXPECT_EQ(Requests(std::to_string(i), CompileMode::kWhenHot), 3);
}

TEST_F(CacheTest, RareSignaturesAreForgottenAndNeverCompiled) {
  for (int i = 0; i < 20000; ++i) Lookup(std::to_string(i), CompileMode::kWhenHot).IgnoreError();
  EXPECT_EQ(compiles_, 0);
  EXPECT_EQ(Requests("1", CompileMode::kWhenHot), 3);
  EXPECT_EQ(Requests("19999", CompileMode::kWhenHot), 2);
}

TEST_F(CacheTest, EvictsTheLeastRecentlyUsed) {
  const std::weak_ptr<CompiledFunction> a = *Lookup("a", CompileMode::kStrict);
  const std::weak_ptr<CompiledFunction> b = *Lookup("b", CompileMode::kStrict);
  for (const char* key : {"c", "a", "d"}) Requests(key, CompileMode::kStrict);
  EXPECT_FALSE(a.expired());
  EXPECT_TRUE(b.expired());
  EXPECT_EQ(cache_->size(), 3);

  Requests(std::string(200, 'x'), CompileMode::kStrict);  // Too large, but it is the newest.
  EXPECT_EQ(cache_->size(), 1);
  EXPECT_EQ(cache_->bytes(), 200);
  EXPECT_EQ(cache_->stats(*profile_).evictions, 4);
}

TEST_F(CacheTest, KeepsFailuresButNotInterruptions) {
  outcome_ = absl::CancelledError();
  EXPECT_EQ(Lookup("a", CompileMode::kLazy).status(), outcome_);
  outcome_ = absl::InternalError("no");
  for (int i = 0; i < 3; ++i) EXPECT_EQ(Lookup("a", CompileMode::kLazy).status(), outcome_);
  EXPECT_EQ(compiles_, 2);
}

TEST_F(CacheTest, FallsBackWhileCompilingInTheBackground) {
  held_ = true;
  for (int i = 0; i < 5; ++i) EXPECT_EQ(*Lookup("a", CompileMode::kAsync), nullptr);
  held_ = false;
  AwaitBackgroundCompilations();
  EXPECT_EQ(Requests("a", CompileMode::kAsync), 1);
  EXPECT_EQ(compiles_, 1);
}

TEST_F(CacheTest, StrictCallersShareOneCompilation) {
  held_ = true;
  std::thread threads[4];
  for (auto& thread : threads) {
    thread = std::thread([&] { EXPECT_EQ(Requests("a", CompileMode::kStrict), 1); });
  }
  while (cache_->stats(*profile_).runs < 4) std::this_thread::yield();
  held_ = false;
  for (auto& thread : threads) thread.join();
  EXPECT_EQ(compiles_, 1);
}

}  // namespace
}  // namespace jit
