// Runs a sweep over attention's scores: the LibraryFunction "hlox_attention". Its settings are
// declared in xla/kernels/records/attention.py.

#include <cstdlib>
#include <memory>

#include "xla/kernels/abi.h"
#include "xla/kernels/attention/kernels.h"
#include "xla/kernels/instruction_sets.h"
#include "xla/kernels/parallel_ranges.h"

namespace xla::attention {
namespace {

// About how long it takes to copy or add a block of rows.
constexpr double kBlockCycles = 1500;
// Tasks with fewer are handed out several at a time.
constexpr int64_t kScoresWorthAThread = kBlock * kBlock;

bool PairsAreFaster([[maybe_unused]] const Kernels& kernels) {
#if defined(__x86_64__)
  return &kernels == &kAvx512 && Bf16PairsAreFaster();
#else
  return false;
#endif
}

void PrepareKeyOperands(const Kernels& kernels, RunContext* context, const Call& call) {
  const auto needs_work = [](const KeyOperand& operand) {
    return operand.bounds != kNowhere || operand.copy != kNowhere;
  };
  if (std::none_of(call.key_operands.begin(), call.key_operands.end(), needs_work)) return;
  const int64_t blocks = Blocks(call.settings.keys);
  const int64_t count = call.settings.batches * call.settings.group * blocks;
  ParallelRanges(context, count, 2 * kBlockCycles, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      for (const KeyOperand& operand : call.key_operands) {
        if (needs_work(operand) && i / blocks % operand.repeats == 0) {
          kernels.prepare(call, operand, i / blocks, i % blocks);
        }
      }
    }
  });
}

void Sweep(const Kernels& kernels, RunContext* context, const Call& call) {
  const Settings& settings = call.settings;
  const int64_t tasks = settings.batches * settings.splits;
  const int64_t scores = settings.group * settings.queries * settings.keys / settings.splits;
  const int64_t together = std::max<int64_t>(1, kScoresWorthAThread / scores);
  ParallelFor(context, (tasks + together - 1) / together, [&](int64_t begin, int64_t end) {
    end = std::min(tasks, end * together);
    for (int64_t i = begin * together; i < end && !call.IsCancelled(); ++i) {
      kernels.sweep(call, i / settings.splits, i % settings.splits);
    }
  });
}

extern "C" RunStatus hlox_attention(RunContext* context, void* const* buffers, const int64_t* words,
                                    PredicateFunction) {
  static const Kernels& kernels = HLOX_BEST_KERNELS(std::getenv("HLOX_CPU"));
  const Settings& settings = records::As<Settings>(words);
  const Call call(settings, buffers, context->cancelled, PairsAreFaster(kernels));
  PrepareKeyOperands(kernels, context, call);
  Sweep(kernels, context, call);
  if (call.IsCancelled()) return kCancelled;
  if (settings.task_sums > 0 && settings.splits > 1) {
    const int64_t blocks = Blocks(settings.keys);
    const double cycles = settings.splits * kBlockCycles;
    ParallelRanges(context, settings.batches * blocks, cycles, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) kernels.gather_sums(call, i / blocks, i % blocks);
    });
  }
  return kOk;
}

[[maybe_unused]] const bool kRegistered =
    RegisterSymbol("hlox_attention", reinterpret_cast<void*>(&hlox_attention));

}  // namespace

Workspace& ThreadWorkspace() {
  thread_local const std::unique_ptr<Workspace> workspace(new Workspace);
  return *workspace;
}

}  // namespace xla::attention
