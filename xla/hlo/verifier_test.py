from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.hlo import attributes
from hlox.xla.hlo import verifier
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import parser

TEXT = """
twice {
  a = f32[2] parameter(0)
  ROOT b = f32[2] add(a, a)
}
ENTRY main {
  x = f32[2] parameter(0)
  y = f32[2] negate(x)
  ROOT z = f32[2] call(y), to_apply=twice
}"""


class VerifierTest(parameterized.TestCase):
  """What a pass could break. The shape rules themselves are tested with the op table."""

  @parameterized.parameters(
    (lambda m, c: c.instructions.reverse(), r"operand y is not defined before it \(at z in main\)"),
    (lambda m, c: c.instructions.append(c.root), "listed twice"),
    (lambda m, c: c.instructions.pop(), "root of computation main is not among"),
    (lambda m, c: c.parameters.clear(), "lists other parameters"),
    (lambda m, c: c.root.attrs.update(to_apply=c), "main calls itself"),
    (lambda m, c: c.root.attrs.update(extra=1), "missing or unknown attribute extra"),
    (lambda m, c: setattr(c.root, "shape", c.root.shape.with_dims([3])), r"declared as f32\[3\]"),
    (lambda m, c: setattr(c.root, "shape", c.root.shape._replace(layout=(1,))), "permutation"),
    (lambda m, c: setattr(m, "aliases", (attributes.Alias((), 1),)), "has no element {1}"),
    (lambda m, c: setattr(m, "aliases", (attributes.Alias((), 0),) * 2), "aliased twice"),
    (lambda m, c: setattr(m, "donors", ((0, (3,)),)), "has no element {0,3}"),
  )
  def test_finds(self, damage, message):
    module = parser.parse_module(TEXT)
    verifier.verify(module)
    damage(module, module.entry)
    self.assertRaisesRegex(HloError, message, verifier.verify, module)


if __name__ == "__main__":
  absltest.main()
