"""Cuts a library product into the tiles of a tile fusion.

Most dots are planned as one step. A tile of such a dot is that same plan with shorter axes, so it
adds in the same order whatever its size, and may be any box of batches and rows. Other products are
planned again for a tile of one size, along their first axis.
"""

from collections.abc import Sequence
import functools
import math

from hlox.xla.backends.common.library.call import LibraryCall
from hlox.xla.backends.cpu.library import dispatch
from hlox.xla.backends.cpu.library import sliced
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Dot
from hlox.xla.hlo.ops.records import Fusion
from hlox.xla.kernels.records import dense as records
from hlox.xla.kernels.records import packing
from hlox.xla.machine.description import Machine
from hlox.xla.passes.fusion.locality import Axis

_LHS, _RHS, _RESULT = range(3)  # Places in `Axis.strides`.
_Box = tuple[tuple[Axis, int], ...]  # How far a tile reaches along each axis.


def is_dot(op: Instruction) -> bool:
  return dispatch.is_product(op) and dispatch.product_of(op).opcode == "dot"


def axes(op: Instruction, machine: Machine) -> list[Axis]:
  """`Cut.axes` of any instruction. Only a batched dot has to be planned for them."""
  if dispatch.is_product(op) and sliced.slice_of(op):
    return []
  return Cut(op, machine).axes if _is_batched(op) else _first_axis(op, machine)


def _is_batched(op: Instruction) -> bool:
  return is_dot(op) and bool(Dot.of(dispatch.product_of(op)).lhs_batch_dims)


def _first_axis(op: Instruction, machine: Machine) -> list[Axis]:
  if not (rows := dispatch.tile_rows(op, machine)):
    return []
  moving = zip((*op.operands, op), (True, _is_batched(op), True), strict=True)
  return [Axis(rows, tuple(value.shape.size // rows * moves for value, moves in moving))]


class Cut:
  """How one product can be cut.

  Attributes:
    axes: Those that its rows run along, outermost first. There are none if it should stay whole.
    has_any_size: Whether tiles of different sizes give the same bits.
  """

  def __init__(self, op: Instruction, machine: Machine) -> None:
    self._op = op
    self._machine = machine
    self._whole = dispatch.plan(op, machine)
    self._step = _only_step(self._whole.settings) if is_dot(op) else None
    self.axes = self._batch_axes() or _first_axis(op, machine)
    self.has_any_size = bool(self._step) and not any(map(self._is_columns, self.axes))

  def plan(self, rows: int, total: int) -> LibraryCall:
    """The call for `rows` of `total` equal parts, which must be a box."""
    if not self.has_any_size:
      return dispatch.plan_tile(self._op, rows, total, self._machine)
    left = math.prod(axis.extent for axis in self.axes) // total * rows
    box = {}
    for axis in reversed(self.axes):
      box[axis] = min(axis.extent, left)
      left //= box[axis]
    return LibraryCall(self._whole.symbol, _for_box(self._whole.settings, tuple(box.items())))

  def _batch_axes(self) -> list[Axis]:
    """The leading axes of a batched dot's largest array, which is the one worth fusing."""
    op = self._op
    if self._step is None or not _is_batched(op):
      return []
    arrays = (*op.operands, op)
    largest = max((_RESULT, _LHS, _RHS), key=lambda place: arrays[place].shape.bytes)
    by_stride = {axis.strides[largest]: axis for axis in _result_axes(op)}
    found: list[Axis] = []
    dims = arrays[largest].shape.dims
    for extent, stride in zip(dims, shapes.strides(dims), strict=True):
      if extent > 1:
        axis = by_stride.get(stride)
        if axis is None or self._is_columns(axis) or not self._can_share(found, axis):
          break
        found.append(axis)
    return found

  def _can_share(self, outer: Sequence[Axis], axis: Axis) -> bool:
    """Whether an operand that every step along `axis` reads whole stays in the cache meanwhile."""
    tuning = self._machine.tuning.cpu.sharing
    for place, operand in enumerate(self._op.operands):
      if not axis.strides[place]:
        shared = operand.shape.bytes // math.prod(a.extent for a in outer if a.strides[place])
        fits = shared <= self._machine.l2_bytes * tuning.shared_share_of_l2
        return fits and axis.extent >= tuning.min_matrix_rows
    return True

  def _is_columns(self, axis: Axis) -> bool:
    return self._step is not None and _holds(self._step[1].columns, axis)


@functools.lru_cache(maxsize=256)
def _only_step(settings: tuple[int, ...]) -> tuple[records.Step, records.Product] | None:
  words = iter(settings)
  step = packing.unpack(records.Step, words)
  if step.kind != records.Kind.PRODUCT or settings[step.words] != records.Kind.END:
    return None
  return step, packing.unpack(records.Product, words)


@functools.lru_cache(maxsize=256)
def _for_box(settings: tuple[int, ...], box: _Box) -> tuple[int, ...]:
  only = _only_step(settings)
  assert only
  step, product = only
  (piece,) = product.pieces
  piece = piece._replace(rows=_shortened(piece.rows, box))
  batch = _shortened(product.batch, box)
  # Tiles of several sizes would each keep their own copy of the same weights.
  weights = product.weights if product.batch.size == 1 else records.Weights(0, 0)
  product = product._replace(batch=batch, pieces=(piece,), weights=weights)
  share = math.prod(extent / axis.extent for axis, extent in box)
  return packing.pack(step._replace(cycles=int(step.cycles * share)), product, records.Kind.END)


def _result_axes(op: Instruction) -> list[Axis]:
  """Those of a dot's fusion that are longer than 1."""
  product, root = dispatch.product_of(op), Fusion.of(op).calls.root
  dot, dims = Dot.of(product), product.shape.dims
  lhs, rhs = (shapes.strides(operand.shape.dims) for operand in op.operands)
  order = range(len(dims)) if root is product else root.attrs["dimensions"]
  result = dict(zip(order, shapes.strides(op.shape.dims), strict=True))
  strides = [(lhs[i], rhs[j]) for i, j in zip(dot.batch(0), dot.batch(1), strict=True)]
  strides += [(lhs[i], 0) for i in dot.free(0, len(lhs))]
  strides += [(0, rhs[j]) for j in dot.free(1, len(rhs))]
  return [Axis(n, (*strides[i], result[i])) for i, n in enumerate(dims) if n > 1]


def _holds(planned: records.Axis, axis: Axis) -> bool:
  """A plan joins axes that follow one another in memory."""
  return planned.c <= axis.strides[_RESULT] < planned.c * planned.size


def _shortened(planned: records.Axes, box: _Box) -> records.Axes:
  each = []
  for joined in planned.each:
    size = joined.size
    for axis, extent in box:
      if _holds(joined, axis):
        size = size // axis.extent * extent
    each.append(joined._replace(size=size))
  return records.Axes(math.prod(axis.size for axis in each), each)
