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

}  // namespace
}  // namespace xla
