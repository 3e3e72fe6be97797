"""Each kind of op, split in each way that matters: its values, and what its devices exchange."""

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.tests.spmd import running
from hlox.xla.passes import testing as pass_testing
from hlox.xla.python import xla_client
from hlox.xla.spmd import testing

X, Y = "x = f32[8,16] parameter(0)", "y = f32[8,16] parameter(1)"
ODD = "x = f32[7,13] parameter(0)"
ZERO, FIVE = "c = f32[] constant(0)", "c = f32[] constant(5)"
IMAGE = "x = f32[2,16,4] parameter(0)"
CONVOLVE = "convolution(x, k), dim_labels=b0f_0io->b0f"
ROWS = (
  "i = s32[8] parameter(1){i}; r = f32[8,16] gather(x, i), offset_dims={{1}}, index_vector_dim=1, "
  "collapsed_slice_dims={{0}}, start_index_map={{0}}, slice_sizes={{1,16}}"
)
ADD_ROWS = (
  "i = s32[40] parameter(1){i}; u = f32[40,16] parameter(2){u}; r = f32[8,16] scatter(x, i, u), "
  "update_window_dims={{1}}, inserted_window_dims={{0}}, scatter_dims_to_operand_dims={{0}}, "
  "index_vector_dim=1, to_apply=sum"
)
COMPARATORS = """
less { a = f32[] parameter(0); b = f32[] parameter(1); r = pred[] compare(a, b), direction=LT }
most { a = f32[] parameter(0); b = f32[] parameter(1); r = pred[] compare(a, b), direction=GE }
"""
PERMUTE = "collective-permute"


def _compared(body):
  return f"{COMPARATORS} ENTRY main {{ {body} }}"


# A name, a program, and its collectives with their bytes.
CASES = (
  ("uneven", f"{ODD} @a_b; r = f32[7,13] add(x, x) @a_b", ""),
  ("operands_differ", f"{X} @rows; {Y} @columns; r = f32[8,16] add(x, y) @rows", "all-to-all 128"),
  ("uneven_resharding", f"{ODD} @rows; r = f32[7,13] copy(x) @columns", "all-to-all 128"),
  ("iota", "r = s32[7,13] iota(), iota_dimension=1 @a_b", ""),
  ("broadcast", f"{ODD} @columns; r = f32[7,2,13] broadcast(x), dimensions={{0,2}} @last", ""),
  ("transpose", f"{ODD} @a_b; r = f32[13,7] transpose(x), dimensions={{1,0}} @b_a", ""),
  ("reshape", f"{X} @rows; r = f32[4,2,16] reshape(x) @first", ""),
  ("uneven_reshape", f"{ODD} @rows; r = f32[91] reshape(x) @line", f"{PERMUTE} 36"),
  ("reverse", f"{X} @rows; r = f32[8,16] reverse(x), dimensions={{0,1}} @rows", f"{PERMUTE} 128"),
  (
    "slice",
    f"{X} @columns; r = f32[8,15] slice(x), slice={{[0:8],[1:16]}} @columns",
    f"{PERMUTE} 32",
  ),
  ("slice_across", f"{X} @rows; r = f32[8,5] slice(x), slice={{[0:8],[1:16:3]}} @rows", ""),
  (
    "pad",
    f"{ODD} @columns; {FIVE}; r = f32[7,16] pad(x, c), padding=0_0x1_2 @columns",
    f"{PERMUTE} 28",
  ),
  ("concatenate_across", f"{X} @rows; r = f32[8,32] concatenate(x, x), dimensions={{1}} @rows", ""),
  (
    "concatenate",
    f"{X} @rows; y = f32[4,16] parameter(1)\n"
    "r = f32[12,16] concatenate(x, y), dimensions={0} @rows",
    f"{PERMUTE} 128",
  ),
  (
    "reduce_counts_its_start_once",
    f"{ODD} @a_b; {FIVE}; r = f32[7] reduce(x, c), dimensions={{1}}, to_apply=sum, "
    "sharding={devices=[2,2]0,1,2,3 last_tile_dim_replicate}",
    "all-reduce 16",
  ),
  (
    "maximum",
    f"{ODD} @a_b; {ZERO}; r = f32[] reduce(x, c), dimensions={{0,1}}, to_apply=max",
    "all-reduce 4",
  ),
  (
    "complex_sum",
    "x = c64[16] parameter(0) @line; r = c64[] dot(x, x), lhs_contracting_dims={0}, "
    "rhs_contracting_dims={0}",
    "all-reduce 8",
  ),
  (
    "uneven_dot",
    f"{ODD} @columns; r = f32[7,7] dot(x, x), lhs_contracting_dims={{1}}, "
    "rhs_contracting_dims={1}",
    "all-reduce 196",
  ),
  (
    "convolution_by_features",
    f"{IMAGE}; k = f32[3,4,8] parameter(1) @last\n"
    f"r = f32[2,14,8] {CONVOLVE}, window={{size=3}} @last",
    "",
  ),
  (
    "convolution_with_halos",
    f"{IMAGE} @middle; k = f32[3,4,8] parameter(1)\n"
    f"r = f32[2,16,8] {CONVOLVE}, window={{size=3 pad=1_1}} @middle",
    f"{PERMUTE} 32, {PERMUTE} 32",
  ),
  (
    "strided_convolution",
    f"{IMAGE} @middle; k = f32[3,4,8] parameter(1)\n"
    f"r = f32[2,8,8] {CONVOLVE}, window={{size=3 stride=2 pad=0_1}} @middle",
    f"{PERMUTE} 32",
  ),
  (
    "transposed_convolution",
    f"{IMAGE} @middle; k = f32[3,4,8] parameter(1)\n"
    f"r = f32[2,32,8] {CONVOLVE}, window={{size=3 lhs_dilate=2 pad=2_1}} @middle",
    f"{PERMUTE} 32",
  ),
  (
    "kernel_gradient",
    f"{IMAGE} @middle; k = f32[16,4,8] parameter(1) @first\n"
    f"r = f32[2,2,8] {CONVOLVE}, window={{size=16 pad=0_1}}",
    f"{PERMUTE} 32, all-reduce 128",
  ),
  (
    "pooling",
    f"{X} @columns; {ZERO}\n"
    "r = f32[8,8] reduce-window(x, c), window={size=1x2 stride=1x2}, to_apply=max @columns",
    "",
  ),
  (
    "cumulative_sum",
    f"{ODD} @columns; {ZERO}\n"
    "r = f32[7,13] reduce-window(x, c), window={size=1x13 pad=0_0x12_0}, to_apply=sum @columns",
    "all-gather 112",
  ),
  (
    "pooling_gradient",
    _compared(
      f"{X} @columns; g = f32[8,8] parameter(1) @columns; {ZERO}; r = f32[8,16] "
      "select-and-scatter(x, g, c), window={size=1x2 stride=1x2}, select=most, scatter=sum @columns"
    ),
    "",
  ),
  ("gather_by_index", f"{X}; {ROWS.format(i=' @line')} @rows", ""),
  ("gather_by_column", f"{X} @columns; {ROWS.format(i='')} @columns", ""),
  (
    "gather_from_split_rows",
    f"x = f32[99,16] parameter(0) @rows; {ROWS.format(i='')}",
    "all-reduce 512",
  ),
  ("scatter_to_split_rows", f"{X} @rows; {ADD_ROWS.format(i='', u='')} @rows", ""),
  ("scatter_by_column", f"{X} @columns; {ADD_ROWS.format(i='', u=' @columns')} @columns", ""),
  ("scatter_by_index", f"{X}; {ADD_ROWS.format(i=' @line', u=' @rows')}", "all-reduce 512"),
  (
    "scatter_at_a_constant_place",
    f"{X} @columns; u = f32[8,15] parameter(1) @columns; i = s32[1] constant({{1}})\n"
    "r = f32[8,16] scatter(x, i, u), update_window_dims={0,1}, inserted_window_dims={}, "
    "scatter_dims_to_operand_dims={1}, index_vector_dim=0, to_apply=last @columns",
    f"{PERMUTE} 32",
  ),
  (
    "dynamic_slice",
    f"{X} @columns; i = s32[] parameter(1)\n"
    "r = f32[1,3] dynamic-slice(x, i, i), dynamic_slice_sizes={1,3}",
    "all-reduce 12",
  ),
  (
    "dynamic_update_slice",
    f"{ODD} @a_b; u = f32[2,5] parameter(1); i = s32[] parameter(2)\n"
    "r = f32[7,13] dynamic-update-slice(x, u, i, i) @a_b",
    "",
  ),
  (
    "sort",
    _compared(f"{ODD} @rows; r = f32[7,13] sort(x), dimensions={{1}}, to_apply=less @rows"),
    "",
  ),
  (
    "sort_along_the_split",
    _compared(f"{X} @rows; r = f32[8,16] sort(x), dimensions={{0}}, to_apply=less @rows"),
    "all-to-all 128, all-to-all 128",
  ),
  ("top_k", f"{X} @columns; r = (f32[8,2], s32[8,2]) topk(x), k=2", "all-gather 512"),
  (
    "loop",
    pass_testing.loop_text("x: f32[7,13]", "x2 = f32[7,13] add(x, x)", f"{ODD} @a_b", "x"),
    "all-gather 448",
  ),
  (
    "a_loop_accumulates_terms",
    pass_testing.loop_text(
      "x: f32[7,13], y: f32[13,13]",
      "d = f32[13,13] dot(x, x), lhs_contracting_dims={0}, rhs_contracting_dims={0}\n"
      "y2 = f32[13,13] add(y, d)",
      f"{ODD} @rows; y = f32[13,13] parameter(1)",
      "y",
    ),
    "all-reduce 676",
  ),
  (
    "conditional",
    f"""keep {{ {X} }}
    move {{ {X}; r = f32[8,16] negate(x) @columns }}
    ENTRY main {{
      {X} @rows; i = s32[] parameter(1)
      r = f32[8,16] conditional(i, x, x), branch_computations={{keep, move}} @columns
    }}""",
    "all-to-all 128, all-to-all 128",  # One for each branch.
  ),
  (
    "on_one_device",
    f"{X}; s = f32[8,16] add(x, x) @second; r = f32[8,16] negate(s)",
    "collective-broadcast 512",
  ),
)

FALLBACKS = (
  (
    "sort",
    _compared("x = f32[9] parameter(0) @line; r = f32[9] sort(x), dimensions={0}, to_apply=less"),
  ),
  ("fft", "x = c64[1] parameter(0) @line; r = c64[1] fft(x), fft_type=FFT, fft_length={1} @line"),
  ("reshape", f"{ODD} @columns; r = f32[13,7] reshape(x)"),
  (
    "reduce",
    "x = f32[9] parameter(0) @line; c = f32[] parameter(1)\n"
    "r = f32[] reduce(x, c), dimensions={0}, to_apply=last",
  ),
)


class OpsTest(parameterized.TestCase):
  def report(self, text):
    """Checks the values on the way."""
    module, random = testing.parse(text), np.random.default_rng(0)
    inputs = [pass_testing.random_value(p.shape, random, False) for p in module.entry.parameters]
    executable = running.compile_module(module, testing.DEVICES, "cpu")
    self.assertIsNone(running.mismatch(running.run(executable, inputs), module, inputs))
    return xla_client.sharding_report(executable)

  @parameterized.named_parameters(*CASES)
  def test_split(self, text, expected):
    report = self.report(text)
    self.assertEqual(", ".join(f"{c.opcode} {c.bytes}" for c in report.collectives), expected)
    self.assertEmpty(report.fallbacks)

  @parameterized.parameters(*FALLBACKS)
  def test_replicated(self, opcode, text):
    self.assertEqual([fallback.opcode for fallback in self.report(text).fallbacks], [opcode])


if __name__ == "__main__":
  absltest.main()
