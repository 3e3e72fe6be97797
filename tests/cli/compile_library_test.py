"""`hlox compile --emit library`. tests/c_library has what the libraries do."""

import os
import pathlib
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.tests.c_library import case as libraries
from hlox.tests.cli import case
from hlox.xla.python import xla_client

_LIBRARY = "--emit library --name layer --output out/new"
_LOOK_UP = """
node { name: "table" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
       attr { key: "shape" value { shape { dim { size: -1 } } } } }
node { name: "ids" op: "Placeholder" attr { key: "dtype" value { type: DT_INT32 } }
       attr { key: "shape" value { shape { dim { size: -1 } } } } }
node { name: "rows" op: "Gather" input: ["table", "ids"]
       attr { key: "Tparams" value { type: DT_FLOAT } }
       attr { key: "Tindices" value { type: DT_INT32 } } }
"""


class CompileLibraryTest(case.CommandTest):
  def test_writes_three_files_from_text_or_an_executable(self):
    self.succeed("compile layer.hlo --output layer.hlox")
    for name, file in (("text", "layer.hlo"), ("stored", "layer.hlox")):
      out = self.succeed(f"compile {file} --emit library --name {name} --output {name}/lib")
      self.assertIn(f"wrote {name}/lib/lib{name}.so", out)
      self.assertCountEqual(
        os.listdir(f"{name}/lib"), [f"{name}.h", f"lib{name}.so", f"lib{name}.a"]
      )
      model = libraries.Model(pathlib.Path(name, "lib").absolute(), name)
      np.testing.assert_equal(model(self.arrays, self.expected), self.expected)

  def test_a_graph_takes_any_batch_and_keeps_its_checks(self):
    self.write("look_up.pbtxt", _LOOK_UP)
    self.succeed("compile look_up.pbtxt --emit library --name look_up --output .")
    model = libraries.Model(pathlib.Path.cwd(), "look_up")
    self.assertRegex(
      model.header, r"look_up_OUTPUT_rows = 0, /\* rows: f32.*\n  look_up_OUTPUTS = 1"
    )
    table = np.float32([5, 6, 7])
    for ids in (np.int32([2]), np.int32([1, 0, 1, 2])):
      np.testing.assert_equal(model([table, ids], [table[ids]], [3, len(ids)]), [table[ids]])
    with self.assertRaisesRegex(libraries.RunError, r"'rows'.* 9 .*\[0, 3\)"):
      model([table, np.int32([0, 9])], [table[:2]], [3, 2])

  def test_equal_weights_are_inside_once_and_builds_repeat(self):
    ops, builder = xla_client.ops, xla_client.XlaBuilder("twice")
    table, at = (
      np.arange(1e6, dtype=np.float32),
      ops.Parameter(builder, 0, xla_client.Shape("s32[]")),
    )
    ops.Tuple(builder, [ops.DynamicSlice(ops.Constant(builder, table), [at], [n]) for n in (1, 2)])
    self.write("twice.pb", builder.build().as_serialized_hlo_module_proto())
    for folder in "ab":
      self.succeed(f"compile twice.pb --emit library --name twice --output {folder}")
    for name in ("libtwice.so", "libtwice.a"):
      first, second = (pathlib.Path(folder, name).read_bytes() for folder in "ab")
      self.assertBetween(len(first), table.nbytes, 1.1 * table.nbytes)
      self.assertTrue(first == second)

  @parameterized.parameters(
    ("layer.hlo --emit library --output out", "needs --name"),
    ("layer.hlo --name a --output out", "--name is only for --emit library"),
    ("layer.hlo --cpu x86-64 --output out", "--cpu is only for --emit library"),
    (f"layer.hlo {_LIBRARY} --name ../a", "name is a letter .*, not '../a'"),
    (f"layer.hlo {_LIBRARY} --name timer", "would hide a part of the system's"),
    (f"layer.hlo {_LIBRARY} --name m", "would hide a part of the system's"),
    (f"layer.hlo {_LIBRARY} --cpu pentium", "must be one of native.*, but is 'pentium'"),
    (f"layer.hlo {_LIBRARY} --backend gpu", "runs on the CPU"),
    (f"layer.hlo {_LIBRARY} --output -", "must be a folder"),
    (f"layer.hlo {_LIBRARY} --output x.npz", "must be a folder"),
    (f"layer.hlo {_LIBRARY} --output x.npz/a", "x.npz/a: cannot write: not a directory"),
    (f"layer.h {_LIBRARY} --output .", "also an input"),
  )
  def test_refuses_bad_options(self, arguments, message):
    self.write("layer.h", case.DENSE_LAYER)
    self.assert_refused(f"compile {arguments}", message)
    self.assertFalse(os.path.exists("out"))

  @parameterized.parameters(
    ('custom-call(x), custom_call_target="xla_ffi_python_cpu_callback"', "a callback into Python"),
    ('custom-call(x), custom_call_target="mine"', "the custom call 'mine'"),
    (
      "collective-permute(x), source_target_pairs={{0,0}}",
      "collective-permute needs other devices",
    ),
    ("copy(x) t = token[] after-all() o = token[] outfeed(x, t)", "outfeed needs a host"),
  )
  def test_refuses_by_name_what_needs_a_host(self, op, message):
    self.write("p.hlo", f"ENTRY e {{ x = f32[4] parameter(0) y = f32[4] {op} }}")
    self.assert_refused(f"compile p.hlo {_LIBRARY}", f"^p.hlo: [yo] cannot be part .*{message}")
    self.assertFalse(os.path.exists("out"))

  @parameterized.parameters(("/absent/cc", "needs a C compiler"), ("false", "false failed"))
  def test_a_failed_link_leaves_what_was_there(self, compiler, message):
    with mock.patch.dict(os.environ, CC=compiler):
      self.assert_refused(f"compile layer.hlo {_LIBRARY}", message)
      self.assertFalse(os.path.exists("out"))
      self.write("liblayer.so", "older")
      self.assert_refused(f"compile layer.hlo {_LIBRARY} --output .", message)
    self.assertCountEqual(os.listdir(), ["layer.hlo", "x.npz", "liblayer.so"])


if __name__ == "__main__":
  absltest.main()
