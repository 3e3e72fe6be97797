#include "xla/kernels/run_state.h"

#include <pthread.h>

#include <algorithm>
#include <mutex>

#include "xla/kernels/thread_pool.h"

namespace xla {
namespace {

constexpr int kInternalError = 13;  // In absl::StatusCode.
// A long loop looks at the cancel flag about this many times.
constexpr int64_t kChecksPerLongLoop = 1 << 16;

struct SymbolTable {
  std::mutex mutex;
  std::map<std::string, void*> addresses;
};

SymbolTable& Symbols() {
  static SymbolTable* const table = [] {
    pthread_atfork([] { Symbols().mutex.lock(); }, [] { Symbols().mutex.unlock(); },
                   [] { Symbols().mutex.unlock(); });
    return new SymbolTable;
  }();
  return *table;
}

[[maybe_unused]] const bool kRegistered[] = {
    RegisterSymbol("hlox_parallel_for", reinterpret_cast<void*>(&hlox_parallel_for)),
    RegisterSymbol("hlox_long_parallel_for", reinterpret_cast<void*>(&hlox_long_parallel_for)),
};

}  // namespace

RunState::~RunState() {
  if (used_pool_ != nullptr) used_pool_->EndRun();
}

ThreadPool& RunState::pool() const { return pool_ != nullptr ? *pool_ : ThreadPool::Default(); }

int RunState::threads() const { return ThreadPool::InsideLoop() ? 1 : pool().threads(); }

void RunState::ParallelFor(TaskFunction function, void* closure, int64_t count,
                           int64_t most_threads) {
  // Only the run's own thread can get here first, so tasks never race on this.
  if (count > 1 && most_threads > 1 && threads() > 1) ++shared_loops_;
  if (used_pool_ == nullptr) {
    used_pool_ = &pool();
    used_pool_->BeginRun();
  }
  used_pool_->ParallelFor(function, closure, count, most_threads);
}

void RunState::Fail(int code, const char* message) {
  if (failed_.exchange(true)) return;
  error_ = message;
  error_code_ = code;
}

RunStatus Fail(RunContext* context, const char* message) {
  return FailWithCode(context, kInternalError, message);
}

RunStatus FailWithCode(RunContext* context, int code, const char* message) {
  context->state->Fail(code, message);
  return kFailed;
}

int ThreadCount(const RunContext* context) { return context->state->threads(); }

void hlox_parallel_for(RunContext* context, TaskFunction function, void* closure, int64_t count) {
  context->state->ParallelFor(function, closure, count, count);
}

RunStatus hlox_long_parallel_for(RunContext* context, TaskFunction function, void* closure,
                                 int64_t count) {
  const std::atomic<int32_t>& cancelled = *context->cancelled;
  const int64_t step = count / kChecksPerLongLoop + 1;
  ParallelFor(context, count, [&](int64_t begin, int64_t end) {
    for (; begin < end && cancelled == 0; begin += step) {
      function(closure, begin, std::min(begin + step, end));
    }
  });
  return cancelled == 0 ? kOk : kCancelled;
}

bool RegisterSymbol(const char* name, void* address) {
  std::lock_guard lock(Symbols().mutex);
  Symbols().addresses[name] = address;
  return true;
}

std::map<std::string, void*> RegisteredSymbols() {
  std::lock_guard lock(Symbols().mutex);
  return Symbols().addresses;
}

void* LookUpSymbol(const std::string& name) {
  std::lock_guard lock(Symbols().mutex);
  const auto found = Symbols().addresses.find(name);
  return found == Symbols().addresses.end() ? nullptr : found->second;
}

}  // namespace xla
