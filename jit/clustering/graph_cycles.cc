#include "jit/clustering/graph_cycles.h"

#include <algorithm>
#include <utility>

namespace jit {
namespace {

constexpr uint64_t kRankLimit = uint64_t{1} << 63;
constexpr uint64_t kRankStep = uint64_t{1} << 30;

}  // namespace

int GraphCycles::AddVertex(const std::vector<int>& predecessors) {
  const int vertex = vertices_.size();
  vertices_.push_back({vertex, {{{}, predecessors}}, {kNone, kNone}, 0});
  for (int from : predecessors) vertices_[Find(from)].edges[kForward].push_back(vertex);
  Insert(vertex, ends_[kForward], kNone);
  return vertex;
}

int GraphCycles::Find(int vertex) {
  while (vertices_[vertex].parent != vertex) {
    vertex = vertices_[vertex].parent = vertices_[vertices_[vertex].parent].parent;
  }
  return vertex;
}

bool GraphCycles::Merge(int first, int second) {
  first = Find(first);
  second = Find(second);
  if (first == second) return true;
  if (vertices_[first].rank > vertices_[second].rank) std::swap(first, second);

  Search searches[] = {{kBackward, first, ++stamps_, {second}},
                       {kForward, second, ++stamps_, {first}}};
  for (int turn = 0;; turn ^= 1) {
    const Search::Outcome outcome = Step(searches[turn]);
    if (outcome == Search::kFoundPath) return false;
    if (outcome == Search::kExhausted) {
      Reorder(searches[turn]);
      return true;
    }
  }
}

// Follows one edge.
GraphCycles::Search::Outcome GraphCycles::Step(Search& search) {
  const int from = search.reached[search.vertex];
  std::vector<int>& edges = vertices_[from].edges[search.direction];
  if (search.edge >= edges.size()) {
    search.edge = 0;
    return ++search.vertex == search.reached.size() ? Search::kExhausted : Search::kRunning;
  }
  const int to = Find(edges[search.edge]);
  if (to == from) {  // Left by an earlier merge.
    edges[search.edge] = edges.back();
    edges.pop_back();
    return Search::kRunning;
  }
  ++search.edge;
  if (to == search.goal) return search.vertex == 0 ? Search::kRunning : Search::kFoundPath;

  Vertex& target = vertices_[to];
  const bool before_goal = target.rank < vertices_[search.goal].rank;
  if (before_goal != (search.direction == kForward) || target.visited == search.stamp) {
    return Search::kRunning;
  }
  const uint64_t other_stamp = search.direction == kForward ? search.stamp - 1 : search.stamp + 1;
  if (target.visited == other_stamp) return Search::kFoundPath;
  target.visited = search.stamp;
  search.reached.push_back(to);
  return Search::kRunning;
}

// Merges the origin into the goal, and moves what the search reached to the goal's far side.
void GraphCycles::Reorder(Search& search) {
  const int origin = search.reached[0], goal = search.goal;
  const bool forward = search.direction == kForward;
  // Each is inserted next to the goal, so the farthest goes first.
  std::sort(search.reached.begin() + 1, search.reached.end(), [&](int a, int b) {
    return vertices_[forward ? b : a].rank < vertices_[forward ? a : b].rank;
  });
  for (int vertex : search.reached) Unlink(vertex);
  for (size_t i = 1; i < search.reached.size(); ++i) {
    const int beyond = vertices_[goal].neighbour[search.direction];
    Insert(search.reached[i], forward ? goal : beyond, forward ? beyond : goal);
  }
  vertices_[origin].parent = goal;
  for (Direction direction : {kForward, kBackward}) {
    std::vector<int> fewer = std::move(vertices_[origin].edges[direction]);
    std::vector<int>& more = vertices_[goal].edges[direction];
    if (fewer.size() > more.size()) fewer.swap(more);
    more.insert(more.end(), fewer.begin(), fewer.end());
  }
}

void GraphCycles::Unlink(int vertex) {
  const auto [next, previous] = vertices_[vertex].neighbour;
  (previous == kNone ? ends_[kBackward] : vertices_[previous].neighbour[kForward]) = next;
  (next == kNone ? ends_[kForward] : vertices_[next].neighbour[kBackward]) = previous;
}

void GraphCycles::Insert(int vertex, int after, int before) {
  vertices_[vertex].neighbour = {before, after};
  (after == kNone ? ends_[kBackward] : vertices_[after].neighbour[kForward]) = vertex;
  (before == kNone ? ends_[kForward] : vertices_[before].neighbour[kBackward]) = vertex;
  const uint64_t low = after == kNone ? 0 : vertices_[after].rank;
  const uint64_t high = before == kNone ? kRankLimit : vertices_[before].rank;
  vertices_[vertex].rank = low + std::min((high - low) / 2, kRankStep);
  if (high - low < 2) SpreadRanks(vertex);
}

// Widens a stretch of the order until it is sparse, and then spaces it evenly.
void GraphCycles::SpreadRanks(int around) {
  std::array<int, 2> outside = vertices_[around].neighbour;
  for (uint64_t count = 1;;) {
    const uint64_t low = outside[kBackward] == kNone ? 0 : vertices_[outside[kBackward]].rank;
    const uint64_t high =
        outside[kForward] == kNone ? kRankLimit : vertices_[outside[kForward]].rank;
    if (const uint64_t step = (high - low) / (count + 1); step > count) {
      int vertex = outside[kBackward] == kNone ? ends_[kBackward]
                                               : vertices_[outside[kBackward]].neighbour[kForward];
      for (uint64_t i = 1; i <= count; ++i, vertex = vertices_[vertex].neighbour[kForward]) {
        vertices_[vertex].rank = low + i * step;
      }
      return;
    }
    for (Direction direction : {kForward, kBackward}) {
      if (outside[direction] == kNone) continue;
      outside[direction] = vertices_[outside[direction]].neighbour[direction];
      ++count;
    }
  }
}

std::vector<int> GraphCycles::TopologicalOrder() const {
  std::vector<int> order;
  for (int v = ends_[kBackward]; v != kNone; v = vertices_[v].neighbour[kForward]) {
    order.push_back(v);
  }
  return order;
}

}  // namespace jit
