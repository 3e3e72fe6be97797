#include "xla/c_library/runtime/stack.h"

#include <sys/mman.h>
#include <ucontext.h>

#include <exception>
#include <new>

#include "xla/kernels/threads.h"

namespace xla::c_library {
namespace {

constexpr size_t kGuardBytes = 1 << 20;

struct Job {
  const std::function<void()>& body;
  std::exception_ptr exception = nullptr;
};

thread_local Job* next_job;  // makecontext can pass only ints.

void RunNextJob() {
  Job& job = *next_job;
  try {
    job.body();
  } catch (...) {
    job.exception = std::current_exception();
  }
}

}  // namespace

SpareStack::~SpareStack() {
  if (memory_ != nullptr) munmap(memory_, kThreadStackBytes);
}

void SpareStack::Call(const std::function<void()>& body) {
  if (HasStackForCompiledCode()) return body();
  if (memory_ == nullptr) {
    void* const mapped = mmap(nullptr, kThreadStackBytes, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (mapped == MAP_FAILED) throw std::bad_alloc();
    mprotect(memory_ = mapped, kGuardBytes, PROT_NONE);
  }
  Job job{body};
  next_job = &job;
  ucontext_t caller, callee;
  getcontext(&callee);
  callee.uc_stack.ss_sp = memory_;
  callee.uc_stack.ss_size = kThreadStackBytes;
  callee.uc_link = &caller;
  makecontext(&callee, RunNextJob, 0);
  swapcontext(&caller, &callee);
  next_job = nullptr;
  if (job.exception) std::rethrow_exception(job.exception);
}

}  // namespace xla::c_library
