"""Trains a two-layer transformer to continue a repeating phrase.

transformer.hlo holds one training step: (tokens, *weights) -> (loss, *new weights).
"""

import argparse
import pathlib
import time

import numpy as np

from hlox.xla.python import xla_client

VOCABULARY, PHRASE_LENGTH = 32, 4


def train(steps: int, backend_name: str) -> None:
  backend = xla_client.get_local_backend(backend_name)
  text = pathlib.Path(__file__).with_name("transformer.hlo").read_text()

  start = time.perf_counter()
  computation = xla_client.XlaComputation.from_hlo_text(text)
  executable = backend.compile(computation)
  print(f"Compiled the training step for {backend.platform} in {time.perf_counter() - start:.2f} s")

  rng = np.random.default_rng(0)
  shapes = computation.program_shape().parameter_shapes()
  (batch, length), *sizes = (shape.dimensions() for shape in shapes)
  initial = (rng.normal(0, rows**-0.5, (rows, columns)) for rows, columns in sizes)
  weights = [backend.buffer_from_pyval(w.astype(np.float32)) for w in initial]

  for step in range(1, steps + 1):
    # Each batch has new phrases, so the loss falls only if the model learns to look back.
    phrases = rng.integers(VOCABULARY, size=(batch, PHRASE_LENGTH), dtype=np.int32)
    tokens = backend.buffer_from_pyval(phrases[:, np.arange(length) % PHRASE_LENGTH])
    start = time.perf_counter()
    loss, *weights = executable.execute([tokens, *weights])
    value = loss.to_py()  # Waits for the step.
    if step in (1, steps) or step % 20 == 0:
      print(f"step {step:3}  loss {value:.3f}  {(time.perf_counter() - start) * 1e3:.1f} ms")


if __name__ == "__main__":
  parser = argparse.ArgumentParser(description=__doc__)
  parser.add_argument("--steps", type=int, default=200, help="default: 200")
  parser.add_argument("--backend", choices=["cpu", "interpreter"], default="cpu")
  flags = parser.parse_args()
  train(flags.steps, flags.backend)
