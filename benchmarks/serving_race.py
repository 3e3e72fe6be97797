"""Races hlox against TensorFlow on Keras's SavedModels, over a stream of random batch sizes.

Each side first serves two requests, which are timed apart. They then take turns on the rest, so a
size that is new costs whatever it would in a server. Every result is checked against TensorFlow's.
It needs `pip install tensorflow-cpu==2.22.1 "numpy<2.6"`.
"""

import argparse
from collections.abc import Sequence
import functools
import importlib
import os
import statistics
import tempfile
import time
from typing import Any

import numpy as np

from hlox import framework as hf
from hlox.benchmarks import keras_models
from hlox.benchmarks import machine
from hlox.benchmarks import timing

_FIRST_BATCHES = (2, 3)
_TOLERANCE = 1e-3  # Of a result's largest element. The deepest networks have over 100 layers.


def main(argv: Sequence[str] | None = None) -> None:
  parser = argparse.ArgumentParser(prog="serving_race", description=__doc__)
  parser.add_argument("names", nargs="*", metavar="MODEL", help=", ".join(keras_models.MODELS))
  parser.add_argument("--requests", type=int, default=30, help="in the stream (default: 30)")
  parser.add_argument("--keep", metavar="FOLDER", help="export the models there, or reuse them")
  flags = parser.parse_args(argv)
  if unknown := set(flags.names) - keras_models.MODELS.keys():
    parser.error(f"there is no model {min(unknown)!r}")
  try:
    tf = importlib.import_module("tensorflow")
  except ImportError as error:
    parser.error(f"TensorFlow can't be imported ({error}): see --help")
  print(f"{machine.processor()}, TensorFlow {tf.__version__}. Times are in ms.")
  print(f"{'':18}{'Load and first two':>24}{'Mean request':>24}")
  print(f"{'Model':18}" + f"{'TensorFlow':>12}{'hlox':>12}" * 2 + f"{'Ratio':>8}{'Error':>10}")
  ratios = []
  with tempfile.TemporaryDirectory() as temporary:
    for name in flags.names or keras_models.MODELS:
      model, folder = keras_models.MODELS[name], os.path.join(flags.keep or temporary, name)
      if not os.path.exists(folder):
        tf.keras.utils.set_random_seed(0)
        model.build(tf.keras).export(folder, verbose=False)
      starts, means, worst = _race(tf, model, folder, flags.requests)
      ratios.append(means[0] / means[1])
      times = "".join(f"{seconds * 1e3:12.1f}" for seconds in (*starts, *means))
      print(f"{name:18}{times}{ratios[-1]:8.2f}{worst:10.0e}", flush=True)
  print(f"{'Geometric mean':66}{statistics.geometric_mean(ratios):8.2f}")


def _race(
  tf: Any, model: keras_models.Model, folder: str, requests: int
) -> tuple[list[float], list[float], float]:
  """Each side's seconds to start and for a request, and the largest relative error."""
  rng = np.random.default_rng(0)
  sides = (tf.saved_model.load, tf.constant), (hf.load_saved_model, np.asarray)
  starts = []
  loaded: list[Any] = []

  def serve(side: int, batch: Any) -> Any:
    (result,) = loaded[side].signatures["serving_default"](sides[side][1](batch)).values()
    return np.asarray(result)

  for side, (load, _) in enumerate(sides):
    start = time.perf_counter()
    loaded.append(load(folder))
    for count in _FIRST_BATCHES:
      serve(side, model.request(rng, count))
    starts.append(time.perf_counter() - start)
  totals, worst = [0.0, 0.0], 0.0
  for count in rng.integers(model.largest_batch, size=requests) + 1:
    batch, results = model.request(rng, count), []
    for side in range(len(sides)):
      time.sleep(0.01)  # The other side's threads stop spinning.
      seconds, result = timing.timed(functools.partial(serve, side, batch))
      totals[side] += seconds
      results.append(result)
    want, got = results
    scale = float(abs(want).max())
    np.testing.assert_allclose(got, want, 0, _TOLERANCE * scale, equal_nan=False, strict=True)
    worst = max(worst, float(abs(got - want).max()) / scale)
  return starts, [total / requests for total in totals], worst


if __name__ == "__main__":
  main()
