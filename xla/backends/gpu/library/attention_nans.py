"""Finds the NaN that a program's hidden scores make, and that cuDNN would leave out.

A hidden score has a weight of zero, and zero times infinity or NaN is NaN. The library never
multiplies the tiles that a band hides. All arrays here are [batch, head, position, width].
"""

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes.attention.bands import Band


def not_finite(x: Instruction) -> Instruction:
  return make.not_(make.op("is-finite", x))


def anywhere(is_bad: Instruction, dims: tuple[int, ...]) -> Instruction:
  """Marks the columns in which any key is bad, for each query of the heads that share them."""
  batch, heads, _, width = is_bad.shape.dims
  grouped = (batch, heads, dims[1] // heads, dims[2], width)
  found = make.reduce(is_bad, False, "or", (2,))
  return make.reshape(make.broadcast(found, grouped, (0, 1, 4)), dims)


def behind(band: Band, is_bad: Instruction, dims: tuple[int, ...]) -> Instruction | None:
  """Marks each element of a result for which the band hides a row that is bad in that column.

  Args:
    band: It keeps `low <= position of a row - position in the result <= high`.
    dims: Those of the result. Where it has more or fewer heads, neighbours form groups.

  Returns:
    None if it hides no row.
  """
  batch, heads, rows, width = is_bad.shape.dims
  groups, positions = min(heads, dims[1]), dims[2]
  is_bad = make.reshape(is_bad, (batch, groups, heads // groups, rows, width))
  row = make.iota(et.S32, is_bad.shape.dims, 3)
  grouped = (batch, groups, dims[1] // groups, positions, width)

  def distance(extreme: str, neutral: int) -> Instruction:
    found = make.reduce(make.select(is_bad, row, neutral), neutral, extreme, (2, 3))
    return make.subtract(make.broadcast(found, grouped, (0, 1, 4)), make.iota(et.S32, grouped, 3))

  sides = []
  if band.high < rows - 1:
    sides.append(make.gt(distance("maximum", int(band.high)), int(band.high)))
  if band.low > 1 - positions:
    sides.append(make.lt(distance("minimum", int(band.low) + positions), int(band.low)))
  if not sides:
    return None
  return make.reshape(make.or_(*sides) if sides[1:] else sides[0], dims)
