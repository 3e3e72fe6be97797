"""The accuracy of the math functions, and what they must get exactly right."""

import contextlib
import ctypes

from absl.testing import absltest
from absl.testing import parameterized
import mpmath
import numpy as np

from hlox.tests.codegen import sweeps
from hlox.xla.backends.common import llvm_driver
from hlox.xla.backends.cpu import host
from hlox.xla.backends.cpu import jit
from hlox.xla.hlo import element_type as et

TARGETS = list(host.runnable_machines().values())
TYPES = (et.F32, et.F64)

_SET_MODE = """
declare void @llvm.x86.sse.ldmxcsr(ptr)
define void @set_mode(i32 %mode) {
  %slot = alloca i32
  store i32 %mode, ptr %slot
  call void @llvm.x86.sse.ldmxcsr(ptr %slot)
  ret void
}
"""


@contextlib.contextmanager
def subnormals_flushed():
  with contextlib.closing(jit.load(llvm_driver.compile_object(_SET_MODE, host.X86_64), {})) as code:
    set_mode = ctypes.CFUNCTYPE(None, ctypes.c_uint32)(code.address("set_mode"))
    set_mode(0x9FC0)
    try:
      yield
    finally:
      set_mode(0x1F80)


class MathTest(parameterized.TestCase):
  def assert_accurate(self, actual, exact, arguments, context):
    errors = sweeps.ulp_errors(actual, exact)
    worst = np.argmax(errors)
    where = [argument[worst] for argument in arguments]
    self.assertLess(errors[worst], 3.5, f"{context}: {where} gave {actual[worst]}")

  @parameterized.product(opcode=list(sweeps.REFERENCES), element_type=TYPES)
  def test_error(self, opcode, element_type):
    arguments = sweeps.inputs(opcode, element_type.dtype, 40_000)
    exact = sweeps.reference(opcode, arguments)
    tiny = np.finfo(element_type.dtype).tiny
    is_normal = ~np.any([(abs(x) < tiny) & (x != 0) for x in (*arguments, exact * 0.99)], axis=0)
    for target in TARGETS:
      function = sweeps.compile_function(opcode, element_type, target)
      actual = function(*arguments)
      self.assert_accurate(actual, exact, arguments, target.cpu)
      # A loop's remainder must agree with its vectors, or results would depend on the split.
      scalar = sweeps.compile_function(opcode, element_type, target, lanes=1)
      np.testing.assert_array_equal(scalar(*arguments), actual)
      if target.is_x86:
        normal = [argument[is_normal] for argument in arguments]
        with subnormals_flushed():
          actual = function(*normal)
        self.assert_accurate(actual, exact[is_normal], normal, f"{target.cpu}, flushed")

  @parameterized.product(element_type=TYPES, target=TARGETS)
  def test_exact_results(self, element_type, target):
    def run(opcode, *arguments):
      arrays = [np.array(argument, element_type.dtype) for argument in arguments]
      return sweeps.compile_function(opcode, element_type, target)(*arrays).tolist()

    powers = [(x, y) for x in range(-40, 41) for y in range(25) if abs(x) ** y <= 1 << 24]
    self.assertEqual(run("power", *zip(*powers)), [x**y for x, y in powers])
    self.assertEqual(run("power", [x * x for x in range(999)], [0.5] * 999), list(range(999)))
    self.assertEqual(run("cbrt", [x**3 for x in range(-200, 200)]), list(range(-200, 200)))
    info = element_type.finfo
    exponents = list(range(info.minexp - info.nmant, info.maxexp))
    self.assertEqual(run("exp2", exponents), [2.0**n for n in exponents])
    self.assertEqual(run("log2", [2.0**n for n in exponents]), exponents)
    self.assertEqual(run("rsqrt", [1, 4, 0.25]), [1, 0.5, 2])
    for opcode in ("exponential", "cosine", "cosh"):
      self.assertEqual(run(opcode, [0, -0.0, 1e-30]), [1, 1, 1])
    for opcode in ("tanh", "erf"):
      self.assertEqual(run(opcode, [-np.inf, -25, 25, np.inf]), [-1, -1, 1, 1])
    self.assertEqual(run("exponential-minus-one", [-np.inf, -50]), [-1, -1])
    for opcode in ("tanh", "erf", "sine", "cosine"):
      self.assertEqual(max(run(opcode, np.linspace(0, 25, 400_001) * np.pi / 3)), 1)

  def test_the_long_double_erf_agrees_with_mpmath(self):
    points = np.linspace(0.01, 6.5, 50)
    with mpmath.workprec(100):
      exact = np.array([np.longdouble(mpmath.nstr(mpmath.erf(x), 25)) for x in points])
    self.assertLess(max(abs(sweeps.reference("erf", [points]) / exact - 1)), 2**-58)


if __name__ == "__main__":
  absltest.main()
