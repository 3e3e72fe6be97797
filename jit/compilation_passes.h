// The three steps from a graph to one with compiled clusters. This library registers none of them.

#ifndef HLOX_JIT_COMPILATION_PASSES_H_
#define HLOX_JIT_COMPILATION_PASSES_H_

#include "framework/core/graph.h"
#include "framework/core/runtime.h"

namespace jit {

// Gives the nodes of each cluster the attribute _XlaCluster, and lists them together.
absl::Status MarkForCompilation(hlox::Function& function, hlox::Runtime& runtime);

// Moves each cluster into a function that takes constants, args and resources, and calls that.
absl::Status EncapsulateClusters(hlox::Function& function, hlox::Runtime& runtime);

// Replaces each such call with _XlaCompile, a switch to _XlaRun or the call, and _XlaMerge. One
// that must be compiled becomes XlaLaunch.
absl::Status BuildXlaOps(hlox::Function& function, hlox::Runtime& runtime);

}  // namespace jit

#endif  // HLOX_JIT_COMPILATION_PASSES_H_
