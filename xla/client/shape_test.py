from absl.testing import absltest
from absl.testing import parameterized
import ml_dtypes
import numpy as np

from hlox.xla import xla_data_pb2
from hlox.xla.client import shape as shapes
from hlox.xla.client.shape import PrimitiveType
from hlox.xla.client.shape import ProgramShape
from hlox.xla.client.shape import Shape


class PrimitiveTypeTest(parameterized.TestCase):
  def test_numbers_are_those_of_the_proto(self):
    for member in PrimitiveType:
      self.assertEqual(member, xla_data_pb2.PrimitiveType.Value(member.name))
    self.assertEqual(str(PrimitiveType.F32), "PrimitiveType.F32")

  @parameterized.parameters(
    *((f"S{8 * size}", f"i{size}") for size in (1, 2, 4, 8)),
    *((f"U{8 * size}", f"u{size}") for size in (1, 2, 4, 8)),
    *((f"F{8 * size}", f"f{size}") for size in (2, 4, 8)),
    *((f"C{8 * size}", f"c{size}") for size in (8, 16)),
    ("PRED", bool),
    ("BF16", ml_dtypes.bfloat16),
  )
  def test_dtypes(self, name, dtype):
    self.assertEqual(shapes.xla_element_type_to_dtype()[PrimitiveType[name]], np.dtype(dtype))
    self.assertIs(shapes.DTYPE_TO_XLA_ELEMENT_TYPE[str(np.dtype(dtype))], PrimitiveType[name])
    self.assertIs(shapes.dtype_to_etype(dtype), PrimitiveType[name])

  def test_types_that_no_array_has(self):
    for member in (PrimitiveType.PRIMITIVE_TYPE_INVALID, PrimitiveType.OPAQUE_TYPE):
      self.assertRaisesRegex(RuntimeError, member.name, Shape.array_shape, member, [2])


class ShapeTest(parameterized.TestCase):
  def test_array(self):
    shape = Shape.array_shape(type=np.dtype("f4"), dims=np.array([2, 3]), layout=[0, 1])
    self.assertEqual(shape, Shape("f32[2,3]{0,1}"))
    self.assertEqual(shape, Shape.array_shape(PrimitiveType.F32, (2, 3), (0, 1)))
    self.assertEqual((shape.dimensions(), shape.rank(), shape.leaf_count()), ((2, 3), 2, 1))
    self.assertEqual((shape.element_type(), shape.numpy_dtype()), (np.dtype("f4"),) * 2)
    self.assertIs(shape.xla_element_type(), PrimitiveType.F32)
    self.assertEqual((shape.is_array(), shape.is_tuple()), (True, False))
    self.assertEqual(repr(shape.with_major_to_minor_layout_if_absent()), "f32[2,3]{0,1}")

  def test_tuple_and_token(self):
    token = Shape.token_shape()
    shape = Shape.tuple_shape([Shape("(s8[], pred[2])"), token])
    self.assertEqual(repr(shape), "((s8[], pred[2]{0}), token[])")
    self.assertEqual((shape.is_tuple(), shape.is_array(), shape.leaf_count()), (True, False, 3))
    self.assertEqual(shape.tuple_shapes()[1], token)
    self.assertEqual(shape.numpy_dtype(), np.dtype(object))
    self.assertEqual((token.xla_element_type(), token.is_array()), (PrimitiveType.TOKEN, False))
    self.assertRaisesRegex(RuntimeError, "not an array", shape.element_type)

  def test_a_layout_may_be_absent(self):
    bare = shapes.shape_from_pyval((np.ones((2, 3), "i4"), (1.5,)))
    laid_out = bare.with_major_to_minor_layout_if_absent()
    self.assertEqual(repr(bare), "(s32[2,3], (f64[]))")
    self.assertEqual(repr(laid_out), "(s32[2,3]{1,0}, (f64[]))")
    self.assertLen({bare, laid_out, Shape(repr(laid_out)), Shape.from_pyval(np.int8(1))}, 3)

  def test_serialized_proto(self):
    shape = Shape.tuple_shape([Shape("u8[4,5]{0,1}"), Shape.array_shape(np.float32, [7])])
    first, second = xla_data_pb2.ShapeProto.FromString(shape.to_serialized_proto()).tuple_shapes
    self.assertEqual(first.element_type, xla_data_pb2.U8)
    self.assertEqual((first.dimensions, first.layout.minor_to_major), ([4, 5], [0, 1]))
    self.assertFalse(second.HasField("layout"))

  def test_a_dynamic_dimension_keeps_its_bound(self):
    self.assertEqual(str(Shape("f32[<=2]")), "f32[<=2]{0}")

  @parameterized.parameters(
    (lambda: Shape("f32[2"), RuntimeError, "expected a shape"),
    (lambda: Shape(3), TypeError, "takes text"),
    (lambda: Shape.array_shape(np.float32, [-1]), RuntimeError, "negative"),
    (lambda: Shape.array_shape(np.float32, [1.5]), TypeError, "integer"),
    (lambda: Shape.array_shape(np.float32, [2, 2], [0, 0]), RuntimeError, "permutation"),
    (lambda: Shape.array_shape(PrimitiveType.TUPLE, []), RuntimeError, "not a type of array"),
    (lambda: Shape.tuple_shape(["f32[]"]), TypeError, "expected a Shape"),
  )
  def test_errors(self, call, error, message):
    self.assertRaisesRegex(error, message, call)

  def test_program_shape(self):
    shape = ProgramShape(parameter_shapes=[Shape("f32[2]")], result_shape=Shape("s32[]"))
    self.assertEqual(shape.parameter_shapes(), [Shape("f32[2]")])
    self.assertEqual(shape.result_shape(), Shape("s32[]"))
    self.assertEqual(repr(shape), "((unknown): f32[2]) -> s32[]")


if __name__ == "__main__":
  absltest.main()
