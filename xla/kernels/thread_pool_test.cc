#include "xla/kernels/thread_pool.h"

#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "gtest/gtest.h"
#include "xla/kernels/float_mode.h"
#include "xla/kernels/test_context.h"
#include "xla/kernels/threads.h"

namespace xla {
namespace {

template <typename Body>
void ForEach(ThreadPool& pool, int64_t count, Body body) {
  const auto tasks = [](void* closure, int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) (*static_cast<Body*>(closure))(i);
  };
  pool.ParallelFor(tasks, &body, count);
}

bool RunsEachTaskOnce(ThreadPool& pool, int count) {
  std::vector<int> visits(count);
  ForEach(pool, count, [&](int64_t i) { ++visits[i]; });
  return visits == std::vector<int>(count, 1);
}

// Runs `body` on every thread of the pool, by keeping each in its task until all have one.
template <typename Body>
void OnEveryThread(ThreadPool& pool, Body body) {
  std::atomic<int> arrived{0};
  ForEach(pool, pool.threads(), [&](int64_t) {
    ++arrived;
    while (arrived < pool.threads()) std::this_thread::yield();
    body();
  });
}

TEST(ThreadPoolTest, RunsEachTaskOnce) {
  for (int threads : {1, 2, 3, 64}) {
    ThreadPool pool(threads);
    for (int count : {0, 1, 2, 3, 63, 64, 65, 97, 2049, 100003}) {
      EXPECT_TRUE(RunsEachTaskOnce(pool, count)) << threads << " threads, " << count << " tasks";
    }
  }
}

TEST(ThreadPoolTest, CountsBeyond32Bits) {
  ThreadPool pool(3);
  std::atomic<int64_t> total{0};
  const auto add = [](void* sum, int64_t begin, int64_t end) {
    *static_cast<std::atomic<int64_t>*>(sum) += end - begin;
  };
  pool.ParallelFor(add, &total, (int64_t{1} << 40) + 7);
  EXPECT_EQ(total, (int64_t{1} << 40) + 7);
}

TEST(ThreadPoolTest, WakesEverySleeperInTheCallersFloatMode) {
  ThreadPool pool(23);
  for (uint32_t mode : {kFlushSubnormals, kKeepSubnormals}) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    ScopedFloatMode scope(mode);
    std::atomic<int> right{0};
    OnEveryThread(pool, [&] { right += FloatMode() == mode && HasStackForCompiledCode(); });
    EXPECT_EQ(right, 23);
  }
}

TEST(ThreadPoolTest, ServesMoreCallersThanItHasSlots) {
  ThreadPool pool(4);
  std::atomic<int> wrong{0};
  std::vector<std::thread> callers;
  for (int caller = 0; caller < 12; ++caller) {
    callers.emplace_back([&] {
      for (int count = 0; count < 1000; ++count) wrong += !RunsEachTaskOnce(pool, count);
    });
  }
  for (std::thread& caller : callers) caller.join();
  EXPECT_EQ(wrong, 0);
}

#ifndef __SANITIZE_THREAD__  // It can't follow threads that start after a fork.
TEST(ThreadPoolTest, ForkedChildGetsWorkers) {
  setenv("HLOX_THREADS", "3", 1);
  ASSERT_TRUE(RunsEachTaskOnce(ThreadPool::Default(), 100));
  const pid_t child = fork();
  if (child == 0) {
    std::atomic<int> threads{0};
    OnEveryThread(ThreadPool::Default(), [&] { ++threads; });
    _exit(threads);
  }
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_EQ(WEXITSTATUS(status), 3);
}
#endif

TEST(RunStateTest, NestedLoopHasOneThread) {
  TestContext context(3);
  EXPECT_EQ(ThreadCount(context.get()), 3);
  const auto check = [](void* closure, int64_t, int64_t) {
    auto* context = static_cast<RunContext*>(closure);
    EXPECT_EQ(ThreadCount(context), 1);
    const auto whole = [](void*, int64_t begin, int64_t end) { EXPECT_EQ(end - begin, 50); };
    hlox_parallel_for(context, whole, nullptr, 50);
  };
  hlox_parallel_for(context.get(), check, context.get(), 9);
}

TEST(RunStateTest, KeepsTheFirstFailure) {
  TestContext context;
  EXPECT_EQ(Fail(context.get(), "first"), kFailed);
  Fail(context.get(), "second");
  EXPECT_EQ(context.error(), "first");
}

TEST(RunStateTest, FindsRegisteredSymbols) {
  EXPECT_EQ(LookUpSymbol("hlox_parallel_for"), reinterpret_cast<void*>(&hlox_parallel_for));
  EXPECT_EQ(LookUpSymbol("absent"), nullptr);
}

TEST(ThreadsTest, IgnoresAThreadCountThatIsNotPositive) {
  unsetenv("HLOX_THREADS");
  const int usual = DefaultThreadCount();
  for (const char* text : {"", "0", "-3", "many", "77x"}) {
    setenv("HLOX_THREADS", text, 1);
    EXPECT_EQ(DefaultThreadCount(), usual) << text;
  }
}

TEST(ThreadsTest, LeavingACpuKeepsTheAffinity) {
  cpu_set_t before, after;
  sched_getaffinity(0, sizeof(before), &before);
  LeaveCpu(sched_getcpu());
  sched_getaffinity(0, sizeof(after), &after);
  EXPECT_TRUE(CPU_EQUAL(&before, &after));
}

TEST(ThreadsTest, ReadsBothVersionsOfCgroups) {
  const std::string root = testing::TempDir() + "/cgroups";
  const auto write = [&](const std::string& path, const char* text) {
    std::filesystem::create_directories(std::filesystem::path(root + path).parent_path());
    std::ofstream(root + path) << text;
  };
  write("/version2", "0::/outer/inner\n");
  write("/outer/inner/cpu.max", "max 100000\n");
  EXPECT_EQ(CgroupCpuLimit(root + "/version2", root), std::nullopt);
  write("/outer/cpu.max", "250000 100000\n");
  EXPECT_EQ(CgroupCpuLimit(root + "/version2", root), 3);

  write("/version1", "5:cpuset:/outer\n4:cpu,cpuacct:/job\n");
  write("/cpu,cpuacct/job/cpu.cfs_quota_us", "500000\n");
  write("/cpu,cpuacct/job/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(CgroupCpuLimit(root + "/version1", root), 5);
}

}  // namespace
}  // namespace xla
