// Rewrites of a graph that run once, before it is first executed.

#ifndef HLOX_FRAMEWORK_CORE_PASSES_H_
#define HLOX_FRAMEWORK_CORE_PASSES_H_

#include <functional>
#include <string>

#include "framework/core/graph.h"

namespace hlox {

class Runtime;

// `function` is a session's graph, pruned for one set of feeds (`_Arg`) and fetches (`_Retval`), or
// a copy of a library function that a node is about to call. Every node in it will run, in order.
// A pass leaves it sorted, and may add to the runtime's library. No lock is held, nor the GIL.
using GraphPass = std::function<absl::Status(Function& function, Runtime& runtime)>;

// Passes run by rising `order`. Returns true, for use in an initialiser.
bool RegisterPass(int order, const std::string& name, GraphPass pass);

absl::Status RunPasses(Function& function, Runtime& runtime);

}  // namespace hlox

#endif  // HLOX_FRAMEWORK_CORE_PASSES_H_
