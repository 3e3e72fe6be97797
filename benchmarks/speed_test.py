"""Runs the harness on tiny programs, and checks its arithmetic on made-up costs."""

import collections
import contextlib
import functools
import io
import pathlib
import tempfile
from unittest import mock
from xml.etree import ElementTree

from absl.testing import absltest
from absl.testing import parameterized
import jax
import jax.numpy as jnp
import numpy as np

from hlox.benchmarks import chart
from hlox.benchmarks import code_hashes
from hlox.benchmarks import data_file
from hlox.benchmarks import dispatch
from hlox.benchmarks import measurement
from hlox.benchmarks import ratios
from hlox.benchmarks import report
from hlox.benchmarks import speed
from hlox.benchmarks.measurement import Cost
from hlox.benchmarks.measurement import Result
from hlox.benchmarks.programs import sets
from hlox.benchmarks.programs import transformers
from hlox.benchmarks.programs.program import normal
from hlox.benchmarks.programs.program import Program

jax.config.update("jax_platforms", "cpu,hlox")

SVG = "{http://www.w3.org/2000/svg}"
TINY = [
  Program("tiny_sum", "fusion", lambda rng: (jnp.add, (normal(rng, 5), normal(rng, 5)))),
  Program("tiny_product", "dense", lambda rng: (jnp.dot, (normal(rng, 3, 4), normal(rng, 4)))),
]


def printed(function, *arguments):
  with contextlib.redirect_stdout(io.StringIO()) as out:
    return function(*arguments), out.getvalue()


def made_up(name, jaxlib, hlox):
  return Result(TINY[0]._replace(name=name), Cost(*jaxlib), Cost(*hlox))


class HarnessTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.enter_context(mock.patch.dict(sets.SETS, core=TINY))

  def test_table_and_chart(self):
    path = pathlib.Path(self.enter_context(tempfile.TemporaryDirectory()), "chart.svg")
    status, out = printed(speed.main, ["--quick", "--markdown", f"--chart={path}"])
    self.assertEqual(status, 0, out)
    self.assertIn(f"jaxlib {jax.__version__}", out)
    self.assertRegex(out, r"\| tiny_product( \| [\d.]+){9} \|")
    self.assertIn("**Mean of all (2)**", out)
    self.assertIn("tiny_sum", [text.text for text in ElementTree.parse(path).iter(f"{SVG}text")])

  def test_data_file_gets_a_row_for_each_program(self):
    path = pathlib.Path(self.create_tempdir(), "speed.csv")
    self.assertEqual(printed(speed.main, ["tiny_sum", f"--csv={path}"])[0], 0)
    (row,) = data_file.read(path).values()
    self.assertEqual((row["set"], row["family"], row["program"]), ("core", "fusion", "tiny_sum"))
    self.assertGreater(float(row["hlox_compile_ms"]), 0)
    self.assertIn(f"jaxlib {jax.__version__}", row["machine"])

  @parameterized.parameters(
    ("a,b\n1,2\n", [], "is not a file of the benchmark's results"),
    ("", ["--quick"], "can't go with --quick"),
  )
  def test_data_file_is_refused_and_left_alone(self, content, options, message):
    file = self.create_tempfile(content=content)
    with self.assertRaises(SystemExit), contextlib.redirect_stderr(io.StringIO()) as errors:
      speed.main([f"--csv={file.full_path}", *options])
    self.assertIn(message, errors.getvalue())
    self.assertEqual(file.read_text(), content)

  def test_a_wrong_result_fails_and_is_not_averaged(self):
    right = measurement.hlo_text

    def miscompile(lowered):
      text = right(lowered)
      return text.replace(" add(", " subtract(") if "f32[5]" in text else text

    with mock.patch.object(measurement, "hlo_text", miscompile):
      status, out = printed(speed.main, ["--quick", "--client"])
    self.assertEqual(status, 1)
    self.assertIn("tiny_sum failed: WrongResultError: result 0", out)
    self.assertIn("Mean of dense (1)", out)
    self.assertNotIn("Mean of fusion", out)

  @parameterized.parameters(
    (np.float32([1, np.nan]), np.float32([1, 2])),
    (np.float32([1, 2]), np.float32([1, np.inf])),
    (np.float64([1, 2.00001]), np.float64([1, 2])),
    (np.float32([1]), np.float64([1])),
    (np.int32([10**9]), np.int32([10**9 + 1])),
  )
  def test_check_refuses(self, ours, theirs):
    with self.assertRaises(measurement.WrongResultError):
      measurement.check([ours], [theirs])

  def test_a_program_may_set_the_tolerance_of_its_floats_only(self):
    measurement.check([np.float32([1.05])], [np.float32([1])], 0.06)
    for ours, theirs in (np.float32([[1.07], [1]]), np.int32([[101], [100]])):
      with self.assertRaises(measurement.WrongResultError):
        measurement.check([ours], [theirs], 0.06)

  def test_dispatch_counts_every_execution(self):
    self.assertIn("counting to 500 in", printed(dispatch.main, ["--executions=500"])[1])


class ReportTest(absltest.TestCase):
  def test_means_are_geometric_and_survive_zeros(self):
    results = [made_up("a", (8, 1, 0), (1, 4, 0)), made_up("b", (1, 1, 3 * 4096), (2, 1, 0))]
    np.testing.assert_allclose(ratios.mean(results), (2, 0.5, 2))
    self.assertAlmostEqual(ratios.mean([made_up("c", (1, 1, 10**9), (1, 1, 0))]).temp, 10)
    self.assertEqual(
      report.worst(results),
      "hlox runs 1 of 2 more slowly than jaxlib. Its lowest ratio is 0.50, on b.",
    )

  def test_data_file_replaces_what_ran_and_drops_what_failed(self):
    path = pathlib.Path(self.create_tempdir(), "speed.csv")
    first = [made_up(name, (1, 1, 0), (1, 1, 0)) for name in "abc"]
    data_file.update(path, {"core": first}, [], "old, 2 CPUs")
    data_file.update(path, {"core": [made_up("a", (4, 1, 0), (1, 1, 0))]}, ["b"], "new")
    rows = [(name, row["run_ratio"], row["machine"]) for name, row in data_file.read(path).items()]
    self.assertEqual(rows, [("a", "4.00", "new"), ("c", "1.00", "old, 2 CPUs")])

  def test_growth(self):
    results = [made_up("a_1x", (1, 2, 0), (1, 1, 0)), made_up("a_10x", (9, 4, 0), (11, 3, 0))]
    self.assertEqual(list(report.growth_rows(results)), [["a", "9.0", "11.0", "2.0", "3.0"]])

  def test_a_loss_is_drawn_to_the_left_on_a_log_scale(self):
    results = [made_up("win", (4, 1, 0), (1, 1, 0)), made_up("loss", (1, 1, 0), (2, 1, 0))]
    svg = ElementTree.fromstring(chart.draw({"core": results}, "A <processor>"))
    bars = [
      (float(r.get("x")), float(r.get("width")), r.get("class")) for r in svg.iter(f"{SVG}rect")
    ]
    (loss,) = (bar for bar in bars if bar[2] == "behind")
    win = max((bar for bar in bars if bar[2] == "ahead"), key=lambda bar: bar[1])
    self.assertAlmostEqual(loss[0] + loss[1], win[0], delta=0.2)
    self.assertAlmostEqual(2 * loss[1], win[1], delta=0.2)


class CodeHashesTest(absltest.TestCase):
  def hashes(self, opcode):
    text = f"ENTRY main {{ x = f32[4096] parameter(0)\n ROOT y = f32[4096] {opcode}(x) }}"
    path = self.create_tempfile("tiny.hlo", content=f"HloModule tiny\n{text}")
    with contextlib.redirect_stdout(io.StringIO()) as output:
      code_hashes.main(["--hlo", path.full_path])
    return set(output.getvalue().splitlines())

  def test_hashes_follow_the_code_on_every_target(self):
    self.assertLen(self.hashes("sqrt"), 3)
    self.assertEqual(self.hashes("sqrt"), self.hashes("sqrt"))
    self.assertEmpty(self.hashes("sqrt") & self.hashes("negate"))


class ModelsTest(parameterized.TestCase):
  @parameterized.parameters({}, {"int8_weights": True}, {"dtype": jnp.bfloat16})
  def test_a_small_decoder_agrees_with_jaxlib(self, **types):
    sizes = {"layers": 1, "width": 16, "heads": 4, "groups": 2, "hidden": 24, "vocabulary": 20}
    make = functools.partial(transformers.llama_decoding, **sizes, cache_length=8, steps=2, **types)
    with mock.patch.dict(sets.SETS, models=[Program("decoder", "inference", make)]):
      status, out = printed(speed.main, ["models", "--quick"])
    self.assertEqual(status, 0, out)


class SetsTest(parameterized.TestCase):
  @parameterized.parameters(
    ([], {"core": 24}),
    (["loops"], {"core": 6}),
    (["held_out", "dense"], {"held_out": 3}),
    (["matmul", "lstm"], {"core": 1, "variants": 1}),
    (["all"], {"core": 24, "variants": 50, "held_out": 12, "scaling": 14}),
    (["models"], {"models": 20}),
    (["science", "loops"], {"core": 6, "models": 5}),
    (
      ["all", "models", "narrow", "indexing"],
      {"core": 5, "variants": 12, "held_out": 3, "scaling": 2, "models": 5},
    ),
  )
  def test_select(self, words, counts):
    self.assertEqual({title: len(found) for title, found in sets.select(words).items()}, counts)

  def test_unknown_name(self):
    with self.assertRaisesRegex(ValueError, "is named matmull"):
      sets.select(["matmull"])

  def test_names_are_distinct(self):
    names = [program.name for programs in sets.SETS.values() for program in programs]
    self.assertEqual(
      collections.Counter([*names, *sets.FAMILIES, *sets.SETS]).most_common(1)[0][1], 1
    )


if __name__ == "__main__":
  absltest.main()
