"""Writes a sweep as a fusion, in one form whatever the program's spelling.

Its elementwise ops work on [batch, group, query, key], and its dots have the dimensions below.
Between them and the parameters or results are only views, in which the queries, the keys and the
width each have a single stride. So a kernel can read and write all of its arrays in place.
"""

from collections.abc import Mapping, Sequence
import math

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Dot
from hlox.xla.hlo.ops.records import Fusion
from hlox.xla.hlo.shape import Shape
from hlox.xla.passes import rewrite
from hlox.xla.passes.analysis import strides as striding
from hlox.xla.passes.analysis.strides import Strides
from hlox.xla.passes.attention import space as spaces
from hlox.xla.passes.attention.region import Kind
from hlox.xla.passes.attention.region import Sink
from hlox.xla.passes.attention.region import Term
from hlox.xla.passes.attention.space import Axis
from hlox.xla.passes.attention.space import Placed
from hlox.xla.passes.attention.space import Space
from hlox.xla.passes.attention.sweeps import Sweep

KIND = "kInput"
# The fusion's `backend_config`. A softmax gives the maxima, the sums, and perhaps the product.
SOFTMAX = "attention_softmax"
SUMS = "attention_sums"

OF_ROWS = Dot(
  lhs_batch_dims=(0, 1), lhs_contracting_dims=(3,), rhs_batch_dims=(0, 1), rhs_contracting_dims=(3,)
)
OVER_KEYS = Dot(
  lhs_batch_dims=(0, 1), lhs_contracting_dims=(3,), rhs_batch_dims=(0, 1), rhs_contracting_dims=(2,)
)
OVER_QUERIES = Dot(
  lhs_batch_dims=(0,), lhs_contracting_dims=(1, 2), rhs_batch_dims=(0,), rhs_contracting_dims=(1, 2)
)
RESULT_AXES = {
  Kind.MAXIMUM: spaces.BY_QUERY,
  Kind.SUM: spaces.BY_QUERY,
  Kind.OVER_KEYS: spaces.QUERY_ROWS,
  Kind.OVER_QUERIES: spaces.SHARED_KEY_ROWS,
}
_MOST_VIEWS = 12


def is_sweep(op: Instruction) -> bool:
  return op.opcode == "fusion" and op.attrs["backend_config"] in (SOFTMAX, SUMS)


def build(space: Space, sweep: Sweep, orders: Mapping[Sink, Sequence[Placed]]) -> list[Placed]:
  """Each sink's result, as f32. That is in the first of its `orders` that can be written."""
  body = _Body(space, sweep.terms())
  if sweep.softmax:
    results = body.softmax(sweep.sinks, sweep.softmax.is_divided)
  else:
    results = [body.sink(sink, body.values[sink.term]) for sink in sweep.sinks]
  written = [
    _in_order(space, result, RESULT_AXES[sink.kind], orders[sink])
    for sink, result in zip(sweep.sinks, results, strict=True)
  ]
  root = make.tuple_of(x.array for x in written)
  calls = rewrite.build("attention", body.parameters.values(), root)
  record = Fusion(kind=KIND, calls=calls, backend_config=SOFTMAX if sweep.softmax else SUMS)
  origin = sweep.sinks[-1].result.array.metadata
  fusion = Instruction("fusion", root.shape, body.parameters, vars(record), "attention", origin)
  return [x._replace(array=make.element(fusion, k)) for k, x in enumerate(written)]


def _is_direct(strides: Strides, axes: Sequence[Axis]) -> bool:
  """Whether a block is a plain matrix, which is contiguous one way or the other."""
  inner = [pieces for pieces, axis in zip(strides, axes, strict=True) if axis >= Axis.QUERY]
  steps = [piece.stride for pieces in inner for piece in pieces if piece.stride]
  return all(len(pieces) <= 1 for pieces in inner) and (len(steps) <= 1 or 1 in steps)


def _in_order(
  space: Space, result: Instruction, axes: Sequence[Axis], orders: Sequence[Placed]
) -> Placed:
  for order in orders:
    restored = space.restore(result, order)
    strides = striding.when_written(striding.chain(restored))
    if strides is not None and _is_direct(strides, axes):
      return order._replace(array=restored)
  return space.arranged(result, axes)


class _Body:
  def __init__(self, space: Space, terms: Sequence[Term]) -> None:
    self._space = space
    self._arrays: dict[tuple[Placed, Sequence[Axis]], Instruction] = {}
    self.parameters: dict[Instruction, Instruction] = {}
    self.values: dict[Term, Instruction] = {}
    for term in terms:
      self.values[term] = self._value(term)

  def _value(self, term: Term) -> Instruction:
    shape = Shape(term.op.shape.type, tuple(self._space))
    if term.operands:
      return term.op.clone([self.values[operand] for operand in term.operands], shape)
    if not term.is_product:
      return self._read(term.arrays[0], spaces.SCORES)
    queries, keys = map(self._read, term.arrays, (spaces.QUERY_ROWS, spaces.KEY_ROWS))
    return _dot(OF_ROWS, queries, keys, shape.dims, term.op)

  def _read(self, x: Placed, axes: Sequence[Axis]) -> Instruction:
    """Takes in as many views as it can. Any others are copied beforehand."""
    if (x, axes) in self._arrays:
      return self._arrays[x, axes]
    links = striding.chain(self._space.arrange(x, axes), _MOST_VIEWS)
    while not ((found := striding.when_read(links)) and _is_direct(found[1], axes)):
      del links[0]
    source = links[0]
    if source.opcode == "constant" and not source.shape.dims and Axis.WIDTH not in axes:
      value = source.clone(())
    else:
      parameter = make.parameter(source.shape, number=len(self.parameters))
      value = self.parameters.setdefault(source, parameter)
    for view in links[1:]:
      value = view.clone([value])
    self._arrays[x, axes] = value
    return value

  def sink(self, sink: Sink, x: Instruction) -> Instruction:
    if sink.rows is None:
      initial, opcode = (0, "add") if sink.kind is Kind.SUM else (-math.inf, "maximum")
      return make.reduce(make.convert(x, et.F32), initial, opcode, (Axis.KEY,))
    sizes = (*self._space, sink.rows.width)
    dims = tuple(sizes[axis] for axis in RESULT_AXES[sink.kind])
    if sink.kind is Kind.OVER_KEYS:
      return _dot(OVER_KEYS, x, self._read(sink.rows, spaces.KEY_ROWS), dims, sink.result.array)
    return _dot(OVER_QUERIES, x, self._read(sink.rows, spaces.QUERY_ROWS), dims, sink.result.array)

  def softmax(self, sinks: Sequence[Sink], is_divided: bool) -> list[Instruction]:
    """In f32. A kernel may round weights for the product before it divides them, or not at all."""
    x = make.convert(self.values[sinks[0].term], et.F32)
    maximum = self.sink(sinks[0], x)
    weights = make.exp(make.subtract(x, make.broadcast(maximum, self._space, range(3))))
    total = self.sink(sinks[1], weights)
    if is_divided:
      weights = make.divide(weights, make.broadcast(total, self._space, range(3)))
    products = [self.sink(s, make.convert(weights, s.term.op.shape.type)) for s in sinks[2:]]
    return [maximum, total, *products]


def _dot(
  record: Dot, lhs: Instruction, rhs: Instruction, dims: tuple[int, ...], original: Instruction
) -> Instruction:
  dot = make.apply(record, lhs, rhs, shape=Shape(et.F32, dims))
  dot.metadata = original.metadata
  return dot
