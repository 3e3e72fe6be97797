// Lets the planners' Python tests run a plan with any instruction set and number of threads.

#include <cstdint>

#include "xla/kernels/dense/dense.h"
#include "xla/kernels/float_mode.h"
#include "xla/kernels/test_context.h"

extern "C" __attribute__((visibility("default"))) void hlox_run_dense_plan(
    const char* instruction_set_cap, int threads, bool flush_subnormals, void* const* buffers,
    const int64_t* settings) {
  namespace dense = xla::dense;
  const xla::ScopedFloatMode mode(flush_subnormals ? xla::kFlushSubnormals : xla::kKeepSubnormals);
  xla::TestContext context(threads);
  dense::RunPlan(dense::ChooseInstructionSet(instruction_set_cap), context.get(), buffers,
                 settings);
}
