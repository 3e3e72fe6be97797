"""Ops on strings, tables and old arrays. record_host_ops.py remakes the stored graphs."""

import contextlib
import os
import tempfile
import warnings

from absl.testing import absltest
from absl.testing import parameterized

from hlox import framework as hf
from hlox.tests.framework import recordings

STORED = recordings.load(recordings.OPS)


@contextlib.contextmanager
def capturing(descriptor, found):
  """Kernels write to the process's streams, and not to Python's."""
  original = os.dup(descriptor)
  with tempfile.TemporaryFile("w+") as file:
    os.dup2(file.fileno(), descriptor)
    try:
      yield
    finally:
      os.dup2(original, descriptor)
      os.close(original)
    file.seek(0)
    found.append(file.read())


class HostOpsTest(parameterized.TestCase):
  @parameterized.parameters(*STORED)
  def test_gives_tensorflows_values_or_refuses_as_it_does(self, name):
    self.enter_context(warnings.catch_warnings(action="error"))
    for number, (graph, feeds, fetches, outputs) in enumerate(STORED[name]):
      with self.subTest(number), hf.Session(hf.load_graph_def(graph)) as session:
        if outputs is None:
          with self.assertRaisesRegex(hf.errors.OpError, "node '"):
            session.run(fetches, feeds)
        else:
          for got, want in zip(session.run(fetches, feeds), outputs, strict=True):
            recordings.assert_same(got, want)

  def test_printing(self):
    with hf.Graph().as_default():
      x = hf.constant([1.5, 2, 3, 4])
      y = hf.raw_ops.Print(input=x, data=[x, hf.constant("a")], message="x: ", first_n=2)
      line = hf.raw_ops.StringFormat(inputs=[x], template="is %s", summarize=1)
      to_stdout = hf.raw_ops.PrintV2(input=line, output_stream="stdout", end="!")
      to_file = hf.raw_ops.PrintV2(input=line, output_stream="file://printed")
      session, printed = hf.Session(), []
    with capturing(1, printed), capturing(2, printed):
      results = [session.run([y, to_stdout])[0].tolist() for _ in range(3)]
    self.assertEqual(results, [[1.5, 2, 3, 4]] * 3)
    self.assertEqual(printed, ["x: [1.5 2 3...][a]\n" * 2, "is [1.5 ... 4]!" * 3])
    with self.assertRaisesRegex(hf.errors.InvalidArgumentError, "not to 'file://printed'"):
      session.run(to_file)

  def test_a_table_is_no_variable_and_must_be_filled(self):
    with hf.Graph().as_default():
      table = hf.raw_ops.HashTableV2(key_dtype=hf.int32, value_dtype=hf.int32)
      for handle, message in (table, "not initialized"), (hf.Variable(1).handle, "not that of a"):
        found = hf.raw_ops.LookupTableFindV2(table_handle=handle, keys=[1], default_value=0)
        with self.assertRaisesRegex(hf.errors.OpError, message):
          hf.Session().run(found)


if __name__ == "__main__":
  absltest.main()
