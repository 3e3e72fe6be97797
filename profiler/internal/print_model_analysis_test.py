"""The views, options and outputs of the model analyzer, on graphs that haven't run."""

import contextlib
import gzip
import inspect
import io
import pathlib
import re
import tempfile

from absl.testing import absltest
from absl.testing import parameterized

from hlox import framework as hf
from hlox.framework import ops
from hlox.profiler import model_analyzer
from hlox.profiler.internal import model_analyzer_testlib as testlib
from hlox.profiler.option_builder import ProfileOptionBuilder as Builder

FIRST, SECOND = 2 * 27 * 2 * 3 * 3 * 6, 2 * 24 * 2 * 2 * 2 * 12  # The convolutions' operations.
RELU, SCALING = 108, 96
ROOT = "_TFProfRoot"


def printed(function, *arguments, **keywords):
  with contextlib.redirect_stdout(io.StringIO()) as output:
    function(*arguments, **keywords)
  return output.getvalue()


def flops():
  return Builder(Builder.float_operation())


class PrintModelAnalysisTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.graph = self.enter_context(hf.Graph().as_default())
    testlib.build_small_model()
    self.path = pathlib.Path(self.enter_context(tempfile.TemporaryDirectory())) / "out"

  def rows(self, builder, view="scope"):
    return testlib.rows(self.graph, None, view, **builder.build())

  def test_the_default_counts_trainable_parameters(self):
    self.assertEqual(
      printed(model_analyzer.profile).splitlines(),
      [
        "name           parameters",
        "_TFProfRoot           450",
        "  first               162",
        "    first/DW          162",
        "  second              288",
        "    second/DW         288",
      ],
    )

  def test_scope(self):
    rows = self.rows(flops())
    names = [ROOT, "first", "first/Conv2D", "first/Relu", "second", "second/Conv2D", "mul"]
    self.assertEqual(list(rows), names)
    self.assertEqual((rows["first"].float_ops, rows["first"].total_float_ops), (0, FIRST))
    self.assertEqual(rows[ROOT].total_float_ops, FIRST + SECOND + SCALING)
    self.assertEqual(rows[ROOT].total_extra_float_ops, RELU)

  def test_op(self):
    rows = self.rows(flops(), "op")
    self.assertEqual(list(rows), [ROOT, "Conv2D", "Relu", "Mul"])
    self.assertEqual(rows["Conv2D"].float_ops, FIRST + SECOND)
    self.assertEqual(
      [n.shapes for n in rows["Conv2D"].graph_nodes], [[(2, 3, 3, 6)], [(2, 2, 2, 12)]]
    )
    self.assertEqual(list(self.rows(flops().with_min_occurrence(2), "op")), [ROOT, "Conv2D"])

  def test_graph(self):
    rows = self.rows(flops(), "graph")
    self.assertEqual(list(rows), [ROOT, "mul", "second/Conv2D", "first/Relu", "first/Conv2D"])
    self.assertEqual(rows["second/Conv2D"].total_float_ops, FIRST + SECOND)

  def test_a_long_chain_needs_no_recursion(self):
    x = ops.placeholder(hf.float32, [])
    for _ in range(1100):
      x = ops.identity(x)
    options = flops().with_min_float_operations(0).build()
    self.assertIn("Identity_1099", printed(model_analyzer.profile, cmd="graph", options=options))

  def test_code_gives_a_gradient_to_the_line_of_its_op(self):
    with hf.Graph().as_default() as graph:
      x = ops.placeholder(hf.float32, [4, 4])
      y, line = ops.matmul(x, x), inspect.currentframe().f_lineno
      hf.gradients(y, x)
    rows = testlib.rows(graph, None, "code", **Builder.float_operation())
    self.assertEqual(rows[f"{__file__}:{line}:{self._testMethodName}"].float_ops, 3 * 128)
    loaded = testlib.rows(graph.as_graph_def(), None, "code", **Builder.float_operation())
    self.assertEqual(loaded[f"{__file__}:{line}"].float_ops, 3 * 128)

  @parameterized.parameters(
    (lambda b: b.with_max_depth(1), ["first", "second", "mul"]),
    (lambda b: b.with_min_float_operations(5000), ["first", "first/Conv2D"]),
    (lambda b: b.with_accounted_types(["Mul|Relu"]), ["first", "first/Relu", "mul"]),
    (lambda b: b.with_node_names(["first"]), ["first", "first/Conv2D", "first/Relu"]),
    (lambda b: b.with_node_names(None, [".*Conv2D"]), ["first/Conv2D", "second/Conv2D"]),
    (lambda b: b.with_node_names(hide_name_regexes=[".*[dDu]"]), ["first", "mul"]),
    (lambda b: b.with_node_names(trim_name_regexes=["[fs].*"]), ["first", "second", "mul"]),
    (lambda b: b.with_max_depth(1).order_by("name"), ["first", "mul", "second"]),
    (lambda b: b.with_min_parameters(200), ["second"]),
    (lambda b: b.with_min_memory(min_output_bytes=900).with_max_depth(1), ["first", "second"]),
  )
  def test_filters(self, change, expected):
    rows = self.rows(change(flops().account_displayed_op_only(False)))
    self.assertEqual(list(rows)[1:], expected)

  def test_totals_of_what_is_displayed(self):
    builder = flops().with_node_names(hide_name_regexes=["first/Conv2D"])
    self.assertEqual(self.rows(builder)[ROOT].total_float_ops, SECOND + SCALING)
    builder.account_displayed_op_only(False)
    self.assertEqual(self.rows(builder)[ROOT].total_float_ops, FIRST + SECOND + SCALING)

  def test_text_outputs(self):
    builder = flops().select(["float_ops", "op_types", "input_shapes"])
    text = printed(model_analyzer.profile, options=builder.with_stdout_output().build())
    self.assertRegex(text, r"first/Conv2D +5,832 +0 +Conv2D +\[2, 6, 6, 3\] \[3, 3, 3, 6\]\n")
    self.assertEmpty(printed(model_analyzer.profile, options=builder.with_empty_output().build()))
    model_analyzer.profile(options=builder.with_file_output(self.path).build())
    self.assertEqual(self.path.read_text(), text)

  def test_pprof(self):
    model_analyzer.profile(cmd="code", options=flops().with_pprof_output(self.path).build())
    data = gzip.decompress(self.path.read_bytes())
    for text in ("extra_float_ops", "first/Conv2D", "build_small_model", testlib.__file__):
      self.assertIn(text.encode(), data)

  def test_an_unknown_batch_size_is_pointed_out(self):
    with hf.Graph().as_default():
      testlib.build_small_model(batch=None)
      note = "because its shapes are not fully known: first/Conv2D, first/Relu, second/Conv2D and 1"
      self.assertIn(note, printed(model_analyzer.profile, options=Builder.float_operation()))
      self.assertIn(note, printed(model_analyzer.advise))

  def test_advice_without_a_run(self):
    text = printed(model_analyzer.advise, options={"ExpensiveOperationChecker": {}})
    self.assertIn("The op types with the most arithmetic: Conv2D (98%), Relu (1%)", text)

  @parameterized.parameters(
    ({"cmd": "tree"}, "'tree' is no view"),
    ({"options": {"depth": 1}}, "'depth' is no option"),
    ({"options": {"max_depth": "1"}}, "max_depth must be like 100"),
    ({"options": {"select": "micros"}}, "select must be like"),
    ({"options": {"select": ["time"]}}, "'time' is no attribute to select"),
    ({"options": {"order_by": "device"}}, "'device' is no attribute to order by"),
    ({"options": {"show_name_regexes": ["("]}}, "show_name_regexes has a bad regular"),
    ({"options": {"output": "file"}}, "output must be"),
    ({"options": {"output": "timeline:outfile=x"}}, "a timeline needs the RunMetadata"),
    ({"options": {"step": 3}}, "there is no step 3"),
  )
  def test_errors(self, arguments, message):
    with self.assertRaisesRegex(ValueError, re.escape(message)):
      model_analyzer.profile(**arguments)


if __name__ == "__main__":
  absltest.main()
