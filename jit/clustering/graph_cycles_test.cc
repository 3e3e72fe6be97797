#include "jit/clustering/graph_cycles.h"

#include <random>

#include "gtest/gtest.h"

namespace jit {
namespace {

using Edges = std::vector<std::pair<int, int>>;

bool HasIndirectPath(GraphCycles& graph, const Edges& edges, int from, int to, int size) {
  std::vector<bool> reached(size);
  for (bool changed = true; changed;) {
    changed = false;
    for (auto [source, target] : edges) {
      source = graph.Find(source), target = graph.Find(target);
      if (reached[source] && target == to) return true;
      if ((source == from || reached[source]) && target != from && target != to &&
          !reached[target]) {
        changed = reached[target] = true;
      }
    }
  }
  return false;
}

void ExpectOrdered(GraphCycles& graph, const Edges& edges, int size) {
  std::vector<int> position(size, -1);
  int next = 0;
  for (int vertex : graph.TopologicalOrder()) position[vertex] = next++;
  for (auto [from, to] : edges) {
    ASSERT_GE(position[graph.Find(from)], 0);
    ASSERT_LE(position[graph.Find(from)], position[graph.Find(to)]);
  }
}

TEST(GraphCyclesTest, AgreesWithExhaustiveSearch) {
  constexpr int kSize = 40;
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    GraphCycles graph;
    Edges edges;
    for (int vertex = 0; vertex < kSize; ++vertex) {
      std::vector<int> predecessors(vertex == 0 ? 0 : random() % 3);
      for (int& from : predecessors) edges.emplace_back(from = random() % vertex, vertex);
      graph.AddVertex(predecessors);
    }
    for (int attempt = 0; attempt < 60; ++attempt) {
      const int a = graph.Find(random() % kSize), b = graph.Find(random() % kSize);
      if (a == b) continue;
      const bool cyclic =
          HasIndirectPath(graph, edges, a, b, kSize) || HasIndirectPath(graph, edges, b, a, kSize);
      ASSERT_EQ(graph.Merge(a, b), !cyclic);
      ASSERT_EQ(graph.Find(a) == graph.Find(b), !cyclic);
      ExpectOrdered(graph, edges, kSize);
    }
  }
}

TEST(GraphCyclesTest, StaysOrderedWhenManyVerticesMoveToOnePlace) {
  constexpr int kLinks = 5000;
  GraphCycles graph;
  Edges edges;
  int link = graph.AddVertex({}), source = graph.AddVertex({});
  for (int i = 0; i < kLinks; ++i) {
    for (int j = 0; j < 4; ++j) edges.emplace_back(link, graph.AddVertex({link}));
    const int next_source = graph.AddVertex({source});
    const int next = graph.AddVertex({link, next_source});
    edges.insert(edges.end(), {{source, next_source}, {link, next}, {next_source, next}});
    ASSERT_TRUE(graph.Merge(link, next));
    link = next, source = next_source;
  }
  ExpectOrdered(graph, edges, link + 1);
}

}  // namespace
}  // namespace jit
