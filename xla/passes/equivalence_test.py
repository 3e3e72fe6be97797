"""Random programs, made of what the rules look for, keep their values through the pipeline."""

import math
import random

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import emitter
from hlox.xla.hlo import ir
from hlox.xla.hlo.attributes import WindowDimension
from hlox.xla.hlo.formats import printer
from hlox.xla.hlo.shape import Shape
from hlox.xla.passes import pipeline
from hlox.xla.passes import testing
from hlox.xla.passes.analysis import patterns
from hlox.xla.passes.options import Options

_INDEX = Shape(et.S32)


class _Writer:
  """Adds random ops to a computation. Floats only meet ops whose results no order can change."""

  def __init__(self, rng, e, values, depth=0):
    self.rng, self.e, self.values, self.depth = rng, e, list(values), depth

  def write(self, count):
    steps = [getattr(self, name) for name in dir(self) if name.startswith("_step_")]
    steps += [self._step_slice, self._step_elementwise, self._step_reshape] * 2
    for _ in range(count):
      result = self.rng.choice(steps)(self.pick())
      if result is None or result.shape.size > 400 or result.shape.rank > 4:
        continue
      if result.shape.size or self.rng.random() < 0.2:
        self.values.append(result)

  def pick(self):
    return self.rng.choice(self.values[-2:] if self.rng.random() < 0.7 else self.values)

  def number(self, element_type):
    if element_type is et.PRED:
      return self.rng.random() < 0.5
    if element_type.is_float:
      return self.rng.choice([0.0, -0.0, 1, 2, -1, math.inf, -math.inf])
    return self.rng.choice([0, 0, 1, 1, 2, 3, 5, -1, *element_type.integer_range])

  def like(self, shape):
    """Some value of this shape."""
    rng, e = self.rng, self.e
    if (fitting := [v for v in self.values if v.shape.dims == shape.dims]) and rng.random() < 0.6:
      return e.convert(rng.choice(fitting[-4:]), shape.type)
    if shape.dims and shape.type is not et.PRED and rng.random() < 0.3:
      return e.iota(shape.type, shape.dims, rng.randrange(shape.rank))
    if shape.dims and rng.random() < 0.3:
      axes = self.some(range(shape.rank))[1:]
      return e.broadcast(self.like(shape.with_dims(shape.dims[a] for a in axes)), shape.dims, axes)
    return e.full(shape, self.number(shape.type))

  def some(self, items):
    return [item for item in items if self.rng.random() < 0.5]

  def sizes_within(self, x):
    return [self.rng.choice([n, self.rng.randint(min(n, 1), n)]) for n in x.shape.dims]

  def _step_elementwise(self, x):
    kind = x.shape.type
    opcodes = ["and", "or", "xor"]
    if kind.is_float:
      opcodes = ["add", "subtract", "multiply", "divide", "maximum", "minimum"]
    elif kind.is_integer:
      opcodes += ["add", "add", "subtract", "multiply", "divide", "remainder", "maximum"]
      opcodes += ["minimum", "shift-left", "shift-right-logical", "shift-right-arithmetic"]
    return self.e.op(self.rng.choice(opcodes), *self.rng.sample([x, self.like(x.shape)], 2))

  def _step_unary(self, x):
    if x.shape.type is et.PRED:
      return self.e.not_(x)
    if self.rng.random() < 0.3:
      return self.e.clamp(self.like(x.shape), x, self.like(x.shape))
    return self.e.op(self.rng.choice(["negate", "abs", "sign"]), x)

  def _step_select(self, x):
    direction = self.rng.choice(["EQ", "NE", "LT", "LE", "GT", "GE"])
    test = self.e.compare(x, self.like(x.shape), direction)
    return self.e.select(test, self.like(x.shape), x) if self.rng.random() < 0.7 else test

  def _step_convert(self, x):
    types = [et.PRED, et.S8, et.U8, et.S32, et.U32, et.S64, et.F16, et.F32, et.F32, et.F64]
    return self.e.convert(x, self.rng.choice(types))

  def _step_reshape(self, x):
    dims = list(patterns.without_units(x.shape.dims))
    if len(dims) > 1 and self.rng.random() < 0.3:
      at = self.rng.randrange(len(dims) - 1)
      dims[at : at + 2] = self.rng.choice([[dims[at] * dims[at + 1]], [dims[at + 1], dims[at]]])
    for _ in range(self.rng.randint(0, 2)):
      dims.insert(self.rng.randint(0, len(dims)), 1)
    return self.e.reshape(x, dims)

  def _step_broadcast(self, x):
    rank = x.shape.rank + self.rng.randint(0, 2)
    axes = sorted(self.rng.sample(range(rank), x.shape.rank))
    own = dict(zip(axes, x.shape.dims))
    return self.e.broadcast(x, [own.get(a, self.rng.randint(1, 4)) for a in range(rank)], axes)

  def _step_transpose(self, x):
    return self.e.transpose(x, self.rng.sample(range(x.shape.rank), x.shape.rank))

  def _step_reverse(self, x):
    return self.e.op("reverse", x, dimensions=self.some(range(x.shape.rank)))

  def _step_slice(self, x):
    for axis in self.some(range(x.shape.rank)):
      start, limit = sorted(self.rng.choices(range(x.shape.dims[axis] + 1), k=2))
      limit = self.rng.choice([limit, x.shape.dims[axis]])
      x = self.e.slice_axis(x, axis, start, limit, self.rng.choice([1, 1, 2, 3]))
    return x

  def _step_split_and_join(self, x):
    if not x.shape.dims:
      return None
    axis = self.rng.randrange(x.shape.rank)
    at, length = self.rng.randint(0, x.shape.dims[axis]), x.shape.dims[axis]
    parts = [self.e.slice_axis(x, axis, 0, at), self.e.slice_axis(x, axis, at, length)]
    parts += [x, self.like(x.shape)]
    return self.e.concatenate(self.some(parts) or parts[1::-1], axis)

  def _step_pad(self, x):
    choose = self.rng.choice
    padding = [
      (choose([0, 0, 1, 2, -min(n, 1)]), choose([0, 0, 2, -(n > 1)]), choose([0, 0, 0, 1, 2]))
      for n in x.shape.dims
    ]
    return self.e.pad(x, choose([0, 0, 1]), padding)

  def _step_dynamic(self, x):
    if not x.shape.dims:
      return None
    starts, sizes = [self.like(_INDEX) for _ in x.shape.dims], self.sizes_within(x)
    if self.rng.random() < 0.6:
      x = self.e.dynamic_update_slice(x, self.like(x.shape.with_dims(sizes)), starts)
    return self.e.dynamic_slice(x, starts, sizes) if self.rng.random() < 0.5 else x

  def _step_gather_or_scatter(self, x):
    if not x.shape.size or not x.shape.dims:
      return None
    rank, sizes, count = x.shape.rank, self.sizes_within(x), self.rng.choice([1, 1, 2])
    indexed = self.rng.sample(range(rank), self.rng.randint(0, rank))
    indices = self.like(Shape(self.rng.choice([et.S32, et.U8]), (count, len(indexed))))
    absent = self.some(axis for axis in range(rank) if sizes[axis] == 1)
    window = [size for axis, size in enumerate(sizes) if axis not in absent]
    window_axes = tuple(range(1, 1 + len(window)))
    if self.rng.random() < 0.5:
      attrs = {"offset_dims": window_axes, "collapsed_slice_dims": absent, "slice_sizes": sizes}
      return self.e.op("gather", x, indices, start_index_map=indexed, index_vector_dim=1, **attrs)
    return self.e.op(
      "scatter",
      x,
      indices,
      self.like(x.shape.with_dims([count, *window])),
      update_window_dims=window_axes,
      inserted_window_dims=absent,
      scatter_dims_to_operand_dims=indexed,
      index_vector_dim=1,
      to_apply=self.reducer(x),
    )

  def reducer(self, x):
    opcodes = ["add", "maximum", "and"] if x.shape.type.is_integer else ["maximum", "minimum"]
    return emitter.scalar_computation(self.rng.choice(opcodes), x.shape.type)

  def _step_reduce(self, x):
    initial = self.e.constant(self.number(x.shape.type), x.shape.type)
    if self.rng.random() < 0.7 or not x.shape.size:
      return self.e.reduce(x, initial, self.reducer(x), self.some(range(x.shape.rank)))
    window = [
      WindowDimension(self.rng.choice([1, n]), self.rng.randint(1, 2)) for n in x.shape.dims
    ]
    return self.e.op("reduce-window", x, initial, window=window, to_apply=self.reducer(x))

  def _step_dot(self, x):
    x = self.e.convert(x, et.S32)
    axes = self.rng.sample(range(x.shape.rank), self.rng.randint(0, x.shape.rank))
    dims = [x.shape.dims[axis] for axis in axes] + self.some([2, 3])
    order = self.rng.sample(range(len(dims)), len(dims))
    y = self.e.transpose(self.like(x.shape.with_dims(dims)), order)
    split, theirs = self.rng.randint(0, len(axes)), [order.index(k) for k in range(len(axes))]
    batch = {"lhs_batch_dims": axes[:split], "rhs_batch_dims": theirs[:split]}
    return self.e.op(
      "dot", x, y, lhs_contracting_dims=axes[split:], rhs_contracting_dims=theirs[split:], **batch
    )

  def region(self, e, values, shapes):
    writer = _Writer(self.rng, e, values, self.depth + 1)
    writer.write(self.rng.randint(0, 6))
    return [writer.like(shape) for shape in shapes]

  def _step_while(self, x):
    if self.depth > 1:
      return None
    rng = self.rng
    start, step, trips = rng.randint(-2, 2), rng.choice([1, 1, 2, -1]), rng.choice([0, 1, 3, 9])
    direction = rng.choice(["NE", "LT" if step > 0 else "GT"])
    first = self.e.constant(start, et.S32)
    state = [first, rng.choice([first, self.like(_INDEX)]), x, x, self.pick(), self.like(x.shape)]

    def body(e, i, j, *values):
      new = self.region(e, [j, i, *values][:: rng.choice([1, -1])], [v.shape for v in values])
      kept = [rng.choice([old, fresh]) for old, fresh in zip(values, new)]
      return [e.add(i, step), e.add(j, rng.choice([step, 1])), *kept]

    results = self.e.while_loop(
      lambda e, i, *_: e.compare(i, start + step * trips, direction), body, state
    )
    self.values += self.some(results)
    return rng.choice(results[1:])

  def _step_conditional(self, x):
    if self.depth > 1:
      return None
    count = self.rng.randint(1, 3)
    selector = self.like(Shape(et.PRED) if count == 2 and self.rng.random() < 0.6 else _INDEX)
    operands, branches = [], []
    for _ in range(count):
      operands.append(self.e.tuple_of([self.pick(), x, self.like(x.shape)]))
      e = emitter.Emitter("branch")
      results = self.region(e, e.elements(e.parameter(operands[-1].shape)), [x.shape] * 2)
      branches.append(e.finish(e.tuple_of(results)))
    result = self.e.op("conditional", selector, *operands, branch_computations=branches)
    return self.e.element(result, self.rng.randint(0, 1))


def random_module(seed):
  rng, e = random.Random(seed), emitter.Emitter("main")
  values = [e.parameter(_INDEX), e.constant(np.arange(6).reshape(2, 3) - 2, et.S32)]
  for _ in range(2):
    dims = tuple(rng.choice([1, 2, 3, 4, 6]) for _ in range(rng.randint(1, 3)))
    values.append(e.parameter(Shape(rng.choice([et.F32, et.S32, et.S8]), dims)))
  writer = _Writer(rng, e, values)
  writer.write(30)
  return ir.Module("random", e.finish(e.tuple_of(writer.some(writer.values))))


class EquivalenceTest(parameterized.TestCase):
  @parameterized.parameters((3, range(150)), (0, range(150, 180)))
  def test_random_programs_keep_their_values(self, level, seeds):
    for seed in seeds:
      with self.subTest(seed=seed):
        module = random_module(seed)
        text = printer.print_module(module)
        optimised = pipeline.optimize(module, Options(optimization_level=level, verify=True))
        self.assertEqual(printer.print_module(module), text)
        testing.assert_core(optimised)
        testing.assert_equivalent(module, optimised, trials=2)


if __name__ == "__main__":
  absltest.main()
