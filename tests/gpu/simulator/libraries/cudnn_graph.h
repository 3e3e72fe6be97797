// cuDNN's descriptors, and what a graph of them computes.

#ifndef HLOX_TESTS_GPU_SIMULATOR_LIBRARIES_CUDNN_GRAPH_H_
#define HLOX_TESTS_GPU_SIMULATOR_LIBRARIES_CUDNN_GRAPH_H_

#include "tests/gpu/simulator/libraries/library.h"
#include "xla/kernels/records/cudnn.h"

namespace xla::gpu::simulator {

// A descriptor holds copies of those that it names.
struct Node {
  bool Has(cudnn::Name name) const { return numbers.count(name) || nodes.count(name); }
  const std::vector<int64_t>& Integers(cudnn::Name name) const;
  int64_t Integer(cudnn::Name name) const { return Integers(name).at(0); }
  const std::vector<Node>& All(cudnn::Name name) const;
  const Node& operator[](cudnn::Name name) const { return All(name).at(0); }

  cudnn::Kind kind;
  std::map<cudnn::Name, std::vector<int64_t>> numbers;  // A float is its bits.
  std::map<cudnn::Name, std::vector<Node>> nodes;
};

// What a variant pack gives, by the tensors' ids.
struct Arguments {
  std::map<int64_t, void*> addresses;
  std::map<int64_t, double> scalars;  // Those that are passed by value.
};

Arguments Bind(const Node& graph, const Node& variant_pack);

// Whether it keeps to the limits of real engines on types, sizes and strides.
bool IsSupported(const Node& graph);

void Evaluate(const Node& graph, const Arguments& arguments, bool uses_tf32, Task& task);

}  // namespace xla::gpu::simulator

#endif  // HLOX_TESTS_GPU_SIMULATOR_LIBRARIES_CUDNN_GRAPH_H_
