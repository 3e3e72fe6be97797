from absl.testing import absltest
from absl.testing import parameterized
import jax
import numpy as np
from scipy import stats

from hlox.xla.hlo import element_type as et
from hlox.xla.passes.expand import testing

_KEY = 0x0123456789ABCDEF
_NEAR_A_CARRY = 2**64 - 2
_SHAPES = (("u32", ()), ("u32", (3, 5)), ("u32", (3, 4, 3)), ("u8", (7, 1)), ("u64", (3,)))


def _generator(algorithm, name, dims, state_size=2):
  state, bits = f"u64[{state_size}]", f"{name}[{','.join(map(str, dims))}]"
  return (
    f"s = {state} parameter(0); r = ({state}, {bits}) rng-bit-generator(s), algorithm={algorithm}"
  )


def _draw(name, distribution, a, b):
  text = f"""
    a = {name}[] constant({a}); b = {name}[] constant({b})
    x = {name}[40,100] rng(a, b), distribution={distribution}
    y = {name}[40,100] rng(a, b), distribution={distribution}
    r = ({name}[40,100], {name}[40,100]) tuple(x, y)"""
  return [x.astype(float).ravel() for x in testing.run(text)]


class RandomNumbersTest(parameterized.TestCase):
  @parameterized.product(algorithm=("three_fry", "philox", "default"), shape=_SHAPES)
  def test_bits_are_jaxlibs(self, algorithm, shape):
    state = np.array([_KEY, _NEAR_A_CARRY], np.uint64)
    with jax.enable_x64():
      wanted = jax.lax.rng_bit_generator(
        state,
        shape[1],
        et.BY_NAME[shape[0]].dtype,
        jax.lax.RandomAlgorithm[f"RNG_{algorithm.upper()}"],
      )
    for got, want in zip(testing.run(_generator(f"rng_{algorithm}", *shape), state), wanted):
      np.testing.assert_array_equal(got, np.asarray(want), strict=True)

  @parameterized.parameters(("s16", (5, 3)), ("s64", (2, 2)), ("u32", (0, 2)))
  def test_philox_with_a_128_bit_counter(self, name, dims):
    state = np.array([_KEY, _NEAR_A_CARRY, 7], np.uint64)
    testing.check(_generator("rng_philox", name, dims, state_size=3), [state])

  @parameterized.parameters("f32", "f64", "f16")
  def test_floats_follow_their_distributions(self, name):
    x, y = _draw(name, "rng_normal", 1, 2)
    self.assertGreater(stats.kstest(x, stats.norm(1, 2).cdf).pvalue, 1e-3)
    self.assertLess(abs(np.corrcoef(x, y)[0, 1]), 0.06)
    x, _ = _draw(name, "rng_uniform", -1, 3)
    self.assertGreater(stats.kstest(x, stats.uniform(-1, 4).cdf).pvalue, 1e-3)

  @parameterized.parameters(
    ("s8", -128, 127, range(-128, 127)),
    ("u64", 3, 7, range(3, 7)),
    ("s32", 5, 5, [5]),
    ("bf16", 256, 262, [256, 258, 260]),
  )
  def test_uniform_values_fill_the_half_open_range(self, name, a, b, values):
    self.assertSameElements(np.concatenate(_draw(name, "rng_uniform", a, b)), values)


if __name__ == "__main__":
  absltest.main()
