"""Weights are packed once they come back, give the same results, and go with their buffer."""

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.tests.runtime import support
from hlox.xla.python import xla_client

_DOT = "dot(x, w), lhs_contracting_dims={1}, rhs_contracting_dims={0}"
_PARAMETERS = "x = f32[50,640] parameter(0); w = f32[640,320] parameter(1)"
_PRODUCT = f"{_PARAMETERS}; y = f32[50,320] {_DOT}"


class PackedWeightsTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.client = support.new_client()
    rng = np.random.default_rng(0)
    self.x = rng.standard_normal((50, 640), np.float32)
    self.w = rng.standard_normal((640, 320), np.float32)

  def in_use(self):
    return self.client.memory_stats()["bytes_in_use"]

  def results(self, executable, *buffers):
    return [np.array(executable.execute(list(buffers))[0].to_py()) for _ in range(3)]

  def test_they_are_packed_in_the_second_run_and_freed_with_the_buffer(self):
    product, x = self.client.compile(support.parse(_PRODUCT)), self.client.buffer_from_pyval(self.x)
    before = self.in_use()
    w = self.client.buffer_from_pyval(self.w)
    first = np.array(product.execute([x, w])[0].to_py())
    self.assertEqual(self.in_use() - before, self.w.nbytes)
    for later in self.results(product, x, w):
      np.testing.assert_array_equal(later, first)
    self.assertEqual(self.in_use() - before, 2 * self.w.nbytes)
    w.delete()
    self.assertEqual(self.in_use(), before)

  def test_each_layer_of_a_stack_is_packed(self):
    body = f"""x = f32[50,640] parameter(0); ws = f32[2,640,320] parameter(1)
      i = s32[] parameter(2); z = s32[] constant(0)
      s = f32[1,640,320] dynamic-slice(ws, i, z, z), dynamic_slice_sizes={{1,640,320}}
      w = f32[640,320] reshape(s); y = f32[50,320] {_DOT}"""
    layer = self.client.compile(support.parse(body))
    values = (self.x, np.stack([self.w, -self.w]), np.int32(0), np.int32(1))
    x, stack, *indices = map(self.client.buffer_from_pyval, values)
    before = self.in_use()
    first, second = (self.results(layer, x, stack, index) for index in indices)
    np.testing.assert_array_equal(second[-1], -first[0])
    self.assertEqual(self.in_use() - before, 2 * self.w.nbytes)

  def test_constants_are_packed_too(self):
    ops, builder = xla_client.ops, xla_client.XlaBuilder("layer")
    ops.Dot(
      ops.Parameter(builder, 0, xla_client.Shape("f32[50,640]")), ops.Constant(builder, self.w)
    )
    layer, x = self.client.compile(builder.build()), self.client.buffer_from_pyval(self.x)
    before = self.in_use()
    first, _, last = self.results(layer, x)
    np.testing.assert_array_equal(last, first)
    self.assertEqual(self.in_use() - before, self.w.nbytes)

  @parameterized.parameters("shared", "exported")
  def test_a_change_from_outside_is_seen(self, way):
    product, x = self.client.compile(support.parse(_PRODUCT)), self.client.buffer_from_pyval(self.x)
    memory = support.aligned(self.w)
    w = (
      support.sharing(self.client, memory)
      if way == "shared"
      else self.client.buffer_from_pyval(memory)
    )
    *_, old = self.results(product, x, w)
    if way == "exported":
      memory = support.floats(w.unsafe_buffer_pointer(), self.w.size)
    memory *= 2
    for new in self.results(product, x, w):
      np.testing.assert_array_equal(new, 2 * old)

  def test_donated_weights_that_change_in_place(self):
    body = f"{_PRODUCT}; v = f32[640,320] add(w, w); t = (f32[50,320], f32[640,320]) tuple(y, v)"
    step = self.client.compile(support.parse(body, ", input_output_alias={ {1}: (1, {}) }"))
    x, w = map(self.client.buffer_from_pyval, (self.x, self.w))
    products = []
    for _ in range(4):
      y, w = step.execute([x, w])
      products.append(y.to_py())
    np.testing.assert_array_equal(products[3], 8 * products[0])

  def test_it_can_be_turned_off(self):
    output = support.python(
      f"""
      client = support.new_client()
      product = client.compile(support.parse({_PRODUCT!r}))
      buffers = [client.buffer_from_pyval(support.np.ones(x, "f")) for x in ((50, 640), (640, 320))]
      before = client.memory_stats()["bytes_in_use"]
      for _ in range(3):
        product.execute(buffers)[0].block_until_ready()
      print(client.memory_stats()["bytes_in_use"] - before)
      """,
      HLOX_KEEP_PACKED_WEIGHTS="0",
    )
    self.assertEqual(output, "0")


if __name__ == "__main__":
  absltest.main()
