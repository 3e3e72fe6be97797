#ifndef HLOX_JIT_CLUSTERING_SEGMENT_COUNTS_H_
#define HLOX_JIT_CLUSTERING_SEGMENT_COUNTS_H_

#include "framework/core/graph.h"

namespace jit {

// The shape of SegmentSum's result depends on its ids, so it would be compiled for each list of
// them. This gives it and its kin their number of segments as an input, which may be symbolic.
void SeparateSegmentCounts(hlox::Graph& graph);

}  // namespace jit

#endif  // HLOX_JIT_CLUSTERING_SEGMENT_COUNTS_H_
