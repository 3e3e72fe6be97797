import tracemalloc
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.xla import hlo_pb2
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import emitter
from hlox.xla.hlo import ir
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import proto
from hlox.xla.hlo.formats import proto_literals

_DIMS = (300, 301)


def _module(element_type, layout=None, dims=_DIMS):
  """Two large constants of random bits that differ only in their literals, and a small one."""
  e, rng = emitter.Emitter(), np.random.default_rng(0)
  for own_dims in (dims, (2, 3), dims):
    shape = shapes.array(element_type, own_dims, layout)
    limit = 1 << min(element_type.bits, 8) if element_type is not et.PRED else 2
    bits = rng.integers(limit, size=shape.bytes, dtype=np.uint8)
    e.constant(bits.view(element_type.dtype).reshape(own_dims)).shape = shape
  return ir.Module("constants", e.finish(e.tuple_of(list(e.instructions))))


def _literals(module):
  return [i.attrs["literal"].tobytes() for i in module.entry.instructions if i.opcode == "constant"]


class ProtoLiteralsTest(parameterized.TestCase):
  @parameterized.product(
    element_type=[et.F32, et.C64, et.BF16, et.S32, et.U64, et.S4, et.PRED], layout=[None, (0, 1)]
  )
  def test_agrees_with_protobuf(self, element_type, layout):
    module = _module(element_type, layout)
    data = proto.to_proto_bytes(module)
    with mock.patch.object(proto_literals, "LARGE_BYTES", 1 << 40):
      self.assertEqual(proto.to_proto_bytes(module), data)
    self.assertLen(proto_literals.take_out(data)[1], 2)
    for read in map(proto.from_proto_bytes, (data, proto.wrap(data))):
      self.assertEqual(_literals(read), _literals(module))
    self.assertEqual(_literals(proto.from_parts(*proto.to_parts(module))), _literals(module))

  @parameterized.product(element_type=[et.F32, et.S32], change=[-1, 1, 1 << 40])
  def test_a_literal_of_the_wrong_size_is_refused(self, element_type, change):
    message = hlo_pb2.HloModuleProto.FromString(proto.to_proto_bytes(_module(element_type)))
    message.computations[0].instructions[0].literal.shape.dimensions[0] += change
    self.assertRaises(HloError, proto.from_proto_bytes, message.SerializeToString())

  def test_a_cut_proto_is_refused(self):
    data = proto.to_proto_bytes(_module(et.S32))
    self.assertRaises(HloError, proto.from_proto_bytes, data[: len(data) // 2])

  def test_each_way_makes_one_copy(self):
    value = _module(et.F32, dims=(1000, 1000))
    for convert in (proto.to_proto_bytes, proto.from_proto_bytes):
      tracemalloc.start()
      value = convert(value)
      peak = tracemalloc.get_traced_memory()[1]
      tracemalloc.stop()
      self.assertLess(peak, 1.1 * 8e6)


if __name__ == "__main__":
  absltest.main()
