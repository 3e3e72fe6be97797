"""Every use of JAX's private parts: what a platform needs that the PJRT C API doesn't carry."""

import atexit
import collections
from collections.abc import Callable, Sequence
import ctypes
import functools
import types
from typing import Any

import jax
from jax._src import array
from jax._src import callback as jax_callback
from jax._src import compilation_cache
from jax._src import dispatch
from jax._src import dlpack
from jax._src import sharding_impls
from jax._src import xla_bridge
from jax._src.interpreters import mlir
from jax._src.interpreters import pxla
from jax._src.lax import lax
from jax._src.lax import linalg
from jax._src.lib import _profiler
from jax._src.lib import xla_client
from jax._src.lib.mlir import ir
import jax.interpreters.mlir
import jax.numpy as jnp
import numpy as np

from hlox.xla.hlo import proto
from hlox.xla.python import host_callbacks
from hlox.xla.python import stablehlo
from hlox.xla.python.jax_plugin import callbacks
from hlox.xla.python.jax_plugin import tridiagonal
from hlox.xla.service import executable

CPU = "hlox"
_PLATFORMS = (CPU, "hlox_gpu")


class _Rules(collections.UserDict[Any, Any]):
  """The platform's lowerings. A primitive with no general one is lowered as it is for the CPU.

  That covers debugging, checkify, and the decompositions, whose LAPACK calls hlox reads as its own.
  """

  def __contains__(self, primitive: object) -> bool:
    return primitive in self.data or self._borrows(primitive)

  def __missing__(self, primitive: object) -> Any:
    if not self._borrows(primitive):
      raise KeyError(primitive)
    return mlir._platform_specific_lowerings["cpu"][primitive]

  def _borrows(self, primitive: object) -> bool:
    on_cpu = primitive in mlir._platform_specific_lowerings["cpu"]
    return on_cpu and primitive not in mlir._lowerings


@functools.cache
def install(platform: str) -> None:
  known = mlir._platform_specific_lowerings
  rules = known[platform] = _Rules(known[platform])
  for primitive in (linalg.eigh_p, linalg.svd_p, *([lax.dot_general_p] if platform == CPU else [])):
    rules[primitive] = known["cpu"][primitive]
  rules[linalg.lu_p] = known["tpu"][linalg.lu_p]  # The custom call LuDecomposition.
  solve = mlir.lower_fun(tridiagonal.solve, multiple_results=False)
  mlir.register_lowering(linalg.tridiagonal_solve_p, solve, platform)
  mlir.register_lowering(linalg.cholesky_p, _cholesky, platform)
  mlir._platforms_with_donation.append(platform)
  _wrap_functions()


@functools.cache
def _wrap_functions() -> None:
  _wrap(jax_callback, "emit_python_callback", _emit_python_callback)
  jax.interpreters.mlir.emit_python_callback = jax_callback.emit_python_callback
  _wrap(compilation_cache, "is_cache_used", _is_cache_used)
  _wrap(pxla.MeshComputation, "cost_analysis", _cost_analysis)
  _wrap(array.ArrayImpl, "_single_device_array_to_np_array_did_copy", _read_interruptibly)
  _wrap(array.ArrayImpl, "__dlpack__", _export)
  _wrap(array.ArrayImpl, "__dlpack_device__", _export_device)
  _wrap(dlpack, "_place_array", _place_import)
  # JAX has the same hook, but hlox's own, which cancels runs, would come first.
  atexit.register(dispatch.wait_for_tokens)


def make_client(platform: str, library: str, options: dict[str, Any]) -> Any:
  if not xla_client.pjrt_plugin_loaded(platform):
    is_first = not any(map(xla_client.pjrt_plugin_loaded, _PLATFORMS))
    api = xla_client.load_pjrt_plugin_dynamically(platform, library)
    if is_first:  # One profiler serves both platforms.
      _profiler.register_plugin_profiler(api)
  return xla_bridge.make_pjrt_c_api_client(platform, options)


def dispatches_asynchronously() -> bool:
  return bool(jax.config.values["jax_cpu_enable_async_dispatch"])


def _wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
  """Replaces a function with `wrapper`, which takes the original first."""
  original = getattr(owner, name)
  replacement = functools.wraps(original, ("__doc__",))(lambda *a, **k: wrapper(original, *a, **k))
  setattr(owner, name, replacement)


def _cholesky(ctx: Any, a: Any) -> Any:
  """As on the CPU, the primitive keeps the operand's upper triangle, unless it fails."""

  def merge(factor: Any, a: Any) -> Any:
    failed = jnp.isnan(factor[..., :1, :1])
    rows, columns = (lax.broadcasted_iota(np.int32, a.shape, a.ndim - k) for k in (2, 1))
    return jnp.where((rows >= columns) | failed, factor, a)

  (factor,) = mlir._lowerings[linalg.cholesky_p].rule(ctx, a)
  both = ctx.replace(primitive=None, avals_in=[*ctx.avals_out, *ctx.avals_in])
  return mlir.lower_fun(merge, multiple_results=False)(both, factor, a)


def _is_cache_used(original: Callable[..., bool], backend: Any) -> bool:
  """JAX has a list of platforms, and looks at nothing but the name."""
  return original(
    types.SimpleNamespace(platform="cpu") if backend.platform in _PLATFORMS else backend
  )


def _cost_analysis(original: Callable[..., Any], computation: Any) -> Any:
  if computation.compile_args["backend"].platform not in _PLATFORMS:
    return original(computation)
  code = mlir.module_to_bytecode(computation.stablehlo())
  return executable.named_costs(proto.from_proto_bytes(stablehlo.to_hlo_proto(code)))


def _read_interruptibly(original: Callable[..., Any], x: Any) -> Any:
  """Ctrl-C makes the plugin's wait fail, and stays pending. This raises it instead."""
  try:
    return original(x)
  except jax.errors.JaxRuntimeError:
    ctypes.pythonapi.PyErr_CheckSignals()
    raise


def _export(original: Callable[..., Any], x: Any, **options: Any) -> Any:
  """jaxlib speaks DLPack only for its own devices, so an array goes by way of its CPU device."""
  if _is_on_one_device(x):
    x = jax.device_put(np.asarray(x), jax.devices("cpu")[0])
  return original(x, **options)


def _export_device(original: Callable[..., Any], x: Any) -> Any:
  return (dlpack.DLDeviceType.kDLCPU, 0) if _is_on_one_device(x) else original(x)


def _is_on_one_device(x: Any) -> bool:
  return _is_one_of_ours([device.platform for device in x.sharding.device_set])


def _is_one_of_ours(platforms: Sequence[str]) -> bool:
  return len(platforms) == 1 and platforms[0] in _PLATFORMS


def _place_import(
  original: Callable[..., Any], x: Any, device: Any, source: Any, *rest: Any
) -> Any:
  """An array from the host's memory would otherwise pull what uses it onto jaxlib's back end."""
  if device is None and source.platform == "cpu" and jax.default_backend() in _PLATFORMS:
    device = jax.local_devices()[0]
  return original(x, device, source, *rest)


def _emit_python_callback(original: Callable[..., Any], ctx: Any, *args: Any, **kwargs: Any) -> Any:
  if not _is_one_of_ours(ctx.module_context.platforms):
    return original(ctx, *args, **kwargs)
  return _host_callback(ctx, *args, **kwargs)


def _host_callback(
  ctx: Any,
  callback: Callable[..., Any],
  token: Any,
  operands: Sequence[Any],
  operand_avals: Sequence[Any],
  result_avals: Sequence[Any],
  *,
  has_side_effect: bool,
  **_: Any,
) -> tuple[Sequence[Any], Any, Any]:
  registered = callbacks.register(callback, operand_avals, result_avals, has_token=bool(token))
  ctx.module_context.add_keepalive(registered)
  tokens = [token] if token else []
  result_types = [t.type for t in tokens] + [
    ir.RankedTensorType.get(aval.shape, mlir.dtype_to_ir_type(aval.dtype)) for aval in result_avals
  ]
  call = mlir.custom_call(
    host_callbacks.TARGET,
    result_types=result_types,
    operands=[*tokens, *operands],
    backend_config=str(registered.number),
    has_side_effect=has_side_effect,
  )
  # Outside a manual region, one device makes the call for all.
  axes = ctx.module_context.axis_context
  if isinstance(axes, sharding_impls.ShardingContext) and axes.num_devices > 1:
    call.attributes["mhlo.sharding"] = ir.StringAttr.get("{maximal device=0}")
  results = list(call.results)
  return results[len(tokens) :], results[0] if token else None, registered
