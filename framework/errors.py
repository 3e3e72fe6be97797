"""The errors that loading and running a graph raise."""

from hlox.framework.core import op_defs


class OpError(RuntimeError):
  """A graph could not be run. The message names the node."""

  code = 2  # As in absl::StatusCode.


class CancelledError(OpError):
  code = 1


class InvalidArgumentError(OpError, ValueError):
  """A graph, a feed or a node's input is malformed, or an assertion failed."""

  code = 3


class NotFoundError(OpError, ValueError):
  """There is no node, function or kernel of that name."""

  code = 5


class ResourceExhaustedError(OpError):
  code = 8


class FailedPreconditionError(OpError):
  """A variable is not initialized, or the session is closed."""

  code = 9


class UnimplementedError(OpError):
  code = 12


class InternalError(OpError):
  code = 13


_BY_CODE = {error.code: error for error in OpError.__subclasses__()}


def from_status(code: int, message: str) -> OpError:
  return _BY_CODE.get(code, OpError)(message)


def to_status(error: Exception) -> tuple[int, str]:
  """The code and message under which a kernel reports an exception from Python."""
  if isinstance(error, OpError):
    return error.code, str(error)
  if isinstance(error, op_defs.OpError):
    return InvalidArgumentError.code, str(error)
  kind = OpError
  if isinstance(error, ValueError | TypeError):
    kind = InvalidArgumentError
  elif isinstance(error, NotImplementedError):
    kind = UnimplementedError
  elif isinstance(error, MemoryError):
    kind = ResourceExhaustedError
  return kind.code, f"{type(error).__name__}: {error}"
