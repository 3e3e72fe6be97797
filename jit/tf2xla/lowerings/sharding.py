"""The ops that annotate a sharding, and that enter and leave a manually partitioned region."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hlox.framework.core.defs import NodeDef
from hlox.framework.core.defs import StaticShape
from hlox.framework.core.op_defs import OpError
from hlox.framework.core.op_defs import REQUIRED
from hlox.jit.tf2xla import shardings
from hlox.jit.tf2xla.context import Context
from hlox.jit.tf2xla.registry import op
from hlox.xla.hlo import sharding as hlo_sharding
from hlox.xla.hlo.ir import Instruction as Array
from hlox.xla.hlo.sharding import Sharding

_CONVERSION: dict[str, Any] = {"manual_sharding": REQUIRED, "dim": -1, "unspecified_dims": ()}


def _same_shape(_: NodeDef, shapes: Sequence[StaticShape], __: Any) -> Sequence[StaticShape]:
  return shapes


def _shard_shape(node: NodeDef, shapes: Sequence[StaticShape], _: Any) -> list[StaticShape]:
  dims = shapes[0].dims
  return [StaticShape(dims and _shard_dims(node, dims))]


def _full_shape(node: NodeDef, *_: Any) -> list[StaticShape]:
  return [node.attrs["full_shape"]]


@op(
  "XlaSharding", "input:T -> output:T", shape_function=_same_shape, sharding="", unspecified_dims=()
)
def annotate(c: Context, x: Array) -> Array:
  if c.shardings is None:
    return x
  attribute = c.node.attrs.get(shardings.ATTRIBUTE, c.attrs["sharding"])
  return c.sharded(x, shardings.parse(attribute, x.shape.rank), c.attrs["unspecified_dims"])


@op("XlaSpmdFullToShardShape", "input:T -> output:T", shape_function=_shard_shape, **_CONVERSION)
def full_to_shard(c: Context, x: Array) -> Array:
  automatic, manual = _shardings(c, x)
  dims, unspecified = _shard_dims(c.node, x.shape.dims), c.attrs["unspecified_dims"]
  x = c.sharded(x, automatic, unspecified)
  return c.sharding_call("SPMDFullToShardShape", x, dims, manual, unspecified)


@op(
  "XlaSpmdShardToFullShape",
  "input:T -> output:T",
  shape_function=_full_shape,
  full_shape=REQUIRED,
  **_CONVERSION,
)
def shard_to_full(c: Context, x: Array) -> Array:
  automatic, manual = _shardings(c, x)
  dims, unspecified = c.attrs["full_shape"].dims, c.attrs["unspecified_dims"]
  if dims is None or -1 in dims or _shard_dims(c.node, dims) != x.shape.dims:
    raise OpError(f"{x.shape} is not a shard of the full shape {dims and list(dims)}")
  x = c.sharded(x, manual, unspecified)
  return c.sharding_call("SPMDShardToFullShape", x, dims, automatic, unspecified)


def _shard_dims(node: NodeDef, dims: tuple[int, ...]) -> tuple[int, ...]:
  sharding, single = shardings.parse(node.attrs["manual_sharding"], len(dims)), node.attrs["dim"]
  if not -1 <= single < len(dims):
    raise OpError(f"dimension {single} is out of range for rank {len(dims)}")
  if sharding.kind not in ("tiled", "replicated"):
    raise OpError(f"the sharding must be tiled or replicated, not {sharding.kind}")
  return tuple(
    -(-size // sharding.tiles[d]) if sharding.tiles and size > 0 and single in (-1, d) else size
    for d, size in enumerate(dims)
  )


def _shardings(c: Context, x: Array) -> tuple[Sharding, Sharding]:
  """Those of the full array, and of its shard."""
  if c.shardings is None:
    raise OpError("a manually partitioned region must be compiled: use jit_compile=True")
  automatic, single = shardings.parse(c.attrs["manual_sharding"], x.shape.rank), c.attrs["dim"]
  if single < 0 or automatic.kind != "tiled":
    return automatic, Sharding("manual")
  # The tiles of that one dimension join the manual subgroup, which comes before a replicated one.
  rank, table = x.shape.rank, np.reshape(automatic.devices, automatic.tiles)
  manual = [rank + i for i, kind in enumerate(automatic.subgroups) if kind == "manual"]
  copies = [d for d in range(rank, table.ndim) if d not in manual]
  tiles = [1 if d == single else table.shape[d] for d in range(rank)]
  order = [*(d for d in range(rank) if d != single), *manual, single, *copies]
  table = table.transpose(order).reshape(*tiles, -1, *(table.shape[d] for d in copies))
  subgroups = ("manual", *["replicated"] * len(copies))
  return automatic, hlo_sharding.tiled(table.shape, tuple(table.ravel().tolist()), subgroups)
