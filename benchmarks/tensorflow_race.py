"""Races warm `Session.run` calls on hlox against TensorFlow's, on seven small frozen graphs.

The ratio takes TensorFlow's better time, with or without its own clustering. Every result is
checked against TensorFlow's. It needs `pip install tensorflow-cpu==2.22.1 "numpy<2.6"`.
"""

import argparse
from collections.abc import Sequence
import functools
import importlib
import os
import statistics
from typing import Any

import numpy as np

from hlox import framework as hf
from hlox.benchmarks import frozen_graphs
from hlox.benchmarks import machine
from hlox.benchmarks import timing


def main(argv: Sequence[str] | None = None) -> None:
  parser = argparse.ArgumentParser(prog="tensorflow_race", description=__doc__)
  parser.parse_args(argv)
  # Without this, TensorFlow clusters nothing on a CPU. For hlox it is the default.
  os.environ["TF_XLA_FLAGS"] = "--tf_xla_cpu_global_jit"
  try:
    tf = importlib.import_module("tensorflow")
  except ImportError as error:
    parser.error(f"TensorFlow can't be imported ({error}): see --help")
  print(f"{machine.processor()}, TensorFlow {tf.__version__}. Times are medians, in us.")
  print(f"{'Graph':14}{'TensorFlow':>12}{'clustered':>12}{'hlox':>12}{'Ratio':>8}")
  ratios = []
  for graph in frozen_graphs.graphs(tf):
    plain, clustered, ours = _race(tf.compat.v1, graph)
    ratios.append(min(plain, clustered) / ours)
    times = "".join(f"{seconds * 1e6:12.0f}" for seconds in (plain, clustered, ours))
    print(f"{graph.name:14}{times}{ratios[-1]:8.1f}", flush=True)
  print(f"{'Geometric mean':50}{statistics.geometric_mean(ratios):8.1f}")


def _race(v1: Any, graph: frozen_graphs.FrozenGraph) -> list[float]:
  levels = v1.OptimizerOptions.OFF, v1.OptimizerOptions.ON_2
  sessions = [_tensorflow_session(v1, graph.graph_def, level) for level in levels]
  sessions.append(hf.Session(hf.load_graph_def(graph.graph_def)))
  calls = [functools.partial(session.run, graph.fetches, graph.feeds) for session in sessions]
  seconds = timing.race(calls, timing.Effort())
  for got, want in zip(calls[-1](), calls[0](), strict=True):
    np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-5, err_msg=graph.name, strict=True)
  return seconds


def _tensorflow_session(v1: Any, graph_def: bytes, jit_level: int) -> Any:
  config = v1.ConfigProto()
  config.graph_options.optimizer_options.global_jit_level = jit_level
  with v1.Graph().as_default():
    v1.import_graph_def(v1.GraphDef.FromString(graph_def), name="")
    return v1.Session(config=config)


if __name__ == "__main__":
  main()
