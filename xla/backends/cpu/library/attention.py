"""Plans a sweep of xla/passes/attention as a call to the kernels in xla/kernels/attention."""

from collections.abc import Sequence
import math

from hlox.xla.backends.common.library.call import LibraryCall
from hlox.xla.backends.cpu.library import attention_values
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import sizes
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Dot
from hlox.xla.hlo.ops.records import Fusion
from hlox.xla.kernels.records import attention as records
from hlox.xla.kernels.records.attention import Kind
from hlox.xla.kernels.records.attention import NOWHERE
from hlox.xla.kernels.records.attention import Op
from hlox.xla.kernels.records.attention import Pairing
from hlox.xla.kernels.records.packing import pack
from hlox.xla.machine.description import Machine
from hlox.xla.passes.analysis import scalars
from hlox.xla.passes.analysis import strides as striding
from hlox.xla.passes.attention import body
from hlox.xla.passes.attention import region
from hlox.xla.passes.attention import space as spaces
from hlox.xla.passes.attention.space import Axis
from hlox.xla.passes.attention.space import Space
from hlox.xla.passes.attention.sweeps import Schedule
from hlox.xla.passes.attention.sweeps import Sweep
from hlox.xla.passes.fusion import dots

_FLOAT_BYTES = 4
_ALIGNMENT = 64
_PRODUCTS_PER_CYCLE = 24
# Each task keeps its own sums over the queries, so these fix the order of a sum.
_WANTED_TASKS = 64
_MOST_SPLITS = 16
_FEWEST_BLOCKS_OF_A_SPLIT = 4
# Rows that so many blocks of queries read are worth making contiguous.
_READS_WORTH_A_COPY = 4


def accepts(machine: Machine, schedule: Schedule) -> bool:
  tuning, space = machine.tuning.cpu.attention, schedule.space
  if sizes.any_symbolic(space) and any(map(_sums_over_queries, schedule.sweeps)):
    return False  # How its tasks share those sums is fixed with the code.
  is_masked = schedule.has_mask() and space.keys >= tuning.fewest_masked_keys
  extra = tuning.extra_products if is_masked or space.size > tuning.cached_scores else 0
  if space.queries * space.keys >= tuning.long_scores:
    extra = tuning.extra_products_if_long
  return (
    space.queries >= tuning.fewest_queries
    and space.keys >= tuning.fewest_keys
    and space.size >= tuning.fewest_scores
    and space.batches * _query_blocks(space) >= tuning.fewest_tasks
    and sum(map(Sweep.products, schedule.sweeps)) <= (1 + extra) * schedule.products_as_written
    and all(map(_fits, schedule.sweeps))
  )


def _fits(sweep: Sweep) -> bool:
  terms = sweep.terms()
  return (
    len(terms) <= records.MAX_TERMS
    and sum(term.is_product for term in terms) <= records.MAX_PRODUCTS
    and len(sweep.sinks) <= records.MAX_SINKS
    and all(type(x.width) is int and x.width <= records.MAX_WIDTH for x in sweep.arrays())
  )


def _sums_over_queries(sweep: Sweep) -> bool:
  return any(sink.kind is region.Kind.OVER_QUERIES for sink in sweep.sinks)


def cycles(fusion: Instruction) -> float:
  products = [op for op in Fusion.of(fusion).calls.instructions if op.opcode == "dot"]
  return sizes.divided(sum(math.prod(dots.sizes(op)) for op in products), _PRODUCTS_PER_CYCLE)


def plan(fusion: Instruction) -> LibraryCall:
  return _Planner(fusion).call()


def _is_bf16(dot: Instruction) -> bool:
  return all(operand.shape.type is et.BF16 for operand in dot.operands)


def _round_up(size: int, grain: int) -> int:
  return -(-size // grain) * grain


def _query_blocks(space: Space) -> int:
  """Of one batch."""
  return space.group * -(-space.queries // records.BLOCK)


class _Planner:
  def __init__(self, fusion: Instruction) -> None:
    record = Fusion.of(fusion)
    self._is_softmax = record.backend_config == body.SOFTMAX
    self._first_result = len(fusion.operands)
    self._results = list(map(striding.chain, record.calls.root.operands))
    self._space = Space(*self._results[0][0].operands[0].shape.dims)
    self._axes: list[records.Axis] = []
    self._arrays: list[records.Array] = []
    self._read_arrays: dict[Instruction, int] = {}
    self._key_arrays: dict[tuple[int, Pairing], int] = {}
    self._task_sums = 0
    self._scratch_bytes = 0

  def call(self) -> LibraryCall:
    space, ends = self._space, [links[0] for links in self._results]
    tiles = [(ends[0] if self._is_softmax else end).operands[0] for end in ends]
    values, numbers = attention_values.translate(tiles, self._read, self._keys)
    sinks = list(map(self._sink, range(len(ends)), numbers))
    uses_ranges = not sizes.at_most(space.keys, records.BLOCK) and any(
      value.op is Op.READ and self._arrays[value.x].key_stride for value in values
    )
    key_operands = [self._key_operand(*each, uses_ranges) for each in self._key_arrays]

    splits, sums = _query_blocks(space), NOWHERE
    if self._task_sums:
      wanted = -(-_WANTED_TASKS // space.batches)
      splits = max(1, min(wanted, _MOST_SPLITS, splits // _FEWEST_BLOCKS_OF_A_SPLIT))
      if splits > 1 or self._task_sums * _FLOAT_BYTES > records.LOCAL_SUM_BYTES:
        sums = self._allocate(space.batches * splits * self._task_sums)
    softmax = records.Softmax.NONE
    if self._is_softmax:
      weights = ends[-1].operands[0]
      is_divided = "divide" in (weights.opcode, weights.operands[0].opcode)
      softmax = records.Softmax.DIVIDED if is_divided else records.Softmax.UNDIVIDED
    settings = records.Settings(
      *space,
      splits=splits,
      softmax=softmax,
      uses_ranges=uses_ranges,
      task_sums=self._task_sums,
      sums=sums,
      scratch_buffer=self._first_result + len(ends),
      axes=self._axes,
      arrays=self._arrays,
      key_operands=key_operands,
      values=values,
      sinks=sinks,
    )
    return LibraryCall("hlox_attention", pack(settings), self._scratch_bytes)

  def _sink(self, number: int, value: int) -> records.Sink:
    end = self._results[number][0]
    if end.opcode == "reduce":
      is_sum = scalars.binary_opcode(end.attrs["to_apply"]) == "add"
      result = self._written(number, spaces.BY_QUERY)
      return records.Sink(Kind.SUM if is_sum else Kind.MAXIMUM, value, NOWHERE, result)
    if Dot.of(end) == body.OVER_KEYS:
      result = self._written(number, spaces.QUERY_ROWS)
      return records.Sink(Kind.OVER_KEYS, value, self._keys(end), result)
    operand = self._read(end.operands[1], spaces.QUERY_ROWS)
    result = self._written(number, spaces.SHARED_KEY_ROWS)
    start = self._task_sums
    self._task_sums += self._space.keys * _round_up(end.shape.dims[-1], records.ROW_GRAIN)
    return records.Sink(Kind.OVER_QUERIES, value, operand, result, _is_bf16(end), start)

  def _read(self, x: Instruction, axes: Sequence[Axis]) -> int:
    if x not in self._read_arrays:
      links = striding.chain(x)
      found = striding.when_read(links)
      assert found is not None
      self._read_arrays[x] = self._array(x, axes, links[0].attrs["number"], *found)
    return self._read_arrays[x]

  def _keys(self, dot: Instruction) -> int:
    pairing = Pairing.KEYS if Dot.of(dot) == body.OVER_KEYS else Pairing.WIDTH
    key = self._read(dot.operands[1], spaces.KEY_ROWS), pairing if _is_bf16(dot) else Pairing.NONE
    return self._key_arrays.setdefault(key, len(self._key_arrays))

  def _written(self, number: int, axes: Sequence[Axis]) -> int:
    strides = striding.when_written(self._results[number])
    assert strides is not None
    return self._array(self._results[number][0], axes, self._first_result + number, 0, strides)

  def _array(
    self, x: Instruction, axes: Sequence[Axis], buffer: int, offset: int, strides: striding.Strides
  ) -> int:
    pieces = dict(zip(axes, strides, strict=True))
    group = pieces.get(Axis.GROUP, (striding.Piece(self._space.group, 0),))
    first_axis = len(self._axes)
    self._axes += (records.Axis(*p) for p in striding.merged(pieces[Axis.BATCH] + group)[::-1])
    query, key, width = (
      pieces[axis][0].stride if pieces.get(axis) else 0
      for axis in (Axis.QUERY, Axis.KEY, Axis.WIDTH)
    )
    array = records.Array(
      buffer=buffer,
      type=records.Type[x.shape.type.name.upper()],
      offset=offset,
      first_axis=first_axis,
      end_axis=len(self._axes),
      query_stride=query,
      key_stride=key,
      width_stride=width,
      width=x.shape.dims[-1] if Axis.WIDTH in axes else 1,
    )
    self._arrays.append(array)
    return len(self._arrays) - 1

  def _key_operand(self, number: int, pairing: Pairing, needs_bounds: bool) -> records.KeyOperand:
    array, space = self._arrays[number], self._space
    innermost = self._axes[array.first_axis : array.end_axis][:1]
    repeats = math.prod(axis.size for axis in innermost if not axis.stride)
    blocks = space.batches * space.group // repeats * -(-space.keys // records.BLOCK)
    reads = repeats * -(-space.queries // records.BLOCK)
    is_contiguous = (array.key_stride, array.width_stride) == (array.width, 1)
    is_copied = array.type != records.Type.F32 or (
      reads >= _READS_WORTH_A_COPY and not is_contiguous
    )
    floats = blocks * records.BLOCK * _round_up(array.width, records.ROW_GRAIN)
    bounds = self._allocate(blocks) if needs_bounds else NOWHERE
    return records.KeyOperand(
      number, pairing, repeats, bounds, self._allocate(floats) if is_copied else NOWHERE
    )

  def _allocate(self, floats: int) -> int:
    start = self._scratch_bytes
    self._scratch_bytes += _round_up(floats * _FLOAT_BYTES, _ALIGNMENT)
    return start
