"""What python_bridge.cc calls: the methods of XlaCompiler in xla_compiler.h, on plain tuples."""

from collections.abc import Sequence
import functools
import hashlib
import importlib
import os
import pathlib
from typing import Any
import warnings

from hlox.framework.core import op_defs
from hlox.framework.core.defs import FunctionDef
from hlox.framework.core.defs import NodeDef
from hlox.jit.tf2xla import analysis
from hlox.jit.tf2xla import compiler
from hlox.jit.tf2xla import fallback
from hlox.xla.python import platforms  # noqa: F401  It registers the CPU's compiler.
from hlox.xla.service import cache_entries
from hlox.xla.service import disk_cache
from hlox.xla.service import executable
from hlox.xla.service import stored_form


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
  """The module's proto, the fields of CallingConvention, and the partitioner's report."""
  compilation = compiler.compile_function(
    functions[0],
    {function.name: function for function in functions},
    [compiler.Argument(compiler.Kind(kind), *rest) for kind, *rest in arguments],
    checked=checked,
    may_partition=may_partition,
  )
  spread = compilation.partitioning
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
  )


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


def warn(message: str) -> None:
  warnings.warn(message, FallbackWarning, stacklevel=3)  # At the caller of Session.run.


@functools.cache
def _disk_cache(directory: bytes) -> disk_cache.DiskCache | None:
  return disk_cache.in_folder(pathlib.Path(os.fsdecode(directory)))


def _key(module_proto: bytes) -> str:
  build_id: str = importlib.import_module("hlox.xla.service.cpu").build_id()
  return hashlib.sha256(build_id.encode() + module_proto).hexdigest()
