"""Each math function as a compiled program: on every f16 and bf16, and on a sweep of all f32."""

import functools
import os
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np
import scipy.special

from hlox.tests.codegen import sweeps
from hlox.xla.backends.cpu import host
from hlox.xla.hlo import element_type as et
from hlox.xla.python import xla_client

OPCODES = (*sweeps.REFERENCES, "logistic")
# A narrow result is an f32 one rounded again, so it is off by half a place and that f32's error.
BOUNDS = {et.F16: 0.501, et.BF16: 0.501, et.F32: 3.5}
F32_STRIDE = 16381


@functools.cache
def case(element_type):
  """The arguments, and each op's exact result. The second argument is a shuffle of the first."""
  stride = F32_STRIDE if element_type is et.F32 else 1
  x = sweeps.bit_patterns(element_type.dtype, 0, 1 << element_type.bits, stride)
  y = np.random.default_rng(0).permutation(x)
  exact = [sweeps.reference(op, [x, y] if op in sweeps.BINARY else [x]) for op in sweeps.REFERENCES]
  return x, y, [*exact, np.exp(scipy.special.log_expit(x.astype(np.float64)))]


def program(shape):
  lines = [f"x = {shape} parameter(0)", f"y = {shape} parameter(1)"]
  for number, opcode in enumerate(OPCODES):
    lines.append(f"r{number} = {shape} {opcode}({'x, y' if opcode in sweeps.BINARY else 'x'})")
  results = ", ".join(f"r{number}" for number in range(len(OPCODES)))
  lines.append(f"ROOT all = ({', '.join([shape] * len(OPCODES))}) tuple({results})")
  return xla_client.XlaComputation.from_hlo_text("ENTRY e {\n" + "\n".join(lines) + "\n}")


class EveryInputTest(parameterized.TestCase):
  @parameterized.product(
    element_type=list(BOUNDS), cpu=[n for n in host.runnable_machines() if n in host.X86_MACHINES]
  )
  def test_error(self, element_type, cpu):
    x, y, exact = case(element_type)
    backend, options = xla_client.get_local_backend("cpu"), xla_client.CompileOptions()
    options.executable_build_options.debug_options.xla_cpu_ftz = False
    with mock.patch.dict(os.environ, HLOX_CPU=cpu):
      executable = backend.compile(program(f"{element_type}[{len(x)}]"), options)
    results = xla_client.execute_with_python_values(executable, (x, y), backend)
    for opcode, actual, wanted in zip(OPCODES, results, exact, strict=True):
      errors = sweeps.ulp_errors(actual, wanted)
      at = np.argmax(errors)
      with self.subTest(opcode):
        self.assertLess(errors[at], BOUNDS[element_type], f"{x[at]}, {y[at]} gave {actual[at]}")


if __name__ == "__main__":
  absltest.main()
