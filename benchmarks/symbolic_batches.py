"""Times a program for any batch beside one compiled for that batch, on frozen TensorFlow graphs.

The graphs are the seven of `tensorflow_race`, and ResNet-50. Building them needs
`pip install tensorflow-cpu==2.22.1 "numpy<2.6"`.
"""

import argparse
from collections.abc import Sequence
import functools
import importlib
import os
from unittest import mock

import numpy as np

from hlox import framework as hf
from hlox.benchmarks import frozen_graphs
from hlox.benchmarks import machine
from hlox.benchmarks import timing

_MODELS = {build.__name__: build for build in (*frozen_graphs.SMALL, frozen_graphs.resnet50)}
_STATIC, _SYMBOLIC = "--tf_xla_enable_lazy_compilation=false", "--tf_xla_max_hot_sizes=0"


def main(argv: Sequence[str] | None = None) -> None:
  parser = argparse.ArgumentParser(prog="symbolic_batches", description=__doc__)
  parser.add_argument("names", nargs="*", metavar="GRAPH", help=f"of {', '.join(_MODELS)}")
  names = parser.parse_args(argv).names or list(_MODELS)
  if unknown := set(names) - set(_MODELS):
    parser.error(f"there is no graph '{min(unknown)}'")
  try:
    tf = importlib.import_module("tensorflow")
  except ImportError as error:
    parser.error(f"TensorFlow can't be imported ({error}): see --help")
  print(f"{machine.processor()}. Times are medians, in us.")
  print(f"{'Graph':14}{'Batch':>6}{'Static':>12}{'Symbolic':>12}{'Ratio':>8}")
  for graph in frozen_graphs.graphs(tf, [_MODELS[name] for name in names], any_batch=True):
    sessions = [_session(graph, flags) for flags in (_STATIC, _SYMBOLIC)]
    usual = len(next(iter(graph.feeds.values())))
    for batch in 1, usual - 1, usual:
      feeds = {name: x[:batch] if x.ndim else x for name, x in graph.feeds.items()}
      calls = [functools.partial(session.run, graph.fetches, feeds) for session in sessions]
      for want, got in zip(*(call() for call in calls), strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-5, err_msg=graph.name, strict=True)
      static, symbolic = timing.race(calls, timing.Effort())
      times = f"{static * 1e6:12.0f}{symbolic * 1e6:12.0f}"
      print(f"{graph.name:14}{batch:6}{times}{symbolic / static:8.2f}", flush=True)
    programs = [c for f in sessions[1].explain().report.functions for c in f.compilations]
    if any(program.failure or not program.symbolic_sizes for program in programs):
      print(f"{graph.name} was not all symbolic:\n{sessions[1].explain()}")


def _session(graph: frozen_graphs.FrozenGraph, flags: str) -> hf.Session:
  with mock.patch.dict(os.environ, TF_XLA_FLAGS=flags):
    session = hf.Session(hf.load_graph_def(graph.graph_def))
    session.run([])  # The first run reads the flags.
  return session


if __name__ == "__main__":
  main()
