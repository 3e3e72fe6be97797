"""What JAX writes around a decomposition is removed where, and only where, it isn't needed."""

from absl.testing import absltest
from absl.testing import parameterized
import jax
import jax.numpy as jnp
import numpy as np

from hlox.tests.library import lowered
from hlox.tests.library import running
from hlox.xla.python import xla_client

_ORDER = 40  # A loop of so many trips is not unrolled.


def _compiled(function, *arguments):
  """The optimised HLO, once the results have been compared with jaxlib's."""
  lowered.assert_agrees(function, *arguments)
  program = lowered.computation(function, *arguments)
  return xla_client.get_local_backend("cpu").compile(program).hlo_modules()[0].to_string()


def _swap(order, i, j):
  return order.at[i].set(order[j]).at[j].set(order[i])


def _permute(a, step=_swap, first=0, trips=_ORDER, start=lambda order: order):
  def body(i, state):
    order, pivots = state
    return step(order, i, pivots[i]), pivots

  state = start(jnp.arange(_ORDER, dtype=np.int32)), jax.lax.linalg.lu(a)[1]
  return jax.lax.fori_loop(first, trips, body, state)[0]


class PivotLoopsTest(parameterized.TestCase):
  @parameterized.product(batch=((), (9,), (2, 3)), dims=((_ORDER, _ORDER), (45, 40), (40, 45)))
  def test_the_permutation_comes_from_the_decomposition(self, batch, dims):
    a = running.random((*batch, *dims), np.float64)
    self.assertNotIn(" while(", _compiled(jax.lax.linalg.lu, a))

  @parameterized.parameters(((),), ((1,),), ((37,),), ((1, 9),))
  def test_solve_inv_and_det(self, batch):
    a = running.random((*batch, 5, 5), np.float64) + 2 * np.eye(5)
    text = _compiled(lambda a: (jnp.linalg.solve(a, a.mT), jnp.linalg.inv(a), jnp.linalg.det(a)), a)
    self.assertNotIn(" scatter(", text)

  @parameterized.product(
    change=(
      {"step": lambda order, i, j: order.at[i].set(order[j])},
      {"step": lambda order, i, j: order.at[i].set(order[j]).at[j].add(order[i])},
      {"step": lambda order, i, j: _swap(order, i, j - 1)},
      {"step": lambda order, i, j: _swap(order, 0, j)},
      {"first": 1},
      {"first": 1, "trips": _ORDER + 1},
      {"trips": _ORDER - 5},
      {"start": jnp.flip},
    ),
    batched=(False, True),
  )
  def test_other_loops_over_pivots_stay(self, change, batched):
    a = running.random((3, _ORDER, _ORDER), np.float64)

    def function(a):
      return _permute(a, **change)

    text = _compiled(jax.vmap(function), a) if batched else _compiled(function, a[0])
    self.assertIn(" while(", text)

  def test_the_same_loop_written_by_hand_goes(self):
    self.assertNotIn(" while(", _compiled(_permute, running.random((_ORDER, _ORDER), np.float64)))


class UnusedVectorsTest(parameterized.TestCase):
  @parameterized.product(n=(3, 40), dtype=(np.float64, np.complex128), triangle=("L", "U"))
  def test_values_alone(self, n, dtype, triangle):
    def function(a):
      return jnp.linalg.eigh(a, triangle, symmetrize_input=False)[0], jnp.linalg.svd(a[:, 1:])[1]

    text = _compiled(function, running.random((2, n, n), dtype))
    self.assertNotIn('"Eigh"', text)
    self.assertIn('"Svd", backend_config="0', text)

  def test_vectors_that_are_read_stay(self):
    def function(a):
      gradient = jax.grad(lambda x: jnp.linalg.eigvalsh(x)[0])(a)
      return gradient, abs(jnp.linalg.svd(a).Vh)

    text = _compiled(function, running.random((4, 4), np.float64))
    self.assertIn('"Eigh"', text)
    self.assertIn('"Svd", backend_config="1', text)


if __name__ == "__main__":
  absltest.main()
