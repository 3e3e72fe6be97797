"""Rebuilds a program whose source leaves dimensions open, with a symbolic size for each.

Ops need some dimensions of their operands to be equal. Where two sizes meet, a symbol that has no
name of the user's becomes the other size, and the program is built again. Otherwise their equality
becomes a requirement.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from hlox.xla.hlo import ir
from hlox.xla.hlo import op_table
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo import sizes
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.declaration import Attrs
from hlox.xla.hlo.ops.records import Scatter
from hlox.xla.hlo.shape import Shape
from hlox.xla.hlo.size_values import SizeValues
from hlox.xla.hlo.sizes import Symbol

Place = tuple[int, int]  # An operand's number, and one of its axes.

_ALIKE = ("map", "sort", "reduce", "reduce-window", "concatenate", *op_table.ELEMENTWISE)
_DOTS = ("dot", "ragged-dot", "scaled-dot", "dot-general")


def tied_axes(opcode: str, operands: Sequence[Shape], attrs: Attrs) -> list[Sequence[Place]]:
  """The groups of dimensions that an op needs to be equal."""

  def alike(numbers: Iterable[int], but: Collection[int] = ()) -> list[Sequence[Place]]:
    arrays = [number for number in numbers if operands[number].dims]
    rank = operands[arrays[0]].rank if arrays else 0
    return [[(number, axis) for number in arrays] for axis in range(rank) if axis not in but]

  def pairs(a: int, axes: Iterable[int], b: int, others: Iterable[int]) -> list[Sequence[Place]]:
    return [((a, axis), (b, other)) for axis, other in zip(axes, others)]

  if opcode in _ALIKE:
    return alike(range(len(operands)), attrs["dimensions"] if opcode == "concatenate" else ())
  if opcode in _DOTS:
    sides = [(*attrs[f"{s}_batch_dims"], *attrs[f"{s}_contracting_dims"]) for s in ("lhs", "rhs")]
    return pairs(0, sides[0], 1, sides[1])
  if opcode == "convolution" and attrs["feature_group_count"] == 1:
    labels = attrs["dim_labels"]
    return pairs(0, [labels.input_feature], 1, [labels.kernel_input_feature])
  if opcode == "gather":
    return pairs(0, attrs["operand_batching_dims"], 1, attrs["start_indices_batching_dims"])
  if opcode == "scatter":
    scatter, count = Scatter.of(attrs), len(operands) // 2
    batch = (axis for axis in range(operands[count].rank) if axis != scatter.index_vector_dim)
    outer = (axis for axis in range(operands[-1].rank) if axis not in scatter.update_window_dims)
    return [
      *pairs(0, scatter.input_batching_dims, count, scatter.scatter_indices_batching_dims),
      *pairs(count, batch, count + 1, outer),
      *alike(range(count)),
      *alike(range(count + 1, len(operands))),
    ]
  if opcode in ("cholesky", "triangular-solve"):
    last = operands[0].rank - 1
    shared = [(1, last - attrs["left_side"])] if opcode == "triangular-solve" else []
    return [[(0, last - 1), (0, last), *shared], *alike(range(len(operands)), (last - 1, last))]
  return []


class _LearntError(Exception):
  """More is known of a symbol, so what was built with it is out of date."""

  def __init__(self, symbol: Symbol, size: int, requirements: Sequence[int] = ()) -> None:
    self.values, self.requirements = {symbol: size}, requirements


class Inference:
  """What one attempt to build the program has found.

  Attributes:
    values: Of the integers that the program computes from sizes.
    requirements: The sizes that a run may not make negative.
    learnt: What earlier attempts have found the source's symbols to be.
  """

  def __init__(self, unnamed: Collection[str], learnt: dict[Symbol, int]) -> None:
    self.values = SizeValues()
    self.requirements: dict[int, None] = {}
    self._unnamed, self.learnt = unnamed, learnt

  def size(self, size: int) -> int:
    """One of the source's, given what has been learnt."""
    return sizes.substitute(size, self.learnt)

  def shape(self, shape: Shape) -> Shape:
    if shape.is_tuple:
      return shapes.tuple_of(map(self.shape, shape.elements))
    return shape._replace(dims=tuple(map(self.size, shape.dims)))

  def require(self, size: int) -> None:
    """That it is not negative. If that is a bound on a symbol, the symbol gets it."""
    if sizes.lowest(size) >= 0:
      return
    if sizes.highest(size) < 0:
      raise HloError(f"no sizes suit the program, which needs {size} >= 0")
    match size.terms if sizes.is_symbolic(size) else ():
      case [((Symbol(name, least, most) as symbol,), scale), *rest] if not any(p for p, _ in rest):
        edge = (rest[0][1] if rest else 0) // abs(scale)
        bounds = (-edge, most) if scale > 0 else (least, edge)
        raise _LearntError(symbol, sizes.symbol(name, *bounds))
    self.requirements[size] = None

  def equate(self, a: int, b: int) -> None:
    if not sizes.may_equal(a, b):
      raise HloError(f"the sizes {a} and {b} must be equal")
    for size, other in ((b, a), (a, b)) if a != b else ():
      for symbol in sizes.symbols_in(size):
        is_free = symbol.text in self._unnamed and symbol not in sizes.symbols_in(other)
        if is_free and size == sizes.symbol(*symbol):
          upper = [symbol.most - other] * (symbol.most < sizes.MAX_SYMBOL)
          raise _LearntError(symbol, other, [other - symbol.least, *upper])
    self.require(a - b)
    self.require(b - a)

  def conform(self, e: Emitter, x: Instruction, shape: Shape) -> Instruction:
    """`x`, with sizes that are spelt as those of `shape` are."""
    if x.shape.is_tuple and x.shape.without_layout() != shape.without_layout():
      parts = zip(e.elements(x), shape.elements, strict=True)
      return e.tuple_of([self.conform(e, part, wanted) for part, wanted in parts])
    if x.shape.rank != shape.rank:
      raise HloError(f"expected {shape}, but found {x.shape}")
    for have, wanted in zip(x.shape.dims, shape.dims):
      self.equate(wanted, have)
    return cut(e, x, shape.dims)

  def common(self, dims: Sequence[int]) -> int:
    """The one of some dimensions that an op needs to be equal."""
    chosen = min(dims, key=lambda dim: (sizes.is_symbolic(dim), len(str(dim))))
    for dim in dims:
      self.equate(chosen, dim)
    return chosen

  def op(
    self, e: Emitter, opcode: str, *operands: Instruction, like: Shape, **attrs: Any
  ) -> Instruction:
    """An op whose operands are first made to agree. Of `like`, only the element type counts."""
    op, tied = op_table.lookup(opcode), list(operands)
    attrs = op_table.complete(op, attrs)
    try:
      groups = tied_axes(opcode, [x.shape for x in tied], attrs)
      agree = all(len({tied[n].shape.dims[axis] for n, axis in group}) < 2 for group in groups)
    except IndexError:
      agree = True  # The op's own check says what is wrong.
    for group in () if agree else groups:
      size = self.common([tied[number].shape.dims[axis] for number, axis in group])
      for number, axis in group:
        dims = tied[number].shape.dims
        tied[number] = cut(e, tied[number], (*dims[:axis], size, *dims[axis + 1 :]))
    if opcode == "bitcast-convert":
      return e.bitcast_convert(*tied, like.type)
    if opcode == "convert":
      return e.convert(*tied, like.type)
    if op.shaped:
      return e.op(opcode, *tied, shape=Shape(like.type, tied[0].shape.dims), **attrs)
    result = e.op(opcode, *tied, **attrs)
    if opcode in (*_DOTS, "convolution"):
      result.shape = result.shape.with_type(like.type)
    return result


def cut(e: Emitter, x: Instruction, dims: Sequence[int]) -> Instruction:
  """The corner of `x` that has these dimensions."""
  return x if tuple(dims) == x.shape.dims else e.op("slice", x, slice=[(0, n, 1) for n in dims])


def infer(
  name: str,
  build: Callable[[Inference], ir.Computation],
  unnamed: Collection[str],
  kind: type[Inference] = Inference,
) -> ir.Module:
  """Calls `build` until it learns nothing more. `unnamed` has the names that were made up."""
  learnt: dict[Symbol, int] = {}
  owed: list[int] = []
  while True:
    inference = kind(unnamed, learnt)
    try:
      for requirement in owed:
        inference.require(requirement)
      entry = build(inference)
      return ir.Module(name, entry, requirements=tuple(inference.requirements))
    except _LearntError as news:
      learnt = {old: sizes.substitute(x, news.values) for old, x in learnt.items()} | news.values
      owed = [sizes.substitute(size, news.values) for size in (*owed, *news.requirements)]
