"""Lowers a whole graph to one HLO module, which needs no session to run."""

from collections.abc import Mapping, Sequence
import contextlib
import dataclasses
import re

from hlox.framework.core.defs import FunctionDef
from hlox.framework.core.defs import NodeDef
from hlox.framework.core.defs import Output
from hlox.framework.core.op_defs import OpError
from hlox.jit.tf2xla import compiler
from hlox.jit.tf2xla import symbolic_compiler
from hlox.jit.tf2xla.symbolic_compiler import Place
from hlox.xla.hlo import emitter
from hlox.xla.hlo import ir

# The examples for all unknown dimensions, so any two may turn out to be one. The first is for most
# graphs, and the others for those that need larger images or shorter sequences.
_EXAMPLES = (64, 512, 4)


def lower(
  name: str,
  nodes: Sequence[NodeDef],
  library: Mapping[str, FunctionDef],
  feeds: Mapping[str, Sequence[int]],
  fetches: Sequence[Output],
  *,
  checked: bool = False,
) -> tuple[ir.Module, Sequence[str]]:
  """A module with a parameter for each feed and a tuple of the fetches, and its checks' messages.

  Args:
    name: The module's.
    nodes: Those that are to run, and those that are fed.
    library: The functions that they call.
    feeds: The dimensions of each node that is fed. A -1 is symbolic, unless the graph decides it.
    fetches: The tensors to return.
    checked: Whether to make TensorFlow's checks, in place of keeping XLA's rules. If there are any,
      their packed `checks.Status` follows the fetches.

  Raises:
    OpError: A node can't be compiled, or not without the value of an unknown dimension.
  """
  function = _function(name, nodes, list(feeds), fetches)
  unknown = [
    Place(number, axis)
    for number, dims in enumerate(feeds.values())
    for axis, size in enumerate(dims)
    if size < 0
  ]
  types = {node.name: node.output_types for node in nodes}

  def lowered(example: int) -> tuple[ir.Module, Sequence[str]]:
    arguments = [
      compiler.Argument(
        compiler.Kind.ARRAY, types[f][0], tuple(example if d < 0 else d for d in dims)
      )
      for f, dims in feeds.items()
    ]
    general = symbolic_compiler.compile_function(
      function, library, arguments, unknown, checked=checked, may_partition=False
    )
    for place, node in general.fixed_by.items():
      feed = list(feeds)[place.argument]
      raise OpError(f"node {node} needs to know dimension {place.position} of '{feed}'")
    compilation = general.compilation
    messages = compilation.failures if compilation.status_position >= 0 else ()
    return _with_every_result(compilation, list(feeds)), messages

  try:
    return lowered(_EXAMPLES[0])
  except OpError:
    for example in _EXAMPLES[1:] if unknown else ():
      with contextlib.suppress(OpError):
        return lowered(example)
    raise


def _function(
  name: str, nodes: Sequence[NodeDef], fed: Sequence[str], fetches: Sequence[Output]
) -> FunctionDef:
  body = [
    NodeDef(node.name, "_Arg", (), node.output_types, {"index": fed.index(node.name)})
    if node.name in fed
    else node
    for node in nodes
  ]
  body += [
    NodeDef(f"_retval/{i}", "_Retval", (x,), (), {"index": i}) for i, x in enumerate(fetches)
  ]
  return FunctionDef(name, body)


def _with_every_result(compilation: compiler.Compilation, feeds: Sequence[str]) -> ir.Module:
  """Adds the results that are constant, and names the parameters."""
  entry = compilation.module.entry
  e = emitter.Emitter(entry.name, [x for x in entry.instructions if x is not entry.root])
  e.parameters = list(entry.parameters)
  for parameter, feed in zip(e.parameters, feeds, strict=True):
    parameter.name = re.sub(r"\W", "_", feed)
  leaves = [
    e.constant(x.value) if x.kind == compiler.Kind.CONSTANT else entry.root.operands[x.position]
    for x in compilation.results
  ]
  if compilation.status_position >= 0:
    leaves.append(entry.root.operands[compilation.status_position])
  return dataclasses.replace(compilation.module, entry=e.finish(e.tuple_of(leaves)))
