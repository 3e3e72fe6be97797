import pathlib
import tempfile

from absl.testing import absltest

from hlox.xla.hlo.emitter import make
from hlox.xla.passes import rewrite
from hlox.xla.passes import runner
from hlox.xla.passes import testing
from hlox.xla.passes.options import Options

_TEXT = "x = f32[2] parameter(0); r = f32[2] negate(x)"


def _wrap_in_abs(module):
  return rewrite.rewrite_module(module, lambda i: make.op("abs", i) if i.operands else None)


def _break_shapes(module):
  return rewrite.rewrite_module(
    module, lambda i: i.clone(i.operands, i.shape.with_dims([3])) if i.operands else None
  )


def _run(passes, **options):
  return testing.formula(runner.run(passes, testing.parse(_TEXT), Options(**options)).entry)


_OPTIONAL = runner.Pass("wrap", _wrap_in_abs)
_REQUIRED = runner.Pass("wrap", _wrap_in_abs, required=True)


class RunnerTest(absltest.TestCase):
  def test_optional_passes_can_be_left_out(self):
    self.assertEqual(_run([_OPTIONAL]), "abs(negate(x))")
    self.assertEqual(_run([_OPTIONAL], disabled_passes=frozenset({"wrap"})), "negate(x)")
    self.assertEqual(_run([_OPTIONAL], optimization_level=0), "negate(x)")

  def test_required_passes_cannot(self):
    self.assertEqual(_run([_REQUIRED], optimization_level=0), "abs(negate(x))")
    with self.assertRaisesRegex(ValueError, "'wrap' is required"):
      _run([_REQUIRED], disabled_passes=frozenset({"wrap"}))

  def test_a_pass_is_not_run_on_its_own_result(self):
    self.assertEqual(_run([_OPTIONAL, _OPTIONAL]), "abs(negate(x))")

  def test_names_the_pass_at_fault(self):
    with self.assertRaisesRegex(runner.PassError, "the pass 'break' made invalid HLO.*negate"):
      _run([runner.Pass("break", _break_shapes), _OPTIONAL], verify=True)

  def test_dumps_each_change(self):
    with tempfile.TemporaryDirectory() as folder:
      _run([runner.Pass("idle", lambda module: module), _OPTIONAL], dump_to=folder)
      dumps = {path.name: path.read_text() for path in pathlib.Path(folder).iterdir()}
    self.assertCountEqual(dumps, ["test.hlo.00.input.hlo", "test.hlo.02.wrap.hlo"])
    self.assertIn("abs(", dumps["test.hlo.02.wrap.hlo"])


if __name__ == "__main__":
  absltest.main()
