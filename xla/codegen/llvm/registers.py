"""Small arrays held in vector registers.

Such an array is a NumPy array of lane numbers. Moving its elements is moving those numbers, which
emits nothing; shuffles appear only when an operation needs the elements side by side.
"""

from collections.abc import Callable, Iterator, Sequence
import functools
import math

import numpy as np
import numpy.typing as npt

from hlox.xla.codegen.llvm import memory
from hlox.xla.codegen.llvm import vectors
from hlox.xla.codegen.llvm.builder import Builder
from hlox.xla.codegen.llvm.builder import Value
from hlox.xla.hlo import element_type as et

Lanes = npt.NDArray[np.int64]
_Function = Callable[[Sequence[Value]], Sequence[Value]]
_PADDING = -1


@functools.cache
def _layout(dims: tuple[int, ...], width: int) -> list[list[int]]:
  """The row-major element in each lane of each vector.

  Rows are padded to a power of two, so that operations on rows and columns are cheap shuffles.
  """
  size = math.prod(dims)
  row = next((extent for extent in reversed(dims) if extent > 1), 1)
  padded = vectors.lanes_for(row) if row < width else -(-row // width) * width
  grid = np.full((size // row, padded), _PADDING)
  grid[:, :row] = np.arange(size).reshape(-1, row)
  flat = grid.ravel().tolist()
  layout = [flat[start : start + width] for start in range(0, len(flat), width)]
  for lanes in layout:
    while lanes[-1] == _PADDING:
      lanes.pop()
  return layout


class Registers:
  """The vectors that one stretch of straight-line code can use."""

  def __init__(self, b: Builder, outer: "Registers | None" = None) -> None:
    """Code in a loop or a branch sees the vectors of `outer`, which doesn't see its shuffles."""
    self.builder = b
    self._width = max(8, b.machine.vector_bytes // 4)
    self._lanes: list[tuple[Value, int]] = outer._lanes if outer else []
    self._assembled: dict[tuple[int, ...], Value] = {}

  def _number(self, vector: Value, count: int) -> range:
    first = len(self._lanes)
    self._lanes += [(vector, lane) for lane in range(count)]
    return range(first, first + count)

  def _assemble(self, numbers: tuple[int, ...]) -> Value:
    vector = self._assembled.get(numbers)
    if vector is None:
      picks = [None if number == _PADDING else self._lanes[number] for number in numbers]
      vector = self._assembled[numbers] = vectors.assemble(self.builder, picks)
    return vector

  def vectors(self, array: Lanes) -> list[Value]:
    """The array's elements, laid out as all arrays of its dimensions are."""
    numbers = [*array.ravel().tolist(), _PADDING]
    layout = _layout(array.shape, self._width)
    return [self._assemble(tuple([numbers[element] for element in lanes])) for lanes in layout]

  def array(self, values: Sequence[Value], dims: tuple[int, ...]) -> Lanes:
    """The reverse of `vectors`."""
    numbers = []
    for value, lanes in zip(values, _layout(dims, self._width), strict=True):
      numbered = zip(self._number(value, len(lanes)), lanes, strict=True)
      numbers += [number for number, element in numbered if element != _PADDING]
    return np.array(numbers).reshape(dims)

  def generate(self, numbers: Lanes, make: Callable[[list[int]], Value]) -> Lanes:
    """The array whose vectors `make` gives from their share of `numbers`."""
    flat, layout = numbers.ravel().tolist(), _layout(numbers.shape, self._width)
    padded = [lanes + lanes[-1:] * (vectors.lanes_for(len(lanes)) - len(lanes)) for lanes in layout]
    return self.array(
      [make([flat[element] for element in lanes]) for lanes in padded], numbers.shape
    )

  def map(
    self, function: _Function, arrays: Sequence[Lanes], *, by_register: bool = False
  ) -> list[Lanes]:
    """Applies a function of vectors to arrays of equal dimensions.

    With `by_register`, it gets no more lanes at once than a register has of the first one's type.
    """
    if by_register:
      function = functools.partial(_by_register, self.builder, function)
    results = [function(operands) for operands in zip(*map(self.vectors, arrays), strict=True)]
    return [self.array(values, arrays[0].shape) for values in zip(*results, strict=True)]

  def load(self, element_type: et.ElementType, pointer: str, offsets: Lanes) -> Lanes:
    """The elements at `offsets` from a pointer."""
    b, numbers = self.builder, list[int]()
    for _, count, offset in self._runs(offsets):
      address = memory.offset(b, pointer, element_type, offset)
      numbers += self._number(memory.load(b, element_type, address, count), count)
    return np.array(numbers).reshape(offsets.shape)

  def store(self, array: Lanes, pointer: str, offsets: Lanes) -> None:
    b, numbers = self.builder, array.ravel().tolist()
    for start, count, offset in self._runs(offsets):
      value = self._assemble(tuple(numbers[start : start + count]))
      memory.store(b, value, memory.offset(b, pointer, value.type, offset), count)

  def _runs(self, offsets: Lanes) -> Iterator[tuple[int, int, int]]:
    """(first element, count, offset) of each move. None overlap, so stores forward to loads."""
    flat = offsets.ravel().tolist()
    for lanes in _layout(offsets.shape, self._width):
      start = lanes[0]
      for element, following in zip(lanes, [*lanes[1:], _PADDING], strict=True):
        if element == _PADDING:
          start = following
        elif following == _PADDING or flat[following] != flat[element] + 1:
          for skip, count in _power_of_two_pieces(element + 1 - start):
            yield start + skip, count, flat[start + skip]
          start = following


def _by_register(b: Builder, function: _Function, operands: Sequence[Value]) -> Sequence[Value]:
  lanes, step = operands[0].lanes, b.machine.lanes(operands[0].type)
  if lanes <= step:
    return function(operands)
  parts = [
    function([vectors.part(b, x, start, step) for x in operands]) for start in range(0, lanes, step)
  ]
  return [
    vectors.assemble(b, [(part, lane) for part in result for lane in range(step)])
    for result in zip(*parts, strict=True)
  ]


def _power_of_two_pieces(count: int) -> list[tuple[int, int]]:
  """(start, length) of runs that cover `count`, longest first."""
  pieces, start = [], 0
  while start < count:
    length = 1 << ((count - start).bit_length() - 1)
    pieces.append((start, length))
    start += length
  return pieces


def row_major(dims: Sequence[int]) -> Lanes:
  return np.arange(math.prod(dims)).reshape(dims)
