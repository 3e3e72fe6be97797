"""The kernels of framework/core, at the edges of what they accept."""

from absl.testing import absltest
from absl.testing import parameterized
import ml_dtypes
import numpy as np

from hlox import framework as hf
from hlox.tests.framework import graph_testing

raw = hf.raw_ops


def opaque(value):
  """A tensor of which nothing is known before the run, so that only the kernel can check it."""
  return hf.placeholder_with_default(value, None)


def new_list(shape, length):
  return raw.TensorListReserve(
    element_shape=opaque(shape), num_elements=opaque(length), element_dtype=hf.float32
  )


def set_item(handle, index, item):
  return raw.TensorListSetItem(input_handle=handle, index=index, item=opaque(np.float32(item)))


def get_item(handle, index):
  return raw.TensorListGetItem(
    input_handle=handle, index=index, element_shape=-1, element_dtype=hf.float32
  )


def stack(handle):
  return raw.TensorListStack(input_handle=handle, element_shape=-1, element_dtype=hf.float32)


def empty_list(dtype=hf.float32):
  return raw.EmptyTensorList(element_shape=-1, max_num_elements=-1, element_dtype=dtype)


def pop(handle):
  return raw.TensorListPopBack(input_handle=handle, element_shape=-1, element_dtype=hf.float32)[1]


def split_list(lengths):
  return raw.TensorListSplit(tensor=[1.0, 2.0], element_shape=-1, lengths=np.int64(lengths))


def nested_optionals(depth):
  optional = raw.OptionalNone()
  for _ in range(depth):
    optional = raw.OptionalFromValue(components=[optional])
  return optional


def unwrap(optional):
  return raw.OptionalGetValue(optional=optional, output_types=[hf.float32])


def suppress(boxes, iou_threshold=0.5):
  return raw.NonMaxSuppressionV2(
    boxes=boxes, scores=[1.0], max_output_size=1, iou_threshold=iou_threshold
  )


class CoreKernelsTest(graph_testing.GraphTest):
  @parameterized.parameters(np.float16, ml_dtypes.bfloat16, np.float32, np.float64)
  def test_unique_and_where_on_zeros_and_nans(self, dtype):
    x = hf.constant(np.array([np.nan, 0, -0.0, np.nan, 1, np.inf, np.inf], dtype))
    (values, indices), where = self.evaluate([hf.unique(x), hf.where(x)])
    np.testing.assert_equal(values.astype(float), [np.nan, 0, np.nan, 1, np.inf])
    np.testing.assert_equal(indices, [0, 1, 1, 2, 3, 4, 4])
    np.testing.assert_equal(where, [[0], [3], [4], [5], [6]])

  @parameterized.parameters(0, 1, 5000)
  def test_unique_keeps_the_order_of_appearance(self, size):
    x = np.random.default_rng(0).integers(-900, 900, size) << 32
    values, indices = self.evaluate(hf.unique(x))
    self.assertEqual(values.tolist(), list(dict.fromkeys(x.tolist())))
    np.testing.assert_equal(values[indices], x)

  def test_unique_strings(self):
    self.assertEqual(self.evaluate(hf.unique(["b", "a", "b"]))[0].tolist(), [b"b", b"a"])

  @parameterized.parameters(((),), ((2, 0),), ((3, 4, 5),))
  def test_where(self, shape):
    x = np.asarray(1j * np.random.default_rng(0).integers(0, 2, shape))
    np.testing.assert_array_equal(self.evaluate(hf.where(x)), np.argwhere(x), strict=True)

  @parameterized.parameters(
    ((2, 6), [-1, 3], (4, 3)), ((0, 3), [-1, 3], (0, 3)), ((2, 0, 3), [0, -1], (0, 6))
  )
  def test_reshape_infers_a_dimension(self, before, asked, after):
    self.assertEqual(
      self.evaluate(hf.reshape(opaque(np.zeros(before)), opaque(asked))).shape, after
    )

  def test_a_list_is_copied_if_it_is_used_again(self):
    first = set_item(new_list([-1], 3), 0, [1, 2])
    second = set_item(first, 2, [3, 4])
    np.testing.assert_equal(
      self.evaluate([stack(first), stack(second), get_item(second, 1)]),
      [[[1, 2], [0, 0], [0, 0]], [[1, 2], [0, 0], [3, 4]], [0, 0]],
    )

  @parameterized.named_parameters(
    ("size", lambda: hf.reshape(opaque([1, 2, 3]), opaque([2, -1])), r"reshape int32\[3\]"),
    ("unknowns", lambda: hf.reshape(opaque([1]), opaque([-1, -1])), "can't reshape"),
    ("overflow", lambda: hf.reshape(opaque([1]), opaque([2**32, 2**32, -1])), "can't reshape"),
    ("squeeze", lambda: hf.squeeze(opaque([1, 2]), [0]), "can't squeeze axis 0"),
    ("expand", lambda: hf.expand_dims(opaque([1]), opaque(-3)), "can't insert axis -3"),
    ("unique", lambda: hf.unique(opaque([[1]])), "must be a real vector"),
    ("length", lambda: stack(new_list([1], -1)), "can't have -1 elements"),
    ("index", lambda: get_item(new_list([1], 2), 2), "index 2 is outside a list of 2"),
    ("item", lambda: stack(set_item(new_list([1], 2), 0, [1, 2])), r"can't hold float32\[2\]"),
    ("unset", lambda: stack(new_list([-1], 2)), "not fully known"),
    ("ragged", lambda: stack(set_item(set_item(new_list(-1, 2), 0, 1), 1, [1])), "can't stack"),
    ("pop", lambda: pop(empty_list()), "the list is empty"),
    ("long_split", lambda: stack(split_list([1, 2])), r"can't cut float32\[2\] into \[1,2\]"),
    ("short_split", lambda: stack(split_list([1])), "can't cut"),
    ("no_value", lambda: unwrap(raw.OptionalNone()), "the optional has no value"),
    ("deep", lambda: unwrap(nested_optionals(70)), "nested over 64 deep"),
    ("optional", lambda: stack(nested_optionals(1)), "there are no arrays"),
    ("boxes", lambda: suppress([[0.0, 1.0]]), r"the boxes float32\[1,2\] don't fit"),
    ("threshold", lambda: suppress([[0.0] * 4], 2.0), "iou_threshold must be in"),
    ("random", lambda: raw.RandomUniform(shape=opaque([-2]), dtype=hf.float32), "no tensor can"),
    ("assert", lambda: hf.Assert(False, ["x is", [1, 2, 3, 4]]), r"\[x is\] \[1 2 3\.\.\.\]"),
  )
  def test_refuses(self, build, pattern):
    fetch = build()
    with self.assertRaisesRegex(hf.errors.InvalidArgumentError, f"^node '.*{pattern}"):
      self.evaluate(fetch)

  def test_a_failed_update_leaves_the_variable_as_it_was(self):
    variable = hf.Variable([1.0, 2.0], name="v")
    session, handle = self.start(), variable.handle
    for update in (raw.AssignVariableOp, raw.AssignAddVariableOp, raw.AssignSubVariableOp):
      with self.assertRaisesRegex(ValueError, r"variable 'v' is float32\[2\]"):
        session.run(update(resource=handle, value=opaque([1.0, 2.0, 3.0])))
    with self.assertRaisesRegex(ValueError, "index 2 is outside the 2 rows"):
      session.run(raw.ResourceGather(resource=handle, indices=opaque([2]), dtype=hf.float32))
    np.testing.assert_equal(session.run(variable), [1, 2])

  @parameterized.parameters(np.int8, np.int32, np.int64)
  def test_integer_variables_wrap_around(self, dtype):
    variable = hf.Variable(dtype(np.iinfo(dtype).max))
    self.assertEqual(self.evaluate(variable.assign_add(dtype(1))), np.iinfo(dtype).min)

  # The first and last values of two runs in TensorFlow 2.22.
  @parameterized.parameters(
    ("RandomUniform", np.float32, [[0.40639675, 0.41215360], [0.15982985, 0.72692168]]),
    ("RandomUniform", np.float64, [[0.25117450, 0.95271812], [0.27863929, 0.12967123]]),
    ("RandomStandardNormal", np.float32, [[-1.0467793, 0.3037427], [1.2089236, -0.5014103]]),
    ("RandomStandardNormal", np.float64, [[0.5810588, -0.2735240], [-1.0875802, 1.0565445]]),
  )
  def test_seeded_random_values_are_tensorflows(self, op, dtype, expected):
    values = getattr(raw, op)(shape=[5], dtype=hf.as_dtype(dtype), seed=1, seed2=2)
    session = self.start()
    self.assertClose([session.run(values)[[0, 4]] for _ in range(2)], expected)

  def test_seeded_integers_are_tensorflows(self):
    values = hf.random.uniform([6], -3, 99, hf.int32, seed=5)
    self.assertEqual(self.evaluate(values).tolist(), [52, 98, 15, 2, 35, 55])

  @parameterized.parameters((np.uint8, 250, 253), (np.uint64, 2**63 - 1, 2**63 + 2))
  def test_random_integers_of_other_types_fill_their_range(self, dtype, least, limit):
    values = self.evaluate(hf.random.uniform([200], dtype(least), dtype(limit), dtype, seed=1))
    self.assertEqual(set(values.tolist()), set(range(least, limit)))

  def test_an_assignment_may_ask_to_keep_the_shape(self):
    handle = raw.VarHandleOp(dtype=hf.float32, shape=None)
    first = raw.AssignVariableOp(resource=handle, value=[1.0])
    with hf.control_dependencies([first]):
      second = raw.AssignVariableOp(resource=handle, value=[1.0, 2.0], validate_shape=True)
    with self.assertRaisesRegex(hf.errors.InvalidArgumentError, r"has the shape \[1\]"):
      self.evaluate(second)

  def test_a_list_is_no_longer_than_its_limit(self):
    items = raw.EmptyTensorList(element_shape=-1, max_num_elements=1, element_dtype=hf.float32)
    full = raw.TensorListPushBack(input_handle=items, tensor=1.0)
    self.assertEqual(self.evaluate(pop(full)), 1)
    with self.assertRaisesRegex(hf.errors.InvalidArgumentError, "the list is full"):
      self.evaluate(pop(raw.TensorListPushBack(input_handle=full, tensor=2.0)))

  def test_suppression_takes_float16(self):
    scores = np.float16([0.3, 6e4, -2e-7, np.inf])
    indices, kept, _ = raw.NonMaxSuppressionV5(
      boxes=np.float16([[0, 0, 1, 1], [2, 2, 3, 3], [4, 4, 5, 5], [0, 0, 1, 0.9]]),
      scores=scores,
      max_output_size=4,
      iou_threshold=np.float16(0.5),
      score_threshold=np.float16(-1),
      soft_nms_sigma=np.float16(0),
    )
    indices, kept = self.evaluate([indices, kept])
    self.assertEqual(indices.tolist(), [3, 1, 2])
    np.testing.assert_array_equal(kept, scores[indices], strict=True)

  def test_unseeded_sessions_differ(self):
    values = raw.RandomUniform(shape=[8], dtype=hf.float64)
    self.assertNotEqual(self.evaluate(values).tolist(), self.evaluate(values).tolist())


if __name__ == "__main__":
  absltest.main()
