"""The commands on a SavedModel's folder."""

import os
import pathlib

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.tests.cli import case
from hlox.tests.framework import recordings

STORED = recordings.load(recordings.MODELS)


class SavedModelTest(case.CommandTest):
  def prepare(self, name, call=0):
    """Writes the model and one call's inputs, and gives TensorFlow's outputs."""
    recordings.write_model(name, "model")
    _, inputs, outputs = STORED[name]["calls"][call]
    np.savez(
      "in.npz", **{k: x.astype(bytes) if x.dtype == object else x for k, x in inputs.items()}
    )
    return [outputs[key] for key in sorted(outputs)]

  @parameterized.parameters("image", "text", "old_simple_save", "old_builder_as_text", "crossing")
  def test_runs_the_default_signature(self, name):
    expected = self.prepare(name)
    out = self.succeed("run model --inputs in.npz -o out.npz --check")
    self.assertIn("agrees with the unclustered run", out)
    for got, want in zip(case.load("out.npz"), expected, strict=True):
      recordings.assert_same(got, want)

  def test_results_have_the_signatures_names_and_may_be_strings(self):
    name, _, y = self.prepare("stateful")
    out = self.succeed("run model/saved_model.pb --signature read --inputs in.npz -o out.npz")
    self.assertRegex(out, r"^name:0 +string\[\] +'twötwö.*\nscale:0 +bf16\[2\].*\ny:0 +f32\[2\]")
    self.assertEqual(case.load("out.npz")[0], name.item())
    recordings.assert_same(case.load("out.npz")[2], y)

  def test_an_input_and_an_output_may_share_a_name(self):
    self.prepare("stateful", 1)
    self.succeed("run model --signature add --inputs in.npz -o out.npz")
    np.testing.assert_equal(case.load("out.npz"), case.load("in.npz"))

  def test_takes_text_or_makes_some_up(self):
    (expected,) = self.prepare("bigrams")
    np.save("x.npy", ["Red, green!", "a café\tRED", ""])
    self.succeed("run model --inputs x.npy -o out.npy")
    recordings.assert_same(np.load("out.npy"), expected)
    self.assertStartsWith(self.succeed("run model"), "output_0:0  s64[1,7]")
    np.save("x.npy", np.array(["a"], object))
    self.assert_refused("run model --inputs x.npy", "without dtype=object")

  def test_explain_and_profile(self):
    self.prepare("image")
    self.assertRegex(self.succeed("explain model --signature serve"), "in 1 cluster")
    self.assertIn("conv2d/convolution", self.succeed("profile model --repeat 2 --by framework"))

  def test_compiles_with_its_variables_as_constants(self):
    (expected,) = self.prepare("image", 1)
    self.succeed("compile model -o model.hlox")
    self.succeed("run model.hlox --inputs in.npz -o out.npy")
    recordings.assert_same(np.load("out.npy"), expected)

  def test_what_only_a_session_holds_is_not_compiled(self):
    self.prepare("stateful")
    self.assert_refused("compile model --signature add -o out", "VarHandleOp.*makes a variable")
    self.assert_refused("compile model --signature note -o out", "only numbers.*'words'")

  def test_refusals(self):
    self.prepare("stateful")
    self.assert_refused("run model", "no signature 'serving_default', only 'add', 'note', 'read'")
    self.assert_refused("run layer.hlo --signature f", "layer.hlo is not a SavedModel")
    for file in "model", "model/saved_model.pb":
      self.assert_refused(f"run {file} -o model/variables/variables.index", "also an input")
    self.write("model.keras", b"PK\x03\x04")
    os.remove("model/variables/variables.index")
    for command in "run {}", "explain {}", "profile {}", "compile {} --emit library --name n -o c":
      self.assert_refused(command.format("model.keras"), r"^model.keras: .*model.export\(folder\)")
      missing = "^model/variables/variables.index: the file is missing"
      self.assert_refused(command.format("model --signature read"), missing)

  def test_a_frozen_graph_may_have_a_saved_models_name(self):
    graph = pathlib.Path(__file__).parents[2] / "examples/dense_layer.pbtxt"
    self.write("saved_model.pbtxt", graph.read_text())
    self.assertStartsWith(self.succeed("run saved_model.pbtxt"), "y:0")


if __name__ == "__main__":
  absltest.main()
