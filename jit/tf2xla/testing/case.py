"""A case to compare with TensorFlow, the inputs that cases are made of, and the stored outputs."""

from collections.abc import Callable, Mapping, Sequence
import hashlib
import json
import lzma
import math
import pathlib
from typing import Any, NamedTuple

import numpy as np

from hlox.framework.core import op_defs
from hlox.framework.core.defs import DataType
from hlox.framework.core.defs import FunctionDef
from hlox.framework.core.defs import NodeDef
from hlox.jit.tf2xla.testing import functions

STORED = pathlib.Path(__file__).with_name("tensorflow_outputs.json.xz")
NAN, INF = math.nan, math.inf


class Var(NamedTuple):
  """An input that is a variable. Its last value counts as one more output."""

  value: Any


def array_of(x: Any) -> Any:
  """The value of an input."""
  return x.value if isinstance(x, Var) else x


class Case(NamedTuple):
  """A function, and what to call it with.

  Attributes:
    body: What the function was traced from. See `functions.Builder`.
    fails: Whether TensorFlow refuses the inputs.
  """

  name: str
  function: FunctionDef
  library: functions.Library
  inputs: Sequence[Any]
  body: Callable[..., Any]
  fails: bool = False

  def only_node(self) -> NodeDef | None:
    """The node whose outputs are the results, if there is no other."""
    nodes = [node for node in self.function.nodes if node.op not in ("_Arg", "_Retval")]
    results = sum(node.op == "_Retval" for node in self.function.nodes)
    return nodes[0] if len(nodes) == 1 and results == len(nodes[0].output_types) else None

  def key(self) -> str:
    """Changes with the nodes and the inputs, so that no case meets the outputs of another."""
    arrays = map(array_of, self.inputs)
    nodes = [node for function in self.library.values() for node in function.nodes]
    text = (
      [(x.dtype.name, x.shape, x.tobytes()) for x in arrays],
      [(n.op, n.inputs, sorted((k, str(v)) for k, v in n.attrs.items())) for n in nodes],
    )
    return f"{self.name}-{hashlib.sha256(repr(text).encode()).hexdigest()[:8]}"


def program(name: str, body: Callable[..., Any], *inputs: Any, fails: bool = False) -> Case:
  """A case of several nodes. See `functions.Builder`."""
  given = [
    Var(functions.array(x.value)) if isinstance(x, Var) else functions.array(x) for x in inputs
  ]
  types = [DataType.RESOURCE if isinstance(x, Var) else op_defs.data_type(x.dtype) for x in given]
  library: functions.Library = {}
  return Case(name, functions.function(body, types, library), library, given, body, fails)


def case(op: str, /, *inputs: Any, fails: bool = False, **attrs: Any) -> Case:
  """A case of one node."""
  return program(op, lambda g, *xs: g.add(op, *xs, **attrs), *inputs, fails=fails)


def integers(*dims: int, low: int = -9, high: int = 10, seed: int = 0) -> Any:
  """NumPy never changes what RandomState draws."""
  return np.random.RandomState([seed, *dims]).randint(low, high, dims).astype(np.int32)


def floats(*dims: int, seed: int = 0) -> Any:
  """Eighths in (-2, 2), which every float type holds, and whose sums store compactly."""
  return np.asarray(integers(*dims, low=-15, high=16, seed=seed) / 8, np.float32)


def positive(*dims: int, seed: int = 0) -> Any:
  return np.asarray(abs(floats(*dims, seed=seed)) + np.float32(0.25))


def of(data_type: DataType, values: Any) -> Any:
  return np.asarray(values).astype(op_defs.numpy_dtype(data_type))


def save(outputs: Mapping[str, Sequence[Any]], path: pathlib.Path) -> None:
  rows = {
    key: [(op_defs.data_type(x.dtype).name, x.shape, x.tobytes().hex()) for x in arrays]
    for key, arrays in outputs.items()
  }
  path.write_bytes(lzma.compress(json.dumps(rows, sort_keys=True).encode()))


def load() -> dict[str, list[Any]]:
  """TensorFlow's outputs, by the key of the case."""
  return {
    key: [
      np.frombuffer(bytes.fromhex(data), op_defs.numpy_dtype(DataType[name])).reshape(dims)
      for name, dims, data in arrays
    ]
    for key, arrays in json.loads(lzma.decompress(STORED.read_bytes())).items()
  }
