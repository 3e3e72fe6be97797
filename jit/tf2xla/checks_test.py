"""What checks cost: those that can be proved are left out, and a guard copies no variable."""

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.framework.core.defs import DataType
from hlox.jit.tf2xla import compiler
from hlox.jit.tf2xla.compiler import Argument
from hlox.jit.tf2xla.compiler import Kind
from hlox.jit.tf2xla.testing import functions
from hlox.xla.hlo import verifier
from hlox.xla.passes import options
from hlox.xla.passes import pipeline

F32, S32 = DataType.FLOAT32, DataType.INT32
TABLE = Argument(Kind.ARRAY, F32, (100,))
INDICES = Argument(Kind.ARRAY, S32, (300,))


def _compile(body, *arguments):
  library = {}
  types = [DataType.RESOURCE if a.kind == Kind.VARIABLE else a.dtype for a in arguments]
  function = functions.function(body, types, library)
  compilation = compiler.compile_function(function, library, arguments, checked=True)
  verifier.verify(compilation.module)
  return compilation


def _can_fail(compilation):
  if compilation.status_position < 0:
    return False
  root = pipeline.optimize(compilation.module, options.Options()).entry.root
  status = root.operands[compilation.status_position]
  while status.opcode in ("broadcast", "copy"):
    status = status.operands[0]
  return status.opcode != "constant" or bool(status.attrs["literal"].any())


def _summing(count):
  def step(g, i, x, total):
    item = g.StridedSlice(x, g.Pack(i), g.Pack(i), [1], shrink_axis_mask=1)
    return g.AddV2(i, 1), x, g.AddV2(total, item)

  return lambda g, x, _: g.While(0, x, 0.0, cond=lambda g, i, *_: g.Less(i, count), body=step)[2]


class ChecksTest(parameterized.TestCase):
  @parameterized.named_parameters(
    ("constant_indices", lambda g, x, _: g.GatherV2(x, [0, 99], 0), False),
    ("constant_divisor", lambda g, _, i: g.FloorDiv(i, 7), False),
    ("clipped", lambda g, x, i: g.GatherV2(x, g.Minimum(g.Maximum(i, 0), 99), 0), False),
    ("clipped_loosely", lambda g, x, i: g.GatherV2(x, g.Minimum(g.Maximum(i, 0), 100), 0), True),
    ("positive_divisor", lambda g, _, i: g.FloorDiv(7, g.Maximum(i, 1)), False),
    ("range", lambda g, x, _: g.GatherV2(x, g.Range(0, 100, 1), 0), False),
    ("counter", _summing(100), False),
    ("counter_past_the_end", _summing(101), True),
    ("any_indices", lambda g, x, i: g.GatherV2(x, i, 0), True),
  )
  def test_only_what_may_fail_is_checked(self, body, can_fail):
    self.assertEqual(_can_fail(_compile(body, TABLE, INDICES)), can_fail)

  def test_a_loop_after_a_check_may_still_decide_a_shape(self):
    def body(g, x, i):
      rows = g.GatherV2(x, i, 0)
      size = g.While(1, cond=lambda g, n: g.Less(n, 4), body=lambda g, n: g.AddV2(n, n))
      return g.Reshape(rows, g.Pack(size, -1))

    self.assertEqual(_compile(body, TABLE, INDICES).results[0].dims, (4, 75))

  def test_a_guarded_scatter_touches_only_its_rows(self):
    def body(g, variable, i):
      g.ResourceScatterAdd(variable, i, np.float32(1))
      return g.ResourceGather(variable, i, dtype=F32)

    compilation = _compile(body, Argument(Kind.VARIABLE, F32, (5000,)), INDICES)
    whole = [x.opcode for x in compilation.module.entry.instructions if x.shape.dims == (5000,)]
    self.assertEqual(whole, ["parameter", "scatter"])


if __name__ == "__main__":
  absltest.main()
