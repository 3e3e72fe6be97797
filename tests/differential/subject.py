"""Runs cases in hlox's sessions, op by op or as a cluster."""

from collections.abc import Collection, Sequence
from typing import Any
import warnings

from hlox import framework as hf
from hlox.framework.core import defs
from hlox.framework.core import op_defs
from hlox.framework.core.defs import DataType
from hlox.framework.core.defs import NodeDef
from hlox.framework.core.defs import Output
from hlox.jit.tf2xla.testing import case as case_lib


class Subject:
  """A session on a case's function. The inputs in `constants` are part of its graph."""

  def __init__(
    self, case: case_lib.Case, constants: Collection[int] = (), *, compiled: bool
  ) -> None:
    self._nodes: list[NodeDef] = []
    self._feeds: dict[int, str] = {}
    self._variables: list[str] = []
    self._results: list[str] = []
    self._targets: list[str] = []
    for node in case.function.nodes:
      if node.op == "_Arg":
        number = node.attrs["index"]
        self._add_input(node.name, number, case.inputs[number], number in constants)
      elif node.op == "_Retval":
        self._results.append("{}:{}".format(*node.inputs[0]))
      else:
        self._nodes.append(node._replace(attrs={**node.attrs, "_XlaCompile": compiled}))
        self._targets.append(node.name)
    self._session = hf.Session(defs.GraphDef(self._nodes, case.library), auto_jit=compiled)

  def run(self, inputs: Sequence[Any]) -> list[Any]:
    """The results, and then the last values of the variables."""
    feeds = {name: case_lib.array_of(inputs[number]) for number, name in self._feeds.items()}
    self._session.run([f"{name}/assign" for name in self._variables], feeds)
    with warnings.catch_warnings(action="ignore"):  # Bad shapes make a cluster fall back.
      results, _ = self._session.run([self._results, self._targets], feeds)
    return [*results, *self._session.run([f"{name}/read:0" for name in self._variables])]

  def _add_input(self, name: str, number: int, x: Any, is_constant: bool) -> None:
    value = case_lib.array_of(x)
    dtype = op_defs.data_type(value.dtype)
    source = f"{name}/value" if isinstance(x, case_lib.Var) else name
    if is_constant:
      self._add(source, "Const", value=value, dtype=dtype)
    else:
      self._add(source, "Placeholder", dtype=dtype, shape=defs.StaticShape((-1,) * value.ndim))
      self._feeds[number] = f"{source}:0"
    if isinstance(x, case_lib.Var):
      self._add(name, "VarHandleOp", dtype=dtype)
      self._add(f"{name}/assign", "AssignVariableOp", name, source, dtype=dtype)
      self._add(f"{name}/read", "ReadVariableOp", name, dtype=dtype)
      self._variables.append(name)

  def _add(self, name: str, op: str, *inputs: str, dtype: DataType, **attrs: Any) -> None:
    op_def = op_defs.lookup(op)
    attrs = {**op_def.attrs, **attrs, "dtype": dtype}
    self._nodes.append(
      NodeDef(name, op, tuple(map(Output, inputs)), op_def.output_types(attrs), attrs)
    )
