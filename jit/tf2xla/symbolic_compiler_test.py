"""A program for symbolic sizes is, at any sizes that it takes, the program for those sizes."""

import collections

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.framework.core import op_defs
from hlox.jit.tf2xla import analysis
from hlox.jit.tf2xla import compiler
from hlox.jit.tf2xla import symbolic_compiler
from hlox.jit.tf2xla.compiler import Kind
from hlox.jit.tf2xla.lowerings import arithmetic
from hlox.jit.tf2xla.symbolic_compiler import Place
from hlox.jit.tf2xla.testing import case as case_lib
from hlox.jit.tf2xla.testing import cases
from hlox.jit.tf2xla.testing.case import floats
from hlox.jit.tf2xla.testing.case import program
from hlox.xla.hlo import sizes
from hlox.xla.hlo import symbolic
from hlox.xla.interpreter import evaluator

_OTHER_RUNS = 2


def _arguments(case):
  constants = analysis.Analysis(case.library).constant_arguments(case.function)
  arguments = []
  for number, x in enumerate(case.inputs):
    kind = Kind.CONSTANT if number in constants else Kind.ARRAY
    kind, x = (Kind.VARIABLE, x.value) if isinstance(x, case_lib.Var) else (kind, x)
    arguments.append(compiler.Argument(kind, op_defs.data_type(x.dtype), x.shape, x))
  return arguments


def _places(arguments):
  for number, (kind, _, dims, value, *_) in enumerate(arguments):
    lists_sizes = kind == Kind.CONSTANT and value.dtype in (np.int32, np.int64) and value.size <= 8
    numbers = dims if kind == Kind.ARRAY else value.flat if lists_sizes else ()
    yield from (Place(number, i) for i, size in enumerate(numbers) if 0 < size < 2**31)


def _generalize(case):
  arguments = _arguments(case)
  return symbolic_compiler.compile_function(
    case.function, case.library, arguments, _places(arguments), checked=True
  )


def _at(argument, values):
  """The argument of a run with those sizes. An array's elements repeat."""
  if argument.kind == Kind.CONSTANT and argument.passed:
    elements = [sizes.substitute(x, values) for x in argument.value.flat]
    value = np.array(elements, op_defs.numpy_dtype(argument.dtype)).reshape(argument.dims)
    return argument._replace(value=value, passed=())
  dims = tuple(sizes.substitute(size, values) for size in argument.dims)
  return argument._replace(dims=dims, value=np.resize(argument.value, dims))


def _run(compilation, module, arguments):
  """The results and the updates, or None if a check fails."""
  given = [arguments[number].value for number in compilation.parameters]
  given += [np.zeros(x.shape.dims, bool) for x in module.entry.parameters[len(given) :]]
  leaves = evaluator.evaluate(module.entry, given)
  if compilation.status_position >= 0 and leaves[compilation.status_position][0]:
    return None
  results = [leaves[r.position] if r.value is None else r.value for r in compilation.results]
  return results + [leaves[update.position] for update in compilation.updates]


def _other_sizes(module, rng):
  """The least that each symbol may be, and then random ones, if they meet the requirements."""
  symbols, requirements = symbolic.symbols(module), symbolic.requirements(module)
  found = []
  for spread in [1, *[7] * 30] if symbols else []:
    values = {s: min(s.least + int(rng.integers(spread)), s.most) for s in symbols}
    if all(sizes.substitute(size, values) >= 0 for size in requirements):
      found.append(values)
  return found[:_OTHER_RUNS]


def _attention(g, x, table):
  """What Keras writes for positions, a causal mask, and a dense layer on a sequence."""
  shape = g.add("Shape", x)
  length = g.add("StridedSlice", shape, [1], [2], [1], shrink_axis_mask=1)
  x = g.add("AddV2", x, g.add("Slice", table, [0, 0], g.add("Pack", length, 4)))
  leading = g.add("GatherV2", shape, [0, 1], 0)
  rows = g.add("Reshape", x, g.add("Pack", g.add("Prod", leading, [0]), 4))
  y = g.add("MatMul", rows, floats(4, 4))
  y = g.add("Reshape", y, g.add("ConcatV2", leading, [4], 0))
  steps = g.add("Range", 0, length, 1)
  mask = g.add("LessEqual", steps, g.add("ExpandDims", steps, 1))
  return g.add("SelectV2", mask, g.add("BatchMatMulV2", x, y, adj_y=True), np.float32(0))


def _blocks(g, x):
  """Pads to a multiple of 4."""
  missing = g.add("FloorMod", g.add("Neg", g.add("Size", x)), 4)
  padded = g.add("Pad", x, g.add("Reshape", g.add("Pack", 0, missing), [1, 2]))
  return g.add("Reshape", padded, [-1, 4])


def _pyramid(g, x):
  for padding in "SAME", "VALID", "SAME", "VALID":
    x = g.add("Conv2D", x, floats(3, 3, 1, 1), strides=(1, 2, 2, 1), padding=padding)
  return g.add("AvgPool", x, ksize=(1, 2, 2, 1), strides=(1, 1, 1, 1), padding="SAME")


def _halved_by_floats(g, x):
  size = g.add("StridedSlice", g.add("Shape", x), [1], [3], [1])
  half = g.add("Mul", g.add("Cast", size, DstT=op_defs.DataType.FLOAT32), np.float32(0.5))
  return g.add("ResizeBilinear", x, g.add("Cast", half, DstT=op_defs.DataType.INT32))


def _shifted(g, x, y):
  return g.add("AddV2", g.add("StridedSlice", x, [1], [0], [1], end_mask=1), y)


def _cropped(g, x):
  for _ in range(40):
    x = g.add("StridedSlice", x, [2], [-1], [1])
  return x


def _clipped(g, x):
  for limit in range(100, 60, -1):
    x = g.add("StridedSlice", x, [0], [limit], [1])
  return x


def _shuffled(g, x):
  for limit in range(1000, 960, -1):
    x = g.add("StridedSlice", g.add("ConcatV2", x, x, x, 0), [0], [limit], [2])
    x = g.add("StridedSlice", x, [0], [limit], [2])
  return x


def _sum(g, x, y):
  return g.add("AddV2", x, y)


def _random_arithmetic(seed):
  """A body that works out a vector from its argument's shape, and uses that as a shape."""

  def body(g, x):
    rng, made = np.random.default_rng(seed), [g.add("Shape", x), np.int32([2, 3])]

    def pick():
      return made[rng.integers(len(made))]

    steps = [
      lambda: g.add(str(rng.choice(["AddV2", "Sub", "Mul", "Maximum", "Minimum"])), pick(), pick()),
      lambda: g.add(str(rng.choice(["FloorDiv", "FloorMod", "TruncateDiv"])), pick(), made[1]),
      lambda: g.add(str(rng.choice(["FloorDiv", "FloorMod"])), pick(), made[0]),
      lambda: g.add("SelectV2", truth(), pick(), pick()),
      lambda: g.add("ReverseV2", pick(), [0]),
      lambda: g.add("GatherV2", g.add("ConcatV2", pick(), pick(), 0), [3, 0], 0),
      lambda: g.add("Pack", g.add("Sum", pick(), 0), g.add("Max", g.add("Neg", pick()), 0)),
    ]

    def truth():
      kinds = ["Less", "LessEqual", "Greater", "GreaterEqual", "Equal", "NotEqual"]
      a, b = (g.add(str(rng.choice(kinds)), pick(), pick()) for _ in range(2))
      return g.add(str(rng.choice(["LogicalAnd", "LogicalOr"])), a, g.add("LogicalNot", b))

    for _ in range(3):
      made.append(steps[rng.integers(len(steps))]())
    dims = g.add("AddV2", g.add("Abs", made[-1]), 1)
    return g.add("Sum", g.add("Fill", dims, 1), [0, 1]), made[-1]

  return body


class SymbolicCompilerTest(parameterized.TestCase):
  def check(self, case, general, rng):
    """Returns how many runs it compared."""
    module = general.compilation.module
    runs = _other_sizes(module, rng)
    for values in runs:
      arguments = [_at(argument, values) for argument in general.arguments]
      got = _run(general.compilation, symbolic.specialize(module, values), arguments)
      try:
        static = compiler.compile_function(case.function, case.library, arguments, checked=True)
      except op_defs.OpError as error:
        self.assertIsNone(got, f"{values}: {error}")
        continue
      wanted = _run(static, static.module, arguments)
      self.assertEqual(got is None, wanted is None, values)
      for a, b in zip(got or (), wanted or (), strict=True):
        np.testing.assert_array_equal(
          a.astype(complex), b.astype(complex), str(values), strict=True
        )
    return len(runs)

  @parameterized.named_parameters((name, name) for name in cases.GROUPS)
  def test_recorded_cases(self, name):
    rng, seen, compared = np.random.default_rng(0), collections.Counter(), 0
    for case in cases.GROUPS[name]():
      kind = case.name, tuple(case_lib.array_of(x).shape for x in case.inputs)
      seen[kind] += 1
      is_repeat = seen[kind] > 1 and case.name in arithmetic.ELEMENTWISE
      if not (case.fails or is_repeat):
        with self.subTest(case.key()):
          compared += self.check(case, _generalize(case), rng)
    self.assertGreater(compared, 0)

  @parameterized.parameters(
    (_attention, [(1, 1, 4), (9, 4)], "[n0,n1,4] [n3,n4]"),
    (_attention, [(3, 3, 4), (9, 4)], "[n0,n1,4] [n3,n4]"),
    (_blocks, [(1,)], "[n0]"),
    (_blocks, [(8,)], "[n0]"),
    (_pyramid, [(1, 40, 40, 1)], "[n0,n1,n2,1]"),
    (_halved_by_floats, [(1, 4, 6, 3)], "[n0,4,6,n3]"),
    (_shifted, [(5,), (4,)], "[n0] [n0 - 1]"),
    (_cropped, [(130,)], "[n0]"),
    (_clipped, [(3,)], "[n0]"),
    (_sum, [(1, 1), (1, 1)], "[n0,n1] [n0,n1]"),
    (_sum, [(2, 3), (2, 1)], "[n0,n1] [n0,1]"),
  )
  def test_what_stays_symbolic(self, body, shapes, expected):
    case = program("case", body, *(floats(*dims) for dims in shapes))
    general = _generalize(case)
    parameters = general.compilation.module.entry.parameters
    self.assertEqual(" ".join(str(x.shape).removeprefix("f32") for x in parameters), expected)
    self.assertEqual(self.check(case, general, np.random.default_rng(0)), _OTHER_RUNS)

  def test_random_arithmetic_on_shapes(self):
    rng, compared = np.random.default_rng(0), 0
    for seed in range(40):
      with self.subTest(seed):
        case = program("case", _random_arithmetic(seed), floats(3, 5))
        compared += self.check(case, _generalize(case), rng)
    self.assertGreater(compared, 35 * _OTHER_RUNS)

  def test_a_size_that_keeps_doubling_its_spelling_becomes_static(self):
    self.assertEqual(list(_generalize(program("case", _shuffled, floats(3))).fixed_by), [(0, 0)])

  def test_a_limit_on_one_size_becomes_its_bound(self):
    module = _generalize(program("case", _pyramid, floats(1, 40, 40, 1))).compilation.module
    self.assertEqual([symbol.least for symbol in symbolic.symbols(module)], [1, 21, 21])
    self.assertNotIn("max", str(module.entry.root.shape))

  def test_it_names_the_node_that_needs_a_size(self):
    general = _generalize(program("case", _halved_by_floats, floats(1, 4, 6, 3)))
    self.assertEqual(list(general.fixed_by), [(0, 1), (0, 2)])
    self.assertIn("(ResizeBilinear)", general.fixed_by[0, 1])

  def test_an_error_has_the_numbers_of_the_call(self):
    with self.assertRaisesRegex(op_defs.OpError, r"\[2, 3\] and \[2, 4\] are incompatible"):
      _generalize(program("case", _sum, floats(2, 3), floats(2, 4)))


if __name__ == "__main__":
  absltest.main()
