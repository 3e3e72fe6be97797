#include "xla/pjrt/cpu/run_state.h"

#include <pthread.h>

#include <mutex>

#include "xla/pjrt/cpu/thread_pool.h"

namespace xla::cpu {
namespace {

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

[[maybe_unused]] const bool kRegistered =
    RegisterSymbol("hlox_parallel_for", reinterpret_cast<void*>(&hlox_parallel_for));

}  // namespace

RunState::~RunState() {
  if (used_pool_ != nullptr) used_pool_->EndRun();
}

ThreadPool& RunState::pool() const { return pool_ != nullptr ? *pool_ : ThreadPool::Default(); }

int RunState::threads() const { return ThreadPool::InsideLoop() ? 1 : pool().threads(); }

void RunState::ParallelFor(TaskFunction function, void* closure, int64_t count) {
  // Only the run's own thread can get here first, so tasks never race on this.
  if (used_pool_ == nullptr) {
    used_pool_ = &pool();
    used_pool_->BeginRun();
  }
  used_pool_->ParallelFor(function, closure, count);
}

void RunState::Fail(const char* message) {
  if (!failed_.exchange(true)) error_ = message;
}

RunStatus Fail(RunContext* context, const char* message) {
  context->state->Fail(message);
  return kFailed;
}

int ThreadCount(const RunContext* context) { return context->state->threads(); }

void hlox_parallel_for(RunContext* context, TaskFunction function, void* closure, int64_t count) {
  context->state->ParallelFor(function, closure, count);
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

}  // namespace xla::cpu
