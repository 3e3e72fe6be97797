// Which dimensions are expected to differ from run to run, before any run.

#ifndef HLOX_JIT_CLUSTERING_VARYING_DIMS_H_
#define HLOX_JIT_CLUSTERING_VARYING_DIMS_H_

#include "framework/core/graph.h"

namespace jit {

// Sets kVaryingDimsAttr. Of a feed, it has the dimensions that its placeholder leaves unknown. Of
// what is computed from such a feed, it has the first: a wrong guess costs only speed.
void MarkVaryingDims(hlox::Graph& graph);

}  // namespace jit

#endif  // HLOX_JIT_CLUSTERING_VARYING_DIMS_H_
