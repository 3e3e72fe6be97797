"""What the tests of graph building share."""

import contextlib

from absl.testing import parameterized
import numpy as np

from hlox import framework as hf


def normal(*shape, seed=0, dtype=np.float64):
  return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(dtype)


class GraphTest(parameterized.TestCase):
  """Gives each test a default graph of its own."""

  def setUp(self):
    super().setUp()
    stack = contextlib.ExitStack()
    self.addCleanup(stack.close)
    self.graph = stack.enter_context(hf.Graph().as_default())

  def start(self, auto_jit=False):
    """A session whose variables are initialized."""
    initializer = hf.global_variables_initializer()
    session = hf.Session(self.graph, auto_jit=auto_jit)
    session.run(initializer)
    return session

  def evaluate(self, fetches, feeds=None, auto_jit=False):
    return self.start(auto_jit).run(fetches, feeds)

  def assertClose(self, actual, expected, tolerance=1e-6):
    self.assertEqual(np.shape(actual), np.shape(expected))
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)

  def assertFits(self, tensor, value):
    """Checks what was known before the run against what the run gave."""
    self.assertTrue(tensor.shape.is_compatible_with(np.shape(value)), (tensor, np.shape(value)))
    self.assertEqual(tensor.dtype, hf.as_dtype(value.dtype))

  def checkGradients(self, function, arrays, known="all", auto_jit=False):
    """Compares a derivative in a random direction, for each input, with a central difference.

    Args:
      function: Takes tensors, and gives one or a list.
      arrays: Where to differentiate it.
      known: What placeholders tell of their shapes: "all", "batch" (all but that) or "rank".
      auto_jit: Whether to cluster.
    """
    hidden = {"all": 0, "batch": 1, "rank": 9}[known]
    xs = [
      hf.placeholder(a.dtype, [None if i < hidden else d for i, d in enumerate(a.shape)])
      for a in arrays
    ]
    ys = function(*xs)
    ys = list(ys) if isinstance(ys, list | tuple) else [ys]
    session, feeds = self.start(auto_jit), dict(zip(xs, arrays))
    values = session.run(ys, feeds)
    weights = [normal(*y.shape, seed=100 + i, dtype=y.dtype) for i, y in enumerate(values)]
    grads = hf.gradients(ys, xs, weights, unconnected_gradients="zero")
    step, tolerance = (1e-6, 1e-6) if values[0].dtype == np.float64 else (1e-2, 2e-3)

    def weighted(x, value):
      moved = session.run(ys, {**feeds, x: value})
      return sum(np.sum(y * w, dtype=np.float64) for y, w in zip(moved, weights))

    for i, (x, at, grad) in enumerate(zip(xs, arrays, session.run(grads, feeds))):
      self.assertEqual((grad.shape, grad.dtype), (at.shape, at.dtype))
      self.assertFits(grads[i], grad)
      direction = normal(*at.shape, seed=200 + i, dtype=at.dtype)
      rise = weighted(x, at + step * direction) - weighted(x, at - step * direction)
      self.assertClose(np.sum(grad * direction), rise / (2 * step), tolerance)
