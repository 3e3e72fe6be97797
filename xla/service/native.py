"""What the back ends that generate code share: finding it already made, on disk or in a file."""

from collections.abc import Callable
import dataclasses
import functools
import hashlib
import pathlib
from typing import Any, Generic, TypeVar

from hlox.xla.hlo import ir
from hlox.xla.passes.options import Options
from hlox.xla.service import cache_entries
from hlox.xla.service import disk_cache
from hlox.xla.service import donation
from hlox.xla.service import executable
from hlox.xla.service import pass_options
from hlox.xla.service import shared_literals
from hlox.xla.service import stored_form
from hlox.xla.service.request import Request

_Compiled = TypeVar("_Compiled", bound=executable.Executable)


@dataclasses.dataclass(frozen=True)
class Backend(Generic[_Compiled]):
  """The three things that a back end does in its own way.

  Attributes:
    target: Names the processor that code is now made for.
    compile: Generates code.
    load: Takes up the code of a stored form that has this release's `stamp` for that target.
  """

  target: Callable[[], str]
  compile: Callable[[ir.Module, Request, Options], _Compiled]
  load: Callable[[ir.Module, Request, stored_form.Stored], _Compiled]

  def compile_module(self, module: ir.Module, request: Request) -> _Compiled:
    module = shared_literals.with_shared(donation.alias_donors(module))
    options = pass_options.for_request(request)
    cache = None if options.dump_to else disk_cache.from_environment()
    if cache is None:
      return self.compile(module, request, options)

    anywhere = dataclasses.replace(request, device_ids=())
    settings = f"{release()} {self.target()} {anywhere} {sorted(options.disabled_passes)}\n"
    digest = hashlib.sha256(settings.encode())
    digest.update(executable.protos().to_proto_bytes(module))
    key = digest.hexdigest()
    if stored := cache_entries.read(cache, key):
      return self.load(module, request, stored)
    result = self.compile(module, request, options)
    cache_entries.write(cache, key, result.stored())
    return result

  def restore(self, stored: stored_form.Stored) -> _Compiled:
    """Uses the stored code if it is for this release and processor, and otherwise compiles."""
    module = executable.protos().from_proto_bytes(stored.sections["module"])
    if all(stored.details.get(name) == value for name, value in stamp(self.target()).items()):
      return self.load(shared_literals.with_shared(module), stored.request, stored)
    return self.compile_module(module, stored.request)

  def build_id(self) -> str:
    """Equal in two processes if each can load the other's stored code without compiling."""
    return hashlib.sha256(f"{release()} {self.target()}".encode()).hexdigest()[:16]


def stamp(target: str) -> dict[str, Any]:
  """The details of a stored form that say who can use its code."""
  return {"release": release(), "target": target}


@functools.cache
def release() -> str:
  """A hash of the compiler and the runtime. A version number would miss an edit to either."""
  root = pathlib.Path(__file__).parents[1]
  folders = ("backends", "codegen", "hlo", "interpreter", "machine", "passes", "service", "spmd")
  paths = [p for f in folders for p in (root / f).rglob("*.py") if not p.stem.endswith("_test")]
  digest = hashlib.sha256()
  for path in sorted([*paths, root.parent / "libhlox_core.so"]):
    digest.update(path.read_bytes())
  return digest.hexdigest()
