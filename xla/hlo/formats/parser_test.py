import random
import re

from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.hlo import attributes
from hlox.xla.hlo import verifier
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import parser
from hlox.xla.hlo.formats import printer
from hlox.xla.hlo.testdata import samples

SHORT = """HloModule m, entry_computation_layout={(f32[2,3]{1,0})->f32[2]{0}}

sum {
  a = f32[] parameter(0)
  b = f32[] parameter(1)
  ROOT s = f32[] add(a, b)
}

ENTRY main {
  x = f32[2,3]{1,0} parameter(0)
  z = f32[] constant(0)
  ROOT r = f32[2]{0} reduce(x, z), dimensions={1}, to_apply=sum
}
"""
LONG = """HloModule m, is_scheduled=true,
  entry_computation_layout={(f32[2,3]{1,0:T(8,128)})->f32[2]{0}}

%sum (a: f32[], b: f32[]) -> f32[] {
  %a = f32[] parameter(0)
  %b = f32[] parameter(1)
  ROOT %s = f32[] add(f32[] %a, /*index=1*/f32[] %b), origin={{"s"}}
}, execution_thread="main"

ENTRY %main (x: f32[2,3]) -> f32[2] {
  %x = f32[2,3]{1,0:S(1)} parameter(0)
  %z = f32[] constant(0)
  ROOT %r = f32[2]{0} reduce(f32[2,3]{1,0} %x, f32[] %z), dimensions={1}, to_apply=%sum
}
"""
CRAMPED = """HloModule m sum{a=f32[] parameter(0) b=f32[] parameter(1) s=f32[] add(a,b)}
/* The last computation is the entry,
   and the last instruction the root. */
main { x = f32[2, 3] parameter( 0 )  // A comment with a " in it.
  z = f32[] constant( 0 ) r = f32[2] reduce( x ,
     z )
     , to_apply = sum,
     dimensions = { 1 } }"""


def entry(*lines):
  return "ENTRY e {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def last_instruction(*lines):
  return parser.parse_module(entry("x = f32[8] parameter(0)", *lines)).entry.root


class FormsTest(parameterized.TestCase):
  @parameterized.named_parameters(
    ("short", SHORT),
    ("long", LONG),
    ("cramped", CRAMPED),
    ("windows", "\ufeff" + SHORT.replace("\n", "\r\n").replace("  ", "\t")),
  )
  def test_all_spellings_give_the_same_module(self, text):
    self.assertEqual(printer.print_module(parser.parse_module(text)), SHORT)

  def test_top_k_may_say_that_it_is_stable(self):
    module = parser.parse_module("""ENTRY main { x = f32[5] parameter(0)
      top = (f32[2], s32[2]) topk(x), k=2, largest=true, is_stable=true }""")
    self.assertEqual(module.entry.root.attrs, {"k": 2, "largest": True})

  def test_inline_computations(self):
    body = "{\n a = f32[] parameter(0)\n ROOT n = f32[] negate(a)\n}"
    root = last_instruction(
      "i = s32[] constant(0)",
      f"c = f32[] constant(1)\n d = f32[] call(c), to_apply=\n{body}",
      f"e = f32[] conditional(i, d, d), branch_computations={{\n{body},\n{body}\n}}",
    )
    callees = root.callees() + root.operands[1].callees()
    self.assertEqual([callee.root.opcode for callee in callees], ["negate"] * 3)

  def test_total_order_has_two_spellings(self):
    for spelling in ("type=TOTALORDER", "order=TOTAL"):
      root = last_instruction(f"y = pred[8] compare(x, x), direction=LT, {spelling}")
      self.assertEqual(root.attrs["type"], "TOTALORDER")

  def test_repeated_lines_keep_their_own_operands_and_metadata(self):
    root = last_instruction(
      'a = f32[8] reverse(x), dimensions={0}, metadata={op_name="metadata={"}, backend_config="k"',
      'b = f32[8] reverse(a), dimensions={0}, metadata={op_name="http://b"}, backend_config="k"',
    )
    self.assertEqual(
      (root.metadata.op_name, root.annotations), ("http://b", {"backend_config": "k"})
    )
    self.assertEqual(root.operands[0].metadata.op_name, "metadata={")

  def test_stack_frames_give_the_file_the_line_and_the_callers(self):
    tables = """HloModule m
      FileNames
      1 "outer.py"
      2 "inner.py"
      FunctionNames
      1 "f"
      FileLocations
      1 {file_name_id=1 function_name_id=1 line=3 end_line=4 column=0 end_column=9}
      2 {file_name_id=2 function_name_id=1 line=20 end_line=21 column=0 end_column=9}
      StackFrames
      1 {file_location_id=1 parent_frame_id=1}
      2 {file_location_id=2 parent_frame_id=2}
    """
    text = tables + entry('x = f32[] parameter(0), metadata={op_name="x" stack_frame_id=2}')
    metadata = parser.parse_module(text).entry.root.metadata
    stack = (attributes.Frame("inner.py", 20, "f"), attributes.Frame("outer.py", 3, "f"))
    self.assertEqual(metadata, attributes.Metadata("", "x", "inner.py", 20, stack))

  @parameterized.parameters(
    ("{{0,2},{1,3}}", ((0, 2), (1, 3))),
    ("{}", ()),
    ("[2,2]<=[4]", ((0, 1), (2, 3))),
    ("[2,2]<=[2,2]T(1,0)", ((0, 2), (1, 3))),
    ("mesh['a'=2,'b'=2] {'a'}", ((0, 2), (1, 3))),
    ("mesh['a'=2,'b'=2], device_ids=([2,2]T(1,0)) {'a'}", ((0, 1), (2, 3))),
    ("mesh['a'=4] {'a':(2)2}", ((0, 1), (2, 3))),
  )
  def test_replica_groups(self, text, expected):
    root = last_instruction(f"y = f32[8] all-to-all(x), replica_groups={text}, dimensions={{0}}")
    self.assertEqual(root.attrs["replica_groups"], expected)

  def test_the_header_decides_the_layouts(self):
    header = "HloModule m, entry_computation_layout={(f32[2,3]{0,1})->%s}\n"
    negated = entry("x = f32[2,3]{1,0} parameter(0)", "y = f32[2,3]{1,0} negate(x)")
    module = parser.parse_module(header % "f32[2,3]{0,1}" + negated)
    self.assertEqual([i.shape.layout for i in module.entry.instructions], [(0, 1), (0, 1)])
    module = parser.parse_module(header % "f32[2,3]{1,0}" + entry("x = f32[2,3] parameter(0)"))
    verifier.verify(module)
    self.assertEqual(
      (module.entry.parameters[0].shape.layout, module.entry.root.shape.layout), ((0, 1), None)
    )

  def test_a_long_chain(self):
    lines = (f"x{i + 1} = f32[] negate(x{i})" for i in range(100_000))
    module = parser.parse_module(entry("x0 = f32[] parameter(0)", *lines))
    self.assertLen(module.entry.instructions, 100_001)


class ErrorsTest(parameterized.TestCase):
  def test_a_shape_error_names_the_place_the_op_and_both_shapes(self):
    text = entry(
      "a = f32[8,128] parameter(0)",
      "b = f32[64,10] parameter(1)",
      "c = f32[8,10] dot(a, b), lhs_contracting_dims={1}, rhs_contracting_dims={0}",
    )
    with self.assertRaises(HloError) as caught:
      parser.parse_module(text, "model.hlo")
    self.assertEqual(
      str(caught.exception),
      "model.hlo:4:17: dot: contracting dimensions differ: "
      "f32[8,128] has 128 at 1, f32[64,10] has 64 at 0",
    )

  @parameterized.parameters(
    ("y = f32[8] negate(z)", "3:21: operand z is not defined"),
    ("y = f32[8] negate(y)", "3:21: operand y is not defined"),
    ("y = f32[8] negate(f32[9] x)", r"3:28: operand x is f32\[8\], not f32\[9\]"),
    (
      "y = f32[9] negate(x)",
      r"3:14: negate: the result is declared as f32\[9\], but would be f32\[8\]",
    ),
    ("y = f32[8] negate(x", "3:21: expected an operand's name"),
    ("x = f32[8] negate(x)", "3:3: x is defined twice"),
    ("y = f32[8] frobnicate(x)", "3:14: unknown opcode 'frobnicate'"),
    ("y = f33[8] negate(x)", "3:7: unknown or unsupported element type 'f33'"),
    ("y = f32[8] copy-start(x)", r"3:14: copy-start: .*has no element \{0\}"),
    ("y = f32[8] send(x)", "3:14: send: transfers over channels are not supported"),
    ("y = f32[8] negate(x), colour=red", "3:25: negate: unknown attribute colour"),
    ("y = f32[8] reverse(x)", "3:14: reverse: missing attribute dimensions"),
    ("y = f32[8] reverse(x), dimensions={a}", "3:37: reverse: dimensions: cannot read '{a}'"),
    ("y = f32[8] reverse(x), dimensions={0}, dimensions={0}", "3:42: .* given twice"),
    ('y = f32[8] negate(x), backend_config="open', "3:40: this string never ends"),
    ("y = f32[8] call(x), to_apply=e", "3:32: computation 'e' is not defined"),
    ("y = f32[8] negate(x), control-predecessors={q}", "3:46: .* q is not defined"),
    ("y = f32[8] constant({...})", "3:23: constant: .* print_large_constants"),
    ("y = f32[8] parameter(2)", "1:9: computation e has no parameter 1"),
    ("y = f32[8] parameter(0)", "1:9: computation e has two parameters numbered 0"),
    ("ROOT y = f32[8] negate(x) ROOT z = f32[8] negate(x)", "3:29: a second ROOT"),
    ("y = f32[1000000,1000000,1000] broadcast(x)", "3:7: .* too large"),
    ("y = " + "(" * 5000, "3:7: tuples nest more than 64 deep"),
    (
      "y = f32[] call(), to_apply=" + "{y = f32[] call(), to_apply=" * 500 + "z" + "}" * 500,
      ".* nest",
    ),
  )
  def test_instruction(self, line, message):
    with self.assertRaisesRegex(HloError, f"^<hlo>:{message}"):
      last_instruction(line)

  @parameterized.parameters(
    ("", "1:1: expected a computation, found the end of the text"),
    ("\x00\x01", "1:1: expected a computation"),
    ("HloModule m\nENTRY e {\n}", "3:1: expected an instruction"),
    (SHORT[:-3], "12:64: expected an instruction or '}', found the end"),
    (SHORT + entry("x = f32[] constant(0)"), "14:1: a second ENTRY"),
    (SHORT.replace("main", "sum"), "9:7: computation sum is defined twice"),
    (SHORT.replace("->f32[2]", "->s32[2]"), "1:39: entry_computation_layout: the result"),
    (SHORT.replace(" m,", " m, input_output_alias={ {}: (0, {}) },"), "1:33: .* cannot reuse"),
    (LONG.replace("-> f32[2] {", "-> f32[3] {"), r"10:37: .* is said to return f32\[3\]"),
  )
  def test_module(self, text, message):
    with self.assertRaisesRegex(HloError, f"^<hlo>:{message}"):
      parser.parse_module(text)

  def test_calls_nest_only_so_deep(self):
    calls = (f"c{i + 1} {{ x = f32[] call(), to_apply=c{i} }}\n" for i in range(200))
    with self.assertRaisesRegex(HloError, "129:6: calls from computation c128 nest"):
      parser.parse_module("c0 { x = f32[] constant(0) }\n" + "".join(calls))

  def test_damaged_text_is_refused_with_a_place_or_is_valid(self):
    generator, pieces = random.Random(0), re.findall(r"\w+|\s+|.", samples.every_op())
    spares = [*pieces[::7], "-1", str(1 << 62), "9" * 30, "\\", '"', "/*", "\0", ""]
    refused = 0
    for _ in range(400):
      damaged = pieces.copy()
      damaged[generator.randrange(len(pieces))] = generator.choice(spares)
      try:
        module = parser.parse_module("".join(damaged))
      except HloError as error:
        self.assertIsNotNone(error.place, error)
        refused += 1
      else:
        verifier.verify(module)
    self.assertGreater(refused, 200)


if __name__ == "__main__":
  absltest.main()
