"""Large constants reach the compiler whole, without going through jaxlib's conversion."""

import tracemalloc
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
from jaxlib import _jax
from jaxlib.mlir.dialects import stablehlo as dialect
import ml_dtypes
import numpy as np

from hlox.xla.interpreter import evaluator
from hlox.xla.python import mlir_tensors
from hlox.xla.python import stablehlo

_DIMS = (1100, 1000)


def table(dtype, seed=0):
  return np.random.default_rng(seed).integers(0, 100, _DIMS).astype(dtype)


def bytecode(text):
  return _jax.mlir.serialize_portable_artifact(text, dialect.get_current_version(), True)


def dense(array):
  return f'dense<"0x{array.tobytes().hex()}">'


def returning(array, name):
  kind = f"tensor<1100x1000x{name}>"
  return bytecode(f"""func.func @main() -> {kind} {{
    %a = stablehlo.constant {dense(array)} : {kind}
    return %a : {kind} }}""")


class LargeConstantsTest(parameterized.TestCase):
  def run_program(self, code, *, bypasses=True):
    with mock.patch.object(stablehlo, "to_hlo_proto", wraps=stablehlo.to_hlo_proto) as conversion:
      module = stablehlo.to_module(code)
    self.assertEqual(len(conversion.call_args.args[0]) < mlir_tensors.LARGE_BYTES, bypasses)
    return evaluator.evaluate(module.entry, [])

  @parameterized.parameters(
    (np.float32, "f32"),
    (np.int32, "i32"),
    (ml_dtypes.bfloat16, "bf16"),
    (np.int8, "i8"),
    (np.complex64, "complex<f32>"),
  )
  def test_values_are_kept(self, dtype, name):
    """These ops would fold a splat, and the branch takes its constant from outside."""
    a, b = table(dtype), table(dtype, seed=1)
    kind, row = f"tensor<1100x1000x{name}>", f"tensor<1x1000x{name}>"
    text = f"""func.func @main() -> {row} {{
      %a = stablehlo.constant {dense(a)} : {kind}
      %b = stablehlo.constant {dense(b)} : {kind}
      %p = stablehlo.constant dense<true> : tensor<i1>
      %x = stablehlo.slice %a [2:3, 0:1000] : ({kind}) -> {row}
      %y = "stablehlo.if"(%p) ({{
        %z = stablehlo.slice %b [7:8, 0:1000] : ({kind}) -> {row}
        stablehlo.return %z : {row}
      }}, {{ stablehlo.return %x : {row} }}) : (tensor<i1>) -> {row}
      %r = stablehlo.subtract %x, %y : {row}
      return %r : {row} }}"""
    np.testing.assert_array_equal(self.run_program(bytecode(text)), a[2:3] - b[7:8])

  def test_a_splat_of_the_first_mark_is_left_alone(self):
    a = table(np.int32)
    mark = mlir_tensors.cut_out(memoryview(returning(a, "i32")))[1][0].mark
    number = int.from_bytes(mark, "little")
    kind = "tensor<1100x1000xi32>"
    text = f"""func.func @main() -> {kind} {{
      %a = stablehlo.constant {dense(a)} : {kind}
      %b = stablehlo.constant dense<{number}> : {kind}
      %c = stablehlo.subtract %b, %a : {kind}
      return %c : {kind} }}"""
    np.testing.assert_array_equal(self.run_program(bytecode(text)), number - a)

  @parameterized.parameters("i32", "i4")
  def test_any_other_tensor_takes_the_usual_way(self, name):
    """The first is also an attribute of another op, and the second is not of whole bytes."""
    a = table(np.int32 if name == "i32" else np.int8) % 8
    kind = f"tensor<1100x1000x{name}>"
    value = f"{dense(a)} : {kind}"
    note = f"{{note = {value}}}" if name == "i32" else ""
    text = f"""func.func @main() -> {kind} {{
      %a = stablehlo.constant {value}
      %b = stablehlo.negate %a {note} : {kind}
      return %b : {kind} }}"""
    got = self.run_program(bytecode(text), bypasses=False)
    np.testing.assert_array_equal(got.astype(np.int32), -a)

  def test_cut_code_is_refused(self):
    code = returning(table(np.float32), "f32")
    for size in (len(code) // 2, len(code) - 9):
      self.assertRaisesRegex(RuntimeError, "cannot convert", stablehlo.to_module, code[:size])

  def test_one_copy_is_made(self):
    a = table(np.complex64)
    code = memoryview(returning(a, "complex<f32>"))
    stablehlo.to_module(code)
    tracemalloc.start()
    self.addCleanup(tracemalloc.stop)
    stablehlo.to_module(code)
    self.assertLess(tracemalloc.get_traced_memory()[1], 1.1 * a.nbytes)


if __name__ == "__main__":
  absltest.main()
