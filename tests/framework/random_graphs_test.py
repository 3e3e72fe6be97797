"""Seeded random graphs with variables and control flow agree, clustered and not, with NumPy.

`--seeds=1000 --first_seed=100` runs more of them.
"""

import contextlib
import random

from absl import flags
from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox import framework as hf
from hlox.tests.framework import graph_testing

_SEEDS = flags.DEFINE_integer("seeds", 9, "How many graphs to check.")
_FIRST_SEED = flags.DEFINE_integer("first_seed", 0, "The seed of the first.")

WIDTH = 3
# Each takes two values of shape [batch, WIDTH], and gives another that is no more than a few units.
PURE = {
  "mean": (lambda a, b: (a + b) / 2,) * 2,
  "product": (lambda a, b: hf.tanh(a * b), lambda a, b: np.tanh(a * b)),
  "wave": (lambda a, b: hf.sin(a - b), lambda a, b: np.sin(a - b)),
  "maximum": (hf.maximum, np.maximum),
  "flip": (lambda a, b: a[::-1, ::-1] - b[:1] / 4,) * 2,
  "gram": (lambda a, b: hf.cos(a @ hf.transpose(b) @ a), lambda a, b: np.cos(a @ b.T @ a)),
  "reshape": (
    lambda a, b: hf.reshape(hf.transpose(a), hf.shape(b)),
    lambda a, b: a.T.reshape(b.shape),
  ),
  "rotate": (
    lambda a, b: hf.concat([a[:, 1:], b[:, :1]], 1),
    lambda a, b: np.concatenate([a[:, 1:], b[:, :1]], 1),
  ),
}
# These keep clusters apart.
UNCOMPILABLE = {
  "python": (
    lambda a, b: hf.reshape(hf.py_func(np.negative, [a], hf.float64), hf.shape(b)),
    lambda a, b: -a,
  ),
  "dynamic": (
    lambda a, b: b - hf.tanh(hf.reduce_sum(hf.gather_nd(a, hf.where(a > 0.123)))),
    lambda a, b: b - np.tanh(a[a > 0.123].sum()),
  ),
}
WRITES = {
  "assign": lambda old, new: new,
  "assign_add": np.add,
  "assign_sub": np.subtract,
}
VALUES = PURE | UNCOMPILABLE


def make_block(rng, depth, compilable):
  """A program: a list of steps, each of which picks two earlier values and gives one more."""
  kinds = [*PURE, *([] if compilable else UNCOMPILABLE), *WRITES, "read", "read"]
  kinds += ["cond", "while", "call", "scope"] * (depth > 0)
  block = []
  for _ in range(rng.randint(2, 5) if depth < 2 else rng.randint(8, 16)):
    kind, option = rng.choice(kinds), rng.randrange(3)
    must_compile = compilable or (kind == "call" and option == 0)
    count = {"cond": 2, "while": 1, "call": 1, "scope": 1}.get(kind, 0)
    blocks = [make_block(rng, depth - 1, must_compile) for _ in range(count)]
    block.append((kind, rng.randrange(3), rng.randrange(99), option, blocks))
  return block


def follow(block, values, perform):
  values = list(values)
  for kind, recent, any_earlier, option, blocks in block:
    a, b = values[-1 - recent % len(values)], values[any_earlier % len(values)]
    inner = [lambda x, steps=steps: follow(steps, [*values, x], perform)[-1] for steps in blocks]
    values.append(perform(kind, a, b, option, inner))
  return values


def graph_step(variables, writes):
  def perform(kind, a, b, option, inner):
    if kind in VALUES:
      return VALUES[kind][0](a, b)
    if kind == "read":
      return hf.sin(a + variables[option])
    if kind in WRITES:
      result, effect = b, getattr(variables[option], kind)(hf.reduce_mean(a, 0), read_value=False)
    elif kind == "cond":
      result = effect = hf.cond(a[0, 0] > 0.123, lambda: inner[0](a), lambda: inner[1](b))
    elif kind == "while":
      step = lambda i, x: (i + 1, inner[0](x))  # noqa: E731
      result = effect = hf.while_loop(lambda i, _: i < option * 2, step, [0, a])[1]
    elif kind == "call":
      result = effect = hf.function(inner[0], jit_compile=(True, False, None)[option])(a)
    else:
      with hf.jit_scope(bool(option)):
        return inner[0](a)
    if hf.get_default_graph().outer is None:
      writes.append(effect)
    return result

  return perform


def numpy_step(variables, on_read=lambda value: value):
  def perform(kind, a, b, option, inner):
    if kind in VALUES:
      return VALUES[kind][1](a, b)
    if kind == "read":
      return np.sin(a + on_read(variables[option]))
    if kind in WRITES:
      variables[option] = WRITES[kind](variables[option], a.mean(0))
      return b
    if kind == "cond":
      return inner[0](a) if a[0, 0] > 0.123 else inner[1](b)
    for _ in range(option * 2 if kind == "while" else 1):
      a = inner[0](a)
    return a

  return perform


class RandomGraphsTest(graph_testing.GraphTest):
  def check(self, seed):
    rng = random.Random(seed)
    block = make_block(rng, 2, compilable=seed % 3 == 0)
    state = list(graph_testing.normal(3, WIDTH, seed=seed))
    variables, effects = [hf.Variable(value) for value in state], []
    inputs = [hf.placeholder(hf.float64, [None, WIDTH]) for _ in range(2)]
    tensors = follow(block, inputs, graph_step(variables, effects))
    picked = [len(tensors) - 1, *rng.sample(range(len(tensors)), 2)]
    fetches = [[tensors[i] for i in picked], hf.group(effects)]
    with contextlib.ExitStack() as stack:
      sessions = [stack.enter_context(self.start(auto_jit)) for auto_jit in (False, True)]
      # A new shape falls back once, and is compiled when it comes again.
      for run, batch in enumerate((2, 4, 4, 2)):
        arrays = graph_testing.normal(2, batch, WIDTH, seed=seed + run)
        expected = follow(block, arrays, numpy_step(state))
        for session in sessions:
          values, _ = session.run(fetches, dict(zip(inputs, arrays)))
          self.assertClose(values, [expected[i] for i in picked])
          self.assertClose(session.run(variables), state)
      for function in sessions[1].explain().report.functions:
        self.assertEqual([c.failure for c in function.compilations if c.failure], [])
        self.compiled_runs += function.runs

  def check_gradients(self, seed):
    block = make_block(random.Random(seed), 2, compilable=True)
    state = list(graph_testing.normal(3, WIDTH, seed=seed))
    variables = [hf.Variable(value) for value in state]
    arrays = graph_testing.normal(2, 2, WIDTH, seed=seed)
    inputs, effects = [hf.placeholder(hf.float64, x.shape) for x in arrays], []
    tensors = follow(block, inputs, graph_step(variables, effects))
    grads = hf.gradients(tensors, inputs + variables, unconnected_gradients="zero")
    fetches, feeds = [grads, hf.group(effects)], dict(zip(inputs, arrays))
    sessions = [self.start(auto_jit) for auto_jit in (False, True)]
    plain, clustered = (session.run(fetches, feeds)[0] for session in sessions)
    self.compiled_runs += sum(f.runs for f in sessions[1].explain().report.functions)
    for ours, theirs in zip(clustered, plain):
      self.assertClose(ours, theirs)

    # No gradient flows through a write, so the differences replay the values that were read.
    reads = []
    follow(block, arrays, numpy_step(state, lambda value: reads.append(value) or value))
    direction = graph_testing.normal(*arrays.shape, seed=seed + 1)

    def total(step):
      replay = iter(reads)
      perform = numpy_step([0] * 3, lambda _: next(replay))
      return np.sum(follow(block, arrays + step * direction, perform))

    self.assertClose(np.sum(plain[:2] * direction), (total(1e-6) - total(-1e-6)) / 2e-6, 1e-5)

  @parameterized.parameters("check", "check_gradients")
  def test_seeds(self, method):
    self.compiled_runs = 0
    for seed in range(_FIRST_SEED.value, _FIRST_SEED.value + _SEEDS.value):
      with self.subTest(seed=seed), hf.Graph().as_default() as self.graph:
        getattr(self, method)(seed)
    self.assertGreaterEqual(self.compiled_runs, _SEEDS.value)


if __name__ == "__main__":
  absltest.main()
