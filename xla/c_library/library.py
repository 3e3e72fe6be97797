"""Compiles a program to a C library that needs neither Python nor LLVM (docs/c_library.md)."""

from collections.abc import Iterator, Sequence
import contextlib
import dataclasses
import os
import pathlib
import tempfile

from hlox.xla.backends.cpu import compiler
from hlox.xla.backends.cpu import host
from hlox.xla.c_library import glue
from hlox.xla.c_library import header
from hlox.xla.c_library import linker
from hlox.xla.c_library import refusals
from hlox.xla.c_library import signature as signatures
from hlox.xla.client.computation import XlaComputation
from hlox.xla.hlo import ir
from hlox.xla.machine.description import Machine
from hlox.xla.service import layouts
from hlox.xla.service import pass_options
from hlox.xla.service.request import Request

NATIVE = "native"
CPUS = {machine.cpu: machine for machine in host.X86_MACHINES.values()}


def file_names(name: str) -> list[str]:
  return [f"{name}.h", f"lib{name}.so", f"lib{name}.a"]


def write(
  computation: XlaComputation,
  name: str,
  folder: str | os.PathLike[str],
  *,
  cpu: str = NATIVE,
  keep_subnormals: bool = False,
  input_names: Sequence[str] | None = None,
  output_names: Sequence[str] | None = None,
  checks: Sequence[str] = (),
) -> list[pathlib.Path]:
  """Writes NAME.h, libNAME.so and libNAME.a, and returns their paths. A failure writes none.

  Args:
    computation: The program. Its constants are the library's weights.
    name: What the files and the C functions are named after.
    folder: Where the files go. It is made if need be.
    cpu: The processors that the library is for: one of `CPUS`, or those like this one.
    keep_subnormals: Whether subnormal floats are kept, rather than flushed to zero as XLA does.
    input_names: For the header, one for each array of the parameters.
    output_names: The same for the result.
    checks: The messages of a graph's checks. If there are any, the result's last array is their
      status, and a run fails with the message that it names.
  """
  refusals.check_name(name)
  machine = machine_for(cpu)
  module = _as_called_from_c(computation.module)
  refusals.check_ops(module)
  signature = signatures.of_module(module, input_names, output_names, checks)
  options = pass_options.for_request(Request(keep_subnormals=keep_subnormals))
  folder = pathlib.Path(folder)
  with _workplace(folder) as work:
    program, _ = compiler.compile_module(module, options, machine)
    libraries = linker.system_libraries(program.imports)
    with open(work / glue.WEIGHTS_FILE, "wb") as file:
      places = glue.write_weights(program.constants, file)
    source = glue.c_source(
      name, signature, program, places, machine, keep_subnormals=keep_subnormals
    )
    objects = (program.object_code, *program.kernel_objects)
    files = {f"code-{number}.o": code for number, code in enumerate(objects)}
    files["glue.c"] = source.encode()
    files["weights.s"] = glue.assembly(places, machine).encode()
    for file_name, contents in files.items():
      (work / file_name).write_bytes(contents)
    (work / f"{name}.h").write_text(header.text(name, signature, describe(machine), libraries))
    linker.link(work, name, list(files), glue.exports(name), libraries)
    # By renaming, so that a process that has the old library loaded is unharmed.
    return [(work / each).replace(folder / each) for each in file_names(name)]


def machine_for(cpu: str) -> Machine:
  native = host.host_machine()
  known = {NATIVE: native} | {level: m for level, m in CPUS.items() if m.triple == native.triple}
  if cpu not in known:
    raise ValueError(f"the processor must be one of {', '.join(known)}, but is {cpu!r}")
  return known[cpu]


def describe(machine: Machine) -> str:
  extras = machine.features - CPUS.get(machine.cpu, machine).features
  return "+".join([machine.cpu, *sorted(extras)])


def _as_called_from_c(module: ir.Module) -> ir.Module:
  """The caller's arrays are row-major, and it keeps its inputs."""
  module = dataclasses.replace(module, aliases=(), donors=())
  arguments = [parameter.shape.without_layout() for parameter in module.entry.parameters]
  return layouts.apply(module, arguments, module.entry.root.shape.without_layout())


@contextlib.contextmanager
def _workplace(folder: pathlib.Path) -> Iterator[pathlib.Path]:
  """A temporary folder inside `folder`. A failure also removes folders that were made for it."""
  made = [each for each in (folder, *folder.parents) if not each.exists()]
  try:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".hlox-", dir=folder) as work:
      yield pathlib.Path(work).absolute()
  except BaseException:
    for each in made:
      with contextlib.suppress(OSError):
        each.rmdir()
    raise
