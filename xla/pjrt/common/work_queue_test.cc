#include "xla/pjrt/common/work_queue.h"

#include <atomic>
#include <memory>
#include <thread>

#include "gtest/gtest.h"

namespace xla {
namespace {

// Notes whether it was cancelled. An endless one waits until it is.
class Probe : public Task {
 public:
  Probe(bool endless, bool* was_cancelled) : endless_(endless), was_cancelled_(was_cancelled) {}

  void Run(const std::atomic<int32_t>& cancelled) override {
    while (endless_ && cancelled == 0) std::this_thread::yield();
    *was_cancelled_ = cancelled != 0;
  }

 private:
  bool endless_;
  bool* was_cancelled_;
};

TEST(WorkQueueTest, InterruptionSparesLaterTasksThoughTheWatchdogComesLate) {
  const auto queue = std::make_shared<WorkQueue>();
  bool earlier_was_cancelled = false;
  bool later_was_cancelled = true;
  const auto earlier = queue->Enqueue(std::make_unique<Probe>(true, &earlier_was_cancelled));
  ASSERT_TRUE(queue->PrepareToWait(earlier, /*may_block=*/false).ok());
  WorkQueue::NoteInterruption();
  const auto later = queue->Enqueue(std::make_unique<Probe>(false, &later_was_cancelled));
  ASSERT_TRUE(queue->PrepareToWait(later, /*may_block=*/false).ok());

  WorkQueue::StartWatchdog();
  ASSERT_TRUE(queue->Await(later, nullptr).ok());
  EXPECT_TRUE(earlier_was_cancelled);
  EXPECT_FALSE(later_was_cancelled);
  queue->Close();
}

// Its answer comes long after the signal, as when another thread holds the GIL.
struct SlowToAnswer : Interruption {
  bool Requested() override {
    WorkQueue::NoteInterruption();
    std::this_thread::sleep_for(std::chrono::milliseconds(700));
    answered_at = std::chrono::steady_clock::now();
    return true;
  }
  const std::atomic<int32_t>* CancelFlag() override { return nullptr; }

  std::chrono::steady_clock::time_point answered_at;
};

TEST(WorkQueueTest, ARunOutlivesTheWaitThatFollowsAnInterruptedOne) {
  const auto queue = std::make_shared<WorkQueue>();
  bool was_cancelled = false;
  const auto ticket = queue->Enqueue(std::make_unique<Probe>(true, &was_cancelled));
  WorkQueue::StartWatchdog();
  SlowToAnswer interruption;
  EXPECT_TRUE(absl::IsCancelled(queue->Await(ticket, &interruption)));

  ASSERT_TRUE(queue->Await(ticket, nullptr).ok());
  EXPECT_TRUE(was_cancelled);
  EXPECT_GT(std::chrono::steady_clock::now() - interruption.answered_at,
            std::chrono::milliseconds(400));
  queue->Close();
}

}  // namespace
}  // namespace xla
