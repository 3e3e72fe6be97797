"""`hlox compile`, and running what it writes."""

import pathlib

from absl.testing import absltest
from absl.testing import parameterized

from hlox.tests.cli import case


class CompileTest(case.CommandTest):
  @parameterized.parameters(("cpu", "interpreter"), ("interpreter", "cpu"))
  def test_stored_executable(self, backend, other):
    out = self.succeed(f"compile layer.hlo --output stored.txt --backend {backend}")
    self.assertIn(f"executable, {pathlib.Path('stored.txt').stat().st_size:,} bytes", out)
    self.assertIn(f"loaded for {backend}", self.assert_computes_the_layer("stored.txt --check"))
    out = self.assert_computes_the_layer(f"stored.txt --backend {other}")
    self.assertIn(f"compiled for {other}", out)

  def test_optimised_hlo_runs(self):
    self.succeed("compile layer.hlo --emit hlo --output optimised.hlo")
    self.assertStartsWith(pathlib.Path("optimised.hlo").read_text(), "HloModule dense_layer")
    self.assert_computes_the_layer("optimised.hlo")

  @parameterized.parameters(
    ("llvm", r'define [^\n]*@"?hlox_entry'),
    ("asm", r"hlox_entry:"),
    ("dot", r'^digraph "dense_layer" \{'),
  )
  def test_emit_to_standard_output(self, form, pattern):
    out = self.succeed(f"compile layer.hlo --emit {form} --output -")
    self.assertRegex(out, pattern)
    self.assertNotIn("wrote", out)

  @parameterized.parameters(
    ("ptx", r"(?s)\.target sm_90.*\.entry "),
    ("llvm", r"define ptx_kernel"),
    ("hlo", r"(?s)^HloModule dense_layer.* fusion\("),
  )
  def test_emit_for_a_gpu_that_is_not_there(self, form, pattern):
    out = self.succeed(f"compile layer.hlo --backend gpu --emit {form} --output out")
    self.assertIn("compiled for gpu", out)
    self.assertRegex(pathlib.Path("out").read_text(), pattern)

  def test_stored_for_a_gpu_that_is_not_there(self):
    self.succeed("compile layer.hlo --backend gpu --output stored")
    self.assertIn(".entry ", self.succeed("compile stored --emit ptx --output -"))
    self.assertIn("compiled for cpu", self.assert_computes_the_layer("stored --backend cpu"))

  def test_the_cpu_has_no_ptx(self):
    self.assert_refused(
      "compile layer.hlo --emit ptx --output out", "generates no PTX; add --backend gpu"
    )

  def test_the_interpreter_has_no_assembly(self):
    self.assert_refused(
      "compile layer.hlo --emit asm --backend interpreter --output out",
      "--emit asm: the interpreter back end generates no assembly",
    )

  @parameterized.named_parameters(
    ("cut_short", lambda data: data[: len(data) // 2]),
    ("one_bit_changed", lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:]),
  )
  def test_damaged_executable(self, damage):
    self.succeed("compile layer.hlo --output stored --backend interpreter")
    self.write("stored", damage(pathlib.Path("stored").read_bytes()))
    self.assert_refused("run stored --output y.npz", "^stored: .*(damaged|checksum)")


if __name__ == "__main__":
  absltest.main()
