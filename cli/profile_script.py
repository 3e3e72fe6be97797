"""`hlox profile`, for a Python script. It runs as `python` would run it, with JAX on hlox."""

import argparse
from collections.abc import Iterator
import contextlib
import os
import signal
import sys
import traceback
import types

from hlox.cli import interrupts
from hlox.cli import profile_recording
from hlox.cli import profile_sampler
from hlox.cli.errors import UserError
from hlox.cli.file_kinds import File
from hlox.cli.profile_recording import Recording

_PLATFORM = "hlox"
_OWN_OPTIONS = ("--html", "--xplane", "--xprof", "--trace", "--op", "--by", "--top", "--python")


def record(file: File, flags: argparse.Namespace) -> Recording:
  """However the script ends, what it did until then is reported."""
  name = file.name
  path = os.path.abspath(flags.file)
  try:
    code = compile(file.data, path, "exec", dont_inherit=True)
  except (SyntaxError, ValueError) as error:
    line = getattr(error, "lineno", None)
    raise UserError(f"{name}{f':{line}' if line else ''}: {error.args[0]}") from None
  if not os.environ.get("JAX_PLATFORMS", "").startswith(_PLATFORM):
    os.environ["JAX_PLATFORMS"] = _PLATFORM
  process = os.getpid()
  with _as_main(path, [flags.file, *flags.arguments]) as module:
    with profile_recording.recording(flags) as result:
      with profile_sampler.sampling():
        result.status = _run(code, module)
      if os.getpid() != process:
        sys.exit(result.status)  # The script forked, and only its parent reports.
      _wait_for_jax()
    sys.stdout.flush()
  if result.status == 128 + signal.SIGINT:
    result.notes.append(f"{name} was interrupted")
  elif result.status:
    result.notes.append(f"{name} ended with status {result.status}")
  for option in set(_OWN_OPTIONS) & {word.partition("=")[0] for word in flags.arguments}:
    result.notes.append(f"{option} went to the script; hlox's own options go before {name}")
  return result


@contextlib.contextmanager
def _as_main(path: str, arguments: list[str]) -> Iterator[types.ModuleType]:
  """Afterwards, puts back what the report depends on and the script may have changed."""
  module = types.ModuleType("__main__")
  module.__file__ = path
  before = sys.modules["__main__"], sys.argv, sys.path[:], sys.stdout, sys.stderr
  sys.modules["__main__"], sys.argv = module, arguments
  sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
  try:
    with contextlib.chdir(os.curdir):
      yield module
  finally:
    sys.modules["__main__"], sys.argv, sys.path[:], sys.stdout, sys.stderr = before


def _run(code: types.CodeType, module: types.ModuleType) -> int:
  """Returns the status that `python` would exit with."""
  try:
    with interrupts.catchable():
      exec(code, vars(module))
  except KeyboardInterrupt:
    return 128 + signal.SIGINT
  except SystemExit as request:
    if request.code is None or isinstance(request.code, int):
      return (request.code or 0) % 256
    print(request.code, file=sys.stderr)
    return 1
  except BaseException as error:
    own_frames = error.__traceback__ and error.__traceback__.tb_next
    traceback.print_exception(type(error), error, own_frames)
    return 1
  return 0


def _wait_for_jax() -> None:
  """JAX returns before its work is done."""
  jax = sys.modules.get("jax")
  if jax is not None and sys.modules["jax._src.xla_bridge"].backends_are_initialized():
    for array in jax.live_arrays():
      with contextlib.suppress(RuntimeError):  # The script never asked how that run ended.
        array.block_until_ready()
