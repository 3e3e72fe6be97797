"""HLO with shardings in, and one device's HLO out. tests/spmd runs such programs."""

import pathlib
import re

from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import parser
from hlox.xla.hlo.formats import printer
from hlox.xla.hlo.formats import proto
from hlox.xla.passes import testing as pass_testing
from hlox.xla.passes.options import Options
from hlox.xla.spmd import pipeline
from hlox.xla.spmd import report as reports
from hlox.xla.spmd import testing

X, Y = "x = f32[8,16] parameter(0)", "y = f32[8,16] parameter(1)"
CONTRACT = "lhs_contracting_dims={1}, rhs_contracting_dims={1}"
OPAQUE = f'{X} @rows; r = f32[8,16] custom-call(x), custom_call_target="mystery" @rows'
MESH = r'HloModule m, frontend_attributes={xla.sdy.meshes="{mesh = #sdy.mesh<[\"a\"=2, \"b\"=2]>}"}'


def on_mesh(dims, header=MESH):
  text = f"#sdy.sharding<@mesh, {dims}>".replace("'", r"\"")
  return f'{header}\nENTRY main {{ {X}, frontend_attributes={{xla.sdy.sharding="{text}"}} }}'


class CodeTest(parameterized.TestCase):
  @parameterized.named_parameters(
    ("elementwise", f"{X} @a_b; r = f32[8,16] sine(x) @a_b", "f32[4,8] sine(x)"),
    ("uneven", "x = f32[7] parameter(0) @line; r = f32[7] sine(x) @line", "f32[2] sine(x)"),
    ("partly_replicated", f"{X} @_b; r = f32[8,16] sine(x) @_b", "f32[8,8] sine(x)"),
    ("gathered", f"{X} @rows; r = f32[8,16] sine(x)", "f32[8,16] all-gather(sine(x))"),
    (
      "moved",
      f"{X} @rows; r = f32[8,16] copy(x) @rows_reversed",
      "f32[2,16] collective-permute(x)",
    ),
    ("dot", f"{X} @a_; {Y} @b_; r = f32[8,8] dot(x, y), {CONTRACT} @a_b", "f32[4,4] dot(x, y)"),
    (
      "contracted",
      f"{X} @columns; {Y} @columns; r = f32[8,8] dot(x, y), {CONTRACT}",
      "f32[8,8] all-reduce(dot(x, y))",
    ),
    (
      "scattered",
      f"{X} @columns; {Y} @columns; r = f32[8,8] dot(x, y), {CONTRACT} @rows",
      "f32[2,8] reduce-scatter(dot(x, y))",
    ),
    (
      "terms_are_added_first",
      f"""{X} @columns; {Y} @columns; a = f32[8,8] dot(x, y), {CONTRACT}
      b = f32[8,8] dot(x, x), {CONTRACT}; r = f32[8,8] add(a, b)""",
      "f32[8,8] all-reduce(add(dot(x, y), dot(x, x)))",
    ),
    (
      "narrow_floats_are_rounded_once",
      f"x = bf16[8,16] parameter(0) @columns; r = bf16[8,8] dot(x, x), {CONTRACT}",
      "bf16[8,8] convert(all-reduce(dot(x, x)))",
    ),
    (
      "collectives_merge",
      f"{X} @rows; {Y} @rows; r = (f32[8,16], f32[8,16]) tuple(x, y)",
      "(f32[8,16], f32[8,16]) all-gather(x, y).0, all-gather(x, y).1",
    ),
    (
      "a_broadcast_is_made_in_place",
      """s = f32[] parameter(0); b = f32[8,16] broadcast(s), dimensions={} @rows
      r = f32[8,16] copy(b) @columns""",
      "f32[8,4] broadcast(s)",
    ),
    (
      "manual_region",
      f"""{X} @rows; m = f32[2,16] custom-call(x), custom_call_target="SPMDFullToShardShape" @manual
      v = f32[2,16] reverse(m), dimensions={{0}}
      r = f32[8,16] custom-call(v), custom_call_target="SPMDShardToFullShape" @rows""",
      "f32[2,16] reverse(x)",
    ),
    ("maximal", f"{X} @second; r = f32[8,16] sine(x) @second", "f32[8,16] sine(x)"),
    (
      "from_one_device",
      f"{X} @second; r = f32[8,16] sine(x)",
      "f32[8,16] sine(collective-broadcast(x))",
    ),
  )
  def test_code(self, text, expected):
    entry = testing.partition(text).module.entry
    formula = re.sub(r"^copy\((.*)\)$", r"\1", pass_testing.formula(entry))
    self.assertEqual(f"{entry.root.shape} {formula}", expected)

  def test_a_loop_carries_shards(self):
    text = pass_testing.loop_text("x: f32[8,16]", "x2 = f32[8,16] sine(x)", f"{X} @a_b", "x")
    (loop,) = pass_testing.find(testing.partition(text).module, "while")
    self.assertEqual(str(loop.shape), "(s32[], f32[4,8])")
    self.assertEqual(pass_testing.formula(loop.attrs["body"]), "add($0, 1), sine($1)")

  @parameterized.parameters(("", "main"), ("z2 = f32[8,8] negate(y)", "body"))
  def test_a_total_is_combined_after_its_loop_unless_that_reads_it(self, more, where):
    text = pass_testing.loop_text(
      "x: f32[8,16], y: f32[8,8], z: f32[8,8]",
      f"d = f32[8,8] dot(x, x), {CONTRACT}; y2 = f32[8,8] add(y, d); {more}",
      f"{X} @columns; y = f32[8,8] parameter(1); z = f32[8,8] parameter(2)",
      "y, z",
    )
    (collective,) = testing.partition(text).report.collectives
    self.assertEqual((collective.opcode, collective.computation), ("all-reduce", where))

  def test_the_input_is_left_alone_and_the_output_is_final(self):
    module = testing.parse(OPAQUE)
    before, done = printer.print_module(module), pipeline.partition(module, 4)
    self.assertEqual(printer.print_module(module), before)
    self.assertIs(pipeline.partition(done.module, 4).module, done.module)
    self.assertRaisesRegex(
      HloError, "is for 4 partitions, not 2", pipeline.partition, done.module, 2
    )

  @parameterized.parameters(
    ("[{'a'}, {'b'}]", "a_b"),
    ("[{'a', 'b'}, {}]", "rows"),
    ("[{}, {'b', ?}]", "_b"),
    ("[{'b', 'a'}, {}]", "{devices=[4,1]0,2,1,3}"),
    ("[{'a'}, {}], unreduced={'b'}", "{devices=[2,1,2]0,1,2,3 last_tile_dims={unreduced}}"),
  )
  def test_mesh_axes(self, dims, expected):
    (sharding,) = testing.partition(on_mesh(dims), for_jax=True).parameters
    self.assertEqual(testing.name_of(sharding), expected)


class ReportTest(absltest.TestCase):
  def test_lists_collectives_and_fallbacks(self):
    self.assertEqual(
      str(testing.partition(OPAQUE).report).splitlines(),
      [
        "4 partitions, 1 collective of 512 bytes, 1 fallback",
        "",
        "Collectives",
        "  opcode      bytes  shape      computation  source",
        "  all-gather  512    f32[8,16]  main         r",
        "",
        "Fallbacks",
        "  opcode   source  shape      reason",
        "  mystery  r       f32[8,16]  cannot be split along dimension 0 of operand 0",
      ],
    )

  def test_survives_text_and_proto(self):
    done = testing.partition(OPAQUE)
    text, data = printer.print_module(done.module), proto.to_proto_bytes(done.module)
    self.assertEqual(reports.of(parser.parse_module(text)), done.report)
    self.assertEqual(reports.of(proto.from_proto_bytes(data)), done.report)

  def test_is_dumped(self):
    folder = pathlib.Path(self.create_tempdir())
    done = pipeline.partition(testing.parse(OPAQUE), 4, Options(dump_to=str(folder)))
    self.assertEqual((folder / "test.spmd.report.txt").read_text(), str(done.report))


class ErrorsTest(parameterized.TestCase):
  @parameterized.parameters(
    (f"{X} @line", r"x = f32\[8,16\]: .* wrong rank: it tiles 1 dimension, but .* has rank 2"),
    (f"{X}; r = f32[8,16] sine(x) @first", "r = .* wrong rank: it tiles 3 dimensions"),
    (f"{X}, sharding={{devices=[2,1]0,1}}", "is missing device 2 of 4"),
    (f"{X}, sharding={{devices=[2,2]0,1,2,7}}", "names device 7, but there are 4 partitions"),
    (f"{X}, sharding={{maximal device=4}}", "names device 4"),
    (f"{X}, sharding={{devices=[2,2]0,1,1,3}}", "repeats device 1"),
    (f"{X}, sharding={{devices=[2,2]0,1,2}}", "missing a device: .* need 4, not 3"),
    (f"{X}, sharding={{unreduced}}", "can be unreduced only in JAX"),
    (f"{X}; r = (f32[8,16]) tuple(x), sharding={{{{manual}}, {{manual}}}}", "has 2 elements"),
    (
      f'{X} @rows; m = f32[3,16] custom-call(x), custom_call_target="SPMDFullToShardShape"',
      r"cut into \[4, 1\] tiles doesn't give f32\[3,16\]",
    ),
    (f'{X} @rows; m = token[] custom-call(x), custom_call_target="SPMDFullToShardShape"', "token"),
    (on_mesh("[{'a'}, {'a'}]"), 'uses the mesh axis "a" twice'),
    (on_mesh("[{'c'}, {}]"), 'an axis that its mesh lacks: "c"'),
    (on_mesh("[{'a'}]"), "wrong rank"),
    (on_mesh("[{}, {}]", MESH.replace("=2]", "=3]")), "must hold each of the 4 devices once"),
  )
  def test_says_what_is_wrong(self, text, message):
    self.assertRaisesRegex(HloError, message, testing.partition, text)


if __name__ == "__main__":
  absltest.main()
