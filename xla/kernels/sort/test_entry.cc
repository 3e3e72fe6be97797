// Lets the planners' Python tests run a plan with any instruction set and number of threads.

#include <cstdint>
#include <string_view>

#include "xla/kernels/float_mode.h"
#include "xla/kernels/sort/sort.h"
#include "xla/kernels/test_context.h"

extern "C" __attribute__((visibility("default"))) void hlox_run_sort_plan(
    const char* symbol, const char* instruction_set_cap, int threads, bool flush_subnormals,
    void* const* buffers, const int64_t* settings, xla::PredicateFunction predicate) {
  using namespace xla;
  TestContext context(threads);
  const ScopedFloatMode mode(flush_subnormals ? kFlushSubnormals : kKeepSubnormals);
  const sort::Kernels& kernels = sort::ChooseKernels(instruction_set_cap);
  if (std::string_view(symbol) == "hlox_top_k") {
    sort::TopK(kernels, context.get(), buffers, settings);
  } else {
    sort::Sort(kernels, context.get(), buffers, settings, predicate);
  }
}
