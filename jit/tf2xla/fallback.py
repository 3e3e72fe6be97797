"""Runs one node with no native compile: by its lowering, and the interpreter."""

from collections.abc import Mapping, Sequence
import dataclasses
from typing import Any

from hlox.framework.core.defs import FunctionDef
from hlox.framework.core.defs import NodeDef
from hlox.framework.core.op_defs import OpError
from hlox.jit.tf2xla import checks
from hlox.jit.tf2xla import context
from hlox.jit.tf2xla import functions
from hlox.jit.tf2xla import ops  # noqa: F401
from hlox.jit.tf2xla import values
from hlox.xla.hlo.ir import Instruction
from hlox.xla.interpreter import evaluator

_ENVIRONMENT = evaluator.Environment()  # Shared, so that each run draws new random numbers.


@dataclasses.dataclass(eq=False)
class Variable:
  """A resource input. An op that writes it replaces `value`, and sets `written`."""

  value: Any = None
  written: bool = False


def run(
  node: NodeDef, inputs: Sequence[Any], library: Mapping[str, FunctionDef] | None = None
) -> list[Any]:
  """The node's outputs, as NumPy arrays. They may be strided, read-only views of the inputs.

  Raises:
    OpError: It names the node. No variable has been written.
  """
  c = context.Context("fallback", functions.Library(library or {}))
  c.checks = made = checks.Checks()
  before = {
    x: None if x.value is None else c.literal(x.value) for x in inputs if isinstance(x, Variable)
  }
  handles = {variable: values.Variable(value) for variable, value in before.items()}
  outputs = c.lower(node, [handles[x] if isinstance(x, Variable) else c.literal(x) for x in inputs])
  arrays = [x for x in outputs if isinstance(x, Instruction)]
  if len(arrays) < len(outputs):
    raise OpError(f"node '{node.name}' ({node.op}): only its kernel can return a handle or a list")
  written = [variable for variable in handles if handles[variable].value is not before[variable]]
  status = [made.status.packed(c)] if made.status else []
  root = c.tuple_of([*arrays, *(handles[variable].read() for variable in written), *status])
  results = list(evaluator.evaluate(c.finish(root), [], _ENVIRONMENT))
  if status and (failure := checks.failure(made.messages, results.pop())):
    raise OpError(failure)
  for variable, value in zip(written, results[len(arrays) :], strict=True):
    variable.value, variable.written = value, True
  return results[: len(arrays)]
