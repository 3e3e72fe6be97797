// Lets the planners' Python tests run a plan with any instruction set and number of threads.

#include <cstdint>
#include <cstdlib>
#include <memory>

#include "xla/kernels/dense/dense.h"
#include "xla/kernels/float_mode.h"
#include "xla/kernels/keeper.h"
#include "xla/kernels/test_context.h"

namespace {

// Keeps a form from the first time that it is asked.
struct EagerKeeper final : xla::Keeper {
  const void* Find(const void*, const Key&, int64_t bytes,
                   const std::function<void(void*)>& fill) override {
    form.reset(std::aligned_alloc(64, xla::dense::RoundUp(bytes, 64)));
    fill(std::memset(form.get(), 0xff, bytes));
    return form.get();
  }

  std::unique_ptr<void, decltype(&std::free)> form{nullptr, std::free};
};

}  // namespace

extern "C" __attribute__((visibility("default"))) void hlox_run_dense_plan(
    const char* instruction_set_cap, int threads, bool flush_subnormals, bool keeps,
    void* const* buffers, const int64_t* settings) {
  namespace dense = xla::dense;
  const xla::ScopedFloatMode mode(flush_subnormals ? xla::kFlushSubnormals : xla::kKeepSubnormals);
  xla::TestContext context(threads);
  EagerKeeper keeper;
  if (keeps) context.get()->state->keeper = &keeper;
  dense::RunPlan(dense::ChooseInstructionSet(instruction_set_cap), context.get(), buffers,
                 settings);
}
