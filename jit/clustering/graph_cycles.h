// A directed acyclic graph whose vertices can be merged, so long as it stays acyclic.
//
// It keeps a topological order. A path that would close a cycle lies between the two vertices in
// that order, so only that stretch is searched, from both ends in turn. The search that ends first
// settles the matter, so joining a small vertex to one of huge degree is cheap.

#ifndef HLOX_JIT_CLUSTERING_GRAPH_CYCLES_H_
#define HLOX_JIT_CLUSTERING_GRAPH_CYCLES_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace jit {

class GraphCycles {
 public:
  // Vertices are numbered from 0, and each comes after its `predecessors`.
  int AddVertex(const std::vector<int>& predecessors);

  // The vertex that stands for all those that were merged with `vertex`.
  int Find(int vertex);

  // Merges the two unless a path leads from one to the other through a third vertex.
  bool Merge(int first, int second);

  // The vertices that stand for themselves, each after its predecessors.
  std::vector<int> TopologicalOrder() const;

 private:
  enum Direction { kForward, kBackward };
  static constexpr int kNone = -1;

  struct Vertex {
    int parent;
    std::array<std::vector<int>, 2> edges;  // By direction. They may name merged vertices.
    std::array<int, 2> neighbour;           // In the order.
    uint64_t rank;
    uint64_t visited = 0;
  };

  struct Search {
    enum Outcome { kRunning, kExhausted, kFoundPath };
    Direction direction;
    int goal;
    uint64_t stamp;
    std::vector<int> reached;  // It starts with the origin.
    size_t vertex = 0;         // Of `reached`, whose edges are being followed.
    size_t edge = 0;
  };

  Search::Outcome Step(Search& search);
  void Reorder(Search& search);
  void Unlink(int vertex);
  void Insert(int vertex, int after, int before);
  void SpreadRanks(int around);

  std::vector<Vertex> vertices_;
  std::array<int, 2> ends_ = {kNone, kNone};  // The last and the first in the order.
  uint64_t stamps_ = 0;
};

}  // namespace jit

#endif  // HLOX_JIT_CLUSTERING_GRAPH_CYCLES_H_
