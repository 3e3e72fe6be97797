#include "xla/kernels/kept_forms.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <string_view>

namespace xla {
namespace {

constexpr int kMostForms = 256;  // Of one array. They are searched one by one.

std::atomic<uint64_t> runs{0};
std::atomic<int64_t> kept_bytes{0};

// The machine's, or the container's if that is less.
int64_t MemoryLimit() {
  int64_t limit = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const char* path :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (int64_t own; std::ifstream(path) >> own) limit = std::min(limit, own);
  }
  return limit;
}

// Forms get a quarter of the memory at most, and none once arrays take half of it.
bool HasRoomFor(int64_t bytes, const FormMemory& memory) {
  static const int64_t limit = [] {
    const char* const setting = std::getenv("HLOX_KEEP_PACKED_WEIGHTS");
    return setting != nullptr && std::string_view(setting) == "0" ? 0 : MemoryLimit();
  }();
  return kept_bytes + bytes <= limit / 4 && memory.bytes_in_use() + bytes <= limit / 2;
}

}  // namespace

struct KeptForms::Form {
  const FormMemory& memory;
  const int64_t offset;
  const Keeper::Key key;
  const int64_t bytes;
  const uint64_t first_run;
  Form* older;
  std::atomic<bool> is_claimed{false};
  std::atomic<void*> data{nullptr};  // Set once it is filled.
};

KeptForms::~KeptForms() {
  for (Form* form = newest_.load(std::memory_order_acquire); form != nullptr;) {
    if (form->data != nullptr) {
      form->memory.free(form->data, form->bytes);
      kept_bytes -= form->bytes;
    }
    delete std::exchange(form, form->older);
  }
}

const void* KeptForms::Find(const FormMemory& memory, uint64_t run, int64_t offset,
                            const Keeper::Key& key, int64_t bytes,
                            const std::function<void(void*)>& fill) {
  Form* form = newest_;
  for (int passed = 1; form != nullptr && (form->offset != offset || form->key != key); ++passed) {
    if (passed == kMostForms) return nullptr;
    form = form->older;
  }
  if (form == nullptr) {
    // If two threads add the same key, the older entry is never found, and so stays empty.
    form = new Form{memory, offset, key, bytes, run, newest_};
    while (!newest_.compare_exchange_weak(form->older, form)) continue;
    return nullptr;
  }
  if (form->is_claimed || form->first_run == run || !HasRoomFor(bytes, memory) ||
      form->is_claimed.exchange(true)) {
    return form->data;
  }
  void* const data = memory.allocate(bytes);
  if (data == nullptr) return nullptr;
  kept_bytes += bytes;
  fill(data);
  return form->data = data;
}

const void* RunKeeper::Find(const void* array, const Key& key, int64_t bytes,
                            const std::function<void(void*)>& fill) {
  std::call_once(listed_, [&] {
    arrays_ = list_();
    std::sort(arrays_.begin(), arrays_.end(),
              [](const Array& x, const Array& y) { return x.data < y.data; });
    run_ = ++runs;
  });
  const auto after = std::partition_point(arrays_.begin(), arrays_.end(),
                                          [&](const Array& each) { return each.data <= array; });
  if (after == arrays_.begin()) return nullptr;
  const Array& whole = after[-1];
  const int64_t offset = static_cast<const char*>(array) - static_cast<const char*>(whole.data);
  return offset < whole.bytes ? whole.forms->Find(memory_, run_, offset, key, bytes, fill)
                              : nullptr;
}

}  // namespace xla
