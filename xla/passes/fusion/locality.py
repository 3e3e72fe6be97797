"""How finely a computation can be cut into rows that don't need each other.

An operand's locality is the greatest n such that, with result and operand each cut into n equal
runs of memory, every run of the result needs only the matching run of the operand. The same then
holds for any divisor of n, so the locality of a chain is the gcd of its links.
"""

from collections.abc import Mapping, Sequence
import math
from typing import NamedTuple

from hlox.xla.hlo import ir
from hlox.xla.hlo import op_table
from hlox.xla.hlo import sizes
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Convolution
from hlox.xla.hlo.ops.records import Dot
from hlox.xla.hlo.ops.records import Gather
from hlox.xla.hlo.ops.records import ReduceWindow
from hlox.xla.passes.fusion import roles


class Axis(NamedTuple):
  """One along which a library call is cut, and its strides: each operand's, then the result's."""

  extent: int
  strides: tuple[int, ...]


def along(axes: Sequence[Axis], place: int, size: int) -> int:
  """The locality of an array of `size` elements, whose strides are at `place` in `axes`."""
  rows = 1
  for axis in axes:
    if rows * axis.extent * axis.strides[place] != size:
      break
    rows *= axis.extent
  return rows


def cuts_boxes(axes: Sequence[Axis], rows: int) -> bool:
  """Whether each of so many equal runs through `axes` is a box."""
  for axis in axes:
    if rows % axis.extent:
      return axis.extent % rows == 0
    rows //= axis.extent
  return True


def loop_rows(fused: ir.Computation) -> int:
  """Into how many runs the outputs of a loop fusion can be cut, or 0 if it updates in place."""
  root = fused.root
  if roles.updates_in_place(root):
    return 0
  shape = root.shape.leaves()[0]
  scan = roles.scan_axis(root)
  return math.prod(shape.dims[: scan[0]]) if scan else shape.size


def parameter_localities(fused: ir.Computation) -> list[int]:
  found = {fused.root: loop_rows(fused) or 1}
  for instruction in reversed(fused.instructions):
    rows = found.setdefault(instruction, 1)
    for number, operand in enumerate(instruction.operands):
      local = sizes.gcd(rows, operand_locality(instruction, number)) if rows not in (0, 1) else 1
      found[operand] = sizes.gcd(local, found.get(operand, 0))
  return [found[parameter] for parameter in fused.parameters]


def operand_locality(instruction: Instruction, number: int) -> int:
  operand = instruction.operands[number].shape
  if instruction.opcode in op_table.ELEMENTWISE or instruction.opcode in ("reshape", "tuple"):
    return operand.size
  if not operand.dims:
    return 1
  return _leading(instruction.shape.leaves()[0].dims, operand.dims, _kept(instruction, number))


def _kept(instruction: Instruction, number: int) -> Mapping[int, int]:
  """The operand's axis for each of the result's that passes through untouched."""
  attrs, operand = instruction.attrs, instruction.operands[number].shape
  axes = range(operand.rank)
  match instruction.opcode:
    case "broadcast":
      return dict(zip(attrs["dimensions"], axes, strict=True))
    case "transpose":
      return dict(enumerate(attrs["dimensions"]))
    case "reduce":
      return dict(enumerate(axis for axis in axes if axis not in attrs["dimensions"]))
    case "reverse" | "concatenate":
      return {axis: axis for axis in axes if axis not in attrs["dimensions"]}
    case "slice" | "dynamic-slice" | "dynamic-update-slice":
      return {axis: axis for axis in axes}  # Those that are cut differ in size.
    case "pad":
      return {axis: axis for axis in axes if not any(attrs["padding"][axis])}
    case "reduce-window":
      window = ReduceWindow.of(attrs).window
      return {axis: axis for axis in axes if window[axis][:6] == (1, 1, 0, 0, 1, 1)}
    case "gather" if number == 1:
      gather = Gather.of(attrs)
      batch = [axis for axis in range(instruction.shape.rank) if axis not in gather.offset_dims]
      return dict(zip(batch, (a for a in axes if a != gather.index_vector_dim), strict=True))
    case "convolution" if number == 0 and Convolution.of(attrs).batch_group_count == 1:
      labels = Convolution.of(attrs).dim_labels
      return {labels.output_batch: labels.input_batch}
    case "dot":
      dot = Dot.of(attrs)
      return dict(enumerate(dot.batch(number) or (() if number else dot.free(0, operand.rank))))
  return {}


def _leading(result: Sequence[int], operand: Sequence[int], kept: Mapping[int, int]) -> int:
  rows = 1
  result_axes = (axis for axis, extent in enumerate(result) if extent != 1)
  operand_axes = (axis for axis, extent in enumerate(operand) if extent != 1)
  for mine, theirs in zip(result_axes, operand_axes, strict=False):
    if kept.get(mine) != theirs or result[mine] != operand[theirs]:
      break
    rows *= result[mine]
  return rows
