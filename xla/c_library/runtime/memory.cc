#include "xla/c_library/runtime/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>
#include <utility>

namespace xla::c_library {
namespace {

constexpr int64_t kHugePage = 2 << 20;

std::atomic<int64_t> bytes_in_use{0};

void* Allocate(int64_t bytes) {
  const bool is_huge = bytes >= kHugePage;
  void* data = nullptr;
  if (posix_memalign(&data, is_huge ? kHugePage : kAlignment, bytes) != 0) return nullptr;
  if (is_huge) madvise(data, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  bytes_in_use += bytes;
  return data;
}

void Free(void* data, int64_t bytes) {
  std::free(data);
  bytes_in_use -= bytes;
}

}  // namespace

constexpr FormMemory kFormMemory = {Allocate, Free, [] { return bytes_in_use.load(); }};

Block::~Block() { Free(data_, bytes_); }

char* Block::AtLeast(int64_t bytes) {
  bytes = std::max(bytes, kAlignment);
  if (bytes > bytes_) {
    Free(std::exchange(data_, nullptr), std::exchange(bytes_, 0));
    data_ = Allocate(bytes);
    if (data_ == nullptr) throw std::bad_alloc();
    bytes_ = bytes;
  }
  return static_cast<char*>(data_);
}

}  // namespace xla::c_library
