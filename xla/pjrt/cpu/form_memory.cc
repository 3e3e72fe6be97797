#include "xla/pjrt/cpu/form_memory.h"

#include <pthread.h>

#include <map>
#include <mutex>
#include <utility>

#include "profiler/lib/memory_events.h"
#include "xla/pjrt/common/allocator.h"

namespace xla::cpu {
namespace {

using Constant = std::pair<const void*, int64_t>;

struct Table {
  std::mutex mutex;
  std::map<Constant, std::weak_ptr<KeptForms>> forms;
};

Table& Constants() {
  static Table* const table = [] {
    pthread_atfork([] { Constants().mutex.lock(); }, [] { Constants().mutex.unlock(); },
                   [] { Constants().mutex.unlock(); });
    return new Table;
  }();
  return *table;
}

void Forget(const Constant& constant) {
  std::lock_guard lock(Constants().mutex);
  // Another program may have taken the constant up again since its last one ended.
  const auto found = Constants().forms.find(constant);
  if (found != Constants().forms.end() && found->second.expired()) Constants().forms.erase(found);
}

std::shared_ptr<KeptForms> FormsOf(const Constant& constant) {
  std::lock_guard lock(Constants().mutex);
  std::weak_ptr<KeptForms>& known = Constants().forms[constant];
  std::shared_ptr<KeptForms> forms = known.lock();
  if (forms != nullptr) return forms;
  forms.reset(new KeptForms, [constant](KeptForms* unused) {
    Forget(constant);
    delete unused;
  });
  known = forms;
  return forms;
}

}  // namespace

const FormMemory kFormMemory = {
    [](int64_t bytes) {
      profiler::MemoryOwner owner("tf_op", "packed weights");
      return Allocator::Default().Allocate(bytes);
    },
    [](void* data, int64_t bytes) { Allocator::Default().Free(data, bytes); },
    [] { return Allocator::Default().stats().bytes_in_use; },
};

ConstantForms::ConstantForms(std::shared_ptr<const Executable> executable)
    : owner(std::move(executable)) {
  for (const Constant& constant : owner->info().constants) each.push_back(FormsOf(constant));
}

}  // namespace xla::cpu
