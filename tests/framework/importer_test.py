"""load_graph_def, on well-formed and damaged GraphDefs."""

import pathlib
import random

from absl.testing import absltest
from absl.testing import parameterized
from google.protobuf import text_format
import ml_dtypes
import numpy as np

from hlox import framework as hf
from hlox.framework.importer import graph_pb2

LAYER_PATH = pathlib.Path(__file__).parents[2] / "examples/dense_layer.pbtxt"


def node(name, op, *inputs, tag="node", **attrs):
  fields = [f'name: "{name}" op: "{op}"', *(f'input: "{source}"' for source in inputs)]
  fields += [f'attr {{ key: "{key}" value {{ {value} }} }}' for key, value in attrs.items()]
  return f"{tag} {{ {' '.join(fields)} }}\n"


def const(name, dtype, dims, values, tag="node"):
  shape = " ".join(f"dim {{ size: {size} }}" for size in dims)
  tensor = f"tensor {{ dtype: DT_{dtype} tensor_shape {{ {shape} }} {values} }}"
  return node(name, "Const", tag=tag, dtype=f"type: DT_{dtype}", value=tensor)


def function(name, result_type, result, *nodes):
  """A function of one int32, `a`."""
  return f"""library {{ function {{
    signature {{
      name: "{name}" input_arg {{ name: "a" type: DT_INT32 }}
      output_arg {{ name: "r" type: DT_{result_type} }}
    }}
    {"".join(nodes)} ret {{ key: "r" value: "{result}" }}
  }} }}"""


def binary(text):
  return text_format.Merge(text, graph_pb2.GraphDef()).SerializeToString()


X = node("x", "Placeholder", dtype="type: DT_INT32")
INTS = "list { type: DT_INT32 }"
CALL = node("call", "PartitionedCall", "x", f='func { name: "f" }', Tout=INTS)
SQUARE = function("square", "INT32", "m:z:0", node("m", "Mul", "a", "a", tag="node_def"))
LOOP = (
  X
  + node("loop", "While", "x", T=INTS, cond='func { name: "small" }', body='func { name: "body" }')
  + function(
    "small",
    "BOOL",
    "less:z:0",
    node("less", "Less", "a", "limit:output:0", tag="node_def"),
    const("limit", "INT32", [], "int_val: 100", tag="node_def"),
  )
  + function("body", "INT32", "direct:r:0", node("direct", "square", "a", tag="node_def"))
  + SQUARE
  + function("unused", "INT32", "n:y:0", node("n", "NoSuchOp", "a", tag="node_def"))
)


class ImporterTest(parameterized.TestCase):
  def test_text_and_binary_in_any_order(self):
    proto = text_format.Parse(LAYER_PATH.read_text(), graph_pb2.GraphDef())
    backwards = graph_pb2.GraphDef(node=reversed(proto.node))
    for source in (
      LAYER_PATH,
      str(LAYER_PATH),
      str(backwards).encode(),
      backwards.SerializeToString(),
    ):
      y = hf.Session(hf.load_graph_def(source)).run("y:0", {"x:0": [[1, 2]]})
      np.testing.assert_array_equal(y, np.float32([[8, 0, 0]]), strict=True)

  @parameterized.parameters(False, True)
  def test_functions(self, auto_jit):
    graph = hf.load_graph_def(binary(LOOP))
    self.assertCountEqual(graph.functions, ["small", "body", "square"])
    self.assertEqual(hf.Session(graph, auto_jit).run("loop:0", {"x": 2}), 256)

  @parameterized.parameters(
    ("FLOAT", [3], "float_val: [1, -inf]", np.float32([1, -np.inf, -np.inf])),
    ("DOUBLE", [2], "", np.zeros(2)),
    ("INT8", [2], "int_val: -3", np.int8([-3, -3])),
    ("UINT16", [], "int_val: 65535", np.uint16(65535)),
    ("UINT64", [], "uint64_val: 18446744073709551615", np.uint64(2**64 - 1)),
    ("INT64", [0, 2], "", np.zeros((0, 2), np.int64)),
    ("HALF", [2], "half_val: 15360", np.float16([1, 1])),
    ("BFLOAT16", [1], "half_val: 49152", np.array([-2], ml_dtypes.bfloat16)),
    ("COMPLEX64", [2], "scomplex_val: [1, 2]", np.complex64([1 + 2j, 1 + 2j])),
    ("BOOL", [2], r'tensor_content: "\000\001"', np.array([False, True])),
    ("INT16", [1, 2], r'tensor_content: "\001\000\377\377"', np.int16([[1, -1]])),
    ("STRING", [2], r'string_val: "a\000"', np.array([b"a\0", b"a\0"], object)),
    ("STRING", [2], r'tensor_content: "\001\002abc"', np.array([b"a", b"bc"], object)),
    ("STRING", [], rf'tensor_content: "\200\001{"a" * 128}"', np.array(b"a" * 128, object)),
  )
  def test_tensor_encodings(self, dtype, dims, values, expected):
    graph = hf.load_graph_def(binary(const("c", dtype, dims, values)))
    np.testing.assert_array_equal(hf.Session(graph).run("c:0"), expected, strict=True)

  @parameterized.parameters(
    ("", "no nodes"),
    (X + X, "two nodes are named 'x'"),
    (node("a", "Neg", "gone"), "node 'a' has the input 'gone'"),
    (X + node("a", "Neg", "x:1"), r"node 'a' \(Neg\): there is no tensor 'x:1'"),
    (X + node("a", "Neg", "x", "x"), r"node 'a' \(Neg\): Neg takes the inputs"),
    (X + node("a", "Neg", "x", T="i: 3"), "attribute 'T' must be a type"),
    (X + node("a", "Neg", "x", T="type: DT_FLOAT"), "must be float32, but is int32"),
    (
      node("c", "NoOp", "^a") + node("a", "NoOp", "^b") + node("b", "NoOp", "^a"),
      "cycle: 'a' needs 'b' needs 'a'",
    ),
    (const("c", "FLOAT", [2], 'tensor_content: "abc"'), "takes 8 bytes, but has 3"),
    (const("c", "STRING", [2], r'tensor_content: "\001\002ab"'), "is not 2 strings"),
    (const("c", "STRING", [2], r'tensor_content: "\000\200"'), "is not 2 strings"),
    (const("c", "FLOAT", [1], "float_val: [1, 2]"), "has 2 elements"),
    (const("c", "FLOAT", [2**40], "float_val: 1"), "too large"),
    (X + CALL, "node 'call'.*no function 'f'"),
    (X + CALL + function("f", "BOOL", "a"), r"returns \(bool\), not \(int32\)"),
    (X + CALL + function("f", "INT32", "b:z:0"), "function 'f': result 'r'"),
    (
      X + CALL + function("f", "INT32", "n:r:0", node("n", "f", "a", tag="node_def")),
      "functions call themselves: 'f' needs 'f'",
    ),
  )
  def test_names_the_fault(self, text, pattern):
    with self.assertRaisesRegex(hf.errors.InvalidArgumentError, pattern):
      hf.load_graph_def(binary(text))

  @parameterized.parameters(
    (node("a", "Frob", "x", T="type: DT_INT32"), "unknown op 'Frob' in node 'a'"),
    (const("a", "QINT8", [], ""), "DT_QINT8 is not supported.*node 'a'"),
  )
  def test_what_hlox_lacks_fails_only_the_runs_that_need_it(self, text, pattern):
    below = node("b", "Neg", "a", T="type: DT_INT32") + node("c", "Neg", "x")
    session = hf.Session(hf.load_graph_def(binary(X + text + below)))
    self.assertEqual(session.run("c:0", {"x:0": 2}), -2)
    self.assertEqual(session.run("b:0", {"a:0": 3}), -3)
    with self.assertRaisesRegex(hf.errors.InvalidArgumentError, pattern):
      session.run("b:0", {"x:0": 2})

  def test_truncation_names_the_last_node(self):
    text = LAYER_PATH.read_bytes()
    for data in text, binary(text):
      with self.assertRaisesRegex(ValueError, "truncated.* node 'x'"):
        hf.load_graph_def(data[: data.rindex(b"weights", 0, data.index(b"Const")) + 2])

  def test_damage_is_never_worse_than_an_error(self):
    generator, refused = random.Random(0), 0
    for data in binary(LOOP), binary(LAYER_PATH.read_text()):
      for position in range(len(data)):
        changed = data[:position] + bytes([generator.randrange(24)]) + data[position + 1 :]
        for damaged in data[:position], changed:
          try:
            hf.Session(hf.load_graph_def(damaged)).run([])
          except hf.errors.OpError:
            refused += 1
    self.assertGreater(refused, 1000)

  def test_a_long_chain_listed_backwards(self):
    proto = graph_pb2.GraphDef()
    for i in range(20_000, 0, -1):
      proto.node.add(name=f"n{i}", op="Identity", input=[f"n{i - 1}"])
    graph = hf.load_graph_def(
      proto.SerializeToString() + binary(const("n0", "INT32", [], "int_val: 7"))
    )
    self.assertEqual(hf.Session(graph).run("n20000:0"), 7)


if __name__ == "__main__":
  absltest.main()
