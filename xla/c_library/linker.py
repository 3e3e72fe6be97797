"""Makes the static and the shared library with the system's C compiler and binutils."""

from collections.abc import Iterable, Sequence
import os
import pathlib
import shlex
import subprocess

from hlox.xla.backends.common.library import lapack

_RUNTIME = pathlib.Path(__file__).absolute().with_name("runtime")
_LAPACK = ("-llapack", "-lblas")


class LinkError(RuntimeError):
  """One of the system's tools is missing, or has failed."""


def system_libraries(imports: Iterable[str]) -> list[str]:
  """What a program must link after the static library."""
  return [*(_LAPACK if lapack.is_needed_by(imports) else ()), "-lstdc++", "-lm", "-pthread"]


def link(
  folder: pathlib.Path,
  name: str,
  sources: Sequence[str],
  exports: Sequence[str],
  libraries: Sequence[str],
) -> None:
  """Makes libNAME.a and libNAME.so in `folder`, of the files there and what they call."""
  compiler = shlex.split(os.environ.get("CC") or "cc")
  whole = f"{name}.o"
  # One object, whose inner symbols can be made local. The groups go too, since a linker would
  # drop those that it had seen in another model's library.
  _run(
    folder,
    *(*compiler, "-r", "-nostdlib", "-O1", "-fPIC", f"-I{_RUNTIME.parent}", "-o", whole, *sources),
    *(str(_RUNTIME / "libhlox_runtime.a"), "-lgcc", "-Wl,--force-group-allocation"),
  )
  _run(folder, "objcopy", "--strip-debug", *(f"--keep-global-symbol={x}" for x in exports), whole)
  _run(folder, "ar", "rcsD", f"lib{name}.a", whole)
  # Only a C++ compiler comes with libstdc++.so.
  shared = ["-l:libstdc++.so.6" if library == "-lstdc++" else library for library in libraries]
  try:
    _run(
      folder,
      *(*compiler, "-shared", "-o", f"lib{name}.so", whole, *shared),
      f"-Wl,-soname,lib{name}.so,-z,defs",
    )
  except LinkError as error:
    if any(library in libraries and library in str(error) for library in _LAPACK):
      hint = "it needs the system's LAPACK and BLAS, such as Debian's liblapack-dev"
      raise LinkError(f"{hint}: {error}") from None
    raise


def _run(folder: pathlib.Path, *command: str) -> None:
  # The compiler's temporary files are as large as the weights, and are removed with the folder.
  environment = os.environ | {"TMPDIR": str(folder)}
  try:
    done = subprocess.run(
      command, cwd=folder, env=environment, capture_output=True, text=True, errors="replace"
    )
  except OSError as error:
    raise LinkError(
      f"making a library needs a C compiler and binutils, but {command[0]} cannot be run: "
      f"{error.strerror}"
    ) from None
  if done.returncode:
    raise LinkError(
      f"{command[0]} failed: {'; '.join(done.stderr.splitlines()) or done.returncode}"
    )
