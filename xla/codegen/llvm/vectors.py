"""Moves lanes between vectors."""

from collections.abc import Sequence

from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm.builder import Builder
from hlox.xla.codegen.llvm.builder import Value

# A lane of a value, or None for a lane whose content doesn't matter.
Pick = tuple[Value, int] | None


def lanes_for(count: int) -> int:
  """The least power of two that holds `count`."""
  return 1 << (count - 1).bit_length()


def splat(b: Builder, value: Value, lanes: int) -> Value:
  if value.lanes == lanes:
    return value
  if value.known is not None:
    return ll.constant(value.type, value.known, lanes)
  vector = ll.type_text(value.type, lanes)
  first = b.assign(f"insertelement {vector} poison, {value}, i32 0")
  text = f"shufflevector {vector} {first}, {vector} poison, <{lanes} x i32> zeroinitializer"
  return b.value(value.type, lanes, text)


def shuffle(b: Builder, first: Value, second: Value | None, lanes: Sequence[int | None]) -> Value:
  """Picks from the lanes of `first` followed by those of `second`, which has as many."""
  if first.known is not None and second is None:
    return ll.constant(first.type, first.known, len(lanes))
  if len(lanes) == first.lanes and _moves_nothing(lanes):
    return first
  if first.lanes == 1:
    return splat(b, first, len(lanes))
  if len(lanes) == 1:
    return b.value(first.type, 1, f"extractelement {first}, i32 {lanes[0]}")
  other = second or f"{ll.type_text(first.type, first.lanes)} poison"
  mask = ", ".join(["i32 poison" if lane is None else f"i32 {lane}" for lane in lanes])
  text = f"shufflevector {first}, {other}, <{len(lanes)} x i32> <{mask}>"
  return b.value(first.type, len(lanes), text)


def _moves_nothing(lanes: Sequence[int | None]) -> bool:
  if None in lanes:
    return list(lanes) == _own_lanes(lanes)
  return list(lanes) == list(range(len(lanes)))


def part(b: Builder, value: Value, start: int, count: int) -> Value:
  """`count` lanes from `start`, in the narrowest vector that holds them."""
  if count == value.lanes and not start:
    return value
  padding = [None] * (lanes_for(count) - count)
  return shuffle(b, value, None, [*range(start, start + count), *padding])


def assemble(b: Builder, picks: Sequence[Pick]) -> Value:
  """The vector whose lanes are `picks`, which are padded to a power of two."""
  width = lanes_for(len(picks))
  sources: dict[Value, list[int | None]] = {}
  source = None
  for lane, pick in enumerate(picks):
    if pick is not None:
      if pick[0] is not source:
        source = pick[0]
        lanes = sources.setdefault(source, [None] * width)
      lanes[lane] = pick[1]
  pieces = list(sources.items())
  while len(pieces) > 1:
    odd = pieces[-1:] if len(pieces) % 2 else []
    pieces = [_merge(b, *pair) for pair in zip(pieces[::2], pieces[1::2], strict=False)] + odd
  return shuffle(b, pieces[0][0], None, pieces[0][1])


_Piece = tuple[Value, list[int | None]]  # A source, and its lane for each lane of the result.


def _merge(b: Builder, one: _Piece, other: _Piece) -> _Piece:
  if one[0].lanes != other[0].lanes or one[0].lanes == 1:
    one, other = _in_place(b, one), _in_place(b, other)
  skip = one[0].lanes
  lanes = [x if y is None else y + skip for x, y in zip(one[1], other[1], strict=True)]
  return shuffle(b, one[0], other[0], lanes), _own_lanes(lanes)


def _in_place(b: Builder, piece: _Piece) -> _Piece:
  """The piece in a vector as wide as the result."""
  value, lanes = piece
  return piece if value.lanes == len(lanes) else (shuffle(b, value, None, lanes), _own_lanes(lanes))


def _own_lanes(lanes: Sequence[int | None]) -> list[int | None]:
  return [None if lane is None else n for n, lane in enumerate(lanes)]


def deinterleave(b: Builder, stream: Sequence[Value]) -> list[Value]:
  """Deals the lanes of n vectors out, in turn, to n vectors. For rows, that is a transposition."""
  count, lanes = len(stream), stream[0].lanes
  if count & (count - 1):
    places = [
      [divmod(lane * count + hand, lanes) for lane in range(lanes)] for hand in range(count)
    ]
    return [assemble(b, [(stream[v], lane) for v, lane in hand]) for hand in places]
  vectors = list(stream)
  for _ in range(count.bit_length() - 1):
    pairs = list(zip(vectors[::2], vectors[1::2], strict=True))
    vectors = [shuffle(b, x, y, range(odd, 2 * lanes, 2)) for odd in (0, 1) for x, y in pairs]
  return vectors


def interleave(b: Builder, hands: Sequence[Value]) -> list[Value]:
  """The reverse of `deinterleave`."""
  count, lanes = len(hands), hands[0].lanes
  if count & (count - 1):
    picks = [(hand, lane) for lane in range(lanes) for hand in hands]
    return [assemble(b, picks[start : start + lanes]) for start in range(0, len(picks), lanes)]
  zipped = [lane + side for lane in range(lanes) for side in (0, lanes)]
  vectors = list(hands)
  for _ in range(count.bit_length() - 1):
    pairs = zip(vectors[: count // 2], vectors[count // 2 :], strict=True)
    vectors = [
      shuffle(b, x, y, half) for x, y in pairs for half in (zipped[:lanes], zipped[lanes:])
    ]
  return vectors
