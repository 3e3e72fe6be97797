"""The symbolic sizes of a random program, and the values that they take in its runs."""

import dataclasses
import functools
import random

from hlox.xla.hlo import ir
from hlox.xla.hlo import op_table
from hlox.xla.hlo import sizes
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.sizes import Symbol

Run = dict[Symbol, int]

_LONGEST_TEXT = 100  # Of a dimension.
_LARGEST = (3, 5, 9, 17, 33, 40, 67, 131, 259, 333)


@dataclasses.dataclass(eq=False)
class Symbols:
  """Drawn before the program is, so that its steps can keep every run exact and small.

  Attributes:
    runs: The first has the largest value of each symbol.
    may_refuse: Whether an op may have a requirement that only the first run meets.
    batch_axes: If not empty, the one symbol is a batch: nearly every array has it as one of these
      axes or not at all, and nearly no op drops it. Ops along that axis still mix the rows.
  """

  runs: list[Run]
  may_refuse: bool
  batch_axes: tuple[int, ...]

  @functools.cached_property
  def sizes(self) -> list[int]:
    return [sizes.symbol(*symbol) for symbol in self.runs[0]]

  def values(self, size: int) -> list[int]:
    return [sizes.substitute(size, run) for run in self.runs]

  def make(self, *args: object, **attrs: object) -> ir.Instruction | None:
    """What `op_table.make` gives, unless the op doesn't suit the runs."""
    assumptions = sizes.Assumptions()
    try:
      with sizes.assuming(assumptions):
        instruction = op_table.make(*args, **attrs)
    except HloError:
      return None
    if any(len(str(dim)) > _LONGEST_TEXT for dim in instruction.shape.dims):
      return None
    met = (min(self.values(size)[: self.may_refuse or None]) for size in assumptions.requirements)
    return instruction if min(met, default=0) >= 0 else None

  def keeps_batch(self, instruction: ir.Instruction) -> bool:
    shape = instruction.shape
    if not self.batch_axes or shape.is_tuple or instruction.opcode == "get-tuple-element":
      return True
    match [(axis, dim) for axis, dim in enumerate(shape.dims) if sizes.is_symbolic(dim)]:
      case []:
        return not any(x.shape.is_symbolic for x in instruction.operands)
      case [(axis, dim)]:
        return axis in self.batch_axes and dim == self.sizes[0]
    return False


def linear_forms(size: int) -> tuple[int, ...]:
  """The dimensions of inputs from which a run works out a symbol."""
  return size, 2 * size, size + 1, 3 * size + 2


def draw(source: random.Random, elements: int) -> Symbols:
  """For a program whose arrays have about that many elements."""
  batch_axes = source.choice(((), (), (), (), (0,), (0,), (0, 1, 2)))
  names = ["n", "m", "k"][: 1 if batch_axes else source.choice((1, 1, 2, 2, 3))]
  room = max(elements // 6 if batch_axes else int(elements ** source.choice((0.35, 0.5, 0.9))), 5)
  largest: Run = {}
  for name in names:
    value = source.choice([each for each in _LARGEST if each <= room][-4:])
    most = source.choice((sizes.MAX_SYMBOL,) * 3 + (value, value + 100))
    largest[Symbol(name, source.choice((0, 0, 0, 0, 1, 1, 2)), most)] = value

  def some(value: int) -> int:
    return source.choice(
      (0, 1, 2, 3, value - 1, source.randint(0, value), source.randint(0, value))
    )

  choices = [lambda _: 0, lambda _: 1, lambda value: source.randrange(value) | 1, some, some, some]
  runs = [{s: max(choose(value), s.least) for s, value in largest.items()} for choose in choices]
  distinct = {tuple(run.values()): run for run in [largest, *runs]}
  return Symbols(list(distinct.values()), source.random() < 0.25, batch_axes)
