"""Makes C libraries, and calls them through ctypes or from C."""

import ctypes
import itertools
import pathlib
import subprocess

from absl.testing import parameterized
import numpy as np

from hlox.xla.c_library import library
from hlox.xla.hlo import aligned
from hlox.xla.python import xla_client

_NUMBERS = itertools.count()


class RunError(Exception):
  pass


def parse(body):
  return xla_client.XlaComputation.from_hlo_text(body if "ENTRY" in body else f"ENTRY e {{{body}}}")


def placed(array, offset):
  """A copy that starts so many bytes after a multiple of 64."""
  memory = aligned.empty_bytes(array.nbytes + offset)[offset:]
  memory[:] = np.frombuffer(array.tobytes(), np.uint8)
  return memory.view(array.dtype).reshape(array.shape)


def dense_layer(weights):
  """tanh(x @ weights), for 48 rows."""
  ops, builder = xla_client.ops, xla_client.XlaBuilder("layer")
  x = ops.Parameter(builder, 0, xla_client.Shape(f"f32[48,{len(weights)}]"), name="x")
  ops.Tanh(ops.Dot(x, ops.Constant(builder, weights)))
  return builder.build()


class Model:
  """A loaded library. Its attributes are the C functions, by their endings."""

  def __init__(self, folder, name):
    self.folder, self.name = folder, name
    self.header = (folder / f"{name}.h").read_text()
    loaded, pointer = ctypes.CDLL(str(folder / f"lib{name}.so")), ctypes.c_void_p
    for ending, result, arguments in (
      ("create", pointer, [ctypes.c_int]),
      ("run", ctypes.c_int, [pointer] * 4),
      ("error", ctypes.c_char_p, [pointer]),
      ("destroy", None, [pointer]),
      ("input_bytes", ctypes.c_int64, [pointer, ctypes.c_int]),
      ("output_bytes", ctypes.c_int64, [pointer, ctypes.c_int]),
    ):
      function = getattr(loaded, f"{name}_{ending}")
      function.restype, function.argtypes = result, arguments
      setattr(self, ending, function)

  def call(self, session, inputs, outputs, sizes=None):
    """None stands for NULL, as a list or in one."""
    if self.run(session, integers(sizes), _pointers(inputs), _pointers(outputs)):
      raise RunError(self.error(session).decode())
    return outputs

  def __call__(self, inputs, like, sizes=None, threads=2):
    """One run in a new session. The outputs have the shapes of those in `like`."""
    session = self.create(threads)
    try:
      return self.call(session, inputs, [placed(np.zeros_like(x), 0) for x in like], sizes)
    finally:
      self.destroy(session)


def integers(values):
  return None if values is None else (ctypes.c_int64 * len(values))(*values)


def _pointers(arrays):
  if arrays is None:
    return None
  return (ctypes.c_void_p * len(arrays))(*(None if x is None else x.ctypes.data for x in arrays))


class LibraryTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.folder = pathlib.Path(self.create_tempdir())
    self.rng = np.random.default_rng(0)

  def normal(self, *dims, dtype=np.float32):
    return self.rng.standard_normal(dims).astype(dtype)

  def make(self, computation, name=None, **options):
    """Each gets a new name, since the loader would find an older one of the same."""
    name = name or f"model{next(_NUMBERS)}"
    computation = parse(computation) if isinstance(computation, str) else computation
    library.write(computation, name, self.folder, **options)
    return Model(self.folder, name)

  def session(self, model, threads=2):
    session = model.create(threads)
    self.addCleanup(model.destroy, session)
    return session

  def run_c(self, source, *link):
    """Builds a program, and returns what it prints."""
    command = ["cc", "-Wall", "-Werror", "-I.", "-L.", "-xc", "-", "-xnone", *link]
    subprocess.run(command, input=source, text=True, cwd=self.folder, check=True)
    variables = {"LD_LIBRARY_PATH": str(self.folder)}
    return subprocess.check_output([self.folder / "a.out"], env=variables, text=True, timeout=60)
