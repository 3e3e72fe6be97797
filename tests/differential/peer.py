"""Runs cases on TensorFlow's kernels, in a process of its own since bad inputs can abort it."""

import multiprocessing
from multiprocessing import connection
import os
import re
from typing import Any, NamedTuple

from hlox.jit.tf2xla.testing import record
from hlox.jit.tf2xla.testing.case import Case

_SECONDS_FOR_A_CASE = 60
# It lacks a kernel for the types, or that kernel lacks a feature. That says nothing of the inputs.
_LACKING = re.compile(
  "Could not find device|not in (the )?list of allowed values|No OpKernel|[Oo]nly supports|"
  "(not|n't)( yet| currently)? (support|implemented)|[Uu]nsupported|Unimplemented|"
  "filter_size does not have enough elements"  # The gradient of a grouped convolution.
)


class Outcome(NamedTuple):
  """The outputs of a run, or else its error. With neither, there is nothing to compare with."""

  outputs: list[Any] | None = None
  error: str = ""


class Peer:
  def __init__(self) -> None:
    self._start()

  def _start(self) -> None:
    context = multiprocessing.get_context("spawn")
    self._pipe, theirs = context.Pipe()
    self._process = context.Process(target=_serve, args=(theirs,), daemon=True)
    self._process.start()
    theirs.close()
    self.version: str = self._pipe.recv()

  def run(self, case: Case) -> Outcome:
    self._pipe.send(case._replace(body=print))  # A lambda can't be pickled.
    try:
      if self._pipe.poll(_SECONDS_FOR_A_CASE):
        outcome: Outcome = self._pipe.recv()
        return outcome
    except (EOFError, ConnectionError):
      pass
    self._process.kill()
    self._start()
    return Outcome()


def _serve(pipe: connection.Connection) -> None:
  os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
  tf = record.import_tensorflow()
  # How Multinomial deals its numbers out depends on the number of threads.
  tf.config.threading.set_intra_op_parallelism_threads(1)
  pipe.send(tf.__version__)
  while True:
    case = pipe.recv()
    try:
      outcome = Outcome(record.outputs_of(tf, case))
    except (tf.errors.OpError, ValueError, TypeError) as error:
      text = f"{type(error).__name__}: {error}"
      outcome = Outcome() if _LACKING.search(text) else Outcome(error=text)
    pipe.send(outcome)
