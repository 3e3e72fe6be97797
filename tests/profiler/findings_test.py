"""`hlox profile` leads to a fault that is planted in a JAX script, and finds none in sound ones.

Each fault takes most of its script's time, on any machine. profiler/findings tests the thresholds.
"""

import logging
import os
import re
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import jax

from hlox.profiler.convert.summary import Peaks
from hlox.profiler.report import peaks
from hlox.tests.cli import case

os.environ["HLOX_THREADS"] = "2"
jax.config.update("jax_platforms", "hlox")
logging.getLogger("jax").setLevel(logging.WARNING)

_PRELUDE = """
import functools, time
import jax, jax.numpy as jnp, numpy as np
random = np.random.default_rng(0)
def normal(*dims):
  return jax.device_put(random.standard_normal(dims, np.float32))
def repeat(count, function, *arguments):
  for _ in range(count):
    jax.block_until_ready(function(*arguments))
def layers(x):
  for _ in range(12):
    x = jax.nn.softmax(jnp.tanh(x) @ x.T) @ x
  return x
"""
_FAST_MACHINE = Peaks(1000, 100)
_SLOW_MACHINE = Peaks(10, 2)

# Each has the finding's words, and a script in which its line is marked.
_FAULTS = {
  "ragged_batches": (
    r"jit_step was compiled 6 times.* batch\['x'\] went from f32\[20,8\] to f32\[21,8\]",
    """
@jax.jit
def step(scale, batch):
  return scale * layers(batch["x"])
for rows in range(20, 26):
  step(2.0, {"x": normal(rows, 8)})  # HERE
""",
  ),
  "a_static_argument": (
    r"compiled 6 times.* static argument .* constant went from 2.0 to 3.0 at script.py:\d+",
    """
@functools.partial(jax.jit, static_argnums=1)
def step(x, rate):
  return layers(x) * rate
for rate in range(2, 8):
  step(normal(9, 8), float(rate))  # HERE
""",
  ),
  "jit_in_a_loop": (
    r"compiled 6 times.* nothing changed.* jax.jit once",
    """
for _ in range(6):
  jax.jit(lambda x: layers(x))(normal(9, 8))  # HERE
""",
  ),
  "a_growing_array": (
    r"jit_concatenate was compiled \d+ times.* went from f32\[3\] to f32\[6\]",
    """
history = last = normal(3)
for _ in range(60):
  history = jax.lax.concatenate([history, last], 0)  # HERE
""",
  ),
  "a_one_hot_embedding": (
    r"has a one-hot operand.* f32\[1024,4000\].* table\[ids\]",
    """
def loss(table, ids):
  hot = jax.nn.one_hot(ids, 4000)
  x = hot @ table  # HERE
  return jnp.tanh(x).sum()
repeat(20, jax.jit(jax.grad(loss)), normal(4000, 256), np.arange(1024))
""",
  ),
  "a_one_hot_outside_a_loop": (
    r"has a one-hot operand",
    """
def walk(x, order):
  hot = (order[:, None] == jnp.arange(1024)).astype(np.float32)
  step = lambda _, x: hot @ x  # HERE
  return jax.lax.fori_loop(0, 10, step, x)
repeat(6, jax.jit(walk), normal(1024, 512), random.permutation(1024))
""",
  ),
  "a_diagonal_matrix": (
    r"has a diagonal operand.* Scale by",
    """
def scale(v, x):
  return jnp.diag(v) @ x  # HERE
repeat(20, jax.jit(scale), normal(2000), normal(2000, 512))
""",
  ),
  "a_mostly_constant_matrix": (
    r"has a mostly zero operand",
    """
band = np.eye(2000, dtype=np.float32) - np.eye(2000, k=1, dtype=np.float32)
def differences(x):
  return band @ x  # HERE
repeat(20, jax.jit(differences), normal(2000, 512))
""",
  ),
  "a_one_hot_from_numpy": (
    r"has a mostly zero operand.* f32\[1024,3000\]",
    """
hot = jax.device_put(np.eye(1024, 3000, dtype=np.float32)[::-1])
def embed(table, hot):
  return hot @ table  # HERE
repeat(30, jax.jit(embed), normal(3000, 512), hot)
""",
  ),
  "a_scattered_matrix": (
    r"has a mostly zero operand",
    """
def spread(x, rows, columns):
  edges = jnp.zeros((2000, 2000)).at[rows, columns].set(1)
  return edges @ x  # HERE
repeat(20, jax.jit(spread), normal(2000, 512), *random.integers(2000, size=(2, 9000)))
""",
  ),
  "tiny_eager_ops": (
    r"tiny programs were run one at a time",
    """
x = normal(8)
for _ in range(12_000):
  x = jnp.tanh(x) * 0.5 + 1  # HERE
""",
  ),
  "a_slow_loader": (
    r"waiting for Python between runs",
    """
def load():
  time.sleep(0.03)  # HERE
  return np.ones((64, 64), np.float32)
step = jax.jit(lambda x: x @ x)
for _ in range(30):
  step(load())
""",
  ),
  "a_callback": (
    r"waiting for a Python callback.* 10 calls",
    """
def slow(x):
  time.sleep(0.03)
  return x
def step(x):
  return 1 + jax.pure_callback(slow, x, 2 * x)  # HERE
repeat(10, jax.jit(step), normal(8))
""",
  ),
  "a_double": (
    r"jit_step computes in f64",
    """
def step(x, w):
  x = jnp.tanh(x)
  x = x / np.sqrt(np.float64(3))  # HERE
  return jnp.tanh(x @ w) @ w
with jax.enable_x64():
  repeat(15, jax.jit(step), normal(800, 800), normal(800, 800))
""",
  ),
  "one_thread": (
    r"ran on one thread of 2",
    """
windows = dict(dimension_numbers=jax.lax.ScatterDimensionNumbers((1,), (), (0,)))
def walk(bins, starts):  # Each window overlaps others in part, so they go in order.
  return jax.lax.scatter_apply(bins, starts, jnp.sin, update_shape=(300_000, 2), **windows)  # HERE
repeat(20, jax.jit(walk), normal(5), jax.device_put(random.integers(4, size=(300_000, 1))))
""",
  ),
  "under_the_roofline": (
    r"ran at [\d.]+% of this machine's speed",
    """
def euclid(a, b):
  for _ in range(12):
    a, b = b, jax.lax.rem(a, b) | 1  # HERE
  return a
with jax.enable_x64():
  repeat(10, jax.jit(euclid), *jax.device_put([*random.integers(2**62, size=(2, 2_000_000))]))
""",
  ),
}

_SOUND = {
  "training": """
def loss(w, table, ids, labels):
  logits = jax.nn.gelu(table[ids] @ w) @ w.T
  return -(jax.nn.one_hot(labels, 512) * jax.nn.log_softmax(logits)).sum()
step = jax.jit(jax.grad(loss))
arguments = normal(512, 2048), normal(999, 512), np.arange(512), np.arange(512)
jax.block_until_ready([step(*arguments) for _ in range(10)])
""",
  "setting_up_and_a_last_short_batch": """
weights = [jnp.zeros((n, n + 1)) for n in range(8)]
step = jax.jit(layers)
for rows in (32, 32, 32, 7):
  step(normal(rows, 8))
""",
  "one_line_that_sets_up_a_librarys_model": """
library = "def init(ones):" + "".join(f"\\n  ones({n}) * 2" for n in range(1, 20))
exec(compile(library, "/site-packages/nets.py", "exec"))
init(jnp.ones)
""",
  "a_long_loop_of_small_steps": """
step = lambda _, x: jnp.sin(x) + x[::-1]
repeat(3, jax.jit(lambda x: jax.lax.fori_loop(0, 1_000_000, step, x)), normal(4))
""",
  "f64_throughout": """
with jax.enable_x64():
  repeat(5, jax.jit(lambda x: jnp.tanh(x @ x)), jnp.asarray(random.standard_normal((900, 900))))
""",
  "weights_that_start_at_zero": """
step = jax.jit(lambda w, x: w + jnp.tanh(x @ w + x))
w, x = jnp.zeros((1000, 1000)).at[0, 0].set(1), normal(1000, 1000)
for _ in range(12):
  w = step(w, x)
""",
  "the_gradient_of_a_sum": """
repeat(6, jax.jit(jax.grad(lambda w, x: (x @ w).sum())), normal(1000, 1000), normal(1000, 1000))
""",
}


class FindingsTest(case.CommandTest):
  def profile(self, script, machine=_SLOW_MACHINE, options=""):
    self.write("script.py", _PRELUDE + script)
    with mock.patch.object(peaks, "measure", return_value=machine), mock.patch.dict(os.environ):
      return self.succeed(f"profile {options} script.py")

  @parameterized.named_parameters((name, name, *fault) for name, fault in _FAULTS.items())
  def test_a_fault_comes_first(self, name, words, script):
    report = self.profile(script, _FAST_MACHINE if name == "under_the_roofline" else _SLOW_MACHINE)
    first = re.match(r"(?s)Findings\n  1\. (.*?)\n(\n|  2\.)", report)
    self.assertIsNotNone(first, report)
    lines = (_PRELUDE + script).split("\n")
    ((number, code),) = [(n, line) for n, line in enumerate(lines, 1) if line.endswith("# HERE")]
    self.assertEqual(first[1].split("\n")[1], f"     script.py:{number}  {code.strip()}", report)
    self.assertRegex(" ".join(first[1].split()), words)

  @parameterized.named_parameters(_SOUND.items())
  def test_a_sound_program_has_none(self, script):
    self.assertStartsWith(self.profile(script), "Findings: none\n")

  def test_the_commands_own_loop_is_no_fault(self):
    self.assertStartsWith(self.succeed("profile layer.hlo --repeat 30000"), "Findings: none\n")

  def test_a_saved_profile_has_the_same_findings(self):
    report = self.profile(_FAULTS["ragged_batches"][1], options="--xplane saved.xplane.pb")
    saved = self.succeed("profile saved.xplane.pb")
    self.assertEqual(saved.split("\n")[1], report.split("\n")[1])
    self.assertRegex(saved, r"jit_step +script.py:\d+ +batch\['x'\] went from f32\[2\d,8\]")

  def test_a_library_is_not_blamed(self):
    os.makedirs("site-packages")
    self.write("site-packages/nets.py", "def dense(x, w):\n  return x @ w\n")
    script = """import sys; sys.path.append("site-packages"); import nets
@jax.jit
def block(x, w):
  with jax.named_scope("up"):
    return nets.dense(x, w)
def model(x, w):
  return jnp.sort(block(x, w)).sum()
repeat(3, jax.jit(model), normal(300, 200), normal(200, 400))
"""
    self.profile(script, options="--xplane saved.xplane.pb")
    first = _PRELUDE.count("\n") + 1
    report = self.succeed("profile saved.xplane.pb --by op")
    (name,) = re.findall(rf"\d +[\d.]+ +[\d.]+  (dot\S+) +script.py:{first + 4}\n", report)
    report = self.succeed(f"profile saved.xplane.pb --by stack --op {name}")
    self.assertRegex(report, r"operands +f32\[300,200\], f32\[200,400\]\n(.*\n)*  scope +up\n")
    self.assertRegex(
      report,
      rf"nets.py:2 +dense\n +> +script.py:{first + 4} +block\n +script.py:{first + 6} +model\n"
      rf" +script.py:9 +repeat\n +script.py:{first + 7} +<module>\n\n",
    )
    self.assertRegex(report, rf"%      model +script.py:{first + 6}\n.*%        block ")
    self.assertRegex(report, rf"KiB +1 +f32\[300,400\] +\S+ +script.py:{first + 4}\n")


if __name__ == "__main__":
  absltest.main()
