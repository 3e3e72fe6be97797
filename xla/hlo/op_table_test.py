from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.xla.hlo import ir
from hlox.xla.hlo import op_table
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import parser
from hlox.xla.hlo.formats.shape_text import parse_shape
from hlox.xla.hlo.testdata import samples

# Each fault is a change to one line of the sample module: (old text, new text, message).
FAULTS = (
  ("s32[4,6] not(n)", "f32[4,6] not(x)", "not: needs signed or unsigned or pred elements"),
  ("subtract(x, x)", "subtract(x, n)", r"operands differ in shape: f32\[4,6\] and s32\[4,6\]"),
  ("subtract(x, x)", "subtract(x)", "takes 2 operands, but has 1"),
  ("select(p, x, x)", "select(n, x, x)", r"the predicate must be pred\[4,6\]"),
  ("clamp(x, x, x)", "clamp(x, x, n)", "element types differ"),
  ("type=TOTALORDER", "type=SIGNED", "type=SIGNED cannot compare"),
  ("exponent_bits=5", "exponent_bits=0", "exponent_bits must be at least 1"),
  ("u32[4,6] bitcast-convert", "u64[4] bitcast-convert", "last dimension .* must be 2"),
  ("f32[6,4] bitcast(", "f64[6,4] bitcast(", "has 96 bytes, but .* has 192"),
  ("reverse(x), dimensions={0}", "reverse(pair), dimensions={0}", "operands must be arrays"),
  ("(pair), index=1", "(pair), index=-1", "index -1 is out of range"),
  ("iota_dimension=1", "iota_dimension=2", "dimension 2 in iota_dimension is out of range"),
  (
    "f32[6] broadcast(zero), dimensions={}",
    "f32[4,7] broadcast(x), dimensions={0,1}",
    "has 7 at 1",
  ),
  ("f32[24] reshape", "f32[25] reshape", "has 24 elements"),
  ("(x), dimensions={1,0}", "(x), dimensions={1,1}", "repeated"),
  ("[1:3], [0:6:3]", "[3:5], [0:6:3]", r"\[3:5\] is not a range within dimension 0"),
  ("[0:6:3]", "[0:6:0]", "stride of dimension 1 must be positive"),
  ("padding=-1_1x2_0_1", "padding=-9_1x2_0_1", "removes more than all of dimension 0"),
  ("padding=-1_1x2_0_1", "padding=-1_1x2_0_-1", "interior padding .* is negative"),
  ("padding=-1_1", f"padding=-{1 << 62}_{1 << 62}", "padding of dimension 0 is too large"),
  ("concatenate(x, x)", "concatenate(x, o.16)", "differ outside dimension 0"),
  ("dynamic_slice_sizes={2,2}", "dynamic_slice_sizes={2,7}", "size 7 at 1, which doesn't fit"),
  ("dynamic-slice(x, k, k)", "dynamic-slice(x, k)", "needs 2 start indices"),
  ("dynamic-slice(x, k, k)", "dynamic-slice(x, k, zero)", "must be an integer scalar"),
  ("(x, o.21, k, k)", "(x, o.20, k, k)", "has size 8 at 0, which doesn't fit"),
  ("slice_sizes={1,6}", "slice_sizes={1,7}", "size 7 at 1, which doesn't fit"),
  ("slice_sizes={1,6}", "slice_sizes={0,6}", "must be 1 at the collapsed dimension 0"),
  ("start_index_map={0}", "start_index_map={2}", "dimension 2 in start_index_map"),
  ("start_index_map={0}", "start_index_map={0,1}", "has 2 entries, but each index"),
  ("offset_dims={1}", "offset_dims={2}", "dimension 2 in offset_dims is out of range"),
  (
    "index_vector_dim=1, slice_sizes={1,6}",
    "index_vector_dim=3, slice_sizes={1,6}",
    "out of range",
  ),
  ("start_indices_batching_dims={0}", "start_indices_batching_dims={}", "differ in size"),
  ("scatter(x, i, picked)", "scatter(x, i, v)", "must hold a window of rank 0 for each index"),
  ("scatter(x, n, i, rows, n)", "scatter(x, n, i, rows, rows)", "element types differ"),
  ("reduce(x, n, zero, k)", "reduce(x, n, zero, zero)", "the initial value for s32"),
  ("dimensions={1}, to_apply=pairwise", "dimensions={1}, to_apply=sum", "takes 2 parameters"),
  ("size=2x3 stride=2x1", "size=2x3 stride=0x1", "stride must be positive"),
  ("rhs_dilate=1x1", f"rhs_dilate=1x{1 << 62}", "window .* is too large"),
  ("size=2x3 stride=2x3", "size=2x3 stride=1x3", r"the source must be f32\[3,2\]"),
  ("is_stable=true, to_apply=greater", "to_apply=sum", r"comparator sum must be pred\[\]"),
  ("k=2", "k=7", "k=7 is out of range"),
  ("inference(x, v, v, v, v)", "inference(x, v, v, v, x)", r"operand 4 must be f32\[6\]"),
  (
    "rhs_batch_dims={0}, rhs_contracting_dims={1}",
    "rhs_contracting_dims={1}",
    "1 batch dimensions",
  ),
  ("window={size=6}", "window={size=5}", "window has size 5 where"),
  ("feature_group_count=2", "feature_group_count=1", "input features differ"),
  ("batch_group_count=2", "batch_group_count=3", "don't divide into 3 groups"),
  ("bf0_oi0->bf0", "bf0_oi0->bf01", "must name each of the output's 3 dimensions"),
  ("fft_length={4,6}", "fft_length={4,7}", r"the operand must be f32\[4,7\]"),
  ("cholesky(square)", "cholesky(x)", "needs square matrices"),
  ("left_side=true", "left_side=false", "must have 4 columns"),
  ("body=doubled", "body=is_small", r"result of the body is_small must be f32\[\]"),
  ("{negated, doubled}", "{negated}", "has 1 branches, but operands for 2"),
  ("{negated, doubled}", "{negated, is_small}", "result of the branch is_small"),
  ("conditional(k,", "conditional(zero,", "the selector must be"),
  ("fusion(x)", "fusion(n)", "parameter 0 of the fused computation"),
  ("{{0}: (0, {})}", "{{1}: (0, {})}", "an aliased output must be"),
  ("constraints={f32[4,6]{0,1}}", "constraints={}", "operand_layout_constraints must be"),
  ("{{0,1},{2,3}}", "{{0,1},{1,3}}", "names a device twice"),
  ("f32[8,6] all-gather", "f32[12,6] all-gather", "imply groups of 3"),
  ("f32[4,3] reduce-scatter", "f32[4,4] reduce-scatter", "doesn't split into pieces"),
  ("{{0,1}}, dimensions={0}", "{{0,1,2}}, dimensions={0}", "doesn't divide among 3 devices"),
  ("{{0,1},{1,0}}", "{{0,1},{2,1}}", "targets names a device twice"),
  ("infeed(start)", "infeed(zero)", "the operand must be token"),
  ("f32[3] rng(zero, zero)", "s32[3] rng(k, k)", "rng_normal cannot give s32"),
  ("state = u64[2]", "state = u64[1]", r"the state of rng_three_fry must be u64\[2\]"),
)


def parameter(text):
  return op_table.make("parameter", shape=parse_shape(text), number=0)


def sample_instructions():
  texts = (samples.every_op(), samples.newest_ops(), samples.symbolic())
  modules = [parser.parse_module(text) for text in texts]
  return [i for module in modules for c in module.computations() for i in c.instructions]


class OpTableTest(parameterized.TestCase):
  def test_the_sample_covers_the_table(self):
    instructions = sample_instructions()
    unused = op_table.OPS.keys() - {i.opcode for i in instructions}
    self.assertEqual(unused, {"fma", "domain"})

  def test_make_infers_what_the_sample_declares(self):
    for instruction in sample_instructions():
      shape = instruction.shape if op_table.OPS[instruction.opcode].shaped else None
      made = op_table.make(instruction.opcode, instruction.operands, shape, **instruction.attrs)
      self.assertEqual(made.shape.without_layout(), instruction.shape.without_layout())

  @parameterized.parameters(*FAULTS)
  def test_refuses(self, old, new, message):
    self.assertIn(old, samples.every_op())
    with self.assertRaisesRegex(HloError, message):
      parser.parse_module(samples.every_op().replace(old, new, 1))

  @parameterized.parameters(
    ("num_carries=1", "num_carries=3", "cannot have 3 carries"),
    ("scan(x, v), dimensions={0}", "scan(x, v), dimensions={1}", "parameter 0 of the callee"),
    ("ragged-dot(x, w, n)", "ragged-dot(x, w, roots)", "has 2 groups, but the sizes are"),
    (", rhs_group_dims={0}", "", "one group dimension"),
    ("scaled-dot(x, x, scales,", "scaled-dot(x, x, v,", "the shape of the scales has 1 entries"),
    ("block_sizes=1x2", "block_sizes=1x1", "don't match the scales"),
    ("zero_idx=3", "zero_idx=9", "has no extra operand 9"),
    ("sparsity=1x2", "sparsity=2x4", "keeps one element of each group"),
    ("collective-reduce(x, roots)", "collective-reduce(x, n)", r"the roots must be s32\[1\]"),
    ("e.0, n, n, n, n", "v, n, n, n, n", "rows of one shape"),
    ("{-0.5, 6}", "{-0.5, inf}", "out of range for f4e2m1fn"),
  )
  def test_refuses_among_the_newest(self, old, new, message):
    self.assertIn(old, samples.newest_ops())
    with self.assertRaisesRegex(HloError, message):
      parser.parse_module(samples.newest_ops().replace(old, new, 1))

  def test_make_fills_defaults_and_makes_attributes_hashable(self):
    x = parameter("f32[2,3]{0,1}")
    dot = op_table.make("dot", [x, x], lhs_contracting_dims=[1], rhs_contracting_dims=np.array([1]))
    self.assertEqual(repr(dot.shape), "f32[2,2]")
    self.assertEqual((dot.attrs["rhs_contracting_dims"], dot.attrs["lhs_batch_dims"]), ((1,), ()))
    self.assertIsNone(op_table.make("fma", [x, x, x]).shape.layout)
    self.assertRaisesRegex(HloError, "shape must be given", op_table.make, "reshape", [x])
    self.assertRaisesRegex(HloError, "unknown attribute axis", op_table.make, "copy", [x], axis=0)

  def test_bitcast_may_change_the_type(self):
    shape = parse_shape("f32[3,2]")
    self.assertEqual(op_table.make("bitcast", [parameter("c64[3]")], shape).shape, shape)

  def test_side_effects_are_found_in_callees(self):
    def called(instruction):
      return op_table.make("call", to_apply=ir.Computation("f", [], [instruction], instruction))

    self.assertTrue(
      op_table.has_side_effect(called(called(op_table.make("rng-get-and-update-state", delta=1))))
    )
    self.assertFalse(op_table.has_side_effect(called(called(op_table.make("replica-id")))))
    for flag in (False, True):
      call = op_table.make(
        "custom-call",
        shape=parse_shape("()"),
        custom_call_target="f",
        custom_call_has_side_effect=flag,
      )
      self.assertEqual(op_table.has_side_effect(called(call)), flag)


if __name__ == "__main__":
  absltest.main()
