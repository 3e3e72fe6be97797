#ifndef HLOX_XLA_PJRT_CPU_STORAGE_H_
#define HLOX_XLA_PJRT_CPU_STORAGE_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "xla/kernels/kept_forms.h"
#include "xla/pjrt/common/allocator.h"

namespace xla::cpu {

// The memory of a buffer, shared by the runs and views that use it. An output gets its memory only
// when its run starts, so a long queue holds little.
class Storage {
 public:
  Storage() = default;
  // Memory that `owner` keeps alive, and that is never written.
  Storage(const void* data, std::shared_ptr<void> owner)
      : is_exposed(true), data_(const_cast<void*>(data)), owner_(std::move(owner)) {}
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  ~Storage() {
    if (is_own()) Allocator::Default().Free(data_, bytes_);
  }

  // Does nothing if it has memory.
  absl::Status Allocate(int64_t bytes) {
    if (data_ != nullptr) return absl::OkStatus();
    bytes_ = bytes;
    data_ = Allocator::Default().Allocate(bytes);
    if (data_ != nullptr) return absl::OkStatus();
    return absl::ResourceExhaustedError(absl::StrCat("Out of memory allocating ", bytes, " bytes"));
  }

  void TakeMemoryOf(Storage& donor) {
    bytes_ = donor.bytes_;
    data_ = std::exchange(donor.data_, nullptr);
  }

  void View(std::shared_ptr<Storage> other) {
    is_exposed = other->is_exposed = true;
    data_ = other->data_;
    owner_ = std::move(other);
  }

  void* data() const { return data_; }
  bool is_own() const { return data_ != nullptr && owner_ == nullptr; }

  // Null if its contents could change unseen, as those of memory that others can reach might.
  KeptForms* kept_forms() { return data_ != nullptr && !is_exposed ? &kept_forms_ : nullptr; }

  std::atomic<bool> is_exposed{false};  // Whether anything but a run may write to it.
  absl::Status error;                   // Why the run that was to fill it failed.
  std::mutex placing;  // Held while an output is given memory, which a reader may ask for early.

 private:
  void* data_ = nullptr;
  int64_t bytes_ = 0;
  std::shared_ptr<void> owner_;
  KeptForms kept_forms_;
};

}  // namespace xla::cpu

#endif  // HLOX_XLA_PJRT_CPU_STORAGE_H_
