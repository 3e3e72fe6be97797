#include "xla/kernels/thread_pool.h"

#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

#include "gtest/gtest.h"
#include "xla/kernels/float_mode.h"
#include "xla/kernels/sharing.h"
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

TEST(ThreadPoolTest, UsesNoMoreThreadsThanTheWorkPaysFor) {
  TestContext context(16);
  struct Seen {
    std::mutex mutex;
    std::set<std::thread::id> threads;
    int64_t tasks = 0;
  } seen;
  const auto note = [](void* closure, int64_t begin, int64_t end) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    Seen& seen = *static_cast<Seen*>(closure);
    std::lock_guard lock(seen.mutex);
    seen.threads.insert(std::this_thread::get_id());
    seen.tasks += end - begin;
  };
  hlox_share_tasks(context.get(), note, &seen, 1000, 3);
  EXPECT_LE(seen.threads.size(), 3);
  EXPECT_EQ(seen.tasks, 1000);
}

TEST(ThreadPoolTest, ASleepingCallerWaitsForEveryShare) {
  ThreadPool pool(5);
  const std::thread::id caller = std::this_thread::get_id();
  std::atomic<int> arrivals{0}, finished{0};
  OnEveryThread(pool, [&] {
    if (std::this_thread::get_id() != caller) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5 * ++arrivals));
    }
    ++finished;
  });
  EXPECT_EQ(finished, 5);
}

TEST(ThreadPoolTest, AStandInGetsTheLoopsThatWouldBeShared) {
  static std::vector<int> widths;
  ThreadPool pool(16, [](const ThreadPool::Units& units, int width) {
    widths.push_back(width);
    EXPECT_TRUE(ThreadPool::InsideLoop());
    for (int64_t unit = 0; unit < units.count(); ++unit) units.Run(unit, unit + 1);
  });
  for (int count : {1, 5, 100003}) EXPECT_TRUE(RunsEachTaskOnce(pool, count));
  EXPECT_EQ(widths, (std::vector<int>{5, 16}));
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

// The ranges that a kernel is called on, in order.
std::vector<std::pair<int64_t, int64_t>> TilesOn(int threads, const TileLayout& layout) {
  struct Seen {
    std::mutex mutex;
    std::set<std::pair<int64_t, int64_t>> ranges;
  } seen;
  const auto note = [](void* closure, int64_t begin, int64_t end) {
    Seen& seen = *static_cast<Seen*>(closure);
    std::lock_guard lock(seen.mutex);
    EXPECT_TRUE(seen.ranges.emplace(begin, end).second);
  };
  hlox_share_tiles(TestContext(threads).get(), note, &seen, &layout, threads);
  return {seen.ranges.begin(), seen.ranges.end()};
}

TEST(SharingTest, TilesShrinkAsThreadsGrow) {
  const TileLayout layout = {1, 64, 0, 8};
  for (const auto& [threads, tiles] : {std::pair{1, 8}, {2, 8}, {8, 8}, {16, 16}, {64, 64}}) {
    EXPECT_EQ(TilesOn(threads, layout).size(), tiles) << threads << " threads";
  }
}

TEST(SharingTest, TilesHaveKnownSizesAndStayWithinARun) {
  const std::set<int64_t> sizes = {7, 4, 2, 1};
  for (int threads : {1, 2, 5, 16}) {
    int64_t next = 0;
    for (const auto& [begin, end] : TilesOn(threads, {3, 20, 1, 7})) {
      EXPECT_EQ(begin, std::exchange(next, end));
      EXPECT_EQ(sizes.count(end - begin), 1);
      EXPECT_TRUE(begin % 21 + (end - begin) <= 20 || (begin % 21 == 20 && end == begin + 1));
    }
    EXPECT_EQ(next, 3 * 21);
  }
}

TEST(SharingTest, CopiesEveryByteAndNoMore) {
  TestContext context(3);
  for (int bytes : {1, 64, 1000, 100003}) {
    for (int parts : {1, 2, 7, 200}) {
      std::vector<char> source(bytes + 1), target(bytes + 1);
      for (int i = 0; i <= bytes; ++i) source[i] = 1 + i % 101;
      hlox_share_copy(context.get(), target.data(), source.data(), bytes, parts);
      source.back() = 0;
      EXPECT_EQ(target, source) << bytes << " bytes in " << parts << " parts";
    }
  }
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
