import math

from absl.testing import absltest
from absl.testing import parameterized
import ml_dtypes
import numpy as np

from hlox.xla.backends.cpu.library import dense_plan
from hlox.xla.backends.cpu.library import dense_testing
from hlox.xla.backends.cpu.library import dot
from hlox.xla.hlo import ir
from hlox.xla.hlo import shape
from hlox.xla.hlo.ops.records import Dot

_TYPES = (
  (np.float32, np.float32),
  (np.float32, np.float32),
  (np.float64, np.float64),
  (ml_dtypes.bfloat16, ml_dtypes.bfloat16),
  (np.float16, np.float32),
  (np.float32, np.float16),
  (np.float32, np.int8),
  (np.uint8, ml_dtypes.bfloat16),
  (np.int8, np.int8),
  (np.uint8, np.int8),
  (np.int8, np.uint8),
  (np.uint8, np.uint8),
)


def _einsum(formula, lhs, rhs):
  """The dot for a formula such as "mk,kn->nm", and the permutation of its result."""
  left, right, output = formula.replace("->", ",").split(",")
  batch = [x for x in left if x in right and x in output]
  depth = [x for x in left if x not in output]
  natural = batch + [x for x in left + right if (x in left) != (x in right)]
  sizes = dict(zip(left + right, lhs.shape + rhs.shape, strict=True))
  result = shape.array(dense_testing.result_type(lhs, rhs), [sizes[x] for x in natural])
  attrs = {
    "lhs_batch_dims": tuple(map(left.index, batch)),
    "rhs_batch_dims": tuple(map(right.index, batch)),
    "lhs_contracting_dims": tuple(map(left.index, depth)),
    "rhs_contracting_dims": tuple(map(right.index, depth)),
  }
  instruction = ir.Instruction(
    "dot", result, map(dense_testing.parameter, (lhs, rhs)), vars(Dot(**attrs))
  )
  return instruction, [natural.index(x) for x in output]


def _plan_and_expected(formula, lhs, rhs):
  instruction, permutation = _einsum(formula, lhs, rhs)
  with np.errstate(invalid="ignore"):
    expected = np.einsum(formula, lhs.astype(np.float64), rhs.astype(np.float64), optimize=True)
  plan = dot.plan(dense_testing.empty_plan(instruction), instruction, permutation)
  return plan, np.asarray(expected, instruction.shape.type.dtype)


def _operand_dims(formula, sizes):
  return [[sizes[x] for x in labels] for labels in formula.split("->")[0].split(",")]


def _check(rng, formula, sizes, types=_TYPES[0]):
  lhs_dims, rhs_dims = _operand_dims(formula, sizes)
  lhs = dense_testing.small_integers(rng, lhs_dims, types[0])
  rhs = dense_testing.small_integers(rng, rhs_dims, types[1])
  plan, expected = _plan_and_expected(formula, lhs, rhs)
  dense_testing.check(plan, lhs, rhs, expected, f"{formula} {sizes} {types}")


class DotTest(parameterized.TestCase):
  @parameterized.parameters(
    (np.float32, 0), (np.float64, 0), (ml_dtypes.bfloat16, 48), (np.int8, 0)
  )
  def test_every_tile_shape(self, dtype, whole_rows):
    rng = np.random.default_rng(0)
    for m in range(whole_rows + 1, whole_rows + 10):
      for n in (2, 4, 6, 8, 11, 12, 15, 16, 23, 24, 31, 32, 41, 48, 57, 64, 81):
        _check(rng, "mk,kn->mn", {"m": m, "k": 5, "n": n}, (dtype, dtype))

  @parameterized.product(
    formula=("mk,kn->mn", "mk,nk->mn", "km,kn->mn", "km,nk->mn"),
    types=_TYPES[1:4],
  )
  def test_operand_orders(self, formula, types):
    rng = np.random.default_rng(1)
    for m, k, n in (
      (1, 1, 1),
      (1, 70_001, 1),
      (1, 700, 1100),
      (3, 1030, 523),
      (1100, 300, 1),
      (523, 5000, 3),
      (130, 67, 10),
      (131, 801, 601),
      (33, 9000, 47),
      (200, 1, 200),
      (7, 520, 300),
      (7, 64, 1024),
      (19, 64, 1024),
    ):
      _check(rng, formula, {"m": m, "k": k, "n": n}, types)

  @parameterized.parameters(range(4))
  def test_random_dimension_numbers(self, seed):
    rng = np.random.default_rng(seed)
    for _ in range(150):
      batch, rows, columns, depth = (
        list(labels[: rng.integers(4)]) for labels in ("abc", "mno", "pqr", "xyz")
      )
      sizes = {
        x: int(rng.choice([1, 2, 3, 5, 8, 16, 19, 40, 70])) for x in batch + rows + columns + depth
      }
      while math.prod(sizes.values()) > 500_000:
        sizes[rng.choice(list(sizes))] = 2
      lhs, rhs = rng.permutation(batch + rows + depth), rng.permutation(batch + columns + depth)
      output = [x for x in lhs if x in batch] + [x for x in [*lhs, *rhs] if x in rows + columns]
      if rng.random() < 0.5:
        rng.shuffle(output)
      formula = f"{''.join(lhs)},{''.join(rhs)}->{''.join(output)}"
      _check(rng, formula, sizes, _TYPES[rng.integers(len(_TYPES))])

  @parameterized.parameters((0, 3, 4), (3, 0, 4), (3, 4, 0))
  def test_empty(self, m, k, n):
    _check(np.random.default_rng(0), "mk,kn->mn", {"m": m, "k": k, "n": n})

  @parameterized.parameters(np.float16, ml_dtypes.bfloat16)
  def test_converts_every_16_bit_value(self, dtype):
    values = np.arange(1 << 16, dtype=np.uint16).view(dtype).reshape(1, -1)
    ones = np.ones((16, 1), dtype)
    plan, expected = _plan_and_expected("mk,kn->mn", ones, values)
    dense_testing.check(plan, ones, values, expected, flush_subnormals=False)

  @parameterized.parameters(("mk,kn->mn", 21), ("mk,nk->mn", 21), ("mk,nk->mn", 2))
  def test_infinity_and_nan_reach_only_their_own_results(self, formula, n):
    lhs, rhs = (np.ones(x, np.float32) for x in _operand_dims(formula, {"m": 9, "k": 37, "n": n}))
    lhs[1, 0], lhs[4, -1], rhs[-1, -1] = np.inf, np.nan, np.inf
    plan, expected = _plan_and_expected(formula, lhs, rhs)
    dense_testing.check(plan, lhs, rhs, expected)

  @parameterized.parameters(
    ("mk,kn->mn", {"m": 150, "k": 700, "n": 330}),
    ("km,kn->mn", {"m": 30, "k": 20_000, "n": 40}),
    ("mk,k->m", {"m": 301, "k": 5000}),
    ("k,kn->n", {"k": 3000, "n": 700}),
    ("mk,nk->mn", {"m": 7, "k": 3000, "n": 300}),
    ("k,k->", {"k": 500_000}),
    ("bqhd,bkhd->bhqk", {"b": 3, "q": 50, "k": 70, "h": 5, "d": 24}),
  )
  def test_result_does_not_depend_on_threads(self, formula, sizes):
    rng = np.random.default_rng(2)
    lhs, rhs = (rng.standard_normal(dims, np.float32) for dims in _operand_dims(formula, sizes))
    plan, expected = _plan_and_expected(formula, lhs, rhs)
    dense_testing.check_threads_agree(plan, lhs, rhs, expected)

  @parameterized.parameters(
    "mk,kn->mn", "mk,nk->mn", "km,kn->nm", "bmhk,bnhk->bhmn", "bhmn,bnhk->bmhk"
  )
  def test_usual_products_need_no_scratch(self, formula):
    sizes = {"m": 512, "k": 256, "n": 384, "b": 2, "h": 3}
    lhs, rhs = (np.zeros(dims, np.float32) for dims in _operand_dims(formula, sizes))
    self.assertEqual(_plan_and_expected(formula, lhs, rhs)[0].scratch_bytes, 0)

  @parameterized.product(
    formula=("mk,kn->mn", "mk,nk->mn", "km,kn->nm"), types=(*_TYPES[6:], _TYPES[3])
  )
  def test_narrow_operands(self, formula, types):
    rng = np.random.default_rng(3)
    for m, k, n in ((1, 2051, 333), (4, 600, 4200), (5, 7, 3), (49, 1028, 100), (70, 2051, 130)):
      _check(rng, formula, {"m": m, "k": k, "n": n}, types)

  def test_integers_wrap_around(self):
    lhs, rhs = np.full((6, 140_000), -128, np.int8), np.full((140_000, 17), -128, np.int8)
    plan, _ = _plan_and_expected("mk,kn->mn", lhs, rhs)
    dense_testing.check(plan, lhs, rhs, np.full((6, 17), 140_000 * 128 * 128 - 2**32, np.int32))

  @parameterized.parameters(1, 3, 40)
  def test_bf16_does_not_depend_on_threads_or_keeping(self, m):
    rng = np.random.default_rng(4)
    lhs, rhs = (rng.standard_normal(x).astype(ml_dtypes.bfloat16) for x in ((m, 1501), (1501, 300)))
    plan, expected = _plan_and_expected("mk,kn->mn", lhs, rhs)
    dense_testing.check_threads_agree(plan, lhs, rhs, expected)

  @parameterized.parameters(
    (np.float32, ml_dtypes.bfloat16, ["f32", "bf16"]),
    (np.float32, np.int8, ["f32", "s8"]),
    (np.float64, np.float32, ["f64", "f64"]),
    (np.uint8, np.int8, ["u8", "s8"]),
    (np.int32, np.int8, None),
  )
  def test_supported_types(self, lhs_type, rhs_type, expected):
    instruction, _ = _einsum("k,k->", np.ones(3, lhs_type), np.ones(3, rhs_type))
    supported = dense_plan.with_supported_types(instruction)
    self.assertEqual(supported and [x.shape.type.name for x in supported.operands], expected)


if __name__ == "__main__":
  absltest.main()
