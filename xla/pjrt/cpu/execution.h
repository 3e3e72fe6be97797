#ifndef HLOX_XLA_PJRT_CPU_EXECUTION_H_
#define HLOX_XLA_PJRT_CPU_EXECUTION_H_

#include <atomic>
#include <memory>
#include <utility>
#include <vector>

#include "xla/pjrt/common/bound_run.h"
#include "xla/pjrt/cpu/form_memory.h"
#include "xla/pjrt/cpu/guard_pages.h"
#include "xla/pjrt/cpu/storage.h"
#include "xla/service/compiler.h"

namespace xla::cpu {

class RunTrace;

// A program, and what has been learnt from running it.
class Program {
 public:
  Program(std::shared_ptr<Executable> executable, GuardPages guard_pages,
          std::shared_ptr<const ConstantForms> forms);

  const Executable& executable() const { return *executable_; }
  const ProgramInfo& info() const { return executable_->info(); }

  // Whether a run takes less time than handing it to another thread would.
  bool IsShort() const;
  // Whether a run is expected to end before a person would press Ctrl-C.
  bool IsBrief() const;
  // Whether a run's length is known, and is one that is worth waiting for.
  bool IsBounded() const;
  // How long a run may take before it counts as stuck. Zero until one has finished.
  std::chrono::nanoseconds Patience() const;

  ffi::Sites& ffi_sites() { return ffi_sites_; }

 private:
  friend class Execution;

  const std::shared_ptr<Executable> executable_;
  const GuardPages guard_pages_;
  std::vector<int64_t> output_bytes_;
  std::vector<int> donors_;  // For each output, the parameter that it aliases, or -1.
  bool timed_;
  std::atomic<int64_t> nanoseconds_;  // Of the last run, or a guess before the first.
  std::atomic<bool> has_finished_{false};
  ffi::Sites ffi_sites_;
  const std::shared_ptr<const ConstantForms> constant_forms_;
};

// One run of a program on one device.
class Execution final : public BoundRun<Program, Storage> {
 public:
  Execution(std::shared_ptr<Program> program, Replica replica);
  ~Execution() override;

  // Adds an output with no memory, which only takes the run's error.
  std::shared_ptr<Storage> AddCompletion() { return completion_ = std::make_shared<Storage>(); }

  void OverwriteDonatedViews(bool overwrite) { overwrite_views_ = overwrite; }

  // Leaves any error in status() and in each output.
  void Run(const std::atomic<int32_t>& cancelled) override;
  const absl::Status& status() const { return status_; }

 private:
  absl::Status PrepareMemory(Storage& arena, void** buffers);
  RunKeeper::Arrays UnchangingArrays() const;
  absl::Status CallEntry(void* const* buffers, const std::atomic<int32_t>& cancelled,
                         RunTrace* trace);

  std::shared_ptr<Storage> completion_;
  bool overwrite_views_ = false;
  absl::Status status_;
};

}  // namespace xla::cpu

#endif  // HLOX_XLA_PJRT_CPU_EXECUTION_H_
