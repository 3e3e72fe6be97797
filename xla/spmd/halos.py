"""Gives each device a range of a split dimension, fetching only the elements that it lacks."""

from collections.abc import Sequence
import dataclasses
import itertools
from typing import NamedTuple

from hlox.xla.hlo.emitter import Operand
from hlox.xla.hlo.ir import Instruction
from hlox.xla.spmd import splits
from hlox.xla.spmd.device_emitter import DeviceEmitter
from hlox.xla.spmd.splits import Split


class _Piece(NamedTuple):
  """Elements of the whole dimension, from one part's holder to another's."""

  source: int
  target: int
  start: int
  limit: int


@dataclasses.dataclass(frozen=True)
class Line:
  """One dimension of an array.

  Attributes:
    e: The emitter.
    axis: Which dimension it is.
    size: Elements from here on are padding, or not needed.
    source: How the dimension is split now: as `target`, or not at all.
    target: The split whose parts each want a range.
    fixed: The splits that the two ends of an exchange must agree in.
  """

  e: DeviceEmitter
  axis: int
  size: int
  source: Split
  target: Split
  fixed: tuple[Split, ...]

  def ranges(
    self, x: Instruction, starts: Sequence[int], length: int, fill: Operand | None = None
  ) -> Instruction:
    """`length` elements from `starts[k]` for part `k`. Those outside the array are `fill`."""
    e, chunk = self.e, x.shape.dims[self.axis]
    shifts = {start - part * chunk for part, start in enumerate(starts)}
    if self.source.parts == 1:
      result = self._shifted(x, starts, length)
    elif len(shifts) == 1 and -chunk <= min(shifts) <= min(shifts) + length <= 2 * chunk:
      result = self._from_neighbours(x, starts, length)
    else:
      result = self._piece_by_piece(x, starts, length)
    if fill is None or (min(starts) >= 0 and max(starts) + length <= self.size):
      return result
    positions = e.positions(result.shape.dims, self.axis, e.per_part(self.target, starts))
    return e.select(e.within(positions, 0, self.size), result, fill)

  def rechunk(self, x: Instruction, chunk: int) -> Instruction:
    """From parts of one length to parts of another."""
    return self.ranges(x, range(0, chunk * self.target.parts, chunk), chunk)

  def _shifted(self, x: Instruction, starts: Sequence[int], length: int) -> Instruction:
    """Like `ranges`, where `starts` are positions in each device's own `x`."""
    size = x.shape.dims[self.axis]
    starts = [min(max(start, -length), size) for start in starts]
    low, high = max(-min(starts), 0), max(max(starts) + length - size, 0)
    start = self.e.per_part(self.target, [start + low for start in starts])
    return self.e.slice_at(self.e.pad_axis(x, self.axis, 0, low, high), self.axis, start, length)

  def _pieces(self, chunk: int, starts: Sequence[int], length: int) -> list[_Piece]:
    pieces = []
    for target, start in enumerate(starts):
      low, limit = max(start, 0), min(start + length, self.size)
      for source in range(low // chunk, -(-limit // chunk) if low < limit else 0):
        pieces.append(
          _Piece(source, target, max(low, source * chunk), min(limit, (source + 1) * chunk))
        )
    return pieces

  def _send(self, x: Instruction, pieces: Sequence[_Piece]) -> Instruction:
    if all(piece.source == piece.target for piece in pieces):
      return x
    groups = splits.groups(self.source, *self.fixed)
    pairs = sorted((group[p.source], group[p.target]) for group in groups for p in pieces)
    return self.e.collective("collective-permute", x, tuple(pairs))

  def _from_neighbours(self, x: Instruction, starts: Sequence[int], length: int) -> Instruction:
    """The usual case, in which every device takes the same slices of the same neighbours."""
    chunk, blocks = x.shape.dims[self.axis], []
    pieces = self._pieces(chunk, starts, length)
    for distance in (-1, 0, 1):
      start = starts[0] - distance * chunk
      if (low := max(start, 0)) < (limit := min(start + length, chunk)):
        moved = [piece for piece in pieces if piece.source == piece.target + distance]
        blocks.append(self._send(self.e.slice_axis(x, self.axis, low, limit), moved))
    return self.e.concatenate(blocks, self.axis)

  def _piece_by_piece(self, x: Instruction, starts: Sequence[int], length: int) -> Instruction:
    e, chunk, parts = self.e, x.shape.dims[self.axis], self.target.parts
    result = self._shifted(x, [start - part * chunk for part, start in enumerate(starts)], length)
    for pieces in _rounds([p for p in self._pieces(chunk, starts, length) if p.source != p.target]):
      width = max(piece.limit - piece.start for piece in pieces)
      taken, shifts, lows, limits = ([0] * parts for _ in range(4))
      for source, target, start, limit in pieces:
        taken[source] = min(start - source * chunk, chunk - width)
        shifts[target] = starts[target] - source * chunk - taken[source]
        lows[target], limits[target] = start - starts[target], limit - starts[target]
      received = self._send(e.slice_at(x, self.axis, e.per_part(self.source, taken), width), pieces)
      positions = e.iota(e.index_type, result.shape.dims, self.axis)
      is_new = e.within(positions, e.per_part(self.target, lows), e.per_part(self.target, limits))
      result = e.select(is_new, self._shifted(received, shifts, length), result)
    return result


def _rounds(pieces: list[_Piece]) -> list[list[_Piece]]:
  """In each round a device sends at most once, and receives at most once."""
  rounds: dict[int, list[_Piece]] = {}
  busy: set[tuple[int, str, int]] = set()
  for piece in sorted(pieces, key=lambda piece: piece.start - piece.limit):
    for number in itertools.count():
      ends = {(number, "sends", piece.source), (number, "receives", piece.target)}
      if ends.isdisjoint(busy):
        busy |= ends
        rounds.setdefault(number, []).append(piece)
        break
  return list(rounds.values())
