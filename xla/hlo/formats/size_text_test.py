"""Symbolic sizes on their way through text and protos."""

import random

from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.hlo import ir
from hlox.xla.hlo import op_table
from hlox.xla.hlo import sizes
from hlox.xla.hlo import symbolic
from hlox.xla.hlo import verifier
from hlox.xla.hlo.element_type import F32
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import parser
from hlox.xla.hlo.formats import printer
from hlox.xla.hlo.formats import proto
from hlox.xla.hlo.formats import size_text
from hlox.xla.hlo.shape import Shape
from hlox.xla.hlo.testdata import samples

SUM = "(" + "+".join(f"s{i}" for i in range(40)) + ")"


def contents(module):
  ops = [op for computation in module.computations() for op in computation.instructions]
  plain = lambda op: {k: v for k, v in op.attrs.items() if k not in ir.CALLEE_ATTRIBUTES}  # noqa: E731
  return module.requirements, [(op.opcode, op.shape, plain(op), op.annotations) for op in ops]


class SizeTextTest(parameterized.TestCase):
  def test_the_sample_survives_text_and_protos(self):
    module = parser.parse_module(samples.symbolic())
    verifier.verify(module)
    wanted = [("batch", 1, 128), ("x_len", 1, sizes.MAX_SYMBOL), ("k", 0, sizes.MAX_SYMBOL)]
    self.assertEqual(symbolic.symbols(module), wanted)
    self.assertLen(module.requirements, 2)
    self.assertEqual(contents(parser.parse_module(printer.print_module(module))), contents(module))
    data = proto.to_proto_bytes(module)
    self.assertEqual(contents(proto.from_proto_bytes(data)), contents(module))
    self.assertEqual(proto.to_proto_bytes(proto.from_proto_bytes(data)), data)

  def test_a_size_is_read_back_as_it_was(self):
    rng, symbols = random.Random(0), [sizes.Symbol("x", 1, 9), sizes.Symbol("max")]
    steps = [sizes.maximum, sizes.minimum, lambda a, b: a + b, lambda a, b: a - b]
    steps += [lambda a, b: a * b, lambda a, b: a // (b or 3), lambda a, b: a % (b or 2)]
    for _ in range(300):
      made = [-3, 2, 4, *(sizes.symbol(*symbol) for symbol in symbols)]
      for _ in range(4):
        made.append(rng.choice(steps)(made[-1], rng.choice(made)))
      with size_text.declaring(symbols):
        self.assertEqual(size_text.parse_size(str(made[-1])), made[-1])

  @parameterized.parameters(
    ("", "f32[n,m] broadcast(x), dimensions={0}", "no parameter has the size m .at y"),
    ("", "s32[] size(), value=m", "no parameter has the size m"),
    (", requirements={m >= 1}", "f32[n] copy(x)", "no parameter has the size m .at a requirement"),
    (", requirements={n > 1}", "f32[n] copy(x)", "requirements: cannot read"),
    (", symbols={3<=n<=2}", "f32[n] copy(x)", "must ascend"),
    (", symbols={1<=n, n<=4}", "f32[n] copy(x)", "declared twice"),
    ("", "f32[n + 1] copy(x)", r"would be f32\[n\]"),
    ("", "f32[n] reverse(x), dimensions={n}", "expected integers"),
    ("", "f32[n] constant({1, 2})", "constant"),
    ("", "f32[n +] copy(x)", "malformed shape"),
    ("", "f32[floordiv(n, 0)] copy(x)", "divided by 0"),
    ("", "f32[n^n] copy(x)", "exponent"),
    ("", "f32[((n^16)^16)^16] copy(x)", "over 64 factors"),
    ("", "f32[((9^16)^16)^16] copy(x)", "malformed shape"),
    ("", f"f32[{'(' * 99}n{')' * 99}] copy(x)", "nest more than"),
    ("", f"f32[{'n+' * 9999}n] copy(x)", "over the limit"),
    ("", f"f32[{SUM}^9] copy(x)", "over 512 terms"),
    ("", f"f32[{','.join([SUM] * 9)}] copy(x)", "over 512 terms"),
    ("", f"f32[floordiv(s0^16, {SUM})] copy(x)", "over 512 terms"),
  )
  def test_refuses(self, header, line, message):
    with self.assertRaisesRegex(HloError, message):
      parser.parse_module(f"HloModule m{header}\nf {{\nx = f32[n] parameter(0)\ny = {line}\n}}")

  def test_a_name_has_one_range(self):
    dims = (sizes.symbol("n", 1), sizes.symbol("n", 2))
    x = op_table.make("parameter", shape=Shape(F32, dims), number=0)
    with self.assertRaisesRegex(HloError, "n has two ranges"):
      verifier.verify(ir.Module("m", ir.Computation("f", [x], [x], x)))


if __name__ == "__main__":
  absltest.main()
