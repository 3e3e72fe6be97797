"""Importing this links `//jit/kernels:xla_ops` into the host: its kernels, passes and compiler."""

from hlox.jit import _jit
from hlox.jit.tf2xla import bridge

FallbackWarning = bridge.FallbackWarning

_jit.install_compiler()


def await_background_compilations() -> None:
  """Returns once the compilations that --tf_xla_async_compilation has started are over."""
  _jit.await_background_compilations()
