// What a session's kernels and passes share.

#ifndef HLOX_FRAMEWORK_CORE_RUNTIME_H_
#define HLOX_FRAMEWORK_CORE_RUNTIME_H_

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "framework/core/executor.h"
#include "framework/core/graph.h"
#include "framework/core/resources.h"

namespace hlox {

struct SessionOptions {
  // Asks whichever passes are linked in to compile what they can.
  bool auto_jit = true;
};

class Runtime {
 public:
  explicit Runtime(SessionOptions options) : options_(options) {}

  const SessionOptions& options() const { return options_; }
  FunctionLibrary& library() { return library_; }
  ResourceManager& resources() { return resources_; }

  // Runs the passes, and plans what they leave.
  absl::StatusOr<std::unique_ptr<Executor>> Prepare(Function function);

  // The executor of a library function, which is prepared once and lasts as long as the runtime.
  absl::StatusOr<const Executor*> Instantiate(const std::string& name);

 private:
  const SessionOptions options_;
  FunctionLibrary library_;
  ResourceManager resources_;
  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<Executor>> executors_;
};

// A library function that a kernel calls. It is prepared by the first call, if there ever is one.
class Callee {
 public:
  Callee(Runtime& runtime, std::string name) : runtime_(runtime), name_(std::move(name)) {}

  // As Executor::Run.
  absl::Status Call(Tensors& values, Step& step);

 private:
  Runtime& runtime_;
  const std::string name_;
  std::atomic<const Executor*> executor_{nullptr};
};

}  // namespace hlox

#endif  // HLOX_FRAMEWORK_CORE_RUNTIME_H_
