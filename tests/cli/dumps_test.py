"""XLA's own dumps, in each of its forms and as editors leave them, give the plain file's result."""

import pathlib
import re

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.tests.cli import case
from hlox.xla.python import xla_client

DUMPS = pathlib.Path(__file__).parents[1] / "hlo/testdata"
BEFORE = (DUMPS / "xla_unoptimized.hlo").read_text()
AFTER = (DUMPS / "xla_optimized.hlo").read_text()


def printed(form):
  def reprint(text):
    options = form()
    options.print_large_constants = True
    return xla_client.XlaComputation.from_hlo_text(text).as_hlo_module().to_string(options)

  return reprint


FORMS = {
  "as_dumped": lambda text: text,
  "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
  "tabs": lambda text: text.replace("  ", "\t").replace(", ", ",\t").replace(" = ", "\t=\t"),
  "comments": lambda text: text.replace("\n", " // }\n").replace(" = ", " /* = { */ = "),
  "no_metadata": lambda text: re.sub(r", metadata=\{[^}]*\}", "", text),
  "short": printed(xla_client._xla.HloPrintOptions.short_parsable),
  "long": printed(xla_client._xla.HloPrintOptions),
  "canonical": printed(xla_client._xla.HloPrintOptions.canonical),
}


class DumpsTest(case.CommandTest):
  def results(self, name, text, backend):
    self.write(name, text)
    self.succeed(f"run {name} --backend {backend} --output y.npz")
    return case.load("y.npz")

  @parameterized.product(form=list(FORMS), optimized=(False, True))
  def test_form(self, form, optimized):
    expected = self.results("plain.hlo", BEFORE, "interpreter")
    actual = self.results("módule#1.txt.pb", FORMS[form](AFTER if optimized else BEFORE), "cpu")
    for got, want in zip(actual, expected, strict=True):
      np.testing.assert_allclose(got, want, rtol=1e-5)

  def test_constant_that_was_left_out(self):
    self.write("cut.hlo", "ENTRY e {\n  ROOT c = f32[20]{0} constant({...})\n}")
    self.assert_refused("run cut.hlo", r"^cut.hlo:2:.*\{\.\.\.\}.*large_constants")


if __name__ == "__main__":
  absltest.main()
