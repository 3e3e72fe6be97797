from absl.testing import absltest
from absl.testing import parameterized

from hlox.cli import file_kinds
from hlox.cli.file_kinds import Kind
from hlox.framework.importer import graph_pb2
from hlox.profiler.protos import xplane_pb2
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import parser
from hlox.xla.hlo.formats import proto

_LIKE_A_GRAPH = "node { ROOT x = f32[] parameter(0) }"


def _kind(data):
  return file_kinds.identify("file", data).kind


class FileKindsTest(parameterized.TestCase):
  @parameterized.parameters(
    (_LIKE_A_GRAPH, Kind.HLO_TEXT),
    ('# A comment\nnode { name: "x" op: "NoOp" }', Kind.GRAPH),
    ('node { name: "x', Kind.GRAPH),
    ('node { name: "x" \0 }', Kind.GRAPH),
    ("versions: { producer: 1 }", Kind.GRAPH),
    ("// A comment\nmodule { func.func", Kind.STABLEHLO),
    ("\ufeff\r\n", Kind.EMPTY),
  )
  def test_text(self, text, kind):
    self.assertIs(_kind(text.encode()), kind)

  def test_damage_far_into_hlo_has_its_line(self):
    with self.assertRaisesRegex(HloError, "^file:5001:1: "):
      _kind(b"e {" + b"\n" * 5000 + b"\0 }")

  def test_a_byte_that_is_no_character_is_kept(self):
    text = b'e { x = f32[] custom-call(), custom_call_target="f", backend_config="\xe9a" }'
    expected = parser.parse_module(text.decode(errors="surrogateescape")).entry.root.attrs
    self.assertEqual(file_kinds.identify("file", text).module.entry.root.attrs, expected)

  def test_hlo_protos_whose_entry_is_named_as_an_op(self):
    data = proto.to_proto_bytes(parser.parse_module(_LIKE_A_GRAPH.replace("node", "Add")))
    self.assertEqual([_kind(data), _kind(proto.wrap(data))], [Kind.OTHER] * 2)

  @parameterized.parameters(None, 500)
  def test_protos_even_if_cut_within_their_first_message(self, length):
    node = {"name": "c", "op": "Const", "attr": {"value": {"s": bytes(1000)}}}
    plane = {"name": "/host:CPU", "lines": [{"name": "a" * 1000}]}
    self.assertIs(_kind(graph_pb2.GraphDef(node=[node]).SerializeToString()[:length]), Kind.GRAPH)
    self.assertIs(
      _kind(xplane_pb2.XSpace(planes=[plane]).SerializeToString()[:length]), Kind.PROFILE
    )


if __name__ == "__main__":
  absltest.main()
