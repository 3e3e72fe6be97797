"""Compiles one instruction for the CPU, and runs it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import linear_algebra
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.formats import printer
from hlox.xla.hlo.ir import Module
from hlox.xla.hlo.shape import Shape
from hlox.xla.python import xla_client


def random(dims: Sequence[int], dtype: Any, seed: int = 0) -> Any:
  real, imaginary = np.random.default_rng(seed).normal(size=(2, *dims))
  return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def _shape_of(x: Any) -> Shape:
  return shapes.array(et.BY_DTYPE[x.dtype], x.shape)


def compile_op(opcode: str, *arguments: Any, **attrs: Any) -> Any:
  e = Emitter("main")
  root = e.op(opcode, *[e.parameter(_shape_of(x)) for x in arguments], **attrs)
  text = printer.print_module(Module("test", e.finish(root)))
  return xla_client.get_local_backend("cpu").compile(xla_client.XlaComputation.from_hlo_text(text))


def compile_decomposition(target: str, *arguments: Any, **flags: bool) -> Any:
  config = linear_algebra.make_config(target, **flags)
  shape = linear_algebra.result_shape(target, list(map(_shape_of, arguments)), config)
  return compile_op(
    "custom-call", *arguments, shape=shape, custom_call_target=target, backend_config=config
  )


def _execute(executable: Any, arguments: Sequence[Any]) -> list[Any]:
  buffers = list(map(executable.client.buffer_from_pyval, arguments))
  return [x.to_py() for x in executable.execute(buffers)]


def run(opcode: str, *arguments: Any, **attrs: Any) -> list[Any]:
  return _execute(compile_op(opcode, *arguments, **attrs), arguments)


def decompose(target: str, *arguments: Any, **flags: bool) -> list[Any]:
  return _execute(compile_decomposition(target, *arguments, **flags), arguments)


def assert_close(got: Any, want: Any, epsilons: float) -> None:
  """Compares relative to the largest element, as the errors of these algorithms are bounded."""
  assert got.shape == want.shape, (got.shape, want.shape)
  tolerance = epsilons * np.finfo(got.dtype).eps * np.abs(want).max(initial=0)
  np.testing.assert_allclose(got, want, rtol=0, atol=tolerance, equal_nan=False)
