import random

from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla import hlo_pb2
from hlox.xla import xla_data_pb2
from hlox.xla.hlo import attributes
from hlox.xla.hlo import verifier
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import parser
from hlox.xla.hlo.formats import printer
from hlox.xla.hlo.formats import proto
from hlox.xla.hlo.testdata import samples

SMALL = """ENTRY main {
  x = f32[2] parameter(0)
  c = f32[2] constant({1, 2})
  s = f32[2] add(x, c)
  ROOT t = f32[2] all-to-all(s), replica_groups={}, dimensions={0}
}"""


def small():
  """The message of SMALL, and its instructions."""
  message = hlo_pb2.HloModuleProto.FromString(proto.to_proto_bytes(parser.parse_module(SMALL)))
  return message, message.computations[0].instructions


class ProtoTest(parameterized.TestCase):
  def test_the_sample_survives(self):
    module = parser.parse_module(samples.every_op())
    data = proto.to_proto_bytes(module)
    self.assertEqual(
      printer.print_module(proto.from_proto_bytes(data)), printer.print_module(module)
    )
    self.assertEqual(proto.to_proto_bytes(proto.from_proto_bytes(data)), data)

  def test_stacks_survive_and_share_their_outer_frames(self):
    module, main = parser.parse_module(SMALL), attributes.Frame("m.py", 1, "main")
    stacks = [(attributes.Frame("f.py", n, "f"), main) for n in (5, 6, 5)] + [(main,)]
    for op, stack in zip(module.entry.instructions, stacks, strict=True):
      op.metadata = attributes.Metadata("", "", *stack[0][:2], stack)
    data = proto.to_proto_bytes(module)
    read = proto.from_proto_bytes(data).entry.instructions
    self.assertEqual([op.metadata.stack for op in read], stacks)
    self.assertLen(hlo_pb2.HloModuleProto.FromString(data).stack_frame_index.stack_frames, 3)

  def test_a_stack_that_is_endless_or_very_deep_is_cut(self):
    message, (x, _, s, _) = small()
    frames = message.stack_frame_index
    frames.file_names.append("f.py")
    frames.file_locations.add(file_name_id=1, line=9)
    for caller in (1, *range(1, 500)):
      frames.stack_frames.add(file_location_id=1, parent_frame_id=caller)
    x.metadata.stack_frame_id, s.metadata.stack_frame_id = 1, 500
    read = proto.from_proto_bytes(message.SerializeToString()).entry.instructions
    depths = [len(op.metadata.stack) for op in read if op.metadata]
    self.assertEqual(depths, [1, attributes.MOST_FRAMES])

  def test_reads_a_dump(self):
    data = hlo_pb2.HloProto(hlo_module=small()[0]).SerializeToString()
    self.assertEqual(proto.from_proto_bytes(data).entry.root.name, "t")

  def test_reads_what_only_xla_writes(self):
    message, (x, _, s, t) = small()
    frames = message.stack_frame_index
    frames.file_names.append("f.py")
    frames.file_locations.add(file_name_id=1, line=9)
    frames.stack_frames.add(file_location_id=1)
    s.metadata.stack_frame_id = 1
    x.id += 5 << 32
    message.payloads.extend([b"first", b"second"])
    s.backend_config_payload.id = 1
    iota = t.iota_collective_device_list
    iota.num_replica_groups = iota.num_devices_per_group = 2
    iota.iota_reshape_dims[:], iota.iota_transpose_perm[:] = [2, 2], [1, 0]
    root = proto.from_proto_bytes(message.SerializeToString()).entry.root
    self.assertEqual(root.attrs["replica_groups"], ((0, 2), (1, 3)))
    self.assertEqual(root.operands[0].metadata[2:4], ("f.py", 9))
    self.assertEqual(root.operands[0].annotations, {"backend_config": "second"})

  @parameterized.parameters(
    (lambda m, i: setattr(m, "entry_computation_id", 9), "no entry computation"),
    (lambda m, i: setattr(m.computations[0], "root_id", 9), "root of computation main"),
    (lambda m, i: setattr(i[2], "opcode", "plus"), r"unknown opcode 'plus' \(at s in main\)"),
    (lambda m, i: setattr(i[2], "id", i[0].id), "two instructions have the id"),
    (lambda m, i: i[2].operand_ids.append(i[3].id), "operand 4 is not defined before it"),
    (lambda m, i: i[2].called_computation_ids.append(1), "computation 1 is not defined before"),
    (lambda m, i: i[1].literal.f32s.pop(), "wrong number of elements"),
    (lambda m, i: setattr(i[0].shape, "element_type", xla_data_pb2.BUFFER), "element type BUFFER"),
    (lambda m, i: i[1].literal.shape.is_dynamic_dimension.insert(0, True), "a literal cannot be"),
    (lambda m, i: i[0].shape.layout.minor_to_major.append(4), "permutation"),
    (lambda m, i: setattr(i[0].sharding, "type", 3), "sharding is invalid"),
    (lambda m, i: i[3].iota_collective_device_list.SetInParent(), "replica_groups is invalid"),
    (lambda m, i: m.host_program_shape.parameters.pop(), "takes 1 parameters, but is given 0"),
  )
  def test_refuses(self, damage, expected):
    message, instructions = small()
    damage(message, instructions)
    self.assertRaisesRegex(HloError, expected, proto.from_proto_bytes, message.SerializeToString())

  @parameterized.parameters(b"", b"\xff\xff", b"HloModule m")
  def test_refuses_other_bytes(self, data):
    self.assertRaisesRegex(
      HloError, "not a serialized HloModuleProto", proto.from_proto_bytes, data
    )

  def test_damaged_bytes_are_refused_or_valid(self):
    generator, data = (
      random.Random(0),
      proto.to_proto_bytes(parser.parse_module(samples.every_op())),
    )
    refused = 0
    for _ in range(400):
      damaged = bytearray(data)
      damaged[generator.randrange(len(data))] = generator.choice((0, 1, 2, 3, 127, 255))
      try:
        module = proto.from_proto_bytes(bytes(damaged))
      except HloError:
        refused += 1
      else:
        verifier.verify(module)
    self.assertGreater(refused, 200)


if __name__ == "__main__":
  absltest.main()
