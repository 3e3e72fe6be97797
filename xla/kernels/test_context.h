// Lets a test call a LibraryFunction without a client.

#ifndef HLOX_XLA_KERNELS_TEST_CONTEXT_H_
#define HLOX_XLA_KERNELS_TEST_CONTEXT_H_

#include <atomic>
#include <string>

#include "xla/kernels/abi.h"
#include "xla/kernels/run_state.h"
#include "xla/kernels/thread_pool.h"

namespace xla {

// A RunContext with a pool of its own.
class TestContext {
 public:
  explicit TestContext(int threads = 1) : pool_(threads) {}

  RunContext* get() { return &context_; }
  const std::string& error() const { return state_.error(); }  // What Fail was told.
  void Cancel() { cancelled_ = 1; }

 private:
  ThreadPool pool_;
  RunState state_{&pool_};
  std::atomic<int32_t> cancelled_{0};
  RunContext context_{nullptr, &cancelled_, &state_};
};

}  // namespace xla

#endif  // HLOX_XLA_KERNELS_TEST_CONTEXT_H_
