import itertools
import operator
import random

from absl.testing import absltest

from hlox.xla.hlo import sizes

N, M = sizes.symbol("n"), sizes.symbol("m", 1, 9)
(N_SYMBOL,), (M_SYMBOL,) = sizes.symbols_in(N), sizes.symbols_in(M)
OPERATORS = [operator.add, operator.sub, operator.mul, sizes.maximum, sizes.minimum]


def _random_formula(rng, depth):
  if not depth:
    k = rng.randint(-3, 6)
    return rng.choice([lambda n, m: n, lambda n, m: m, lambda n, m: k])
  a, b = _random_formula(rng, depth - 1), _random_formula(rng, rng.randrange(depth))
  if rng.random() < 0.3:
    divide, k = rng.choice([operator.floordiv, operator.mod]), rng.choice([0, 2, 3, 4, -2])
    return lambda n, m: divide(a(n, m), k or m)
  combine = rng.choice(OPERATORS)
  return lambda n, m: combine(a(n, m), b(n, m))


class SizesTest(absltest.TestCase):
  def test_expressions_and_their_bounds_agree_with_integers(self):
    rng = random.Random(0)
    for _ in range(500):
      formula = _random_formula(rng, 3)
      size = formula(N, M)
      for n, m in itertools.product([0, 1, 2, 5, 12, 1001], [1, 2, 9]):
        value = formula(n, m)
        self.assertEqual(sizes.substitute(size, {N_SYMBOL: n, M_SYMBOL: m}), value, size)
        self.assertBetween(value, sizes.lowest(size), sizes.highest(size), size)

  def test_equal_sizes_are_one_expression(self):
    self.assertEqual((N + 1) * (N - 1) - N * N, -1)
    self.assertEqual(12 * N * (M + 1) // (4 * M + 4), 3 * N)
    self.assertEqual((N // 2 + 1) // 3, (N + 2) // 6)
    self.assertEqual(sizes.maximum(N, M), sizes.maximum(M, N))
    self.assertEqual((4 * N + 6) % 4, 2)
    self.assertEqual(repr(2 * N * M - sizes.maximum(N - 3, 0) + 1), "2*m*n - max(n - 3, 0) + 1")

  def test_what_the_bounds_prove_is_answered(self):
    self.assertTrue(0 <= N % 16 < 16)
    self.assertTrue(N // 4 * 4 <= N <= N * M)
    self.assertTrue(sizes.minimum(N, 5) <= 5)
    for question in (lambda: N > 0, lambda: range(N), lambda: N / 2):
      self.assertRaises(sizes.UndecidedError, question)

  def test_a_guess_is_for_a_typical_size_but_never_gives_an_integer(self):
    with sizes.guessing():
      self.assertTrue(10 < N < 100.5)
      self.assertEqual(N / 2, sizes.typical(N) / 2)
      self.assertRaises(sizes.UndecidedError, range, N)

  def test_answers_by_example_become_requirements(self):
    assumptions = sizes.Assumptions({N_SYMBOL: 7, M_SYMBOL: 3})
    with sizes.assuming(assumptions):
      self.assertEqual((N > 5, N > 9, M < 10, int(M)), (True, False, True, 3))
    self.assertEqual(list(assumptions.requirements), [N - 6, 9 - N, M - 3, 3 - M])


if __name__ == "__main__":
  absltest.main()
