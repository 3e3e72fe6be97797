"""Picks the cheapest way to move a vector of elements between a buffer and a register.

An expression may ask for an element outside its buffer, where a pad or a concatenate will discard
it. Whenever the range of an index allows that, the address is clamped or the load is masked.
"""

from collections.abc import Sequence

from hlox.xla.codegen import expression as ex
from hlox.xla.codegen import index as ix
from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm import elementwise
from hlox.xla.codegen.llvm import gathers
from hlox.xla.codegen.llvm import memory
from hlox.xla.codegen.llvm import scopes as scopes_lib
from hlox.xla.codegen.llvm import vectors
from hlox.xla.codegen.llvm.builder import Value
from hlox.xla.codegen.llvm.scopes import Scopes
from hlox.xla.codegen.nest import Nest
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import sizes

# Lanes up to this far apart are loaded whole and shuffled, rather than gathered.
MAX_SHUFFLED_STRIDE = 4
# Dealing rows out takes their length squared in shuffles. Longer ones are padded to a power of 2.
MAX_DEALT_ROW = 8


def _offset(scopes: Scopes, node: ex.Node) -> ix.Index:
  origin = scopes.bindings[node.data].origin
  return node.index if origin is ix.ZERO else node.index - origin


def _inside(scopes: Scopes, buffer: ex.Buffer, offset: ix.Index) -> bool:
  size = scopes.bindings[buffer].size
  return sizes.at_most(0, offset.low) and sizes.at_most(offset.high + 1, size)


def _split(offset: ix.Index, lane: ix.Var) -> tuple[ix.Index, ix.Index]:
  """The part of an offset that all lanes share, and the rest."""
  shared = tuple(term for term in offset.terms if lane not in term[0].vars)
  varying = tuple(term for term in offset.terms if lane in term[0].vars)
  return ix.Index(shared, offset.offset), ix.Index(varying, 0)


def _is_looked_up(offset: ix.Index, lane: ix.Var) -> bool:
  """Whether each lane's place comes from an array of indices."""
  return any(isinstance(atom, ix.Runtime) and lane in atom.vars for atom, _ in offset.terms)


def _at_most(scopes: Scopes, value: Value, limit: int) -> Value:
  """Negative values count as huge."""
  name = f"llvm.umin.{ll.type_suffix(value.type, value.lanes)}"
  bound = _splat_size(scopes, limit, value)
  return scopes.builder.call(name, value.type, value.lanes, [value, bound])


def _splat_size(scopes: Scopes, size: int, like: Value) -> Value:
  return vectors.splat(scopes.builder, scopes.size(size, like.type), like.lanes)


def _run_pointer(scopes: Scopes, buffer: ex.Buffer, start: ix.Index, length: int) -> str:
  """The address of a run of elements, moved to where it can be read if it is wholly unwanted."""
  binding = scopes.bindings[buffer]
  if sizes.at_most(0, start.low) and sizes.at_most(start.high + length, binding.size):
    return scopes.pointer(buffer, start)
  b, first = scopes.builder, scopes.index(start, et.S64, None)
  if sizes.at_most(length, binding.size):
    clamped = _at_most(scopes, first, binding.size - length)
    return memory.offset(b, binding.pointer, buffer.type, clamped)
  fits = b.assign(
    f"icmp ult {first}, {scopes.size(sizes.maximum(binding.size - length + 1, 0)).ref}"
  )
  pointer = memory.offset(b, binding.pointer, buffer.type, first)
  return b.assign(
    f"select i1 {fits}, ptr {pointer}, ptr {memory.zeros(b, length * buffer.type.bytes)}"
  )


def load(scopes: Scopes, nest: Nest, node: ex.Node) -> Value:
  b, buffer, lane = scopes.builder, node.data, nest.lane
  offset = _offset(scopes, node)
  if lane is None or lane not in offset.vars:
    return memory.load(b, buffer.type, _run_pointer(scopes, buffer, offset, 1))
  shared, varying = _split(offset, lane)
  size, inside = scopes.bindings[buffer].size, _inside(scopes, buffer, offset)
  if pattern := scopes_lib.lane_pattern(varying, lane):
    first, span = min(pattern), max(pattern) - min(pattern) + 1
    # Without a condition that differs between lanes, either all are wanted or none.
    may_fit = span <= sizes.highest(size)
    whole = inside or (may_fit and not any(lane in c.vars for c in nest.conditions))
    if whole and span <= MAX_SHUFFLED_STRIDE * lane.extent:
      pointer = _run_pointer(scopes, buffer, shared + first, span)
      return _load_pattern(scopes, buffer.type, pointer, [place - first for place in pattern])
  if inside:
    offsets = scopes.index(varying, scopes.index_type(varying, lane), lane)
    table = scopes.pointer(buffer, shared)
    is_plain = [weight for _, weight in varying.terms] == [1] and type(varying.high) is int
    if is_plain and _is_looked_up(varying, lane):
      return gathers.look_up(b, buffer.type, table, varying.high + 1, offsets, lane.extent)
    return memory.gather(b, buffer.type, table, offsets, lane.extent)
  offsets = scopes.index(offset, scopes.index_type(offset + size, lane), lane)
  if offset.stride(lane) != 1:
    clamped = _at_most(scopes, offsets, sizes.maximum(size - 1, 0))
    table = _run_pointer(scopes, buffer, ix.ZERO, 1)  # The buffer may be empty.
    return memory.gather(b, buffer.type, table, clamped, lane.extent)
  limit = _splat_size(scopes, size, offsets)
  mask = b.value(et.PRED, offsets.lanes, f"icmp ult {offsets}, {limit.ref}")
  if lane.extent < mask.lanes:
    mask = b.value(
      et.PRED, mask.lanes, f"and {mask}, {memory.lane_mask(lane.extent, mask.lanes).ref}"
    )
  return memory.load_masked(b, buffer.type, scopes.pointer(buffer, shared), mask)


def _load_pattern(
  scopes: Scopes, element_type: et.ElementType, pointer: str, pattern: list[int]
) -> Value:
  b, span, lanes = scopes.builder, max(pattern) + 1, vectors.lanes_for(len(pattern))
  pieces = [
    memory.load(
      b, element_type, memory.offset(b, pointer, element_type, start), min(lanes, span - start)
    )
    for start in range(0, span, lanes)
  ]
  return vectors.assemble(b, [(pieces[place // lanes], place % lanes) for place in pattern])


def _row_length(offset: ix.Index, lane: ix.Var) -> int:
  """How many elements each lane has to itself, at most, or 0 if that is not known."""
  if _is_looked_up(offset, lane):
    return min(weight for _, weight in _split(offset, lane)[1].terms)
  return offset.usual_stride(lane) or 0


def _neighbours(nodes: Sequence[ex.Node], lane: ix.Var) -> list[list[ex.Node]]:
  """Runs of strided accesses that are next to each other in every lane."""
  families: dict[object, list[ex.Node]] = {}
  for node in nodes:
    if node.op is ex.LOAD and _row_length(node.index, lane) > 1:
      families.setdefault((node.data, node.index.key[0]), []).append(node)
  runs: list[list[ex.Node]] = []
  for family in families.values():
    runs.append([])
    for node in sorted(family, key=lambda node: node.index.offset):
      run = runs[-1]
      full = len(run) == min(_row_length(node.index, lane), 16)
      if run and (full or node.index.offset != run[-1].index.offset + 1):
        runs.append([])
      runs[-1].append(node)
  return [run for run in runs if len(run) > 1]


def interleaved_loads(
  scopes: Scopes, nest: Nest, nodes: Sequence[ex.Node]
) -> dict[ex.Node, list[ex.Node]]:
  """Maps each load that is better done with its neighbours to their run."""
  assert nest.lane
  return {
    node: run
    for run in _neighbours(nodes, nest.lane)
    if all(_inside(scopes, node.data, _offset(scopes, node)) for node in (run[0], run[-1]))
    for node in run
  }


def load_interleaved(scopes: Scopes, nest: Nest, run: Sequence[ex.Node]) -> list[Value]:
  """Loads the short row that each lane has, and transposes the rows in registers."""
  assert nest.lane
  b, buffer, count = scopes.builder, run[0].data, nest.lane.extent
  lanes, stride = vectors.lanes_for(count), run[0].index.exact_stride(nest.lane)
  shared, varying = _split(_offset(scopes, run[0]), nest.lane)
  pointer, kind = scopes.pointer(buffer, shared), _shuffled_type(buffer.type)
  hands = vectors.lanes_for(len(run))
  is_dense = stride == len(run) and (len(run) == hands or len(run) <= MAX_DEALT_ROW)
  if is_dense:
    hands, total = len(run), len(run) * count
    starts = range(0, total, lanes)
    rows = [(memory.offset(b, pointer, kind, n), min(lanes, total - n)) for n in starts]
  elif stride is None:
    offsets = scopes.index(varying, scopes.index_type(varying, nest.lane), nest.lane)
    rows = [(row, len(run)) for row in gathers.lane_pointers(b, kind, pointer, offsets, count)]
  else:
    rows = [(memory.offset(b, pointer, kind, row * stride), len(run)) for row in range(count)]
  picks: list[vectors.Pick] = []
  for start, length in rows:
    row = memory.load(b, kind, start, length)
    picks += [(row, lane) for lane in range(length if is_dense else hands)]
  picks += [picks[-1]] * (lanes * hands - len(picks))
  stream = [vectors.assemble(b, picks[n : n + lanes]) for n in range(0, len(picks), lanes)]
  return [_converted(b, hand, buffer.type) for hand in vectors.deinterleave(b, stream)[: len(run)]]


def _shuffled_type(element_type: et.ElementType) -> et.ElementType:
  """Masks have no shuffles, so they change lanes as bytes."""
  return et.U8 if element_type is et.PRED else element_type


def _converted(b: ll.Builder, value: Value, wanted: et.ElementType) -> Value:
  return value if value.type is wanted else elementwise.emit(b, "convert", [value], wanted, {})


def store_all(scopes: Scopes, nest: Nest, values: Sequence[Value]) -> None:
  b, lane = scopes.builder, nest.lane
  waiting = dict(zip(nest.targets, values, strict=True))
  live = [scopes.known[node] for node in nest.live]
  for run in _neighbours(nest.targets, lane) if lane and not live else ():
    assert lane
    if run[0].index.stride(lane) == len(run):
      pointer = scopes.pointer(run[0].data, _split(_offset(scopes, run[0]), lane)[0])
      kind = _shuffled_type(run[0].type)
      stream = vectors.interleave(b, [_converted(b, waiting.pop(target), kind) for target in run])
      total, lanes = len(run) * lane.extent, stream[0].lanes
      for start, piece in zip(range(0, total, lanes), stream, strict=False):
        memory.store(
          b, piece, memory.offset(b, pointer, piece.type, start), min(lanes, total - start)
        )
  for target, value in waiting.items():
    _store(scopes, lane, target, value, *live)


def _store(
  scopes: Scopes, lane: ix.Var | None, target: ex.Node, value: Value, live: Value | None = None
) -> None:
  b, buffer, offset = scopes.builder, target.data, _offset(scopes, target)
  if lane is None or lane not in offset.vars:
    memory.store(b, value, scopes.pointer(buffer, offset))
    return
  shared, varying = _split(offset, lane)
  count, stride = lane.extent, varying.stride(lane)
  if stride == 1 and live:
    memory.store_masked(b, value, scopes.pointer(buffer, shared), live)
  elif stride == 1:
    memory.store(b, value, scopes.pointer(buffer, shared), count)
  elif stride == -1 and not live:
    backwards = vectors.assemble(b, [(value, count - 1 - n) for n in range(count)])
    memory.store(b, backwards, scopes.pointer(buffer, shared - (count - 1)), count)
  else:
    offsets = scopes.index(varying, scopes.index_type(varying, lane), lane)
    mask = live or memory.lane_mask(count, value.lanes)
    memory.scatter(b, value, scopes.pointer(buffer, shared), offsets, mask)
