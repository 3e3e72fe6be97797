from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.xla.hlo.formats import parser
from hlox.xla.service import sparse_operands

_START = """ENTRY e {
  ids = s32[64,64] parameter(0)
  x = f32[64,64] parameter(1)
  rows = s32[64,64] iota(), iota_dimension=0
  columns = s32[64,64] iota(), iota_dimension=1
  zero = f32[] constant(0)
  zeros = f32[64,64] broadcast(zero), dimensions={}
"""
_EYE = "p = pred[64,64] compare(rows, columns), direction=EQ  "


def _constant(array):
  return f"c = f32[64,64] constant({str(array.tolist()).replace('[', '{').replace(']', '}')})"


class FinderTest(parameterized.TestCase):
  @parameterized.parameters(
    ("one-hot", "p = pred[64,64] compare(ids, columns), direction=EQ  y = f32[64,64] convert(p)"),
    (None, "p = pred[64,64] compare(ids, columns), direction=LT"),
    (None, "p = pred[64,64] compare(ids, ids), direction=EQ"),
    ("diagonal", _EYE + "y = f32[64,64] select(p, x, zeros)"),
    (None, _EYE + "y = f32[64,64] select(p, zeros, x)"),
    ("mostly zero", _constant(np.eye(64)) + "  y = f32[64,64] multiply(x, c)"),
    ("mostly constant", _constant(np.eye(64) + 2)),
    (None, _constant(np.eye(64) + 2) + "  y = f32[64,64] multiply(x, c)"),
    (None, _constant(np.tri(64))),
  )
  def test_kind(self, kind, text):
    module = parser.parse_module(f"{_START}{text} }}")
    found = sparse_operands.Finder(module).find(module.entry.root)
    self.assertEqual(found and found.kind, kind)

  @parameterized.parameters((1, "transpose(x), dimensions={1,0}"), (None, "exponential(x)"))
  def test_argument(self, number, text):
    module = parser.parse_module(f"{_START}y = f32[64,64] {text} }}")
    self.assertEqual(sparse_operands.Finder(module).argument(module.entry.root), number)


if __name__ == "__main__":
  absltest.main()
