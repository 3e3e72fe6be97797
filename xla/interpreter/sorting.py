"""Sort and top-k. Both are stable."""

from collections.abc import Callable

import numpy as np

from hlox.xla.hlo import ir
from hlox.xla.interpreter import numerics
from hlox.xla.interpreter import rule
from hlox.xla.interpreter.environment import Value
from hlox.xla.interpreter.rule import Array
from hlox.xla.interpreter.rule import Context

RULES = rule.Table()


@RULES.define("sort")
def _sort(context: Context, instruction: ir.Instruction, *operands: Array) -> Value:
  if not operands[0].size:
    return rule.pack(instruction, operands)
  (axis,) = instruction.attrs["dimensions"]
  moved = [x.swapaxes(axis, -1) for x in operands]
  flat = [x.ravel() for x in moved]

  def precedes(first: Array, second: Array) -> Array:
    arguments = [x[positions] for x in flat for positions in (first, second)]
    return context.map(instruction.attrs["to_apply"], arguments)[0]

  length = moved[0].shape[-1]
  order = np.arange(flat[0].size).reshape(-1, length)
  run = 1
  while run < length:
    order = _merge_runs(precedes, order, run)
    run *= 2
  order = order.reshape(moved[0].shape)
  return rule.pack(instruction, [x[order].swapaxes(axis, -1) for x in flat])


def _merge_runs(precedes: Callable[[Array, Array], Array], order: Array, run: int) -> Array:
  """Merges each pair of neighbouring sorted runs, in all rows at once.

  Each element of a right-hand run finds its place in the left-hand run by binary search.
  """
  columns = np.arange(order.shape[1])
  is_right = columns // run % 2 == 1
  right_columns, right = columns[is_right], order[:, is_right]
  left_start = right_columns // run * run - run
  passed = np.zeros_like(right)  # How many of the left-hand run go first.
  step = run
  while step:
    tried = np.minimum(passed + step, run)
    left = np.take_along_axis(order, left_start + tried - 1, axis=1)
    passed = np.where(precedes(right, left), passed, tried)
    step //= 2
  # A comparator that is no ordering, as < with NaN is not, must still give a permutation.
  passed = np.maximum.accumulate(left_start + passed, axis=1) - left_start
  from_right = np.zeros(order.shape, bool)
  np.put_along_axis(from_right, right_columns - run + passed, True, axis=1)
  merged = np.empty_like(order)
  merged[from_right], merged[~from_right] = right.ravel(), order[:, ~is_right].ravel()
  return merged


@RULES.define("topk")
def _top_k(_: Context, instruction: ir.Instruction, x: Array) -> tuple[Array, Array]:
  return top_k(x, instruction.attrs["k"], largest=instruction.attrs["largest"])


def top_k(x: Array, k: int, *, largest: bool) -> tuple[Array, Array]:
  """The first `k` of the last axis in the total order, and their indices."""
  keys = numerics.total_order_key(x)
  indices = np.argsort(~keys if largest else keys, axis=-1, kind="stable")[..., :k]
  return np.take_along_axis(x, indices, axis=-1), indices.astype(np.int32)
