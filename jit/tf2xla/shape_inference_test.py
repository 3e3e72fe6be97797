from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.framework.core import op_defs
from hlox.framework.core.defs import DataType
from hlox.framework.core.defs import NodeDef
from hlox.framework.core.defs import StaticShape
from hlox.jit.tf2xla import ops  # noqa: F401

_PLAIN = {"strides": (1, 1, 1, 1), "padding": "VALID"}
_WIDE_POOL = {"ksize": (1, 4096, 1, 1), "strides": (1, 4096, 1, 1), "padding": "SAME"}


def _infer(op, inputs, attrs):
  """An input is the dimensions of an f32 array, or a list: a known int32 value."""
  op_def = op_defs.lookup(op)
  known = [np.array(x, np.int32) if isinstance(x, list) else None for x in inputs]
  attrs = op_def.complete(attrs, [DataType.FLOAT32 if x is None else DataType.INT32 for x in known])
  shapes = [StaticShape(x if v is None else v.shape) for x, v in zip(inputs, known, strict=True)]
  node = NodeDef("n", op, (), op_def.output_types(attrs), attrs)
  return op_def.infer_shapes(node, shapes, known)[0].dims


class ShapeInferenceTest(parameterized.TestCase):
  @parameterized.parameters(
    ("AddV2", [(-1, 1, 3), (5, -1)], {}, (-1, 5, 3)),
    ("AddV2", [None, (5,)], {}, None),
    ("MatMul", [(-1, 3), (3, 4)], {}, (-1, 4)),
    ("MatMul", [(2, -1), (3, 4)], {}, (2, 4)),
    ("StridedSlice", [(-1,), [2000], [0], [1]], {"end_mask": 1}, (-1,)),
    ("StridedSlice", [(-1,), [0], [0], [2048]], {"end_mask": 1}, (-1,)),
    ("MaxPool", [(1, -1, 8, 1)], _WIDE_POOL, (1, -1, 8, 1)),
    ("Conv2D", [(1, -1, 1, 1), (-1, 1, 1, 1)], _PLAIN, (1, -1, 1, 1)),
    ("Qr", [(-1, 1)], {}, (-1, -1)),
    ("Reshape", [(-1, 4, 3), [-1, 12]], {}, (-1, 12)),
    ("Reshape", [None, [2, 6]], {}, (2, 6)),
    ("Squeeze", [(-1, 1)], {}, None),
    ("Shape", [(-1, 2)], {}, (2,)),
    ("StridedSlice", [(-1, 5), [0, 1], [3, 3], [1, 1]], {}, (-1, 2)),
    (
      "Conv2D",
      [(-1, 9, -1, 3), (3, 3, 3, 8)],
      {"strides": (1, 2, 2, 1), "padding": "SAME"},
      (-1, 5, -1, 8),
    ),
  )
  def test_what_is_known(self, op, inputs, attrs, expected):
    self.assertEqual(_infer(op, inputs, attrs), expected)

  def test_known_shapes_that_do_not_fit(self):
    with self.assertRaisesRegex(op_defs.OpError, r"inner dimensions of f32\[2,3\] and f32\[2,3\]"):
      _infer("MatMul", [(2, 3), (2, 3)], {})


if __name__ == "__main__":
  absltest.main()
