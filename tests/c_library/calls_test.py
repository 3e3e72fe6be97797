"""A library gives right results however it is called, or says what is wrong with the call."""

import concurrent.futures
import dataclasses
import os
import re
import subprocess
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.tests.c_library import case
from hlox.xla.backends.cpu import host
from hlox.xla.c_library import library
from hlox.xla.python import xla_client

_SUM_AND_REVERSE = """
  x = f32[1000] parameter(0)
  y = f32[1000] parameter(1)
  sum = f32[1000] add(x, y)
  back = f32[1000] reverse(x), dimensions={0}
  ROOT both = (f32[1000], f32[1000]) tuple(sum, back)
"""
_EVERY_FAMILY = """
less { a = f32[] parameter(0) b = f32[] parameter(1) ROOT c = pred[] compare(a, b), direction=LT }
add { a = f32[] parameter(0) b = f32[] parameter(1) ROOT c = f32[] add(a, b) }
ENTRY e {
  x = f32[200,200] parameter(0)
  gram = f32[200,200] dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={1}
  factor = f32[200,200] cholesky(gram), lower=true
  sorted = f32[200,200] sort(x), dimensions={1}, to_apply=less
  best = (f32[200,3], s32[200,3]) topk(x), k=3, largest=true
  spectrum = c64[200,101] fft(x), fft_type=RFFT, fft_length={200}
  rest = f32[200,200] remainder(x, gram)
  ROOT all = (f32[200,200], f32[200,200], (f32[200,3], s32[200,3]), c64[200,101], f32[200,200])
    tuple(factor, sorted, best, spectrum, rest)
}
"""


class CallsTest(case.LibraryTest):
  def test_agrees_with_the_runtime_and_shows_only_its_own_symbols(self):
    x = self.normal(200, 200) + 50 * np.eye(200, dtype=np.float32)
    client, computation = xla_client.get_local_backend("cpu"), case.parse(_EVERY_FAMILY)
    expected = xla_client.execute_with_python_values(client.compile(computation), [x], client)
    model = self.make(computation)
    for threads in (0, 1, 3):
      np.testing.assert_equal(model([x], expected, threads=threads), expected)
    for kind, file in (("-g", f"lib{model.name}.a"), ("-D", f"lib{model.name}.so")):
      listing = subprocess.check_output(
        ["nm", kind, "--defined-only", self.folder / file], text=True
      )
      symbols = re.findall(r"(?m)^\w+ \w (.*)$", listing)
      self.assertLen(symbols, 6)
      self.assertEqual([s for s in symbols if not s.startswith(f"{model.name}_")], [])

  @parameterized.parameters(*(cpu for cpu, m in library.CPUS.items() if host.can_run(m)))
  def test_each_level_of_processor(self, cpu):
    x, weights = self.normal(48, 300), self.normal(300, 500) / 20
    expected = np.tanh(x @ weights)
    model = self.make(case.dense_layer(weights), cpu=cpu)
    np.testing.assert_allclose(model([x], [expected])[0], expected, atol=1e-5)
    self.assertIn(f"for {cpu} processors", model.header)

  def test_a_processor_without_its_instructions_is_refused(self):
    rare = dataclasses.replace(host.host_machine(), features=host.host_machine().features | {"lwp"})
    with mock.patch.object(host, "host_machine", return_value=rare):
      model = self.make(_SUM_AND_REVERSE)
    self.assertIsNone(model.create(0))
    self.assertEndsWith(model.error(None), b"this processor lacks: lwp")
    self.assertEqual(model.output_bytes(None, 0), -1)

  def test_arrays_may_be_anywhere(self):
    model = self.make(_SUM_AND_REVERSE)
    session, x, y = self.session(model), self.normal(1000), self.normal(1000)
    for offset in (0, 1, 4, 32):
      inputs, outputs = ([case.placed(a, offset) for a in (x, y)] for _ in range(2))
      np.testing.assert_equal(model.call(session, inputs, outputs), [x + y, x[::-1]])
      np.testing.assert_equal(inputs, [x, y])
      np.testing.assert_equal(model.call(session, inputs, inputs[::-1]), [x + y, x[::-1]])

  def test_wrong_calls_are_errors_that_a_session_outlives(self):
    model = self.make(_SUM_AND_REVERSE, output_names=["sum", "back"])
    session, x, out = self.session(model), self.normal(1000), self.normal(2, 1000)
    for inputs, outputs, message in (
      (None, list(out), r"input 0 \(x\) is NULL"),
      ([x, None], list(out), r"input 1 \(y\) is NULL"),
      ([x, x], None, r"output 0 \(sum\) is NULL"),
      ([x, x], [out[0], out[0, 999:]], r"output 0 \(sum\) overlaps output 1 \(back\)"),
    ):
      self.assertRaisesRegex(case.RunError, message, model.call, session, inputs, outputs)
    np.testing.assert_equal(model.call(session, [x, x], list(out)), [x + x, x[::-1]])
    self.assertEqual(model.error(session), b"")
    self.assertRaisesRegex(case.RunError, "NULL", model.call, None, [x, x], list(out))
    model.destroy(None)
    for threads in (-1, 1 << 30):
      self.assertIsNone(model.create(threads))
      self.assertEndsWith(model.error(None).decode(), f"but is {threads}")
    self.assertEqual([model.input_bytes(None, n) for n in (-1, 0, 1, 2)], [-1, 4000, 4000, -1])

  def test_layouts_tuples_tokens_and_donation_are_not_the_callers_concern(self):
    model = self.make("""HloModule m, input_output_alias={ {0}: (0, {0}, may-alias) }
      ENTRY e {
        p = (s32[2,3]{0,1}, token[], f32[0]) parameter(0)
        x = s32[2,3]{0,1} get-tuple-element(p), index=0
        t = token[] get-tuple-element(p), index=1
        y = s32[2,3]{0,1} negate(x)
        flat = s32[6] bitcast(y)
        ROOT r = (s32[2,3]{0,1}, token[], s32[6], s32[2,3]{0,1}) tuple(y, t, flat, x)
      }""")
    x = np.arange(6, dtype=np.int32).reshape(2, 3)
    expected = [-x, -x.T.ravel(), x.copy()]
    np.testing.assert_equal(model([x, None], expected), expected)
    np.testing.assert_equal(x, expected[2])
    self.assertRegex(model.header, r"_INPUT_p_1 = 1, /\* p.1: f32\[0\], as float")
    self.assertIn("_OUTPUTS = 3", model.header)

  def test_a_program_without_inputs_draws_new_random_numbers(self):
    model = self.make("""a = f32[] constant(0) b = f32[] constant(1)
      ROOT r = f32[100] rng(a, b), distribution=rng_uniform""")
    (first,), (second,) = (model(None, [self.normal(100)]) for _ in range(2))
    self.assertBetween(first.mean(), 0.2, 0.8)
    self.assertNotEqual(first.tolist(), second.tolist())

  def test_a_failed_check_is_an_error(self):
    model = self.make(
      "s = s64[2] parameter(0) y = s64[2] negate(s) ROOT r = (s64[2], s64[2]) tuple(y, s)",
      checks=["node 'a\"é': {value} is no index", "node 'b' failed"],
    )
    status = np.int64([0, 7])
    np.testing.assert_equal(model([status], [status]), [-status])
    for number, message in ((1, "^node 'a\"é': -5 is no index$"), (2, "^node 'b' failed$")):
      self.assertRaisesRegex(case.RunError, message, model, [np.int64([number, -5])], [status])

  def test_sessions_run_at_once_and_free_their_threads(self):
    weights = self.normal(600, 700) / 20
    model, before = self.make(case.dense_layer(weights)), set(os.listdir("/proc/self/task"))
    sessions = [model.create(threads) for threads in (0, 0, 2, 3)]
    workers = set(os.listdir("/proc/self/task")) - before
    requests = [(sessions[n % 4], self.normal(48, 600)) for n in range(40)]

    def serve(request):
      return model.call(request[0], [request[1]], [np.zeros((48, 700), np.float32)])[0]

    with concurrent.futures.ThreadPoolExecutor(6) as pool:
      for (_, x), y in zip(requests, pool.map(serve, requests)):
        np.testing.assert_allclose(y, np.tanh(x @ weights), atol=2e-5)
    for session in sessions:
      model.destroy(session)
    self.assertGreaterEqual(len(workers), 3)
    self.assertNoCommonElements(workers, os.listdir("/proc/self/task"))

  def test_an_input_that_changes_is_read_again(self):
    """Only weights are kept packed."""
    model = self.make("""x = f32[48,600] parameter(0) w = f32[600,700] parameter(1)
      ROOT y = f32[48,700] dot(x, w), lhs_contracting_dims={1}, rhs_contracting_dims={0}""")
    session, x, w = self.session(model), self.normal(48, 600), self.normal(600, 700)
    for _ in range(4):
      w *= -2
      (y,) = model.call(session, [x, w], [self.normal(48, 700)])
      np.testing.assert_allclose(y, x @ w, atol=1e-2)


if __name__ == "__main__":
  absltest.main()
