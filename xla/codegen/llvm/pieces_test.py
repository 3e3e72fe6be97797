import re

from absl.testing import absltest

from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm import pieces
from hlox.xla.machine.description import GENERIC


def define(module, name, length, callees=(), linkage="hidden"):
  b = ll.Builder(module)
  for _ in range(length):
    b.assign("add i32 1, 1")
  for callee in callees:
    b.statement(f"call void @{callee}(ptr %p)")
  b.statement("ret void")
  b.define(name, "void", ["ptr %p"], linkage=linkage)


def names(word, text):
  return re.findall(rf"^{word} .*@(\S+)\(", text, re.MULTILINE)


class SplitTest(absltest.TestCase):
  def test_a_small_module_stays_whole(self):
    module = ll.Module(GENERIC)
    define(module, "kernel", 100)
    define(module, "entry", 100, ["kernel"], "external")
    self.assertEqual(pieces.split(module, ["entry"]), [module.text()])

  def test_a_piece_has_its_share_and_only_what_that_needs(self):
    module = ll.Module(GENERIC)
    module.declare("runtime", "void", ["ptr"])
    define(module, "shared.log-plus-one", 1, ["runtime"], "internal")
    define(module, "long", 600, ["shared.log-plus-one"])
    define(module, "a", 400, ["shared.log-plus-one"])
    define(module, "b", 390)
    define(module, "part", 600, ["a", "b"], "internal")
    define(module, "entry", 1, ["part", "long"], "external")
    module.globals[ll.METADATA] = "!0 = !{}"
    texts = pieces.split(module, ["entry"])
    self.assertEqual(
      [(names("define", text), names("declare", text), "!0" in text) for text in texts],
      [
        (["part", "entry"], ["long", "a", "b"], True),
        (["shared.log-plus-one", "long"], ["runtime"], False),
        (["shared.log-plus-one", "a"], ["runtime"], False),
        (["b"], [], False),
      ],
    )


if __name__ == "__main__":
  absltest.main()
