"""Varies a case at random: its types, sizes and attributes once, and its values for each run."""

from collections.abc import Iterator
import contextlib
import dataclasses
import math
from typing import Any

import numpy as np

from hlox.framework.core import op_defs
from hlox.framework.core.defs import DataType
from hlox.framework.core.defs import NodeDef
from hlox.jit.tf2xla import analysis
from hlox.jit.tf2xla.testing import case as case_lib
from hlox.jit.tf2xla.testing.case import Case

_FLOATS = (DataType.FLOAT16, DataType.BFLOAT16, DataType.FLOAT32, DataType.FLOAT64)
_TYPES = (*_FLOATS * 3, *op_defs.ELEMENT_TYPES)
_SIZES = (0, 0, 1, 2, 5, 17, 40, 3000)
_MOST_ELEMENTS = 40_000
_ORDINARY = (0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 1.5, 2.5, 6.0)
_EXTREME = (1e-3, 1e-10, -1e-17, 1e-30, 20.0, -20.0, 100.0, -100.0, 1e4, -1e10, 1e30)
_NOT_FINITE = (math.nan, math.inf, -math.inf)

Generator = np.random.Generator


@dataclasses.dataclass
class Variation:
  """A function, and inputs for several runs of it.

  Attributes:
    constants: The inputs that every run shares, and that the graph holds as constants.
    is_seeded: Whether each run goes on with a random sequence.
  """

  runs: list[Case]
  constants: set[int]
  is_seeded: bool


def vary(template: Case, rng: Generator, runs: int) -> Variation:
  """Raises OpError if the new types don't fit the op's signature."""
  arrays = [case_lib.array_of(x) for x in template.inputs]
  settings = _settings(template)
  node = template.only_node()
  attrs = _attributes(node, rng) if node and len(template.library) == 1 else None
  if rng.random() < 0.5:
    arrays = _resized(arrays, settings, rng)
  if rng.random() < 0.15 and settings:
    number = rng.choice(sorted(settings))
    arrays[number] = _nudged(arrays[number], rng)
  if rng.random() < 0.5:
    arrays = _retyped(arrays, settings, node, rng)
  constants = {i for i in range(len(arrays)) if rng.random() < 0.15}
  first = _with_values(arrays, settings, rng)
  later = [_with_values(arrays, settings, rng) for _ in range(runs - 1)]
  cases = []
  for drawn in first, *later:
    drawn = [first[i] if i in constants else x for i, x in enumerate(drawn)]
    inputs = [
      case_lib.Var(x) if isinstance(old, case_lib.Var) else x
      for old, x in zip(template.inputs, drawn, strict=True)
    ]
    if node and attrs is not None:
      cases.append(case_lib.case(node.op, *inputs, **attrs))
    else:
      cases.append(case_lib.program(template.name, template.body, *inputs))
  return Variation(cases, constants, is_seeded="seed2" in (attrs or ()))


def widened(case: Case) -> Case:
  """The case on the same values as float32, or as float64 if they are that already."""
  names = {case_lib.array_of(x).dtype.name for x in case.inputs}
  wider = {"float16": "float32", "bfloat16": "float32"}
  if names.isdisjoint(wider):
    wider = {"float32": "float64", "complex64": "complex128"}

  def widen(x: Any) -> Any:
    if isinstance(x, case_lib.Var):
      return case_lib.Var(widen(x.value))
    return x.astype(wider.get(x.dtype.name, x.dtype))

  return case_lib.program(case.name, case.body, *map(widen, case.inputs))


def at_elements(case: Case, chosen: Any) -> Case:
  """An elementwise case on the elements at some flat positions of its output."""
  inputs = (x.flat[chosen] for x in np.broadcast_arrays(*case.inputs))
  return case_lib.program(case.name, case.body, *inputs)


def _settings(case: Case) -> set[int]:
  """The inputs that are shapes, axes, counts and the like, which only ever change a little."""
  found = set(analysis.Analysis(case.library).constant_arguments(case.function))
  ops = [op_defs.lookup(n.op) for n in case.function.nodes if n.op not in ("_Arg", "_Retval")]
  if any(op.uncompilable or op.name.endswith("While") for op in ops):
    for number, x in enumerate(map(case_lib.array_of, case.inputs)):
      if x.dtype.kind == "i" and x.size < 5:
        found.add(number)
  return found


def _attributes(node: NodeDef, rng: Generator) -> dict[str, Any]:
  op_def = op_defs.lookup(node.op)
  implied = {name for arg in op_def.inputs for name in (arg.type, arg.count)}
  attrs = {key: value for key, value in node.attrs.items() if key not in implied}
  attrs.pop("resize_if_index_out_of_bounds", None)
  for key, value in attrs.items():
    if key == "seed2":
      attrs[key] = int(rng.integers(1 << 62))  # Eager TensorFlow keeps one kernel for each seed.
    elif key == "DstT":
      attrs[key] = _TYPES[rng.integers(len(_TYPES))]
    elif rng.random() < 0.8:
      continue
    elif isinstance(value, bool):
      attrs[key] = not value
    elif type(value) is int and key != "seed":
      attrs[key] = value + int(rng.choice([-1, 1]))
    elif isinstance(value, float):
      attrs[key] = float(np.float32(value * rng.choice([0, 0.3, -1, 7])))
    elif value in ("SAME", "VALID") if isinstance(value, str) else False:
      attrs[key] = "VALID" if value == "SAME" else "SAME"
  return attrs


def _resized(arrays: list[Any], settings: set[int], rng: Generator) -> list[Any]:
  """Changes one size wherever it occurs, so that the inputs are likely still to fit together."""
  sizes = sorted({d for i, x in enumerate(arrays) if i not in settings for d in x.shape})
  if not sizes:
    return arrays
  old, new = rng.choice(sizes), rng.choice(_SIZES)
  resized = []
  for i, x in enumerate(arrays):
    dims = [new if d == old else d for d in x.shape]
    if math.prod(dims) > _MOST_ELEMENTS:
      return arrays
    if i not in settings:
      x = np.resize(x, dims)
    elif x.ndim == 1 and x.size == old and rng.random() < 0.5:
      x = np.sort(np.resize(x, dims))  # They may be the ids of segments.
    elif x.dtype.kind == "i" and rng.random() < 0.5:
      x = np.where(x == old, new, x).astype(x.dtype)
    resized.append(x)
  with contextlib.suppress(ValueError):
    if math.prod(np.broadcast_shapes(*(x.shape for x in resized))) > _MOST_ELEMENTS:
      return arrays
  return resized


def _nudged(x: Any, rng: Generator) -> Any:
  x = x.copy()
  if x.size and x.dtype.kind in "if":
    x.flat[rng.integers(x.size)] += rng.choice([-3, -2, -1, 1, 2, 5])
  return x


def _retyped(
  arrays: list[Any], settings: set[int], node: NodeDef | None, rng: Generator
) -> list[Any]:
  """Gives another type to the inputs that share one."""
  if node:
    kinds = [arg.type for arg in op_defs.lookup(node.op).input_args(len(arrays))]
    kinds = ["T" if kind == "resource" else kind for kind in kinds]
  else:
    kinds = ["T" if x.dtype == np.float32 else "" for x in arrays]
  free = [i for i, kind in enumerate(kinds) if kind[:1].isupper() or kind == "dtype"]
  if not free:
    return arrays
  chosen = free[0] if rng.random() < 0.7 else rng.choice(free)
  dtype = op_defs.numpy_dtype(_TYPES[rng.integers(len(_TYPES))])
  if arrays[chosen].dtype.kind == "i" and (chosen in settings or rng.random() < 0.5):
    dtype = np.dtype(np.int64)
  return [_cast(x, dtype) if kind == kinds[chosen] else x for x, kind in zip(arrays, kinds)]


def _cast(x: Any, dtype: Any) -> Any:
  if x.dtype.kind == "c" and dtype.kind != "c":
    x = x.real
  if dtype.kind in "iu" and x.dtype.kind not in "iub":
    x = (np.nan_to_num(x.astype(np.float64), posinf=9, neginf=-9) * 4).astype(np.int64)
  with np.errstate(all="ignore"):
    return np.asarray(x.astype(dtype))


def _with_values(arrays: list[Any], settings: set[int], rng: Generator) -> list[Any]:
  """Each run goes as far as one level: ordinary values, extreme ones, or NaN and infinities."""
  level = rng.integers(4)
  return [
    x if i in settings or rng.random() < 0.15 else _drawn(x, level, rng)
    for i, x in enumerate(arrays)
  ]


def _drawn(like: Any, level: int, rng: Generator) -> Any:
  dtype = like.dtype
  if dtype.kind == "b":
    return np.asarray(rng.random(like.shape) < 0.5)
  if dtype.kind in "iu":
    edges = np.array(list(_integer_edges(like, level)), object)
    return _sprinkled(like.astype(object), edges, rng).astype(dtype)
  if dtype.kind == "c":
    parts = [_drawn(part.astype(np.float64), min(level, 1), rng) for part in (like.real, like.imag)]
    return _cast(np.asarray(parts[0] + 1j * parts[1]), dtype)
  base = like.astype(np.float64)
  if (kind := rng.integers(4)) == 0:
    base = np.ones(like.shape)  # A long sum of these shows where it saturates.
  elif kind == 1:
    base = rng.normal(size=like.shape) if (base < 0).any() else rng.random(like.shape) * 3
  edges = [(), _ORDINARY, _ORDINARY + _EXTREME, _ORDINARY + _NOT_FINITE * 3][level]
  return _cast(_sprinkled(base, np.array(edges), rng), dtype)


def _integer_edges(like: Any, level: int) -> Iterator[int]:
  limits = np.iinfo(like.dtype)
  top = int(like.max(initial=0))
  near = [0, 1] if level == 1 else [0, -1, -2, top + 1, top + 2] if level else []
  far = [limits.min, limits.max] if level == 3 else []
  return (x for x in (*near, *far) if limits.min <= x <= limits.max)


def _sprinkled(base: Any, edges: Any, rng: Generator) -> Any:
  if not edges.size:
    return np.asarray(base)
  share = rng.choice([0.05, 0.3, 0.8])
  return np.where(rng.random(base.shape) < share, rng.choice(edges, base.shape), base)
