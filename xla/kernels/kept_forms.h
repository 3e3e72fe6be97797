// What library functions have made of a program's arguments and constants: packed weights. A form
// is made when an array comes back in a second run, and is freed with the array.

#ifndef HLOX_XLA_KERNELS_KEPT_FORMS_H_
#define HLOX_XLA_KERNELS_KEPT_FORMS_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <utility>
#include <vector>

#include "xla/kernels/keeper.h"

namespace xla {

// Where forms get their memory.
struct FormMemory {
  void* (*allocate)(int64_t bytes);  // Aligned to 64 bytes, or null.
  void (*free)(void* data, int64_t bytes);
  int64_t (*bytes_in_use)();  // By arrays and forms together.
};

// The forms of one array. It takes no lock, so no run waits for another, and a fork is safe.
class KeptForms {
 public:
  KeptForms() = default;
  KeptForms(const KeptForms&) = delete;
  KeptForms& operator=(const KeptForms&) = delete;
  ~KeptForms();

  // As Keeper::Find, for the run with this number, and the part of the array from byte `offset`.
  const void* Find(const FormMemory& memory, uint64_t run, int64_t offset, const Keeper::Key& key,
                   int64_t bytes, const std::function<void(void*)>& fill);

 private:
  struct Form;
  std::atomic<Form*> newest_{nullptr};
};

// The Keeper of one run.
class RunKeeper final : public Keeper {
 public:
  struct Array {
    const void* data;
    int64_t bytes;
    KeptForms* forms;
  };
  using Arrays = std::vector<Array>;

  // `list` gives the arrays that cannot change. Most runs never call it.
  RunKeeper(const FormMemory& memory, std::function<Arrays()> list)
      : memory_(memory), list_(std::move(list)) {}

  const void* Find(const void* array, const Key& key, int64_t bytes,
                   const std::function<void(void*)>& fill) override;

 private:
  const FormMemory& memory_;
  std::function<Arrays()> list_;
  std::once_flag listed_;
  Arrays arrays_;  // By address.
  uint64_t run_ = 0;
};

}  // namespace xla

#endif  // HLOX_XLA_KERNELS_KEPT_FORMS_H_
