"""Calls a JAX program's own functions while it is being partitioned."""

from collections.abc import Sequence
import ctypes
import struct
from typing import Any

from hlox.xla import xla_data_pb2
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo import sharding as shardings
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.sharding import Sharding
from hlox.xla.python import stablehlo
from hlox.xla.python.jax_plugin import internals
from hlox.xla.spmd import hosted

# What jaxlib makes of an inspecting function: the address of its own caller, and the function's.
_INSPECTOR = struct.Struct("PP")


class JaxHost(hosted.Host):
  def partition(
    self, config: bytes, operands: Sequence[hosted.Sharded], results: Sequence[hosted.Sharded]
  ) -> hosted.Local:
    shape, sharding = results[0]
    if len(results) > 1:
      shape = shapes.tuple_of(result.shape for result in results)
      sharding = Sharding("tuple", elements=tuple(result.sharding for result in results))
    try:
      code, given, made = internals.partition_custom_call(
        [internals.Shape(operand.shape.to_text()) for operand in operands],
        [_to_jaxlib(operand.sharding) for operand in operands],
        internals.Shape(shape.to_text()),
        _to_jaxlib(sharding),
        config,
      )
    except Exception as error:
      raise HloError(f"custom_partitioning: {type(error).__name__}: {error}") from error
    result = _from_jaxlib(made)
    module = stablehlo.to_module(code)
    return hosted.Local(module, list(map(_from_jaxlib, given)), result.elements or [result])

  def inspect(self, config: bytes, sharding: Sharding) -> None:
    caller, _ = _INSPECTOR.unpack(internals.encode_inspector(print))
    if len(config) != _INSPECTOR.size or _INSPECTOR.unpack(config)[0] != caller:
      raise HloError("inspect_array_sharding: its function is not in this process")
    function = ctypes.cast(_INSPECTOR.unpack(config)[1], ctypes.py_object).value
    function(_to_jaxlib(sharding))


def _to_jaxlib(sharding: Sharding) -> Any:
  return internals.HloSharding.from_string(shardings.to_text(sharding))


def _from_jaxlib(sharding: Any) -> Sharding:
  message = xla_data_pb2.OpSharding.FromString(sharding.to_proto().SerializeToString())
  return shardings.from_message(message)
