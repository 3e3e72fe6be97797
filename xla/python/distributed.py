"""Joins the other processes that `mpiexec` started, and leaves them at exit."""

import atexit
from collections.abc import Callable
from concurrent import futures
import contextlib
import ctypes
import importlib
import os
import pathlib
import sys
import threading
from typing import Any

from hlox.xla.python import _runtime

# What the launchers of MPICH and of Open MPI tell their processes.
_SIZE_VARIABLES = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE")
_SWITCH = "HLOX_MPI"

_lock = threading.Lock()
_joining: "futures.Future[World] | None" = None


class World:
  """The processes of the job. `local_rank` numbers those that share a machine."""

  def __init__(self, mpi: Any, finalize: Callable[[], None]) -> None:
    self._mpi = mpi
    self._finalize = finalize
    self._pid = os.getpid()
    self._has_left = False
    self._communicator = mpi.COMM_WORLD.Dup()
    self._communicator.Set_errhandler(mpi.ERRORS_RETURN)
    self.rank: int = self._communicator.rank
    self.size: int = self._communicator.size
    machine = self._communicator.Split_type(mpi.COMM_TYPE_SHARED)
    self.local_rank: int = machine.rank
    machine.Free()
    self._block = mpi.BYTE.Create_contiguous(_runtime.World.BLOCK_BYTES).Commit()
    self._native = _runtime.World.join(mpi.__file__, self._communicator.handle, self._block.handle)
    # MPI deletes this attribute first thing, if the program finalises it before exit.
    self._key = mpi.Comm.Create_keyval(delete_fn=lambda *_: self._leave())
    mpi.COMM_SELF.Set_attr(self._key, None)
    atexit.register(self._at_exit)

  def all_gather(self, data: bytes) -> list[bytes]:
    """Every process calls this, and gets the `data` of each."""
    return self._native.all_gather(data)

  def _at_exit(self) -> None:
    if os.getpid() != self._pid or self._has_left:
      return
    parted = self._leave()
    self._mpi.COMM_SELF.Delete_attr(self._key)
    if parted:
      self._finalize()

  def _leave(self) -> bool:
    """Finalising waits for every process, so if one may never come the job is aborted instead."""
    if self._has_left:
      return False
    self._has_left = True
    try:
      self._native.leave(hasattr(sys, "last_value"))  # Set by an uncaught exception.
    except (_runtime.XlaRuntimeError, KeyboardInterrupt) as error:
      print(f"hlox: process {self.rank} ends the job: {error!s}", file=sys.stderr, flush=True)
      importlib.import_module("mpi4py.run").set_abort_status(1)
      return False
    self._block.Free()
    return True


def current() -> World | None:
  """None unless `mpiexec` started several processes. The first call waits for them all."""
  global _joining
  with _lock:
    if _joining is None:
      if not _is_one_of_several():
        return None
      _joining = _start_joining()
  timeout = _timeout()
  if not futures.wait([_joining], timeout).done:
    raise _runtime.XlaRuntimeError(
      f"Deadline exceeded: the job's other processes did not start a client within {timeout:g} s. "
      f"Raise HLOX_COLLECTIVE_TIMEOUT, or set {_SWITCH}=0 if the processes are independent"
    )
  return _joining.result()


def of(distributed_client: object) -> World | None:
  """The world behind a `distributed_client`, which may be one, a client, or None."""
  world = getattr(distributed_client, "_world", distributed_client)
  if world is None or isinstance(world, World):
    return world
  raise TypeError(f"distributed_client must be a CPU client, but is {distributed_client!r}")


def shut_down() -> None:
  """For exit. Runs that other processes wait for must finish before the rest are cancelled."""
  if _joining is not None and _joining.done() and _joining.exception() is None:
    _joining.result()._at_exit()
  _runtime.shut_down()


def _timeout() -> float:
  return min(_runtime.World.timeout(), threading.TIMEOUT_MAX)


def _is_one_of_several() -> bool:
  sizes = [os.environ.get(name, "1") for name in _SIZE_VARIABLES]
  return os.environ.get(_SWITCH, "0" if set(sizes) == {"1"} else "1") != "0"


def _start_joining() -> "futures.Future[World]":
  descriptor = os.environ.get("PMI_FD")
  if descriptor and not pathlib.Path("/proc/self/fd", descriptor).is_socket():
    raise _runtime.XlaRuntimeError(  # MPI would abort.
      "Failed precondition: this process has no connection to mpiexec, since its parent did not "
      f"pass on the descriptor PMI_FD. Set {_SWITCH}=0 if it is no part of the job"
    )
  thread = _MpiThread(_import_mpi())
  os.environ[_SWITCH] = "0"  # Programs that this one starts are no part of the job.
  thread.start()
  return thread.joined


class _MpiThread(threading.Thread):
  """Does MPI's own waits, which have no timeout and ignore Ctrl-C.

  If it initialises MPI, it stays to finalise it, since MPI requires one thread to do both.
  """

  def __init__(self, mpi: Any) -> None:
    super().__init__(name="hlox-mpi", daemon=True)
    self.joined: futures.Future[World] = futures.Future()
    self._mpi = mpi
    self._may_finalize = threading.Event()

  def run(self) -> None:
    mpi = self._mpi
    owns_mpi = not mpi.Is_initialized()
    try:
      library = ctypes.CDLL(mpi.__file__)  # Unlike mpi4py, ctypes releases the GIL.
      if owns_mpi:
        library.MPI_Init_thread(None, None, mpi.THREAD_MULTIPLE, ctypes.byref(ctypes.c_int()))
        mpi.COMM_WORLD.Set_errhandler(mpi.ERRORS_RETURN)
      if mpi.Is_finalized() or mpi.Query_thread() != mpi.THREAD_MULTIPLE:
        raise _runtime.XlaRuntimeError(
          "Failed precondition: hlox needs MPI to be running, with the thread level 'multiple'"
        )
      self.joined.set_result(World(mpi, self._finalize))
    except Exception as error:
      self.joined.set_exception(error)
      return
    if owns_mpi:
      self._may_finalize.wait()
      library.MPI_Finalize()

  def _finalize(self) -> None:
    self._may_finalize.set()
    with contextlib.suppress(KeyboardInterrupt):
      self.join(_timeout())
    if self.is_alive():
      print("hlox: exiting before MPI has finished finalising", file=sys.stderr, flush=True)


def _import_mpi() -> Any:
  """Unless the program has already imported it, initialising it is left to us."""
  try:
    package = importlib.import_module("mpi4py")
    if "mpi4py.MPI" not in sys.modules:
      package.rc(initialize=False, finalize=False)
    return importlib.import_module("mpi4py.MPI")
  except (ImportError, RuntimeError) as error:
    raise _runtime.XlaRuntimeError(
      "Failed precondition: this process is one of several that mpiexec started, which needs "
      f"`pip install 'hlox[mpi]'`, or {_SWITCH}=0 if they are independent ({error})"
    ) from error
