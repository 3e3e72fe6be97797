"""Replaces attention, and its gradient, by fusions whose memory is linear in the length."""

from collections.abc import Callable, Mapping, Sequence

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes import substitution
from hlox.xla.passes.attention import body
from hlox.xla.passes.attention import region
from hlox.xla.passes.attention import space as spaces
from hlox.xla.passes.attention import sweeps
from hlox.xla.passes.attention.region import Sink
from hlox.xla.passes.attention.softmax import ResultSum
from hlox.xla.passes.attention.space import Placed
from hlox.xla.passes.attention.space import Space
from hlox.xla.passes.simplify import dead_code

_Users = Mapping[Instruction, Sequence[Instruction]]


def fuse_attention(
  computation: Computation, accept: Callable[[sweeps.Schedule], bool]
) -> Computation:
  """`accept` says whether the back end can run a region's sweeps, and would gain by it."""
  regions = region.find(computation)
  schedules = list(filter(accept, sweeps.schedule(computation, regions))) if regions else []
  if not schedules:
    return computation
  users, replacements = computation.users(), dict[Instruction, Instruction]()
  for schedule in schedules:
    replacements |= _replacements(schedule, users)
  return dead_code.prune(substitution.substitute(computation, replacements))


def _replacements(schedule: sweeps.Schedule, users: _Users) -> dict[Instruction, Instruction]:
  space, replacements = schedule.space, {}
  results: dict[Sink, Instruction] = {}  # Arranged.
  for sweep in schedule.sweeps:
    orders = {sink: space.orders(sink.result, users) for sink in sweep.sinks}
    for sink, written in zip(sweep.sinks, body.build(space, sweep, orders), strict=True):
      results[sink] = space.arrange(written, body.RESULT_AXES[sink.kind])
      for order in orders[sink]:
        is_written = order.strides == written.strides
        value = written.array if is_written else space.restore(results[sink], order)
        replacements[order.array] = make.convert(value, order.array.shape.type)
  for sink, total in schedule.result_sums.items():
    _, sums, products = map(results.__getitem__, schedule.sweeps[0].sinks)
    value = space.restore(_sum_along_result(space, total, sums, products), sink.result)
    replacements[sink.result.array] = make.convert(value, sink.result.array.shape.type)
  return replacements


def _sum_along_result(
  space: Space, total: ResultSum, sums: Instruction, products: Instruction
) -> Instruction:
  def read(x: Placed, axes: Sequence[spaces.Axis] = spaces.BY_QUERY) -> Instruction:
    return make.convert(space.arrange(x, axes), et.F32)

  rows = read(total.rows, spaces.QUERY_ROWS)
  # As written, an infinite row makes NaN of all that it reaches, by meeting itself with both signs.
  terms = make.add(make.multiply(rows, products), make.subtract(rows, rows))
  value = make.reduce(terms, 0, "add", (3,))
  for factor in [sums] * total.times_total + list(map(read, total.factors)):
    value = make.multiply(value, factor)
  for divisor in total.divisors:
    value = make.divide(value, read(divisor))
  return make.subtract(0, value) if total.is_negated else value
