// One run on one device: its memory, and the launching of its steps.

#ifndef HLOX_XLA_PJRT_GPU_EXECUTION_H_
#define HLOX_XLA_PJRT_GPU_EXECUTION_H_

#include <memory>

#include "xla/pjrt/common/bound_run.h"
#include "xla/pjrt/gpu/buffer.h"
#include "xla/pjrt/gpu/loaded_program.h"
#include "xla/pjrt/gpu/starting_line.h"

namespace xla::gpu {

// What the devices of one run share. The first two are null unless its program blocks.
struct Peers {
  std::shared_ptr<StartingLine> starting_line;  // Null if this process has only one of them.
  std::shared_ptr<Rendezvous> rendezvous;       // Null if other processes have any.
  ffi::Run ffi;
};

class Execution final : public BoundRun<LoadedProgram, Storage> {
 public:
  Execution(std::shared_ptr<LoadedProgram> program, const Peers& peers);
  ~Execution() override;

  // It has no memory, and is defined when the run is over.
  const std::shared_ptr<Storage>& completion() const { return completion_; }

  // Whether an argument has the wrong layout, which only the device's own thread may mend.
  bool needs_relayout() const { return !relayouts_.empty(); }

  // Finds memory for the outputs and the arena. `holders` is how many references to a donated
  // argument's storage are the run's own, so that it may take the memory. It changes no argument.
  absl::Status Reserve(int holders);
  // Needs the device's `launching`. Errors also go to the outputs.
  absl::Status Launch(const std::atomic<int32_t>& cancelled);

  // Does both, for the queue.
  void Run(const std::atomic<int32_t>& cancelled) override;

 private:
  absl::Status Relayout(const std::atomic<int32_t>& cancelled);
  absl::StatusOr<std::shared_ptr<Event>> Issue(const std::atomic<int32_t>& cancelled);
  absl::Status Finish(absl::StatusOr<std::shared_ptr<Event>> end);

  const std::shared_ptr<StartingLine> starting_line_;
  const std::shared_ptr<Storage> completion_ = std::make_shared<Storage>();
  std::shared_ptr<void> arena_;
};

}  // namespace xla::gpu

#endif  // HLOX_XLA_PJRT_GPU_EXECUTION_H_
