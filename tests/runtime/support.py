"""What the runtime's tests share."""

import contextlib
import ctypes
import os
import subprocess
import sys
import textwrap
import threading
from unittest import mock

import numpy as np

from hlox.xla.python import xla_client
from hlox.xla.python import xla_extension

PLATFORMS = ("cpu", "interpreter")

DOUBLE = "x = f32[4] parameter(0); y = f32[4] add(x, x)"
LARGE_DOUBLE = DOUBLE.replace("[4]", "[1000000]")
INFEED = "t = token[] after-all(); i = (f32[4], token[]) infeed(t)"

# Counts up to its argument, in steps that skip the odd numbers. So an odd one is never reached.
COUNT_TO = """HloModule count_to
test {
  state = (s64[], s64[]) parameter(0)
  i = s64[] get-tuple-element(state), index=0
  end = s64[] get-tuple-element(state), index=1
  ROOT more = pred[] compare(i, end), direction=NE
}
step {
  state = (s64[], s64[]) parameter(0)
  i = s64[] get-tuple-element(state), index=0
  end = s64[] get-tuple-element(state), index=1
  two = s64[] constant(2)
  next = s64[] add(i, two)
  ROOT result = (s64[], s64[]) tuple(next, end)
}
ENTRY main {
  zero = s64[] constant(0)
  end = s64[] parameter(0)
  start = (s64[], s64[]) tuple(zero, end)
  loop = (s64[], s64[]) while(start), condition=test, body=step
  ROOT i = s64[] get-tuple-element(loop), index=0
}"""

_kept = []


def environment(**values):
  return mock.patch.dict(os.environ, values)


def new_client(platform="cpu", devices=1):
  with environment(XLA_FLAGS=f"--xla_force_host_platform_device_count={devices}"):
    return getattr(xla_extension, f"get_{platform}_client")()


def parse(body, header="", callees=""):
  """`body` is a whole module, or the entry's instructions with `;` between them."""
  if not body.startswith("HloModule"):
    callees, body = callees.replace(";", "\n"), body.replace(";", "\n")
    body = f"HloModule program{header}\n{callees}\nENTRY main {{\n{body}\n}}"
  return xla_client.XlaComputation.from_hlo_text(body)


def replicated(replicas, partitions=1):
  options = xla_client.CompileOptions()
  options.num_replicas, options.num_partitions = replicas, partitions
  return options


def run(executable, *arguments):
  return xla_client.execute_with_python_values(executable, arguments, executable.client)


def sharing(client, array):
  semantics = xla_client.HostBufferSemantics.ZERO_COPY
  return client.buffer_from_pyval(array, host_buffer_semantics=semantics)


def aligned(values, offset=0):
  """A copy that starts `offset` bytes after a multiple of 64."""
  values = np.asarray(values)
  memory = np.empty(values.nbytes + 64 + offset, np.uint8)
  array = np.ndarray(values.shape, values.dtype, memory, -memory.ctypes.data % 64 + offset)
  array[...] = values
  return array


def capsule(function, name=b"xla._CUSTOM_CALL_TARGET", extra=0):
  """Wraps `function(out, inputs)`, which is passed addresses, and then `extra` more words."""
  word = ctypes.c_void_p
  target = ctypes.CFUNCTYPE(None, word, ctypes.POINTER(word), *[word] * extra)(function)
  _kept.append((target, name))
  signature = ctypes.PYFUNCTYPE(ctypes.py_object, word, ctypes.c_char_p, ctypes.c_void_p)
  return signature(("PyCapsule_New", ctypes.pythonapi))(target, name, None)


def floats(address, count):
  return np.ctypeslib.as_array((ctypes.c_float * count).from_address(address))


@contextlib.contextmanager
def held_up(client):
  """Keeps the client's first device busy, so that whatever is started meanwhile must queue."""
  gate = threading.Event()
  xla_client.register_custom_call_target(b"gate", capsule(lambda *_: gate.wait()))
  waiting = client.compile(parse('x = f32[] custom-call(), custom_call_target="gate"')).execute([])
  try:
    yield gate
  finally:
    gate.set()
    waiting[0].block_until_ready()


def python(script, **variables):
  """Runs a script in a new process, with `np`, `xla_client` and `support`. Returns its output."""
  imports = "import numpy as np\nfrom hlox.xla.python import xla_client\n"
  imports += "from hlox.tests.runtime import support\n"
  result = subprocess.run(
    [sys.executable, "-c", imports + textwrap.dedent(script)],
    env=os.environ | variables,
    capture_output=True,
    text=True,
    timeout=120,
  )
  assert result.returncode == 0, f"exit status {result.returncode}: {result.stderr}"
  return result.stdout.strip()
