"""What python_bridge.cc calls: the methods of XlaCompiler in xla_compiler.h, on plain tuples."""

from collections.abc import Callable, Sequence
import functools
import hashlib
import importlib
import os
import pathlib
import sys
from typing import Any
import warnings

from hlox.framework.core import op_defs
from hlox.framework.core.defs import FunctionDef
from hlox.framework.core.defs import NodeDef
from hlox.jit.tf2xla import analysis
from hlox.jit.tf2xla import compiler
from hlox.jit.tf2xla import fallback
from hlox.jit.tf2xla import symbolic_compiler
from hlox.jit.tf2xla.symbolic_compiler import Place
from hlox.xla.hlo import ir
from hlox.xla.hlo import sizes
from hlox.xla.hlo import symbolic
from hlox.xla.python import platforms  # noqa: F401  It registers the CPU's compiler.
from hlox.xla.service import cache_entries
from hlox.xla.service import disk_cache
from hlox.xla.service import executable
from hlox.xla.service import stored_form

_BACKGROUND_SWITCH_SECONDS = 1e-4
_usual_intervals: list[float] = []


class FallbackWarning(RuntimeWarning):
  """A cluster failed to compile, so its ops run one by one."""


def describe(
  node: NodeDef, callees: Sequence[FunctionDef]
) -> tuple[bytes, bool, tuple[int, ...], tuple[int, ...]]:
  """The fields of NodeFacts."""
  facts = analysis.Analysis({function.name: function for function in callees})
  obstacle = facts.obstacle(node)
  try:
    shape_inputs = () if callees else op_defs.lookup(node.op).shape_inputs(len(node.inputs))
    inputs = tuple(facts.constant_inputs(node)), tuple(shape_inputs)
  except op_defs.OpError as error:
    obstacle, inputs = obstacle or str(error), ((), ())
  return obstacle.encode(errors="replace"), facts.is_stateful(node), *inputs


def lower(
  functions: Sequence[FunctionDef], arguments: Sequence[Any], checked: bool, may_partition: bool
) -> tuple[Any, ...]:
  """The module's proto, the fields of CallingConvention, and the two reports."""
  varying = [
    Place(number, index)
    for number, (*_, mask) in enumerate(arguments)
    for index in range(mask.bit_length())
    if mask >> index & 1
  ]
  general = symbolic_compiler.compile_function(
    functions[0],
    {function.name: function for function in functions},
    [compiler.Argument(compiler.Kind(kind), *rest) for kind, *rest, _ in arguments],
    varying,
    checked=checked,
    may_partition=may_partition,
  )
  compilation, spread = general.compilation, general.compilation.partitioning
  return (
    bytes(executable.protos().to_proto_bytes(compilation.module)),
    compilation.parameters,
    tuple((r.kind, r.dtype, r.position, r.value) for r in compilation.results),
    tuple(update._replace(dims=tuple(update.dims)) for update in compilation.updates),
    compilation.has_loops,
    spread.devices,
    spread.parameters,
    spread.outputs,
    spread.report.encode(errors="replace"),
    compilation.status_position,
    tuple(message.encode(errors="replace") for message in compilation.failures),
    general.describe(functions[0]).encode(errors="replace"),
    tuple((number, i) for number, x in enumerate(general.arguments) for i in x.passed),
    _symbols(compilation.module),
  )


def _symbols(module: ir.Module) -> tuple[tuple[bytes, int, int], ...]:
  shapes = enumerate(symbolic.parameter_leaves(module))
  places = {size: (number, axis) for number, x in shapes for axis, size in enumerate(x.dims)}
  return tuple((s.text.encode(), *places[sizes.symbol(*s)]) for s in symbolic.symbols(module))


def hold_forks(pause: Callable[[], None], resume: Callable[[], None]) -> None:
  """Has a fork wait for a background compilation, whose locks would stay taken in the child."""
  # Later hooks run first, and that compilation needs the locks that the driver's hooks take.
  importlib.import_module("hlox.xla.backends.common.llvm_driver")
  os.register_at_fork(before=pause, after_in_parent=resume)


def interpret(
  node: NodeDef, values: Sequence[Any], handles: Sequence[int]
) -> tuple[tuple[Any, ...], tuple[tuple[int, Any], ...]]:
  """The outputs, and for each variable that was written, its input and its new value."""
  variables = {i: fallback.Variable(values[i]) for i in handles}
  outputs = fallback.run(node, [variables.get(i, value) for i, value in enumerate(values)])
  return tuple(outputs), tuple((i, v.value) for i, v in variables.items() if v.written)


def read_stored(directory: bytes, module_proto: bytes) -> bytes:
  cache = _disk_cache(directory)
  stored = cache and cache_entries.read(cache, _key(module_proto))
  if not stored:
    return b""
  stored.sections["module"] = module_proto
  return stored_form.encode(stored)


def write_stored(directory: bytes, module_proto: bytes, stored: bytes) -> None:
  if cache := _disk_cache(directory):
    cache_entries.write(cache, _key(module_proto), stored_form.decode(stored))


def set_in_background(in_background: bool) -> None:
  """Each `Session.run` ends by waiting for the GIL, which Python hands over only every 5 ms."""
  if in_background:
    _usual_intervals.append(sys.getswitchinterval())
    sys.setswitchinterval(min(_usual_intervals[-1], _BACKGROUND_SWITCH_SECONDS))
  else:
    sys.setswitchinterval(_usual_intervals.pop())


def warn(message: str) -> None:
  warnings.warn(message, FallbackWarning, stacklevel=3)  # At the caller of Session.run.


@functools.cache
def _disk_cache(directory: bytes) -> disk_cache.DiskCache | None:
  return disk_cache.in_folder(pathlib.Path(os.fsdecode(directory)))


def _key(module_proto: bytes) -> str:
  build_id: str = importlib.import_module("hlox.xla.service.cpu").build_id()
  return hashlib.sha256(build_id.encode() + module_proto).hexdigest()
