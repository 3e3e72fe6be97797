"""Ops that combine or order elements."""

from collections.abc import Iterable, Sequence

from hlox.xla.client.builder import XlaBuilder
from hlox.xla.client.builder import XlaOp
from hlox.xla.client.computation import XlaComputation
from hlox.xla.client.operations import recording
from hlox.xla.client.operations.recording import Integers
from hlox.xla.client.operations.recording import Padding
from hlox.xla.hlo import ir
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops import records as hlo_records
from hlox.xla.hlo.shape import Shape


def Reduce(
  builder: XlaBuilder,
  operands: Sequence[XlaOp],
  init_values: Sequence[XlaOp],
  computation: XlaComputation,
  dimensions_to_reduce: Integers,
) -> XlaOp:
  """Gives an array for one operand, and a tuple for several."""
  if len(operands) != len(init_values):
    raise HloError(f"reduce: has {len(operands)} operands, but {len(init_values)} initial values")
  callee = recording.callee(computation)
  return recording.single_in(
    builder, "reduce", *operands, *init_values, dimensions=dimensions_to_reduce, to_apply=callee
  )


def ReduceWindowWithGeneralPadding(
  operand: XlaOp,
  init_value: XlaOp,
  computation: XlaComputation,
  window_dimensions: Integers,
  window_strides: Integers,
  base_dilations: Integers,
  window_dilations: Integers,
  padding: Padding,
) -> XlaOp:
  window = recording.window(
    window_dimensions, window_strides, padding, base_dilations, window_dilations
  )
  record = hlo_records.ReduceWindow(window=tuple(window), to_apply=recording.callee(computation))
  return recording.apply(record, operand, init_value)


def SelectAndScatterWithGeneralPadding(
  operand: XlaOp,
  select: XlaComputation,
  window_dimensions: Integers,
  window_strides: Integers,
  padding: Padding,
  source: XlaOp,
  init_value: XlaOp,
  scatter: XlaComputation,
) -> XlaOp:
  return recording.single(
    "select-and-scatter",
    operand,
    source,
    init_value,
    window=recording.window(window_dimensions, window_strides, padding),
    select=recording.callee(select),
    scatter=recording.callee(scatter),
  )


def Sort(
  builder: XlaBuilder,
  operands: Iterable[XlaOp],
  comparator: XlaComputation | None = None,
  dimension: int = -1,
  is_stable: bool = False,
) -> XlaOp:
  """Without a comparator, sorts by the first operand, ascending, with -0 before 0 and NaN last."""

  def emit(e: Emitter, *arrays: Instruction) -> Instruction:
    if not arrays or not all(x.shape.is_array for x in arrays):
      raise HloError(f"sort: needs one or more arrays, but has {[x.shape for x in arrays]}")
    callee = _ascending(arrays) if comparator is None else recording.callee(comparator)
    axis = arrays[0].shape.rank - 1 if dimension == -1 else dimension
    return e.op("sort", *arrays, dimensions=(axis,), is_stable=is_stable, to_apply=callee)

  return recording.record_in(builder, emit, *operands)


def _ascending(arrays: Sequence[Instruction]) -> ir.Computation:
  e = Emitter("less_than")
  x, y, *_ = [e.parameter(Shape(array.shape.type)) for array in arrays for _ in range(2)]
  return e.finish(e.compare(x, y, "LT", "TOTALORDER" if x.shape.type.is_float else None))


def TopK(input: XlaOp, k: int) -> XlaOp:
  """The tuple of each row's `k` largest values, descending, and their s32 indices."""
  return recording.single("topk", input, k=k)
