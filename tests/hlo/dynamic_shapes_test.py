"""XLA's dynamic dimensions, from text and from protos."""

from absl.testing import absltest
from absl.testing import parameterized
from jaxlib import xla_client as peer
import numpy as np

from hlox.xla.hlo.errors import HloError
from hlox.xla.python import xla_client

SUM = """HloModule m
sum {
  a = f32[] parameter(0)
  b = f32[] parameter(1)
  ROOT c = f32[] add(a, b)
}
"""
# The first n rows of x, where n is data.
ROWS = """ENTRY main {
  all = f32[8,2] parameter(0)
  n = s32[] parameter(1)
  zero = f32[] constant(0)
  x = f32[<=8,2] set-dimension-size(all, n), dimensions={0}
"""
# Each trip drops the last row, until their sum is at most 20.
SHRINKING = """
is_large {
  x = f32[<=8,2] parameter(0)
  zero = f32[] constant(0)
  total = f32[] reduce(x, zero), dimensions={0,1}, to_apply=sum
  limit = f32[] constant(20)
  ROOT more = pred[] compare(total, limit), direction=GT
}
shorter {
  x = f32[<=8,2] parameter(0)
  n = s32[] get-dimension-size(x), dimensions={0}
  one = s32[] constant(1)
  fewer = s32[] subtract(n, one)
  ROOT y = f32[<=8,2] set-dimension-size(x, fewer), dimensions={0}
}
doubled {
  x = f32[<=8,2] parameter(0)
  ROOT y = f32[<=8,2] add(x, x)
}
"""
X = np.arange(16, dtype=np.float32).reshape(8, 2)


def compiled(text):
  """A function that runs it as read from the text, and from jaxlib's proto of that."""
  backend = xla_client.get_local_backend("cpu")
  proto = peer.hlo.hlo_module_from_text(text).as_serialized_hlo_module_proto()
  both = xla_client.XlaComputation.from_hlo_text(text), xla_client.XlaComputation(proto)
  executables = list(map(backend.compile, both))

  def run(*xs):
    results = [xla_client.execute_with_python_values(each, xs, backend) for each in executables]
    np.testing.assert_equal(*results)
    return results[0]

  return run


def padded(x, rows=8):
  return np.pad(x, [(0, rows - len(x))] + [(0, 0)] * (x.ndim - 1))


class DynamicShapesTest(parameterized.TestCase):
  @parameterized.parameters("<=8", "?")
  def test_parameters_become_symbols_that_ops_unify(self, n):
    run = compiled(f"""{SUM} ENTRY main {{
      x = f32[{n},2] parameter(0)
      y = f32[{n},2] parameter(1)
      one = f32[] constant(1)
      ones = f32[{n.strip("<=")},2] broadcast(one), dimensions={{}}
      product = f32[{n},2] multiply(x, y)
      z = f32[{n},2] add(product, ones)
      flat = f32[{n.replace("8", "16")}] reshape(z)
      count = s32[] get-dimension-size(flat), dimensions={{0}}
      ROOT both = (f32[{n.replace("8", "16")}], s32[]) tuple(flat, count)
    }}""")
    for rows in (0, 3, 8):
      np.testing.assert_equal(run(X[:rows], X[:rows]), [(X[:rows] ** 2 + 1).ravel(), 2 * rows])
    self.assertRaisesRegex(RuntimeError, "Invalid argument", run, X[:2], X[:3])
    if n != "?":
      self.assertRaisesRegex(RuntimeError, "Invalid argument", run, *[np.r_[X, X]] * 2)

  def test_sizes_computed_from_sizes_stay_symbolic(self):
    run = compiled("""HloModule m ENTRY main {
      x = f32[<=8,2] parameter(0)
      n = s32[] get-dimension-size(x), dimensions={0}
      two = s32[] constant(2)
      half = s32[] divide(n, two)
      top = f32[<=8,2] set-dimension-size(x, half), dimensions={0}
      turned = f32[2,<=8] dynamic-reshape(x, two, n)
      part = f32[<=3,2] slice(x), slice={[2:5], [0:2]}
      ROOT all = (f32[<=8,2], f32[2,<=8], f32[<=3,2]) tuple(top, turned, part)
    }""")
    for n in (0, 1, 3, 8):
      np.testing.assert_equal(run(X[:n]), [X[: n // 2], X[:n].reshape(2, n), X[:n][2:5]])

  def test_a_size_from_data_hides_the_padding_and_is_returned(self):
    run = compiled(f"""{SUM} {ROWS}
      total = f32[2] reduce(x, zero), dimensions={{0}}, to_apply=sum
      gram = f32[2,2] dot(x, x), lhs_contracting_dims={{0}}, rhs_contracting_dims={{0}}
      back = f32[<=8,2] reverse(x), dimensions={{0}}
      twice = f32[<=16,2] concatenate(x, back), dimensions={{0}}
      ROOT results = (f32[2], f32[2,2], f32[<=16,2]) tuple(total, gram, twice)
    }}""")
    for n in (0, 1, 5, 8):
      x, given = X[:n], np.where(np.arange(8)[:, None] < n, X, np.nan)
      want = [x.sum(0), x.T @ x, padded(np.r_[x, x[::-1]], 16), 2 * n]
      np.testing.assert_equal(run(given, np.int32(n)), want)
    self.assertEqual([run(X, np.int32(n))[-1] for n in (-1, 99)], [0, 16])

  def test_a_loop_may_change_a_size(self):
    loop = "ROOT y = f32[<=8,2] while(x), condition=is_large, body=shorter }"
    from_data = compiled(SUM + SHRINKING + ROWS + loop)
    symbolic = compiled(f"{SUM} {SHRINKING} ENTRY main {{ x = f32[<=8,2] parameter(0)\n {loop}")
    for n, left in ((0, 0), (2, 2), (7, 3)):
      np.testing.assert_equal(from_data(X, np.int32(n)), [padded(X[:left]), left])
      np.testing.assert_equal(symbolic(X[:n]), [padded(X[:left]), left])

  def test_branches_may_give_different_sizes(self):
    run = compiled(f"""{SUM} {SHRINKING} {ROWS}
      which = s32[] parameter(2)
      ROOT y = f32[<=8,2] conditional(which, x, x), branch_computations={{shorter, doubled}}
    }}""")
    np.testing.assert_equal(run(X, np.int32(4), np.int32(0)), [padded(X[:3]), 3])
    np.testing.assert_equal(run(X, np.int32(4), np.int32(1)), [padded(2 * X[:4]), 4])

  def test_the_custom_calls_of_optimised_programs(self):
    run = compiled("""HloModule m ENTRY main {
      x = f32[<=8] parameter(0)
      both = (f32[8], s32[]) custom-call(x), custom_call_target="PadToStatic"
      whole = f32[8] get-tuple-element(both), index=0
      n = s32[] get-tuple-element(both), index=1
      y = f32[8] negate(whole)
      ROOT z = f32[<=8] custom-call(y, n), custom_call_target="SliceToDynamic"
    }""")
    np.testing.assert_equal(run(X[1:4, 0].copy()), [-X[1:4, 0]])

  @parameterized.parameters(
    ("f32[?,2] set-dimension-size(all, n), dimensions={0}", "needs a bound"),
    ("f32[<=8,2] set-dimension-size(all, zero), dimensions={0}", "must be an integer scalar"),
    ("f32[<=8,2] set-dimension-size(all, n), dimensions={2}", "is malformed .at y"),
    ("f32[<=8,2] dynamic-reshape(all, n)", "is malformed"),
    ("f32[<=4,<=4] reshape(x)", "several dynamic dimensions"),
    ("c64[<=8,2] fft(x), fft_type=RFFT, fft_length={8,2}", "fft"),
    ('f32[<=8,2] custom-call(x), custom_call_target="f"', "nothing says what sizes"),
    ("s32[<=8,2] negate(x)", "declared as s32"),
    ("f32[<=8,2] add(x, zero)", "operands differ"),
    ("f32[?] broadcast(zero), dimensions={}", "no parameter has the size"),
  )
  def test_refuses(self, line, message):
    with self.assertRaisesRegex(HloError, message):
      xla_client.XlaComputation.from_hlo_text(f"{ROWS} ROOT y = {line} }}")


if __name__ == "__main__":
  absltest.main()
