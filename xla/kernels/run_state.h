// The runtime's side of abi.h.

#ifndef HLOX_XLA_KERNELS_RUN_STATE_H_
#define HLOX_XLA_KERNELS_RUN_STATE_H_

#include <atomic>
#include <map>
#include <string>

#include "xla/kernels/abi.h"

namespace xla {

class Keeper;
struct Replica;
class ThreadPool;

class RunState {
 public:
  // A null `pool` stands for the default one, which then starts only if the run needs it.
  explicit RunState(ThreadPool* pool = nullptr, Replica* replica = nullptr)
      : pool_(pool), replica_(replica) {}
  ~RunState();
  RunState(const RunState&) = delete;
  RunState& operator=(const RunState&) = delete;

  int threads() const;
  void ParallelFor(TaskFunction function, void* closure, int64_t count, int64_t most_threads);

  // The run's device and peers. Null in a test of kernels.
  Replica* replica() const { return replica_; }

  Keeper* keeper = nullptr;  // Null if nothing outlives the run.
  // How many of the run's loops have been offered to other threads. The profiler watches it.
  int64_t shared_loops() const { return shared_loops_; }

  // Keeps the first message. Read it only after the run.
  void Fail(int code, const char* message);
  bool failed() const { return failed_.load(); }
  const std::string& error() const { return error_; }
  int error_code() const { return error_code_; }

 private:
  ThreadPool& pool() const;

  ThreadPool* const pool_;
  Replica* const replica_;
  ThreadPool* used_pool_ = nullptr;
  int64_t shared_loops_ = 0;
  std::atomic<bool> failed_{false};
  std::string error_;
  int error_code_ = 0;
};

// What has been passed to RegisterSymbol.
std::map<std::string, void*> RegisteredSymbols();
void* LookUpSymbol(const std::string& name);  // Null if there is none.

}  // namespace xla

#endif  // HLOX_XLA_KERNELS_RUN_STATE_H_
