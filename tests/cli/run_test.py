"""`hlox run` on good input."""

import pathlib
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.cli import program
from hlox.tests.cli import case
from hlox.xla.hlo import element_type as et
from hlox.xla.python import xla_client

TEXT = case.DENSE_LAYER


class RunTest(case.CommandTest):
  @parameterized.parameters("cpu", "interpreter")
  def test_results_and_summary(self, backend):
    out = self.assert_computes_the_layer(f"layer.hlo --backend {backend} --check --repeat 3")
    y, sums = self.expected
    lines = out.splitlines()
    self.assertEqual(lines[0], f"result 0  f32[4,16]  min 0, max {y.max():g}, mean {y.mean():g}")
    self.assertEqual(lines[1], f"result 1  f32[4]     {sums.astype(int).tolist()}")
    self.assertRegex(lines[2], rf"^compiled for {backend} in [\d.]+ [mu]?s$")
    self.assertStartsWith(lines[3], "ran 3 times: median ")
    self.assertEqual(lines[4:], ["check: agrees with the interpreter"])

  @parameterized.named_parameters(
    ("byte_order_mark", TEXT.encode("utf-8-sig")),
    ("windows", TEXT.replace("\n", "\r\n").encode("utf-16")),
    ("utf16_without_a_mark", TEXT.encode("utf-16-be")),
    ("carriage_returns", TEXT.replace("\n", "\r").encode()),
    ("latin1_comment", f"// caf\xe9\n{TEXT}".encode("latin-1")),
    ("terminal_colours", TEXT.replace("ROOT", "\x1b[1;32mROOT\x1b[0m").encode()),
    ("starts_as_a_proto_does", f"\n\n{TEXT}".encode()),
  )
  def test_text_however_it_was_saved(self, data):
    self.write("layer.pb", data)
    self.assert_computes_the_layer("layer.pb --backend interpreter")

  def test_proto_whatever_its_name(self):
    computation = xla_client.XlaComputation.from_hlo_text(TEXT)
    self.write("proto.hlo", computation.as_serialized_hlo_module_proto())
    self.assert_computes_the_layer("proto.hlo")

  def test_inputs_in_several_files_and_orders(self):
    x, weights, bias = self.arrays
    np.save("x.npy", np.asfortranarray(x))
    np.savez_compressed("rest.npz", weights.astype(">f4"), bias)
    self.assert_computes_the_layer("layer.hlo", inputs="x.npy --inputs rest.npz")

  @parameterized.parameters(
    ("x", "y", ""),
    ("x.1", "y.2", ""),
    ("Arg_0.1", "Arg_1.2", ', metadata={{op_name="{}"}}'),
    ("x", "x.1", ', metadata={{op_name="{}"}}'),
  )
  def test_arrays_named_after_parameters_go_by_name(self, x, y, metadata):
    self.write(
      "minus.hlo",
      f"""ENTRY e {{
        {x} = f32[] parameter(0){metadata.format("x")}
        {y} = f32[] parameter(1){metadata.format("y")}
        ROOT difference = f32[] subtract({x}, {y})
      }}""",
    )
    one, ten = np.float32([1, 10])
    for arrays, expected in [({"y": one, "x": ten}, 9), ({"b": one, "a": ten}, -9)]:
      np.savez("in.npz", **arrays)
      self.succeed("run minus.hlo --inputs in.npz --output out.npy")
      self.assertEqual(np.load("out.npy"), expected)

  def test_output_to_a_device(self):
    self.assertStartsWith(self.succeed("run layer.hlo --output /dev/null"), "result 0")

  def test_random_inputs_follow_the_seed(self):
    for name, seed in [("a", ""), ("b", "--seed 0"), ("c", "--seed 1")]:
      self.succeed(f"run layer.hlo --backend interpreter --output {name}.npz {seed}")
    np.testing.assert_equal(case.load("a.npz"), case.load("b.npz"))
    self.assertFalse(np.array_equal(case.load("a.npz")[0], case.load("c.npz")[0]))

  @parameterized.parameters(kind.name for kind in et.ARRAY_TYPES)
  def test_every_type_survives_files(self, name):
    dtype = et.BY_NAME[name].dtype
    self.write(
      "flip.hlo",
      f"ENTRY e {{\n x = {name}[20] parameter(0)\n y = {name}[20] reverse(x), dimensions={{0}}\n}}",
    )
    self.succeed("run flip.hlo --backend interpreter --check --output random.npz")
    values = case.load("random.npz")[0].view(dtype)
    self.assertGreater(len(np.unique(values.astype(np.complex128))), 1)
    self.assertTrue(np.isfinite(values.astype(np.complex128)).all())
    np.savez("typed.npz", values)
    for source in ("random.npz", "typed.npz"):
      self.succeed(f"run flip.hlo --backend interpreter --inputs {source} --output y.npy")
      self.assertEqual(np.load("y.npy").tobytes(), values[::-1].tobytes())

  @parameterized.parameters("cpu", "interpreter")
  def test_tuples_tokens_layouts_and_empty_arrays(self, backend):
    self.write(
      "nested.hlo",
      """ENTRY e {
        p = (f32[2,3]{0,1}, token[], (s32[], f32[0])) parameter(0)
        t = token[] parameter(1)
        x = f32[2,3]{0,1} get-tuple-element(p), index=0
        rest = (s32[], f32[0]) get-tuple-element(p), index=2
        y = f32[2,3]{0,1} negate(x)
        ROOT r = ((s32[], f32[0]), token[], f32[2,3]{0,1}) tuple(rest, t, y)
      }""",
    )
    x, empty = np.arange(6, dtype=np.float32).reshape(2, 3), np.float32([])
    np.savez("x.npz", x, np.int32(7), empty)
    self.succeed(f"run nested.hlo --backend {backend} --inputs x.npz --output y.npz --check")
    np.testing.assert_equal(case.load("y.npz"), [7, empty, -x])

  def test_each_repeat_of_a_donating_program_starts_afresh(self):
    self.write(
      "double.hlo",
      """HloModule m, input_output_alias={ {}: (0, {}, must-alias) }
      ENTRY e {
        x = f32[64] parameter(0)
        ROOT y = f32[64] add(x, x)
      }""",
    )
    np.save("x.npy", np.ones(64, np.float32))
    self.succeed("run double.hlo --inputs x.npy --repeat 3 --check --output y.npy")
    np.testing.assert_equal(np.load("y.npy"), 2)

  def test_check_catches_a_wrong_back_end(self):
    wrong = xla_client.XlaComputation.from_hlo_text(TEXT.replace("maximum", "minimum"))
    self.write("y.npz", "old")

    def miscompile(self, backend):
      return backend.compile(wrong if backend.platform == "cpu" else self.computation)

    with mock.patch.object(program.Program, "compile", miscompile):
      outcome = self.hlox("run layer.hlo --check --output y.npz")
    self.assertEqual(outcome.status, 1)
    self.assertStartsWith(outcome.err, "check: result 0 differs from the interpreter's in 64 of 64")
    self.assertEqual(pathlib.Path("y.npz").read_text(), "old")

  @parameterized.parameters("run", "profile --repeat 1")
  def test_fills_constants_that_were_left_out_only_if_asked(self, command):
    pair = "(f32[99], s32[2]) constant(({...}, {1, 2}))"
    self.write(
      "cut.hlo",
      f"ENTRY e {{\n a = f32[99] constant({{...}})\n b = {pair}\n"
      " ROOT t = (f32[99], (f32[99], s32[2])) tuple(a, b) }",
    )
    self.assert_refused(f"{command} cut.hlo", "left out as .*--fill-constants")
    outcome = self.hlox(f"{command} cut.hlo --fill-constants")
    self.assertEqual(outcome.status, 0)
    self.assertRegex(outcome.err, r"^note: cut.hlo leaves out 2 constants as .* \(seed 0\)")

  def test_filled_constants_follow_the_seed(self):
    self.write("cut.hlo", "ENTRY e { ROOT a = f32[99] constant({...}) }")
    for name, seed in ("a", 1), ("b", 1), ("c", 2):
      self.assertEqual(
        self.hlox(f"run cut.hlo --fill-constants --seed {seed} --check -o {name}.npy").status, 0
      )
    np.testing.assert_equal(np.load("a.npy"), np.load("b.npy"))
    self.assertLen({*np.load("a.npy"), *np.load("c.npy")}, 198)


if __name__ == "__main__":
  absltest.main()
