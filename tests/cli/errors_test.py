"""Bad input gets one line that names the cause, exit status 2, and no change to any file."""

import os
import pathlib
from unittest import mock
import zipfile

from absl.testing import absltest
from absl.testing import parameterized
import ml_dtypes
import numpy as np

from hlox.tests.cli import case
from hlox.xla.python import xla_client

TEXT = case.DENSE_LAYER


class ErrorsTest(case.CommandTest):
  @parameterized.named_parameters(
    ("opcode", TEXT.replace("maximum(", "maximun("), r"^bad:21:17: .*maximun"),
    ("shapes", TEXT.replace("f32[8,16]", "f32[7,16]"), r"^bad:15:23: dot: "),
    ("cut_short", TEXT[:400], r"^bad:\d+:\d+: "),
    ("stray_zero", TEXT.replace("  zero =", "  \0zero ="), r"^bad:19:3: "),
    ("prose", "Hello, world\n", r"^bad:1:\d+: expected "),
    ("empty", "", "^bad: the file is empty"),
    ("blank", " \n", "^bad: the file is empty"),
    ("junk", np.random.default_rng(0).bytes(500), "^bad: .*unknown kind"),
    ("zeros", bytes(100), "^bad: .*unknown kind"),
    ("mlir", "module @jit_f { nonsense }", "^bad: cannot convert StableHLO"),
    ("gzip", b"\x1f\x8b\x08\x00", "^bad: this file is compressed"),
    ("archive", b"PK\x03\x04", "^bad: .*--inputs"),
  )
  def test_bad_program(self, contents, pattern):
    self.write("bad", contents)
    self.assert_refused("run bad --output new.npz", pattern)
    self.assert_refused("compile bad --output x.npz", pattern)

  def test_proto_cut_short(self):
    data = xla_client.XlaComputation.from_hlo_text(TEXT).as_serialized_hlo_module_proto()
    self.write("bad", data[: len(data) // 2])
    self.assert_refused("run bad", "^bad: this file is damaged")

  @parameterized.parameters(
    ("run missing.hlo", "^missing.hlo: cannot read: no such file"),
    ("run .", r"^\./saved_model.pb: the file is missing"),
    ("run layer.hlo --inputs missing.npz", "^missing.npz: cannot read: no such file"),
    ("run layer.hlo --inputs .", r"^\.: cannot read: is a directory"),
    ("run layer.hlo --inputs layer.hlo", "^layer.hlo: not a NumPy .npz or .npy file"),
    ("run layer.hlo --output .", r"^\.: cannot write: it names a folder"),
    ("run layer.hlo --output=", "^'': cannot write: "),
    ("run layer.hlo --output nowhere/y.npz", "cannot write: there is no folder nowhere"),
    ("run layer.hlo --output y.npy", "^y.npy: an .npy file holds one array, not 2"),
    ("run layer.hlo --inputs x.npz --output ./x.npz", "it is also an input"),
    ("compile layer.hlo --output layer.hlo", "it is also an input"),
    ("run layer.hlo --backend abacus", "^--backend: .*abacus.*cpu"),
  )
  def test_bad_path_or_option(self, command, pattern):
    self.assert_refused(command, pattern)

  def test_unwritable_output(self):
    with mock.patch.object(os, "access", return_value=False):  # Permissions don't stop root.
      self.assert_refused("run layer.hlo --output y.npz", "^y.npz: .*folder is not writable")

  @parameterized.parameters("run", "run layer.hlo --repeat 0", "compile layer.hlo", "walk", "")
  def test_bad_usage(self, command):
    outcome = self.hlox(command)
    self.assertEqual(outcome.status, 2)
    self.assertStartsWith(outcome.err, "usage: hlox")

  @parameterized.parameters(
    (np.float32, 15, r"f32\[15\]$"),
    (np.float64, 16, r"f64\[16\]; save it as float32$"),
    (ml_dtypes.bfloat16, 16, r"2-byte untyped \[16\]; save it as float32$"),
    (object, 16, r"object\[16\]; save it as float32$"),
  )
  def test_array_that_does_not_fit(self, dtype, size, found):
    np.savez("bad.npz", *self.arrays[:2], np.zeros(size, dtype))
    self.assert_refused(
      "run layer.hlo --inputs bad.npz --output y.npz",
      rf"^layer.hlo:13:3: parameter 2 \(bias\) is f32\[16\], "
      f"but array 'arr_2' of bad.npz is {found}",
    )

  def test_too_few_arrays(self):
    np.save("one.npy", self.arrays[0])
    self.assert_refused(
      "run layer.hlo --inputs one.npy",
      r"^one.npy: found 1 array, but layer.hlo takes 3: f32\[4,8\], f32\[8,16\], f32\[16\]$",
    )

  def test_names_that_contradict_positions(self):
    x, weights, bias = self.arrays
    np.savez("some.npz", x, weights, bias=bias)  # NumPy writes the named ones first.
    self.assert_refused(
      "run layer.hlo --inputs some.npz",
      r"^array 'bias' of some.npz is named after parameter 2 \(bias\), "
      r"but is in the place of parameter 0 \(x\); name every array, or none$",
    )
    np.savez("two.npz", x=x, bias=bias)
    self.assert_refused("run layer.hlo --inputs two.npz", r"none is named after .*\(weights\)$")
    for name, array in zip(("x", "weights", "bias"), self.arrays):
      np.save(name, array)
    self.assert_refused(
      "run layer.hlo --inputs weights.npy --inputs x.npy --inputs bias.npy",
      "^weights.npy is named after parameter 1 .*reorder or rename the files$",
    )

  @parameterized.parameters(
    ("HLOX_CACHE_MAX_BYTES", "plenty"),
    ("HLOX_CPU", "abacus"),
    ("HLOX_THREADS", "0"),
    ("XLA_FLAGS", "'"),
    ("XLA_FLAGS", "--xla_dump_to=layer.hlo/dump"),
    ("XLA_PYTHON_CLIENT_MEM_FRACTION", "half"),
  )
  def test_bad_variable(self, name, value):
    self.write("graph.pbtxt", 'node { name: "nothing" op: "NoOp" }')
    commands = ("run layer.hlo", "compile layer.hlo -o out", "profile layer.hlo")
    with mock.patch.dict(os.environ, {"HLOX_CACHE_DIR": "cache", name: value}):
      for command in (*commands, "run graph.pbtxt", "explain graph.pbtxt"):
        self.assert_refused(command, name)

  def test_dump_that_would_replace_the_input(self):
    with mock.patch.dict(os.environ, XLA_FLAGS="--xla_dump_to=."):
      self.succeed("run layer.hlo")
      for dump in pathlib.Path().glob("*.*.hlo"):
        self.assert_refused(f"run {dump}", "is a dump there, which would be lost")

  def test_report_that_would_replace_an_argument_of_a_script(self):
    self.write("script.py", "")
    self.assert_refused("profile --html x.npz script.py --data=x.npz", "it is also an input")

  @parameterized.parameters(
    ("", "all-gather(x), dimensions={0}, replica_groups={{0},{1},{2},{3}}"),
    ("", "collective-permute(x), source_target_pairs={{0,3}}"),
    (", replica_count=2, num_partitions=2", "collective-broadcast(x)"),
  )
  def test_program_for_more_devices(self, header, op):
    self.write(
      "p.hlo", f"HloModule p{header}\nENTRY e {{ x = f32[2] parameter(0) y = f32[2] {op} }}"
    )
    for command in ("run p.hlo", "profile p.hlo", "compile p.hlo -o out"):
      self.assert_refused(command, "^p.hlo: it needs 4 devices, and this command has one")

  @parameterized.named_parameters(
    ("empty", lambda data: b"", "the file is empty"),
    ("cut_short", lambda data: data[:500], "damaged or cut short"),
    ("changed", lambda data: data[:250] + b"\xff" + data[251:], "damaged or cut short"),
  )
  def test_damaged_archive(self, damage, message):
    self.write("x.npz", damage(pathlib.Path("x.npz").read_bytes()))
    self.assert_refused("run layer.hlo --inputs x.npz --output y.npz", f"x.npz.* {message}")

  @parameterized.parameters((20, "damaged .npy header"), (150, "cut short"))
  def test_damaged_array(self, length, message):
    np.savez("two.npz", *self.arrays[:2])
    np.save("bias.npy", self.arrays[2])
    os.truncate("bias.npy", length)
    self.assert_refused(
      "run layer.hlo --inputs two.npz --inputs bias.npy", f"^bias.npy .*{message}"
    )

  def test_archive_of_something_else(self):
    with zipfile.ZipFile("notes.zip", "w") as archive:
      archive.writestr("notes.txt", "hello")
    self.assert_refused("run layer.hlo --inputs notes.zip", "'notes.txt' .* not in NumPy's")

  @parameterized.parameters(
    ("x = f32[1000000,1000000,10] parameter(0)", "its inputs take 37,252.9 GiB"),
    ('x = f32[] custom-call(), custom_call_target="absent"', "absent"),
    ("t = token[] after-all()\n x = (f32[], token[]) infeed(t)", "would wait for an infeed"),
    ("a = f32[] constant(1)\n x = f32[4] rng(a, a), distribution=rng_normal", "--check is imposs"),
  )
  def test_program_that_cannot_run(self, body, message):
    self.write("p.hlo", f"ENTRY e {{\n {body}\n}}")
    self.assert_refused("run p.hlo --check --output y.npz", f"^p.hlo: .*{message}")


if __name__ == "__main__":
  absltest.main()
