import contextlib
import io
import pathlib
import re
from xml.etree import ElementTree

from absl.testing import absltest
import numpy as np

from hlox import framework as hf
from hlox.cli import main
from hlox.tests.jit import jit_testing

TYPE = 'attr { key: "T" value { type: DT_FLOAT } }'
MODEL = f"""
node {{ name: "x" op: "Placeholder" attr {{ key: "dtype" value {{ type: DT_FLOAT }} }} }}
node {{ name: "a" op: "Sin" input: "x" {TYPE} }}
node {{ name: "b" op: "Mul" input: "a" input: "x" {TYPE} }}
node {{ name: "c" op: "Sin" input: "b" {TYPE} }}
node {{ name: "d" op: "Floor" input: "c" {TYPE} }}
node {{ name: "distinct" op: "Unique" input: "d" {TYPE} }}
"""
EXPECTED = """\
run_0: 4 ops in 1 cluster, 1 outside
  cluster_0: 4 ops, 6 runs
    Sin (2), Floor, Mul
    compile 1, N ms: the first signature
    symbolic: x is float32[n0]
    compile 2, N ms: x went from float32[3] to float32[0]
  outside, because the shape of its result depends on the values of its input:
    distinct (Unique)

Cache: 2 programs, N KiB
"""


def texts(svg):
  return [element.text for element in ElementTree.fromstring(svg) if element.tag.endswith("text")]


class ExplainTest(jit_testing.JitTest):
  def test_the_command_names_the_argument_behind_a_recompile(self):
    folder = pathlib.Path(self.create_tempdir().full_path)
    (folder / "model.pbtxt").write_text(MODEL)
    arguments = ["explain", folder / "model.pbtxt", "--svg", folder / "model.svg"]
    for size in (3, 5, 0):
      np.save(folder / f"{size}.npy", np.ones(size, np.float32))
      arguments += ["--inputs", folder / f"{size}.npy"]
    with contextlib.redirect_stdout(io.StringIO()) as output:
      self.assertEqual(main.main(list(map(str, arguments))), 0)
    printed = re.sub(r"Interpreted until hot.*\n", "", output.getvalue())
    self.assertEqual(re.sub(r"[\d,]+ (ms|KiB)", r"N \1", printed), EXPECTED)
    drawn = texts((folder / "model.svg").read_text())
    self.assertContainsSubsequence(drawn, ["in: x", "Sin (2), Floor, Mul", "distinct (Unique)"])

  def test_before_any_run(self):
    explanation = hf.Session().explain()
    self.assertIn("Nothing has run yet", explanation)
    self.assertEmpty(texts(explanation.svg()))

  def test_markup_in_an_error_stays_text(self):
    session = self.session("always_defer_compilation")
    session.run(jit_testing.opaque(self.x), {self.x: self.value})
    explanation = session.explain()
    nodes = explanation.report.clusterings[-1].nodes
    nodes[:] = [node._replace(reason="<b>&\0") if node.reason else node for node in nodes]
    self.assertIn("outside: <b>&?", texts(explanation.svg()))

  def test_a_large_picture_is_cut_short(self):
    y = self.x
    for _ in range(400):
      y = hf.identity(y)
    session = self.session(auto_jit=False)
    session.run(y, {self.x: self.value})
    self.assertEqual(texts(session.explain().svg())[-1], "and 102 more")


if __name__ == "__main__":
  absltest.main()
