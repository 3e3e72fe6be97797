"""Functions exported with symbolic shapes: one compile gives what jaxlib does at each size."""

from absl.testing import absltest
from absl.testing import parameterized
import jax
import jax.numpy as jnp
import numpy as np

from hlox.tests.jax import both
from hlox.tests.jax import export_programs
from hlox.xla.hlo import sizes
from hlox.xla.hlo import symbolic
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import size_text
from hlox.xla.python import xla_client
from hlox.xla.python.export import reader


def _arguments(exported, **values):
  rng, chosen = np.random.default_rng(0), {sizes.Symbol(k): v for k, v in values.items()}
  return [
    rng.normal(0, 2, [sizes.substitute(size_text.parse_size(str(d)), chosen) for d in x.shape])
    .clip(-3, 3)
    .astype(x.dtype)
    for x in exported.in_avals
  ]


def _export(function, *shapes, constraints=()):
  scope = jax.export.SymbolicScope(constraints)
  dims = (jax.export.symbolic_shape(shape, scope=scope) for shape in shapes)
  return jax.export.export(jax.jit(function))(*(jax.ShapeDtypeStruct(x, "float32") for x in dims))


def _compiled(computation):
  backend = xla_client.get_local_backend("cpu")
  executable = backend.compile(computation)
  return lambda *xs: xla_client.execute_with_python_values(executable, xs, backend)


class ExportTest(parameterized.TestCase):
  @parameterized.parameters(*export_programs.PROGRAMS)
  def test_agrees_with_jaxlib(self, name):
    exported = export_programs.export(name)
    run = _compiled(xla_client.computation_from_jax_export(exported))
    for b, n in ((1, 1), (7, 4)):
      xs = _arguments(exported, b=b, n=n)
      for got, want in zip(run(*xs), both.run(exported.call, *xs, platform="cpu"), strict=True):
        scale = np.abs(want[np.isfinite(want)]).max(initial=0)
        np.testing.assert_allclose(got, want, rtol=0, atol=2e-5 * scale, strict=True)

  def test_call_runs_on_the_plugin(self):
    exported = export_programs.export("attention")
    both.assert_agree(exported.call, *_arguments(exported, b=2, n=5))

  def test_names_bounds_and_constraints(self):
    constraints = ["length >= 3", "batch <= 9", "length >= batch"]
    exported = _export(lambda x: x[:, :3], "batch, length", constraints=constraints)
    computation = xla_client.computation_from_jax_export(exported)
    wanted = [("batch", 1, 9), ("length", 3, sizes.MAX_SYMBOL)]
    self.assertEqual(symbolic.symbols(computation.module), wanted)
    self.assertEqual(str(computation.program_shape()), "(x: f32[batch,length]) -> f32[batch,3]")
    run = _compiled(computation)
    self.assertEqual(run(np.ones((4, 4), np.float32))[0].shape, (4, 3))
    for dims in ((0, 4), (10, 10), (2, 2), (5, 4)):
      self.assertRaisesRegex(RuntimeError, "Invalid argument", run, np.ones(dims, np.float32))

  def test_one_export_called_by_another(self):
    inner = _export(lambda x: x.reshape(2, -1).cumsum(1), "2*n")
    for shape in ("b, 6", "3, 6"):
      outer = _export(lambda x: inner.call(x.ravel()), shape)
      x = both.normal(3, 6)
      (got,) = _compiled(xla_client.computation_from_jax_export(outer))(x)
      np.testing.assert_allclose(got, x.reshape(2, -1).cumsum(1), atol=1e-5)

  def test_bare_stablehlo_gets_a_symbol_for_each_size_that_can_differ(self):
    exported = _export(lambda x, y: jnp.concatenate([x, y]), "a, c", "b, c")
    module = reader.read(exported.mlir_module().encode())
    self.assertEqual([x.text for x in symbolic.symbols(module)], ["arg0.0", "arg0.1", "arg1.0"])

  @parameterized.parameters(
    ('"stablehlo.dynamic_iota"(%n) {iota_dimension = 0} : (tensor<1xi32>)', "their contents"),
    ('"stablehlo.custom_call"(%x) {call_target_name = "f"} : (tensor<?xf32>)', "doesn't say"),
    ("func.call @main(%x, %n) : (tensor<?xf32>, tensor<1xi32>)", "calls nest"),
  )
  def test_refuses(self, op, message):
    text = f"""func.func @main(%x: tensor<?xf32>, %n: tensor<1xi32>) -> tensor<?xf32> {{
      %y = {op} -> tensor<?xf32>
      return %y : tensor<?xf32>
    }}"""
    self.assertRaisesRegex(HloError, message, reader.read, text.encode())

  def test_refuses_other_things(self):
    self.assertRaisesRegex(HloError, "not those of", xla_client.computation_from_jax_export, b"x")
    self.assertRaises(TypeError, xla_client.computation_from_jax_export, "model")


if __name__ == "__main__":
  absltest.main()
