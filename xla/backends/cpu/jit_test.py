import ctypes
import math

from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.backends.common import llvm_driver
from hlox.xla.backends.cpu import host
from hlox.xla.backends.cpu import jit

_CALLS = """
declare double @cos(double)
declare double @supplied(double)
@offset = private constant double 100.0
define double @run(double %x) {
  %a = call double @cos(double %x)
  %b = call double @supplied(double %a)
  %c = load volatile double, ptr @offset
  %sum = fadd double %b, %c
  ret double %sum
}
"""
_MULTIPLY_ADD = """
define void @run(ptr %p) {
  %x = load <16 x float>, ptr %p
  %square = fmul contract <16 x float> %x, %x
  %sum = fadd contract <16 x float> %square, %x
  store <16 x float> %sum, ptr %p
  ret void
}
"""
_Unary = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)


class JitTest(parameterized.TestCase):
  @parameterized.parameters(0, 2)
  def test_links_supplied_symbols_and_the_c_library(self, level):
    double = _Unary(lambda x: 2 * x)
    symbols = {"supplied": ctypes.cast(double, ctypes.c_void_p).value, "unused": 1}
    code = jit.load(llvm_driver.compile_object(_CALLS, host.host_machine(), level), symbols)
    self.assertEqual(_Unary(code.address("run"))(1), 2 * math.cos(1) + 100)
    with self.assertRaisesRegex(RuntimeError, "defines no symbol 'offset'"):
      code.address("offset")
    code.close()
    code.close()
    with self.assertRaisesRegex(RuntimeError, "unloaded"):
      code.address("run")

  def test_objects_that_are_compiled_together_call_each_other(self):
    supplier = "define hidden double @supplied(double %x) { %y = fneg double %x ret double %y }"
    first, second = llvm_driver.compile_objects([_CALLS, supplier], host.host_machine())
    code = jit.load(first, {}, [second])
    self.assertEqual(_Unary(code.address("run"))(1), 100 - math.cos(1))

  def test_a_missing_symbol_is_named(self):
    with self.assertRaisesRegex(RuntimeError, "undefined symbols: supplied$"):
      jit.load(llvm_driver.compile_object(_CALLS, host.host_machine()), {})

  def test_bad_input_raises(self):
    with self.assertRaisesRegex(RuntimeError, "not a 64-bit ELF object"):
      jit.load(b"text", {})
    with self.assertRaisesRegex(RuntimeError, "reference their own value"):
      llvm_driver.compile_object("define i8 @f() { %x = add i8 %x, 1 ret i8 %x }", host.X86_64)

  @parameterized.parameters(
    (host.X86_64, r"mulps.*%xmm"),
    (host.AVX2, r"vfmadd\d+ps.*%ymm"),
    (host.AVX512, r"vfmadd\d+ps.*%zmm"),
    (host.AARCH64, r"fmla\s+v\d+\.4s"),
  )
  def test_uses_the_widest_instructions(self, target, pattern):
    self.assertRegex(llvm_driver.assembly(_MULTIPLY_ADD, target), pattern)


if __name__ == "__main__":
  absltest.main()
