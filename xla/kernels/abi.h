// The calling convention between the CPU runtime and compiled programs. Generated code depends on
// every detail here: xla/backends/cpu/abi.py is its mirror.

#ifndef HLOX_XLA_KERNELS_ABI_H_
#define HLOX_XLA_KERNELS_ABI_H_

#include <atomic>
#include <cstdint>

namespace xla {

// The device, thread pool, replica and error message of one run. Only the runtime looks inside.
class RunState;

struct RunContext {
  // The leaves of the parameters, then the leaves of the result, then the arena of temporaries.
  // Tokens and empty arrays have an entry that is never read. Outputs and the arena are aligned to
  // 64 bytes, parameters to their element size. An output that aliases a parameter has the same
  // pointer as it; other parameters are never written.
  void* const* buffers;
  // Loops poll this, and return kCancelled once it isn't zero.
  const std::atomic<int32_t>* cancelled;
  RunState* state;
  // The table that a MeasureFunction has filled, if the program has symbolic sizes.
  const int64_t* sizes = nullptr;
};

enum RunStatus : int32_t { kOk = 0, kFailed = 1, kCancelled = 2 };

// A program's one entry point.
using EntryFunction = RunStatus (*)(RunContext* context);

// Takes a table that begins with the values of a program's symbols, and fills in the rest: the
// bytes of the arena, the cycles of a run, each dimension of the parameters and of the result, and
// then what the code reads. Returns 0, or one more than the number of the reason why it cannot run.
using MeasureFunction = int32_t (*)(int64_t* table);

// Does the tasks in [begin, end) of a parallel loop.
using TaskFunction = void (*)(void* closure, int64_t begin, int64_t end);

// Compiled code for a scalar computation that returns pred. It takes a pointer to each parameter.
using PredicateFunction = int32_t (*)(const void* const* parameters);

// A precompiled function that a program calls: a matrix product, a sort, a collective.
//   buffers:   the leaves of the operands, then those of the result, then scratch memory.
//   settings:  integers fixed at compile time, the function's record in xla/kernels/records.
//   predicate: null unless the call has one.
using LibraryFunction = RunStatus (*)(RunContext* context, void* const* buffers,
                                      const int64_t* settings, PredicateFunction predicate);

// Records why the run failed, and returns kFailed. Any thread of the run may call it.
RunStatus Fail(RunContext* context, const char* message);
// The same, with the number of an absl::StatusCode other than kInternal.
RunStatus FailWithCode(RunContext* context, int code, const char* message);

// How many threads a parallel loop started here would have: 1 inside another parallel loop.
int ThreadCount(const RunContext* context);

// Makes `address` available to compiled code as the symbol `name`. Returns true, so that a static
// variable can be initialised with it.
bool RegisterSymbol(const char* name, void* address);

// Runs tasks [0, count) on the calling thread and the pool, and returns when all are done. Each
// thread starts on its own contiguous share, so that loops over the same data find it in the same
// cache, and then helps the others. Inside another parallel loop, it runs on the calling thread.
extern "C" void hlox_parallel_for(RunContext* context, TaskFunction function, void* closure,
                                  int64_t count);

// The same for a `body(begin, end)`, which must not throw.
template <typename Body>
void ParallelFor(RunContext* context, int64_t count, Body body) {
  const TaskFunction task = [](void* closure, int64_t begin, int64_t end) {
    (*static_cast<Body*>(closure))(begin, end);
  };
  hlox_parallel_for(context, task, &body, count);
}

// The same for a loop that may take seconds. It leaves tasks out once the run is cancelled, and
// then returns kCancelled, after which nothing may read what they would have written.
extern "C" RunStatus hlox_long_parallel_for(RunContext* context, TaskFunction function,
                                            void* closure, int64_t count);

}  // namespace xla

#endif  // HLOX_XLA_KERNELS_ABI_H_
