// What a caller may choose about one run.

#ifndef HLOX_XLA_PJRT_EXECUTABLE_RUN_OPTIONS_H_
#define HLOX_XLA_PJRT_EXECUTABLE_RUN_OPTIONS_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <vector>

#include "xla/pjrt/ffi/run.h"

namespace xla {

class PjRtBuffer;

// Lets a caller stop waiting, as Ctrl-C does. It is called on the caller's thread, under no lock.
class Interruption {
 public:
  static constexpr std::chrono::milliseconds kPollPeriod{50};

  virtual ~Interruption() = default;

  // Polled during waits. If it is true, the call returns Cancelled.
  virtual bool Requested() = 0;

  // Called before a run of unknown length is queued, since the caller may then wait for it where
  // nothing can be polled. From now on, an interruption calls WorkQueue::NoteInterruption.
  virtual void Watch() {}

  // Called before the caller's thread runs such a program outside any queue. The program stops
  // once the flag isn't zero. May be null.
  virtual const std::atomic<int32_t>* CancelFlag() = 0;
};

struct ExecutableRunOptions {
  Interruption* interruption = nullptr;
  // Whether an interruption only ends the call's waits, so that it still succeeds. That is for a
  // caller that will notice the interruption itself, and must not report anything else.
  bool succeeds_if_interrupted = false;
  // If it isn't null, it receives a token for each device, which is ready when that device's run is
  // over, and holds its error. It may be left empty if every run has already succeeded.
  std::vector<std::unique_ptr<PjRtBuffer>>* completions = nullptr;
  // Whether a donated buffer that uses the caller's memory may be updated there, and not in a copy.
  bool overwrite_donated_views = false;
  // For a caller that will wait anyway: the run may happen on its thread, at once, and so beside or
  // ahead of the device's other runs.
  bool prefer_calling_thread = false;
  std::shared_ptr<const ffi::UserData> ffi_user_data = nullptr;
};

}  // namespace xla

#endif  // HLOX_XLA_PJRT_EXECUTABLE_RUN_OPTIONS_H_
