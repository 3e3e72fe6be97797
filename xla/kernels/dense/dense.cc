#include "xla/kernels/dense/dense.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <limits>

#include "xla/kernels/abi.h"
#include "xla/kernels/dense/kernels.h"
#include "xla/kernels/dense/weights.h"
#include "xla/kernels/dense/workspace.h"
#include "xla/kernels/instruction_sets.h"
#include "xla/kernels/records/dense.h"

namespace xla::dense {
namespace {

// A task must be worth waking a thread, and moving its data to another core.
constexpr int64_t kMinTaskCycles = 12'000;
// Once a loop is shared, a further thread costs much less than the second did.
constexpr int64_t kMinThreadCycles = 3'000;
// More tasks than threads let the others make up for one that is late or slow.
constexpr int64_t kTasksPerThread = 4;
// A run is cancelled only between tasks, so none may take more than a part of a second.
constexpr int64_t kMaxTaskCycles = 1'000'000'000;

// Share `index` of `count` nearly equal shares of [0, size), cut at multiples of `grain`.
Range Share(int64_t size, int64_t index, int64_t count, int64_t grain = 1) {
  if (count == 1) return {0, size};
  const auto cut = [&](int64_t i) {
    return i == count ? size : std::min(size, (size * i / count + grain / 2) / grain * grain);
  };
  return {cut(index), cut(index + 1)};
}

// Into how many shares a product's batches, rows and columns are cut.
struct Grid {
  int64_t batches = 1, rows = 1, columns = 1;
};

// What a grid cuts up.
struct Work {
  int64_t cycles, splits, batches, rows, columns, column_grain;
  bool streams;
};

// Finds the grid that finishes soonest. Cutting the rows makes each task read or pack all of its
// columns of B again, and cutting the columns does the same for A.
Grid ChooseGrid(const Work& work, int64_t threads) {
  constexpr double kRowsPerReadOfB = 10, kColumnsPerReadOfA = 12;
  const int64_t batches = work.batches, column_grain = work.column_grain;
  const int64_t most_tasks =
      std::max(work.cycles / kMinTaskCycles, std::min(threads, work.cycles / kMinThreadCycles));
  const int64_t panels = CeilDiv(work.columns, column_grain);
  Grid best;
  if (work.streams) {  // Memory is fastest where each thread has long rows.
    const int64_t wanted = CeilDiv(std::min(threads, most_tasks), work.splits);
    best.batches = std::min(batches, wanted);
    best.columns = std::min(panels, CeilDiv(wanted, best.batches));
    return best;
  }
  double best_time = std::numeric_limits<double>::infinity();
  for (int64_t rounds = 1; rounds <= kTasksPerThread; rounds *= 2) {
    const int64_t wanted = CeilDiv(std::min(threads * rounds, most_tasks), work.splits);
    Grid grid;
    grid.batches = std::min(batches, wanted);
    const int64_t per_batch = CeilDiv(wanted, grid.batches);
    for (grid.columns = 1; grid.columns <= std::min(panels, per_batch); ++grid.columns) {
      grid.rows = std::min(CeilDiv(per_batch, grid.columns), CeilDiv(work.rows, 8));
      const int64_t tasks = work.splits * grid.batches * grid.rows * grid.columns;
      const int64_t columns = std::min(CeilDiv(panels, grid.columns) * column_grain, work.columns);
      const double task_time = CeilDiv(batches, grid.batches) *
                               (CeilDiv(work.rows, grid.rows) + kRowsPerReadOfB) *
                               (columns + kColumnsPerReadOfA);
      // Threads never finish together: expect to wait for part of one more task.
      const double time = task_time * (CeilDiv(tasks, threads) + 0.1);
      if (time < best_time) best = grid, best_time = time;
    }
  }
  return best;
}

class Runner {
 public:
  Runner(const InstructionSet& instruction_set, RunContext* context, void* const* buffers)
      : instruction_set_(instruction_set), context_(context), buffers_(buffers) {}

  RunStatus Run(const Step& step, const Product& product) const {
    const Axes& batch_axes = product.batch();
    const Kernels& kernels = KernelsFor(product.c);
    const auto multiply = product.method == Method::kOuter   ? kernels.outer_product
                          : product.method == Method::kInner ? kernels.inner_product
                                                             : kernels.stream_product;
    const int64_t c_bytes = ElementBytes(product.c.type);
    const int64_t column_grain = kColumnGrainBytes / (c_bytes == 8 ? 8 : 4);
    const char* a = Address(product.a);
    const char* b = Address(product.b);
    char* c = Address(product.c);
    char* partials = product.splits > 1 ? Address(product.partials) : nullptr;
    const Word word = ChooseWord(instruction_set_, product);
    const KeptB kept = FindKeptB(instruction_set_, context_, product, word, b);
    const bool streams = product.method == Method::kStream;
    const int64_t depth_grain = streams ? kDepthGrain / 2 : kDepthGrain;

    // A task takes the same share of every piece, so the borders of an image go with its middle.
    const auto run_task = [&](const Grid& grid, const Grid& index, int64_t split) {
      char* sums = split == 0 ? c : partials + (split - 1) * product.partial_size * c_bytes;
      ProductTask task;
      task.product = &product;
      task.word = word;
      task.kept = kept;
      task.epilogue = GivenEpilogue(product.epilogue_chunk);
      task.batch_axes = &batch_axes;
      task.batches = Share(batch_axes.size, index.batches, grid.batches);
      const Range columns = Share(product.columns.size, index.columns, grid.columns, column_grain);
      // The first piece fetches a panel of kept weights, and the others find it in the cache.
      const bool by_panel = kept.data != nullptr && product.piece_count > 1 &&
                            kept.words * kept.panels * kColumnGrainBytes > kBlockBytes;
      const int64_t step = by_panel ? column_grain : columns.end - columns.begin;
      for (int64_t n = columns.begin; n < columns.end; n += step) {
        task.columns = {n, std::min(n + step, columns.end)};
        for (const Piece& piece : product.pieces()) {
          task.row_axes = &piece.rows();
          task.depth_axes = &piece.depth();
          const int64_t rows = task.row_axes->size;
          task.rows = Share(rows, index.rows, grid.rows, rows >= grid.rows * 512 ? kRowGrain : 4);
          if (task.rows.begin == task.rows.end) continue;
          task.depth = Share(task.depth_axes->size, split, product.splits, depth_grain);
          task.start = piece.start;
          task.a = a + piece.start.a * ElementBytes(product.a.type);
          task.b = b + piece.start.b * ElementBytes(product.b.type);
          task.c = sums + piece.start.c * c_bytes;
          multiply(task);
        }
      }
    };

    return RunGrid({step.cycles, product.splits, batch_axes.size, product.most_rows,
                    product.columns.size, column_grain, streams},
                   run_task);
  }

  RunStatus Run(const Step& step, const Winograd& winograd) const {
    WinogradTask whole;
    whole.winograd = &winograd;
    whole.a = reinterpret_cast<const float*>(Address(winograd.a));
    whole.b = reinterpret_cast<const float*>(Address(winograd.b));
    whole.c = reinterpret_cast<float*>(Address(winograd.c));
    whole.weights =
        FindWeightTerms(instruction_set_, context_, winograd, whole.b, Address(winograd.terms));
    whole.epilogue = GivenEpilogue(winograd.epilogue_chunk);
    const int64_t patches = winograd.images.size * CeilDiv(winograd.down.outputs, 2) *
                            CeilDiv(winograd.across.outputs, 2);
    const int64_t grain = kColumnGrainBytes / sizeof(float);
    const auto run_task = [&](const Grid& grid, const Grid& index, int64_t) {
      WinogradTask task = whole;
      task.patches = Share(patches, index.rows, grid.rows);
      task.columns = Share(winograd.outputs, index.columns, grid.columns, grain);
      if (task.columns.begin < task.columns.end) instruction_set_.winograd_patches(task);
    };
    return RunGrid({step.cycles, 1, 1, patches, winograd.outputs, grain, false}, run_task);
  }

  void Run(const Step& step, const Copy& copy) const {
    const int64_t blocks = copy.repeat().size * CeilDiv(copy.rows.size, kCopyBlockRows) *
                           CeilDiv(copy.columns.size, kCopyBlockColumns);
    const char* a = Address(copy.a);
    char* c = Address(copy.c);
    Spread(step, blocks, 1, [&](Range share) { KernelsFor(copy.c).copy(copy, a, c, share); });
  }

  void Run(const Step& step, const Zero& zero) const {
    char* c = Address(zero.c);
    Spread(step, zero.bytes, 64,
           [&](Range share) { std::memset(c + share.begin, 0, share.end - share.begin); });
  }

  void Run(const Step& step, const Sum& sum) const {
    const char* a = Address(sum.a);
    char* c = Address(sum.c);
    Spread(step, sum.size, 16, [&](Range share) { KernelsFor(sum.c).sum(sum, a, c, share); });
  }

 private:
  void* Given(Buffer buffer) const { return buffers_[static_cast<int>(buffer)]; }

  Epilogue GivenEpilogue(int64_t chunk) const {
    if (chunk == 0) return {};
    return {reinterpret_cast<TaskFunction>(Given(Buffer::kEpilogue)),
            const_cast<void**>(buffers_) + static_cast<int>(Buffer::kClosure), chunk};
  }

  // Calls `run_task(grid, index, split)` for each task, on as many threads as the work is worth.
  template <typename Function>
  RunStatus RunGrid(const Work& work, Function run_task) const {
    // A stream leaves little to move between cores, and each core adds its own reads of memory.
    const int64_t threads = Threads(work.streams ? 2 * work.cycles : work.cycles);
    const int64_t rounds = CeilDiv(work.cycles + 1, threads * kMaxTaskCycles);
    if (threads * rounds == 1) {
      for (int64_t split = 0; split < work.splits; ++split) run_task({}, {0, 0, 0}, split);
      return kOk;
    }
    const Grid grid = ChooseGrid(work, threads * rounds);
    const int64_t per_batch = grid.rows * grid.columns, per_split = grid.batches * per_batch;
    const auto is_cancelled = [&] { return rounds > 1 && *context_->cancelled != 0; };
    ParallelFor(context_, work.splits * per_split, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end && !is_cancelled(); ++i) {
        run_task(grid, {i % per_split / per_batch, i % per_batch / grid.columns, i % grid.columns},
                 i / per_split);
      }
    });
    return is_cancelled() ? kCancelled : kOk;
  }

  // Only for the calling thread, since the local scratch memory is its own.
  char* Address(const Array& array) const {
    void* base =
        array.buffer == Buffer::kLocalScratch ? ThreadWorkspace().scratch : Given(array.buffer);
    return static_cast<char*>(base) + array.byte_offset;
  }

  const Kernels& KernelsFor(const Array& result) const {
    return result.type == Type::kF64 ? instruction_set_.f64 : instruction_set_.f32;
  }

  int Threads(int64_t cycles) const {
    return cycles < 2 * kMinTaskCycles ? 1 : ThreadCount(context_);
  }

  // Calls `function` on shares of [0, size), on as many threads as the step is worth.
  template <typename Function>
  void Spread(const Step& step, int64_t size, int64_t grain, Function function) const {
    const int threads = Threads(step.cycles);
    if (threads == 1) return function(Range{0, size});
    const int64_t tasks = std::min(threads * kTasksPerThread, step.cycles / kMinTaskCycles);
    ParallelFor(context_, tasks, [&](int64_t begin, int64_t end) {
      function(
          Range{Share(size, begin, tasks, grain).begin, Share(size, end - 1, tasks, grain).end});
    });
  }

  const InstructionSet& instruction_set_;
  RunContext* const context_;
  void* const* const buffers_;
};

extern "C" RunStatus hlox_dense(RunContext* context, void* const* buffers, const int64_t* settings,
                                PredicateFunction) {
  static const InstructionSet& instruction_set = ChooseInstructionSet(std::getenv("HLOX_CPU"));
  return RunPlan(instruction_set, context, buffers, settings);
}

[[maybe_unused]] const bool kRegistered =
    RegisterSymbol("hlox_dense", reinterpret_cast<void*>(&hlox_dense));

}  // namespace

const InstructionSet& ChooseInstructionSet(const char* cap) { return HLOX_BEST_KERNELS(cap); }

RunStatus RunPlan(const InstructionSet& instruction_set, RunContext* context, void* const* buffers,
                  const int64_t* settings) {
  using records::As;
  const Runner runner(instruction_set, context, buffers);
  while (true) {
    const Step& step = As<Step>(settings);
    switch (step.kind) {
      case Kind::kEnd:
        return kOk;
      case Kind::kProduct:
        if (runner.Run(step, As<Product>(End(step))) != kOk) return kCancelled;
        break;
      case Kind::kWinograd:
        if (runner.Run(step, As<Winograd>(End(step))) != kOk) return kCancelled;
        break;
      case Kind::kCopy:
        runner.Run(step, As<Copy>(End(step)));
        break;
      case Kind::kZero:
        runner.Run(step, As<Zero>(End(step)));
        break;
      case Kind::kSum:
        runner.Run(step, As<Sum>(End(step)));
        break;
    }
    settings += step.words;
  }
}

}  // namespace xla::dense
