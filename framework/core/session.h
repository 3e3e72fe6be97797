// A graph, with its variables.

#ifndef HLOX_FRAMEWORK_CORE_SESSION_H_
#define HLOX_FRAMEWORK_CORE_SESSION_H_

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "framework/core/runtime.h"

namespace hlox {

// The part of a session's graph that one set of feeds and fetches needs, ready to run any number of
// times, on any threads. It must not outlive the session.
class Callable {
 public:
  struct Feed {
    std::string name;
    DataType type;
    StaticShape shape;
  };

  const std::vector<Feed>& feeds() const { return feeds_; }

  // `feeds` are in the order given to Session::Prepare. If one has the wrong type or shape, no node
  // runs. `stats` receives the time and memory of each node.
  absl::StatusOr<Tensors> Run(Tensors feeds, xla::Interruption* interruption = nullptr,
                              StepStats* stats = nullptr) const;

  // The graph as the passes left it.
  const Function& function() const { return executor_->function(); }

 private:
  friend class Session;

  std::vector<Feed> feeds_;
  std::vector<std::string> fetch_names_;
  std::unique_ptr<Executor> executor_;
};

class Session {
 public:
  explicit Session(SessionOptions options = {}) : runtime_(options) {}

  // Its library is where functions are added.
  Runtime& runtime() { return runtime_; }

  // Variables, functions and the Callables that were already prepared are kept.
  absl::Status SetGraph(Graph graph);

  // A feed or fetch is "node:number", or "node" for output 0. A target is a node to run for its
  // effect.
  absl::StatusOr<std::unique_ptr<Callable>> Prepare(const std::vector<std::string>& feeds,
                                                    const std::vector<std::string>& fetches,
                                                    const std::vector<std::string>& targets = {});

 private:
  // The function for Prepare, which also describes the feeds in `callable`.
  absl::StatusOr<Function> Extract(const std::vector<std::string>& feeds,
                                   const std::vector<std::string>& fetches,
                                   const std::vector<std::string>& targets, Callable& callable);
  absl::StatusOr<int> FindNode(const std::string& name) const;
  absl::StatusOr<Output> FindOutput(const std::string& name) const;

  Runtime runtime_;
  std::mutex mutex_;
  Graph graph_;
  std::unordered_map<std::string, int> indices_;
  int num_callables_ = 0;
};

}  // namespace hlox

#endif  // HLOX_FRAMEWORK_CORE_SESSION_H_
