"""SavedModels that TensorFlow wrote. record_saved_models.py remakes the stored ones."""

import concurrent.futures
import contextlib
import os
import pathlib
import re
import shutil
import tempfile
import warnings

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox import framework as hf
from hlox.framework.importer import saved_model_pb2
from hlox.framework.importer.graph_pb2 import TensorProto
from hlox.tests.framework import recordings

STORED = recordings.load(recordings.MODELS)
INDEX, DATA = "variables/variables.index", "variables/variables.data-00000-of-00001"


def ops_of(model):
  graph = model.session.graph
  return {node.op for body in (graph, *graph.functions.values()) for node in body.nodes}


class SavedModelTest(parameterized.TestCase):
  def folder(self, name):
    return recordings.write_model(name, self.enter_context(tempfile.TemporaryDirectory()))

  def assert_refused(self, path, message, **options):
    with self.assertRaisesRegex(hf.errors.OpError, message):
      hf.load_saved_model(path, **options)

  def assert_matches(self, model, name):
    for signature, inputs, outputs in STORED[name]["calls"]:
      if outputs is None:
        with self.assertRaisesRegex(hf.errors.InvalidArgumentError, "node '"):
          model.signatures[signature](**inputs)
        continue
      found = model.signatures[signature](**inputs)
      self.assertCountEqual(found, outputs)
      for key, want in outputs.items():
        recordings.assert_same(found[key], want)

  @parameterized.parameters(*STORED)
  def test_matches_tensorflow_and_no_cluster_fails(self, name):
    self.enter_context(warnings.catch_warnings(action="error"))
    with hf.load_saved_model(self.folder(name)) as model:
      self.assert_matches(model, name)

  @parameterized.parameters("recurrent", "stateful", "old_builder")
  def test_matches_uncompiled(self, name):
    self.assert_matches(hf.load_saved_model(self.folder(name), auto_jit=False), name)

  @parameterized.parameters("image", "recurrent", "compiled_function", "old_simple_save", "sharded")
  def test_variables_that_nothing_writes_are_constants(self, name):
    model = hf.load_saved_model(self.folder(name))
    self.assertNoCommonElements(ops_of(model), ["VarHandleOp", "ReadVariableOp", "ResourceGather"])

  def test_only_written_variables_remain_and_each_load_has_its_own(self):
    folder = self.folder("stateful")
    first, second = hf.load_saved_model(folder), hf.load_saved_model(folder)
    self.assertLen([x for x in first.session.graph.nodes if x.op == "VarHandleOp"], 1)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
      list(pool.map(first.signatures["add"], [[1, 2]] * 40))
    self.assertEqual(first.signatures["read"](0)["y"].tolist(), [81, 42])
    self.assertEqual(second.signatures["read"](0)["y"].tolist(), [1, 2])

  def test_a_session_uses_the_weights_where_they_were_read(self):
    model = hf.load_saved_model(self.folder("sharded"))
    (weights,) = (x for x in model.session.graph.nodes if np.shape(x.attrs.get("value")) == (70, 2))
    model.session.run(weights.name + ":0")
    weights.attrs["value"].base.flags.writeable = True
    weights.attrs["value"].base[:] = 0
    self.assertFalse(model.session.run(weights.name + ":0").any())

  def test_needs_its_files_only_while_it_loads(self):
    folder = self.folder("text")
    with contextlib.chdir(folder):
      model = hf.load_saved_model("saved_model.pb")
    shutil.rmtree(folder / "assets")
    shutil.rmtree(folder / "variables")
    self.assert_matches(model, "text")

  def test_a_signature_describes_itself_and_checks_its_arguments(self):
    serve = hf.load_saved_model(self.folder("old_simple_save")).signatures["serving_default"]
    self.assertEqual(repr(serve), "serving_default(images: float32[?,2]) -> (scores: float32[?,2])")
    self.assertEqual(serve.inputs["images"], ("x:0", hf.float32, (None, 2)))
    self.assertRaisesRegex(TypeError, "needs the input 'images'", serve)
    self.assertRaisesRegex(TypeError, "has no input 'x'", serve, x=1)
    self.assertRaisesRegex(TypeError, "by name", serve, 1, 2)
    self.assertRaisesRegex(hf.errors.InvalidArgumentError, r"float32\[\?,2\]", serve, [1])

  def test_tags_choose_the_graph(self):
    folder = self.folder("old_builder")
    self.assertEmpty(hf.load_saved_model(folder, tags=["train"]).signatures)
    self.assert_refused(folder, r"there are \['train'\] and \['serve'\]", tags="gpu")

  @parameterized.parameters("saved_model.pb", INDEX, DATA, "assets/words.txt")
  def test_a_missing_file_is_named(self, part):
    folder = self.folder("text")
    (folder / part).unlink()
    self.assert_refused(folder, f"^{re.escape(str(folder / part))}: the file is missing")

  @parameterized.product(part=["saved_model.pb", INDEX, DATA], kept=[0, 3, 30])
  def test_a_truncated_file_is_named(self, part, kept):
    folder = self.folder("text")
    os.truncate(folder / part, kept)
    self.assert_refused(folder, f"^{re.escape(str(folder / part))}: .*(truncated|empty)")

  @parameterized.parameters((INDEX, 20), (DATA, 3))
  def test_a_changed_bit_is_found(self, part, place):
    path = self.folder("text") / part
    data = bytearray(path.read_bytes())
    data[place] ^= 1
    path.write_bytes(data)
    self.assert_refused(path.parents[1], f"^{re.escape(str(path))}: .*checksum")

  def test_other_mistakes(self):
    folder = self.folder("image")
    shutil.copytree(self.folder("sharded") / "variables", folder / "variables", dirs_exist_ok=True)
    self.assert_refused(folder, "variables.index: .*another model's")
    (folder / INDEX).write_text("version https://git-lfs.github.com/spec/v1\n")
    self.assert_refused(folder, "variables.index: .*git lfs pull")
    with self.assertRaisesRegex(hf.errors.InvalidArgumentError, "use load_saved_model"):
      hf.load_graph_def(folder / "saved_model.pb")
    self.assert_refused(folder / "nothing", "no such file or folder")
    versions = pathlib.Path(self.enter_context(tempfile.TemporaryDirectory()))
    recordings.write_model("image", versions / "7")
    self.assert_refused(versions, "/7 has one")
    for name, data in {"model.keras": b"PK\x03\x04", "model.h5": b"\x89HDF\r\n"}.items():
      (versions / name).write_bytes(data)
      self.assert_refused(versions / name, r"model\.export\(folder\)")

  def edited(self, name, edit):
    path = self.folder(name) / "saved_model.pb"
    proto = saved_model_pb2.SavedModel.FromString(path.read_bytes())
    edit(proto.meta_graphs[0])
    path.write_bytes(proto.SerializeToString())
    return path

  def test_an_asset_must_be_inside_the_folder(self):
    def edit(meta):
      meta.asset_file_def[0].filename = "../saved_model.pb"

    self.assert_refused(self.edited("text", edit), "outside the model's folder")

  def test_an_input_may_have_a_default(self):
    def edit(meta):
      meta.signature_def["read"].defaults["n"].MergeFrom(TensorProto(dtype=3, int_val=[1]))

    self.assertEqual(
      hf.load_saved_model(self.edited("stateful", edit)).signatures["read"]()["name"], b""
    )

  def test_an_unknown_op_fails_only_the_signature_that_needs_it(self):
    def edit(meta):
      for function in meta.graph_def.library.function:
        for node in function.node_def:
          node.op = "Frob" if node.op == "LookupTableInsertV2" else node.op

    signatures = hf.load_saved_model(self.edited("stateful", edit)).signatures
    self.assertEqual(signatures["read"](0)["name"], b"zero")
    with self.assertRaisesRegex(hf.errors.InvalidArgumentError, "unknown op 'Frob' in node"):
      signatures["note"](["a"])


if __name__ == "__main__":
  absltest.main()
