// What the sessions of one library share. Each part ends with the last session that holds it.

#ifndef HLOX_XLA_C_LIBRARY_RUNTIME_SHARED_H_
#define HLOX_XLA_C_LIBRARY_RUNTIME_SHARED_H_

#include <memory>
#include <vector>

#include "xla/kernels/kept_forms.h"
#include "xla/kernels/thread_pool.h"

namespace xla::c_library {

// The packed forms of each of the model's constants.
std::shared_ptr<std::vector<KeptForms>> SharedForms(int constants);

// A pool that a fork may have left without its threads.
class Workers {
 public:
  // New ones, or for 0 those that fill the machine, which sessions share lest they crowd it.
  static std::shared_ptr<Workers> Get(int threads);

  explicit Workers(int threads);
  ~Workers();

  bool AreInThisProcess() const;
  ThreadPool* pool() const { return pool_; }

 private:
  const int forks_;
  ThreadPool* const pool_;
};

}  // namespace xla::c_library

#endif  // HLOX_XLA_C_LIBRARY_RUNTIME_SHARED_H_
