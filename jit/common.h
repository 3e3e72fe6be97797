// The names that the passes and the kernels agree on.

#ifndef HLOX_JIT_COMMON_H_
#define HLOX_JIT_COMMON_H_

namespace jit {

// Set by the user. True clusters a node even without auto-clustering, and false never does.
inline constexpr char kXlaCompileAttr[] = "_XlaCompile";
// Set by the user. Nodes of different scopes are in different clusters.
inline constexpr char kXlaScopeAttr[] = "_XlaScope";
// On a call: it is compiled whole, or fails.
inline constexpr char kXlaMustCompileAttr[] = "_XlaMustCompile";

// Set by marking: the name of the node's cluster.
inline constexpr char kXlaClusterAttr[] = "_XlaCluster";
// Set by encapsulation, on a cluster's call: how many of its first arguments must be constants.
inline constexpr char kXlaNumConstantArgsAttr[] = "_XlaNumConstantArgs";

// On a node that may be compiled: for each input, a mask of the dimensions that are to vary.
inline constexpr char kVaryingDimsAttr[] = "_XlaVaryingDims";

// On XlaLaunch and _XlaCompile.
inline constexpr char kFunctionAttr[] = "function";
inline constexpr char kConstantTypesAttr[] = "Tconstants";
inline constexpr char kMustCompileAttr[] = "must_compile";

}  // namespace jit

#endif  // HLOX_JIT_COMMON_H_
