"""How an op's dimensions correspond. Propagation and partitioning both work from this.

As in an einsum, an op has *factors*, each of which appears in some of its *arrays* (the operands,
then the results). A dimension is one factor, or after a reshape several, from major to minor. To
split a factor is to split every dimension that it appears in.
"""

from collections.abc import Sequence
import dataclasses
import enum
import math
from typing import NamedTuple

from hlox.xla.spmd import splits
from hlox.xla.spmd.splits import Groups
from hlox.xla.spmd.splits import Split
from hlox.xla.spmd.splits import WHOLE
from hlox.xla.spmd.tiling import Dims
from hlox.xla.spmd.tiling import Tiling

Choice = tuple[Split, ...]  # A split for each factor.


class Role(enum.Enum):
  """What it takes to split a factor."""

  PARALLEL = "nothing: each device works on its own part"
  SHIFTED = "elements from the other parts of the operands, unless those are whole"
  REDUCED = "combining the results of all parts"
  UNSPLIT = "it cannot be done"


class Factor(NamedTuple):
  role: Role
  size: int
  even: bool  # Whether only splits without padding will do.


@dataclasses.dataclass(eq=False)
class Rule:
  """The factors of one op. A dimension that is in none of them cannot be split.

  Attributes:
    dims: Those of each array.
    operands: How many of the arrays are operands.
    reducer: The binary op that combines the results of REDUCED parts, unless the op does that.
    work: What repeating the op costs, as the number of bytes that could be sent in that time.
    cuts: Splits that an array's dimensions have on top of those of their factors.
    peers: Devices that must hold the same parts.
    leader: The array whose tiling counts most, if it is not the largest.
  """

  dims: Sequence[Dims]
  operands: int
  reducer: str | None = None
  work: int = 0
  cuts: dict[int, Tiling] = dataclasses.field(default_factory=dict)
  peers: Groups = ()
  leader: int | None = None

  def __post_init__(self) -> None:
    self.factors: list[Factor] = []
    self.of: list[list[list[int]]] = [[[] for _ in dims] for dims in self.dims]
    self._projected: dict[tuple[int, Tiling], Choice] = {}

  def add(self, role: Role, *places: tuple[int, int], size: int = 0, even: bool = False) -> None:
    """Adds a factor that is at each (array, dimension), by default as long as the shortest."""
    size = size or min(self.dims[array][axis] for array, axis in places)
    for array, axis in places:
      self.of[array][axis].append(len(self.factors))
    self.factors.append(Factor(role, size, even))

  def across(self, role: Role, axis: int, arrays: Sequence[int] = (), even: bool = False) -> None:
    """Adds a factor that is the same dimension of `arrays`, or of all that are not scalars."""
    arrays = arrays or [array for array, dims in enumerate(self.dims) if dims]
    self.add(role, *((array, axis) for array in arrays), even=even)

  def role(self, array: int, axis: int) -> Role:
    found = self.of[array][axis]
    return self.factors[found[0]].role if found else Role.UNSPLIT

  def allows(self, factor: int, split: Split) -> bool:
    role, size, even = self.factors[factor]
    if role is Role.UNSPLIT or (even and size % split.parts):
      return False
    count = len(split.held)  # Global ids go on into further replicas.
    return all(len({split.held[device % count] for device in group}) == 1 for group in self.peers)

  def project(self, array: int, tiling: Tiling) -> Choice:
    """The splits of the factors that an array's tiling implies."""
    if (array, tiling) not in self._projected:
      choice = [WHOLE] * len(self.factors)
      for axis, (split, found) in enumerate(zip(tiling, self.of[array])):
        if array in self.cuts:
          cut = self.cuts[array][axis]
          fits = splits.refines(split, cut)
          split = splits.minor(split, split.parts // cut.parts) if fits else WHOLE
        for factor, piece in zip(found, self._pieces(split, found)):
          choice[factor] = piece
      self._projected[array, tiling] = tuple(choice)
    return self._projected[array, tiling]

  def _pieces(self, split: Split, found: list[int]) -> list[Split]:
    if len(found) < 2:
      return [split]
    pieces, rest = [], split
    for factor in found:
      size = self.factors[factor].size
      parts = math.gcd(rest.parts, size)
      pieces.append(splits.major(rest, parts))
      rest = splits.minor(rest, rest.parts // parts)
      if parts < size:
        break
    is_uneven = rest.parts > 1 and self.factors[found[0]].size > split.parts
    return [split] if is_uneven and pieces[0].parts == 1 else pieces

  def tiling(self, array: int, choice: Choice) -> Tiling:
    """The inverse of `project`."""
    tiling = tuple(
      splits.compose(*(choice[factor] for factor in self._visible(found, choice)))
      for found in self.of[array]
    )
    return tuple(map(splits.compose, self.cuts[array], tiling)) if array in self.cuts else tiling

  def expressible(self, choice: Choice) -> Choice:
    """Drops the splits that some array's tiling cannot show."""
    compound = [found for array in self.of for found in array if len(found) > 1]
    while hidden := {
      factor
      for found in compound
      for factor in found[len(self._visible(found, choice)) :]
      if choice[factor].parts > 1
    }:
      choice = tuple(WHOLE if k in hidden else split for k, split in enumerate(choice))
    return choice

  def _visible(self, found: list[int], choice: Choice) -> list[int]:
    """A minor factor can be split only evenly, and where each part has one of each major index."""
    for k in range(1, len(found)):
      above, size = found[k - 1], self.factors[found[k]].size
      if choice[above].parts != self.factors[above].size or size % choice[found[k]].parts:
        return found[:k]
    return found
