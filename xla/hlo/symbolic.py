"""Modules with symbolic sizes: what a run must choose, what it must meet, and what it then is."""

from collections.abc import Mapping, Sequence
import dataclasses
from typing import Any, NamedTuple

import numpy as np

from hlox.xla.hlo import ir
from hlox.xla.hlo import sizes
from hlox.xla.hlo import verifier
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.shape import Shape
from hlox.xla.hlo.sizes import Symbol

# These may hold a symbolic size though no shape does.
_SIZED_ATTRIBUTES = {
  "slice": "slice",
  "pad": "padding",
  **dict.fromkeys(("reduce-window", "convolution", "select-and-scatter"), "window"),
}


class Source(NamedTuple):
  """Where a run finds a symbol: a dimension of a parameter's leaf is `scale * symbol + offset`."""

  symbol: Symbol
  leaf: int
  axis: int
  scale: int
  offset: int


def parameter_leaves(module: ir.Module) -> list[Shape]:
  return [leaf for parameter in module.entry.parameters for leaf in parameter.shape.leaves()]


def symbols(module: ir.Module) -> list[Symbol]:
  """In the order of their first use by the parameters. A module can have no others."""
  dims = [dim for leaf in parameter_leaves(module) for dim in leaf.dims if sizes.is_symbolic(dim)]
  return list(dict.fromkeys(symbol for dim in dims for symbol in sizes.symbols_in(dim)))


def sources(module: ir.Module) -> list[Source]:
  """One for each symbol."""
  found: dict[Symbol, Source] = {}
  for leaf, shape in enumerate(parameter_leaves(module)):
    for axis, dim in enumerate(shape.dims):
      if parts := _linear(dim):
        found.setdefault(parts[0], Source(parts[0], leaf, axis, *parts[1:]))
  if missing := [symbol.text for symbol in symbols(module) if symbol not in found]:
    raise HloError(f"no dimension of a parameter gives the size {missing[0]} alone")
  return [found[symbol] for symbol in symbols(module)]


def solve(module: ir.Module, given: Sequence[Sequence[int]]) -> dict[Symbol, int]:
  """The sizes of a run whose arguments' leaves have these dimensions."""
  leaves = parameter_leaves(module)
  for number, (shape, dims) in enumerate(zip(leaves, given, strict=True)):
    if shape.rank != len(dims):
      raise HloError(f"parameter {number} is {shape}, but is given the dimensions {list(dims)}")
  values = {s.symbol: (given[s.leaf][s.axis] - s.offset) // s.scale for s in sources(module)}
  for number, (shape, dims) in enumerate(zip(leaves, given, strict=True)):
    if specialize_shape(shape, values).dims != tuple(dims):
      raise HloError(f"parameter {number} is {shape}, but is given the dimensions {list(dims)}")
  return values


def requirements(module: ir.Module) -> list[int]:
  """The sizes that must not be negative, for a run to be what the module says."""
  assumptions = sizes.Assumptions()
  for requirement in module.requirements:
    assumptions.require(requirement)
  with sizes.assuming(assumptions):
    verifier.verify(module)
  return list(assumptions.requirements)


def describe(requirement: int) -> str:
  """A requirement as people would write it."""
  terms = requirement.terms if sizes.is_symbolic(requirement) else (((), requirement),)
  greater = sum(sizes.Size((t,)) if t[0] else t[1] for t in terms if t[1] > 0)
  lesser = greater - requirement
  return f"{greater} >= {lesser}" if sizes.is_symbolic(greater) else f"{lesser} <= {greater}"


def specialize(module: ir.Module, values: Mapping[Symbol, int]) -> ir.Module:
  """The module for runs in which some symbols have these values."""
  wanted = [(sizes.symbol(*symbol), symbol) for symbol in values]
  given = ", ".join(f"{symbol.text} = {value}" for symbol, value in values.items())
  for size, symbol in wanted:
    if not sizes.may_ascend(symbol.least, values[symbol], symbol.most):
      raise HloError(f"{size} must be from {symbol.least} to {symbol.most}, but {given}")
  left = []
  for requirement in requirements(module):
    if sizes.highest(value := sizes.substitute(requirement, values)) < 0:
      raise HloError(f"{module.name} needs {describe(requirement)}, but {given}")
    left += [value] if sizes.is_symbolic(value) and requirement in module.requirements else []
  entry = specialize_computation(module.entry, values)
  return dataclasses.replace(module, entry=entry, requirements=tuple(left))


def specialize_shape(shape: Shape, values: Mapping[Symbol, int]) -> Shape:
  specialized: Shape = _specialized(shape, values, {})
  return specialized


def specialize_computation(
  computation: ir.Computation, values: Mapping[Symbol, int]
) -> ir.Computation:
  """A copy. Constants share their literals with the original."""
  done: dict[ir.Computation, ir.Computation] = {}
  for each in ir.Module("", computation).computations():
    new: dict[ir.Instruction, ir.Instruction] = {}
    for old in each.instructions:
      op = new[old] = old.clone([new[x] for x in old.operands], specialize_shape(old.shape, values))
      if old.opcode != "constant":
        op.attrs = {name: _specialized(x, values, done) for name, x in old.attrs.items()}
      if old.opcode == "size" and not sizes.is_symbolic(value := op.attrs["value"]):
        op.opcode, op.attrs = "constant", {"literal": np.array(value).astype(op.shape.type.dtype)}
    parameters = [new[parameter] for parameter in each.parameters]
    done[each] = ir.Computation(each.name, parameters, list(new.values()), new[each.root])
  return done[computation]


def _specialized(
  value: Any, values: Mapping[Symbol, int], callees: Mapping[ir.Computation, ir.Computation]
) -> Any:
  if isinstance(value, sizes.Size):
    return sizes.substitute(value, values)
  if isinstance(value, ir.Computation):
    return callees[value]
  if isinstance(value, tuple):
    items = [_specialized(item, values, callees) for item in value]
    return value._make(items) if hasattr(value, "_make") else tuple(items)
  return value


def with_tight_bounds(module: ir.Module) -> ir.Module:
  """Moves what requirements say of single symbols into their bounds, where proofs can use it."""
  bounds = {symbol: [symbol.least, symbol.most] for symbol in symbols(module)}
  for requirement in requirements(module):
    match _linear(requirement):
      case (symbol, scale, offset) if scale > 0:
        bounds[symbol][0] = max(bounds[symbol][0], -(offset // scale))
  tight = {
    symbol: sizes.symbol(symbol.text, least, most)
    for symbol, (least, most) in bounds.items()
    if symbol.least < least < most
  }
  if not tight:
    return module
  return dataclasses.replace(module, entry=specialize_computation(module.entry, tight))


def _linear(size: int) -> tuple[Symbol, int, int] | None:
  """The parts of `scale * symbol + offset`."""
  match size.terms if sizes.is_symbolic(size) else ():
    case [((Symbol() as symbol,), scale), *rest] if not any(product for product, _ in rest):
      return symbol, scale, rest[0][1] if rest else 0
  return None


def has_sizes(op: ir.Instruction) -> bool:
  """Whether what an op does depends on a symbolic size."""
  if op.shape.is_symbolic or any(operand.shape.is_symbolic for operand in op.operands):
    return True
  if op.opcode == "fusion":
    return any(map(has_sizes, op.attrs["calls"].instructions))
  return op.opcode in _SIZED_ATTRIBUTES and bool(sizes_in(op.attrs[_SIZED_ATTRIBUTES[op.opcode]]))


def sizes_in(value: Any) -> list[sizes.Size]:
  """The symbolic sizes in a shape or in an attribute's value."""
  if isinstance(value, sizes.Size):
    return [value]
  return [size for item in value for size in sizes_in(item)] if isinstance(value, tuple) else []
