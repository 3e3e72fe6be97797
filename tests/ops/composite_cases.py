"""Scans, and products with groups, scales or sparsity. jaxlib's CPU runs none of them."""

from collections.abc import Iterator
import functools

import numpy as np

from hlox.tests.ops import harness
from hlox.tests.ops.harness import Case
from hlox.xla.hlo import element_type as et

_case = functools.partial(harness.op_case, peer_ulps=None, signed_zeros=False)
_numbers = functools.partial(harness.whole_numbers, et.F32)
_MATRICES = "lhs_contracting_dims={1}, rhs_contracting_dims={0}"


def _scans() -> Iterator[Case]:
  x, start = _numbers((3, 40)), _numbers((3,))
  step = """step {
    x = f32[3] parameter(0)
    carry = f32[3] parameter(1)
    next = f32[3] subtract(x, carry)
    ROOT both = (f32[3], f32[3]) tuple(carry, next)
  }"""
  for reverse in (False, True):
    outputs, carry = np.zeros_like(x), start
    for i in range(40)[:: -1 if reverse else 1]:
      outputs[:, i], carry = carry, x[:, i] - carry
    attributes = f"dimensions={{1}}, num_carries=1, is_reverse={reverse}, to_apply=step"
    yield _case("scan", [x, start], (outputs, carry), attributes, step)
  attributes = "dimensions={1}, num_carries=1, to_apply=step"
  yield _case("scan", [x[:, :0], start], (x[:, :0], start), attributes, step)


def _running_reductions() -> Iterator[Case]:
  x = _numbers((300,))
  for opcode, function in (("add", np.add), ("maximum", np.maximum)):
    step = f"""step {{
      x = f32[] parameter(0)
      carry = f32[] parameter(1)
      next = f32[] {opcode}(x, carry)
      ROOT both = (f32[], f32[]) tuple(next, next)
    }}"""
    for initial in np.float32(0), np.float32(2):
      for order in (1, -1):
        totals = function(function.accumulate(x[::order]), initial)
        attributes = f"is_reverse={order < 0}, dimensions={{0}}, num_carries=1, is_associative=true"
        operands = [x, harness.Constant(np.array(initial))]
        expected = totals[::order], np.array(totals[-1])
        yield _case("scan", operands, expected, f"{attributes}, to_apply=step", step)


def _ragged_dots() -> Iterator[Case]:
  lhs, rhs = _numbers((2, 7, 5)), _numbers((3, 2, 5, 4))
  sizes = np.array([[2, 0, 3], [1, 4, 2]], np.int32)  # The first batch has rows in no group.
  ends = np.cumsum(sizes, 1)
  by_rows, by_depth = np.zeros((2, 7, 4), np.float32), np.zeros((3, 2, 5, 5), np.float32)
  for batch, group in np.ndindex(sizes.shape):
    rows = slice(ends[batch, group] - sizes[batch, group], ends[batch, group])
    by_rows[batch, rows] = lhs[batch, rows] @ rhs[group, batch]
    by_depth[group, batch] = lhs[batch, rows].T @ lhs[batch, rows]
  groups = "lhs_contracting_dims={2}, lhs_batch_dims={0}, lhs_ragged_dims={1}, rhs_group_dims={0}"
  attributes = f"{groups}, rhs_contracting_dims={{2}}, rhs_batch_dims={{1}}"
  yield _case("ragged-dot", [lhs, rhs, sizes], by_rows, attributes)
  batched = (
    "lhs_batch_dims={0}, rhs_batch_dims={0}, lhs_contracting_dims={1}, rhs_contracting_dims={1}"
  )
  yield _case("ragged-dot", [lhs, lhs, sizes], by_depth, f"{batched}, lhs_ragged_dims={{1}}")
  whole = lhs.swapaxes(1, 2) @ lhs
  yield _case("ragged-dot", [lhs, lhs, sizes[1]], whole, f"{batched}, lhs_ragged_dims={{0}}")


def _scaled_dots() -> Iterator[Case]:
  lhs = harness.whole_numbers(et.F4E2M1FN, (3, 16), 4)
  rhs, scales = _numbers((16, 2)), harness.whole_numbers(et.F8E8M0FNU, (3, 4), 3)
  wide, factors, zeros = lhs.astype(np.float32), scales.astype(np.float32), _numbers((3, 4))
  expected = wide * factors.repeat(4, 1) @ rhs
  yield _case("scaled-dot", [lhs, rhs, scales, np.array(1, np.float32)], expected, _MATRICES)
  for config, blocks in (
    ("", np.arange(16) // 4),
    ("strides=0x4 steps=0x2", [0, 0, 1, 1, 0, 0, 1, 1, 2, 2, 3, 3, 2, 2, 3, 3]),
    ("block_sizes=1x6", np.arange(16) // 6),
  ):
    attributes = f"{_MATRICES}, block_scaling_config={{lhs={{scale_idx=2 zero_idx=3 {config}}}}}"
    expected = (wide - zeros[:, blocks]) * factors[:, blocks] @ rhs
    yield _case("dot-general", [lhs, rhs, scales, zeros], expected, attributes)


def _sparse_dots() -> Iterator[Case]:
  lhs, stored = _numbers((3, 8)), np.array([[7], [9]], np.float32)
  for stride, slots, rows in ((1, [1, 2], [1, 6]), (2, [0, 2], [0, 5])):
    config = f"sparsity_config={{rhs={{sparsity=1x4 dimension=0 stride={stride} idx=2}}}}"
    operands = [lhs, stored, harness.cast(slots, et.U2)[:, None]]
    yield _case("dot-general", operands, lhs[:, rows] @ stored, f"{_MATRICES}, {config}")


GROUPS = {
  "scans": _scans,
  "running_reductions": _running_reductions,
  "ragged_dots": _ragged_dots,
  "scaled_dots": _scaled_dots,
  "sparse_dots": _sparse_dots,
}
