"""Gradients of the sharding ops: a gradient is spread over devices as its value is."""

from hlox.framework.api.graph import apply
from hlox.framework.api.graph import Tensor
from hlox.framework.gradients.backprop import partials

_CONVERSION = ("manual_sharding", "dim", "unspecified_dims")


def _attrs(y: Tensor, *names: str) -> dict[str, object]:
  return {name: y.op.attrs[name] for name in names if name in y.op.attrs}


def _sharding(g: Tensor, y: Tensor, x: Tensor) -> Tensor:
  return apply(
    "XlaSharding", [g], None, **_attrs(y, "sharding", "unspecified_dims", "_XlaSharding")
  )


def _full_to_shard(g: Tensor, y: Tensor, x: Tensor) -> Tensor:
  if not x.shape.is_fully_defined():
    raise ValueError(f"the shape of {x!r} must be fully known")
  shape = x.shape.as_static_shape()
  return apply("XlaSpmdShardToFullShape", [g], None, full_shape=shape, **_attrs(y, *_CONVERSION))


def _shard_to_full(g: Tensor, y: Tensor, x: Tensor) -> Tensor:
  return apply("XlaSpmdFullToShardShape", [g], None, **_attrs(y, *_CONVERSION))


partials("XlaSharding", _sharding)
partials("XlaSpmdFullToShardShape", _full_to_shard)
partials("XlaSpmdShardToFullShape", _shard_to_full)
