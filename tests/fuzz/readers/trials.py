"""Reads a file as the `hlox` command does, and uses whatever loads.

Each trial returns what became of the file, or the message of a clear error. Any exception is a bug.
"""

import argparse
from collections.abc import Callable, Iterator
import contextlib
import functools
import json
import resource
import signal
import warnings

from hlox import framework
from hlox.cli import graphs
from hlox.cli import inputs
from hlox.cli import program as programs
from hlox.cli import run
from hlox.cli.errors import UserError
from hlox.profiler.convert import xplane_reader
from hlox.profiler.convert import xplane_to_tools_data
from hlox.profiler.convert.summary import Summary
from hlox.profiler.report import html_page
from hlox.profiler.report import text
from hlox.xla.hlo import sizes
from hlox.xla.hlo import symbolic
from hlox.xla.hlo.formats import parser
from hlox.xla.hlo.formats import printer
from hlox.xla.hlo.formats import proto
from hlox.xla.python import xla_client

LOADED, RAN = "loaded", "ran"

_NAME = "file"
_MOST_MEMORY = 6 << 30
_MOST_BYTES_TO_RUN = 1 << 22
_RUN_SECONDS = 0.5  # A damaged loop may well be endless.
_NOT_RUN = {"infeed", "outfeed", "custom-call"}


class _Enough(KeyboardInterrupt):
  pass


@contextlib.contextmanager
def _briefly() -> Iterator[None]:
  def interrupt(*_: object) -> None:
    raise _Enough

  signal.signal(signal.SIGVTALRM, interrupt)
  with contextlib.suppress(_Enough):
    signal.setitimer(signal.ITIMER_VIRTUAL, _RUN_SECONDS)
    try:
      yield
    finally:
      signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def _trial(function: Callable[[bytes], str]) -> Callable[[bytes], str]:
  @functools.wraps(function)
  def attempt(data: bytes) -> str:
    resource.setrlimit(resource.RLIMIT_DATA, (_MOST_MEMORY, _MOST_MEMORY))
    try:
      return function(data)
    except UserError as error:
      # These are RuntimeErrors, so the command would have blamed the file for them.
      if isinstance(error.__context__, RecursionError | NotImplementedError):
        raise error.__context__ from None
      if "INTERNAL" in str(error):
        raise
      return str(error)

  return attempt


@_trial
def program(data: bytes) -> str:
  loaded = programs.parse(_NAME, data)
  module = loaded.module
  parser.parse_module(printer.print_module(module))
  proto.from_proto_bytes(proto.to_proto_bytes(module))
  instructions = [i for computation in module.computations() for i in computation.instructions]
  size = sum(sizes.typical(leaf.bytes) for i in instructions for leaf in i.shape.leaves())
  runnable = size < _MOST_BYTES_TO_RUN and _NOT_RUN.isdisjoint(i.opcode for i in instructions)
  for name in ("cpu",) if symbolic.symbols(module) else ("cpu", "interpreter"):
    backend = xla_client.get_local_backend(name)
    with programs.blaming(_NAME):
      executable = loaded.compile(backend)
      if runnable:
        with _briefly():
          run.execute(loaded, backend, executable, inputs.random(loaded, 0))
  return RAN if runnable else LOADED


@_trial
def graph(data: bytes) -> str:
  warnings.filterwarnings("ignore", ".* failed to compile, and runs op by op")
  loaded = graphs.load(_NAME, data)
  flags = argparse.Namespace(fetch=[], inputs=[], seed=0)
  fetches = graphs.fetches(_NAME, loaded, flags)
  with _briefly(), contextlib.suppress(MemoryError), graphs.blaming(_NAME):
    feeds = graphs.feeds(_NAME, loaded, fetches, flags)
    for auto_jit in (False, True):
      with framework.Session(loaded, auto_jit=auto_jit) as session:
        session.run(fetches, feeds)
    return RAN
  return LOADED


@_trial
def profile(data: bytes) -> str:
  try:
    summary = Summary(xplane_reader.read(data))
  except xplane_reader.ProfileError as error:
    return str(error)
  text.render(summary).encode()
  html_page.render(summary).encode()
  for tool in xplane_to_tools_data.TOOLS:
    json.loads(xplane_to_tools_data.convert([data], tool))
  return RAN
