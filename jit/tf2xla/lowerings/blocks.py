"""Ops that move blocks of an image into its batch or its channels, and back."""

import math
from typing import Any

from hlox.framework.core.op_defs import REQUIRED
from hlox.jit.tf2xla.context import Context
from hlox.jit.tf2xla.lowerings import common
from hlox.jit.tf2xla.registry import op
from hlox.xla.hlo import sizes
from hlox.xla.hlo.ir import Instruction as Array


def _edges(x: Array, amounts: Any, count: int, sign: int) -> list[tuple[int, int]]:
  """Padding for the `count` axes after the first."""
  common.require(amounts.shape == (count, 2), f"the amounts must have the shape [{count}, 2]")
  common.require((amounts >= 0).all(), f"the amounts {amounts.tolist()} can't be negative")
  edges = [(0, 0), *((sign * low, sign * high) for low, high in amounts.tolist())]
  return edges + [(0, 0)] * (x.shape.rank - len(edges))


@op(
  "SpaceToBatchND",
  "input:T, const block_shape:Tblock_shape, const paddings:Tpaddings -> output:T",
  takes_sizes=True,
)
def space_to_batch(c: Context, x: Array, block_shape: Any, paddings: Any) -> Array:
  blocks = common.dims_of(block_shape)
  x, count = c.pad(x, 0, _edges(x, paddings, len(blocks), 1)), len(blocks)
  batch, space, rest = x.shape.dims[0], x.shape.dims[1 : count + 1], x.shape.dims[count + 1 :]
  pairs = [(size // block, block) for size, block in zip(space, blocks, strict=True)]
  covered = list(map(math.prod, pairs))
  common.require(all(map(sizes.may_equal, covered, space)), f"{blocks} doesn't divide {space}")
  x = c.with_dims(x, (batch, *covered, *rest))
  x = c.reshape(x, (batch, *(d for pair in pairs for d in pair), math.prod(rest)))
  x = c.transpose(x, (*range(2, 2 * count + 1, 2), 0, *range(1, 2 * count + 2, 2)))
  return c.reshape(x, (batch * math.prod(blocks), *(size for size, _ in pairs), *rest))


@op(
  "BatchToSpaceND",
  "input:T, const block_shape:Tblock_shape, const crops:Tcrops -> output:T",
  takes_sizes=True,
)
def batch_to_space(c: Context, x: Array, block_shape: Any, crops: Any) -> Array:
  blocks = common.dims_of(block_shape)
  count, batch = len(blocks), x.shape.dims[0] // math.prod(blocks)
  divides = sizes.may_equal(batch * math.prod(blocks), x.shape.dims[0])
  common.require(divides, f"blocks of {blocks} don't divide the batch of {x.shape}")
  x = c.with_dims(x, (batch * math.prod(blocks), *x.shape.dims[1:]))
  space, rest = x.shape.dims[1 : count + 1], x.shape.dims[count + 1 :]
  x = c.reshape(x, (*blocks, batch, *space, math.prod(rest)))
  x = c.transpose(x, (count, *(a for i in range(count) for a in (count + 1 + i, i)), 2 * count + 1))
  x = c.reshape(x, (batch, *(size * b for size, b in zip(space, blocks, strict=True)), *rest))
  return c.pad(x, 0, _edges(x, crops, count, -1))


@op("SpaceToDepth DepthToSpace", "input:T -> output:T", block_size=REQUIRED, data_format="NHWC")
def move_depth(c: Context, x: Array) -> Array:
  common.require_rank(x, 4, "input")
  block, channels_first = c.attrs["block_size"], common.feature_axis(c, x) == 1
  common.require(block >= 2, "'block_size' must be at least 2")
  x = c.transpose(x, (0, 2, 3, 1)) if channels_first else x
  batch, height, width, depth = x.shape.dims
  if c.node.op == "SpaceToDepth":
    parts = (batch, height // block, block, width // block, block, depth)
    dims = (batch, height // block, width // block, depth * block**2)
  else:
    parts = (batch, height, width, block, block, depth // block**2)
    dims = (batch, height * block, width * block, depth // block**2)
  divides = sizes.may_equal(math.prod(dims), x.shape.size)
  common.require(divides, f"blocks of {block} don't divide {x.shape}")
  if c.node.op == "SpaceToDepth" and x.shape.size:
    x = c.with_dims(x, (batch, dims[1] * block, dims[2] * block, depth))
  x = c.reshape(c.transpose(c.reshape(x, parts), (0, 1, 3, 2, 4, 5)), dims)
  return c.transpose(x, (0, 3, 1, 2)) if channels_first else x
