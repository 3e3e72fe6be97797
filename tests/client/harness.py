"""Builds small programs with the public client, and runs them on the interpreter and the CPU."""

from absl.testing import parameterized
import numpy as np

from hlox.xla.python import xla_client

ops = xla_client.ops

BACK_ENDS = ("interpreter", "cpu")


def build(function, *arguments):
  """The computation of `function(builder, *parameters)`, for parameters like the arguments."""
  builder = xla_client.XlaBuilder("test")
  shapes = map(xla_client.shape_from_pyval, arguments)
  result = function(builder, *(ops.Parameter(builder, i, s) for i, s in enumerate(shapes)))
  return builder.build(ops.Tuple(builder, result) if isinstance(result, tuple | list) else result)


def scalar_function(op, dtype=np.float32):
  """The computation that applies a binary op to two scalars."""
  return build(lambda _, x, y: op(x, y), dtype(0), dtype(0))


def run(back_end, computation, *arguments):
  backend = xla_client.get_local_backend(back_end)
  return xla_client.execute_with_python_values(backend.compile(computation), arguments, backend)


def random(*dims, dtype=np.float32):
  generator = np.random.default_rng(dims)
  values = generator.normal(size=dims)
  if np.issubdtype(dtype, np.complexfloating):
    values = values + 1j * generator.normal(size=dims)
  return values.astype(dtype)


class TestCase(parameterized.TestCase):
  def results(self, function, *arguments):
    """Yields the program's results on each back end."""
    computation = build(function, *arguments)
    for back_end in BACK_ENDS:
      yield run(back_end, computation, *arguments)

  def check(self, function, arguments, expected, rtol=0.0, atol=0.0):
    """Checks the values, types and shapes of the results. `expected` is an array or a list."""
    expected = expected if isinstance(expected, list) else [expected]
    for back_end, results in zip(BACK_ENDS, self.results(function, *arguments)):
      self.assertLen(results, len(expected))
      for index, (actual, wanted) in enumerate(zip(results, map(np.asarray, expected))):
        where = f"result {index} on {back_end}"
        self.assertEqual((actual.dtype, actual.shape), (wanted.dtype, wanted.shape), where)
        if rtol or atol:
          np.testing.assert_allclose(actual, wanted, rtol, atol, err_msg=where)
        else:
          np.testing.assert_array_equal(actual, wanted, err_msg=where)
