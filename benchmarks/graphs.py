"""Measures clustering: its time on large graphs, memory over many shapes, and a step's overhead."""

import argparse
from collections.abc import Callable, Sequence
import os
import pathlib
import random
import resource
import statistics
import time
from typing import Any
from unittest import mock

import numpy as np

from hlox import framework as hf
from hlox.framework.core import defs
from hlox.framework.python import _host

_COMPILE_EVERY_SHAPE = "--tf_xla_enable_lazy_compilation=false --tf_xla_cache_max_entries=100"
_FLOAT = defs.DataType.FLOAT32
# For the node at an index: its op, and the indices of its inputs.
_Rule = Callable[[int, random.Random], tuple[str, Sequence[int]]]
_GRAPHS: dict[str, _Rule] = {
  "a chain": lambda i, _: ("Tanh", [i - 1]),
  "random edges": lambda i, rng: ("AddV2", [i - 1, rng.randrange(i)]),
  "random edges, 5% uncompilable": lambda i, rng: (
    ("Unique", [rng.randrange(i)])
    if rng.random() < 0.05
    else ("AddV2", [max(0, i - rng.randint(1, 20)), rng.randrange(i)])
  ),
  "a chain with 50% uncompilable leaves": lambda i, _: (
    ("Unique", [i - 1]) if i % 2 else ("Tanh", [i - 2])
  ),
  "every tenth uncompilable": lambda i, _: (
    ("AddV2", [i - 1, max(0, i - 7)]) if i % 10 else ("Unique", [i - 1])
  ),
}


def main(argv: Sequence[str] | None = None) -> None:
  parser = argparse.ArgumentParser(prog="graphs", description=__doc__)
  parser.add_argument("--nodes", type=int, default=50_000, help="default: 50,000")
  parser.add_argument("--shapes", type=int, default=10_000, help="default: 10,000")
  flags = parser.parse_args(argv)
  if flags.nodes < 2 or flags.shapes < 50:
    parser.error("it takes at least 2 nodes and 50 shapes")
  _step_overhead()
  _many_shapes(flags.shapes, "")
  _many_shapes(flags.shapes // 10, _COMPILE_EVERY_SHAPE)
  print(f"\n{flags.nodes:,} nodes: marking, and all of pruning, the three passes and planning")
  for name, rule in _GRAPHS.items():
    _large_graph(name, rule, flags.nodes)


def _small_graph() -> tuple[hf.Graph, str]:
  with hf.Graph().as_default() as graph:
    x = hf.placeholder(hf.float32, [None], name="x")
    return graph, hf.reduce_sum(hf.tanh(x * x + 1)).name


def _step_overhead() -> None:
  graph, y = _small_graph()
  feeds = {"x:0": np.ones(4, np.float32)}
  for name, fetch, auto_jit in (
    ("no ops", "x:0", True),
    ("a cluster of 4 ops", y, True),
    ("4 ops compiled alone", y, False),
  ):
    session, seconds = hf.Session(graph, auto_jit=auto_jit), []
    for _ in range(20):
      start = time.perf_counter()
      for _ in range(1000):
        session.run([fetch], feeds)
      seconds.append((time.perf_counter() - start) / 1000)
    print(f"A step of {name}: {statistics.median(seconds) * 1e6:.2f} us")


def _many_shapes(count: int, flags: str) -> None:
  print(f"\n{count:,} shapes, each run twice {flags}")
  graph, y = _small_graph()
  with mock.patch.dict(os.environ, TF_XLA_FLAGS=flags):
    session = hf.Session(graph)
    session.run([])  # The first run reads the flags.
  start = time.perf_counter()
  for size in range(1, count + 1):
    for _ in range(2):
      (got,) = session.run([y], {"x:0": np.zeros(size, np.float32)})
      np.testing.assert_allclose(got, size * np.tanh(1), rtol=1e-4)
    if size % (count // 5) == 0:
      report = session.explain().report
      compiles = sum(f.compilations[-1].number for f in report.functions)
      print(
        f"{size:8,} shapes: {time.perf_counter() - start:5.1f} s, {_resident_mib():.0f} MiB "
        f"resident, {compiles} compiles of the cluster, {report.cache_entries} programs cached"
      )


def _resident_mib() -> float:
  pages = int(pathlib.Path("/proc/self/statm").read_text().split()[1])
  return pages * resource.getpagesize() / 2**20


def _large_graph(name: str, rule: _Rule, size: int) -> None:
  rng = random.Random(0)
  nodes = [defs.NodeDef("n0", "Placeholder", (), (_FLOAT,), {"dtype": _FLOAT})]
  for i in range(1, size):
    op, sources = rule(i, rng)
    attrs: dict[str, Any] = {"T": _FLOAT}
    types: tuple[defs.DataType, ...] = (_FLOAT,)
    if op == "Unique":
      attrs["out_idx"], types = defs.DataType.INT32, (_FLOAT, defs.DataType.INT32)
    nodes.append(
      defs.NodeDef(f"n{i}", op, tuple(defs.Output(f"n{s}") for s in sources), types, attrs)
    )
  read = {source.node for node in nodes for source in node.inputs}
  fetches = [f"{node.name}:0" for node in nodes if node.name not in read]

  session = hf.Session(defs.GraphDef(nodes, {}))
  session.run([])
  start = time.perf_counter()
  # What a first run does before it runs anything.
  _host.prepare(session.runtime, ["n0:0"], fetches, [], lambda value, *_: value)
  seconds = time.perf_counter() - start
  clustering = session.explain().report.clusterings[-1]
  print(
    f"  {name:38} {clustering.microseconds / 1e6:5.2f} s {seconds:5.2f} s "
    f"{len(clustering.clusters()):6,} clusters"
  )


if __name__ == "__main__":
  main()
