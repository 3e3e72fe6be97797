"""`hlox run` on StableHLO, in each form that JAX writes."""

import io
import sys
from unittest import mock

from absl.testing import absltest
import jax
import jax.numpy as jnp

from hlox.tests.cli import case


@jax.jit
def _layer(x, weights, bias):
  y = jnp.maximum(x @ weights + bias, 0)
  return y, y.sum(1)


class StableHloTest(case.CommandTest):
  def test_text_and_bytecode(self):
    lowered, bytecode = _layer.lower(*self.arrays), io.BytesIO()
    lowered.compiler_ir().operation.write_bytecode(bytecode)
    versioned = jax.export.export(_layer)(*self.arrays).mlir_module_serialized
    texts = ("// A comment\n" + lowered.as_text(), lowered.as_text(debug_info=True))
    for contents in (*texts, bytecode.getvalue(), versioned):
      self.write("layer.mlir", contents)
      self.assert_computes_the_layer("layer.mlir")

  def test_open_dimensions(self):
    x = jax.ShapeDtypeStruct(jax.export.symbolic_shape("rows, 8"), "float32")
    exported = jax.export.export(_layer)(x, *self.arrays[1:])
    for contents in (exported.mlir_module(), exported.mlir_module_serialized):
      self.write("layer.mlir", contents)
      self.assertIn("sizes: arg0.0 = 4", self.assert_computes_the_layer("layer.mlir"))

  def test_damaged_bytecode(self):
    self.write("bad", jax.export.export(_layer)(*self.arrays).mlir_module_serialized[:200])
    self.assert_refused("run bad", "^bad: cannot convert StableHLO")

  def test_without_jaxlib(self):
    self.write("layer.mlir", _layer.lower(*self.arrays).as_text())
    with mock.patch.dict(sys.modules, {"jaxlib._jax": None}):
      self.assert_refused("run layer.mlir", "`jax` extra")


if __name__ == "__main__":
  absltest.main()
