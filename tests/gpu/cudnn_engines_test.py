"""Asks the real cuDNN whether it has kernels for the graphs that hlox writes, without a card.

cuDNN can plan for a card that is only described to it. It must still find a driver to load, for
which NVIDIA's stub will do. docs/gpu.md gives the commands.
"""

import ctypes
import dataclasses
import functools
import json
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized

from hlox.tests.gpu import compiled
from hlox.tests.gpu import network_cases as cases
from hlox.xla.backends.gpu import compiler
from hlox.xla.backends.gpu import program
from hlox.xla.backends.gpu import target
from hlox.xla.backends.gpu.library import algorithms
from hlox.xla.hlo.formats import parser
from hlox.xla.kernels.records import cudnn as records
from hlox.xla.kernels.records.cudnn import Kind
from hlox.xla.kernels.records.cudnn import Name
from hlox.xla.kernels.records.cudnn import Option
from hlox.xla.kernels.records.cudnn import Type
from hlox.xla.kernels.records.packing import unpack
from hlox.xla.passes.options import Options
from hlox.xla.pjrt.gpu import nvidia_libraries

# cuDNN's number for the generation, its multiprocessors, and the most shared memory of a block.
CARDS = {"H100": (900, 132, 232448), "A100": (800, 108, 166912), "RTX4090": (890, 128, 101376)}

_DEVICE, _DEVICE_JSON, _HEURISTICS_DEVICE, _PLANS_DEVICE = 38, 2702, 204, 407
_DRIVER_FAILED = 5001  # The stub can't load a kernel, which is the step after compiling it.


@functools.cache
def _library():
  """With the libraries that it loads by name."""

  def load(file):
    paths = (folder / file for folder in nvidia_libraries.folders())
    return ctypes.CDLL(str(next((path for path in paths if path.exists()), file)))

  try:
    return list(
      map(load, ("libcuda.so.1", "libcublasLt.so.13", "libnvrtc.so.13", "libcudnn.so.9"))
    )[-1]
  except OSError:
    return None


def _words(values):
  return (ctypes.c_int64 * len(values))(*values)


def _create(kind):
  made = ctypes.c_int64()
  _library().cudnnBackendCreateDescriptor(kind, ctypes.byref(made))
  return made.value


def _describe(kind, *attributes):
  """The descriptor, and the status of the first step that failed."""
  made, set_attribute = ctypes.c_void_p(_create(kind)), _library().cudnnBackendSetAttribute
  for name, type_, values in attributes:
    array = values if isinstance(values, bytes) else _words(values)
    if status := set_attribute(made, name, type_, ctypes.c_int64(len(values)), array):
      return made.value, status
  return made.value, _library().cudnnBackendFinalize(made)


def _get(descriptor, name, type_, array):
  count, most = ctypes.c_int64(), ctypes.c_int64(len(array))
  arguments = ctypes.c_void_p(descriptor), name, type_, most, ctypes.byref(count), array or None
  assert _library().cudnnBackendGetAttribute(*arguments) == 0
  return array[: count.value] if len(array) else count.value


def _device(card):
  generation, multiprocessors, shared_bytes = CARDS[card]
  figures = {
    "deviceName": card, "deviceVer": generation, "driverVer": 13000, "cudaDeviceId": 0,
    "multiProcessorCount": multiprocessors, "warpSize": 32, "regsPerBlock": 65536,
    "maxSharedMemoryPerBlock": 49152, "maxSharedMemoryPerBlockOptin": shared_bytes,
    "oversizedSharedMemoryPerBlock": 0, "reservedSharedMemoryPerBlock": 1024,
    "maxRegistersPerSM": 65536, "maxCtasPerSM": 24, "maxThreadsPerBlock": 1024,
    "maxThreadsPerSM": 1536, "maxBlockSize": [1024, 1024, 64],
    "maxGridSize": [2**31 - 1, 65535, 65535], "totalGlobalMem": 24 << 30, "l2CacheSize": 40 << 20,
    "smClockRateKHz": 1500000, "memClockRateKHz": 2000000, "memoryBusWidth": 5120,
    "supportCoopLaunch": 1, "pciDeviceId": 0, "isTccDriver": 0,
  }  # fmt: skip
  device, status = _describe(
    _DEVICE, (_DEVICE_JSON, Type.CHAR, json.dumps(figures).encode() + b"\0")
  )
  assert status == 0
  return Type.BACKEND_DESCRIPTOR, [device]


def has_kernel(card, graph):
  made, device = [], _device(card)
  for kind, attributes in graph.descriptors:
    given = [
      (name, type_, [made[n] for n in values] if type_ is Type.BACKEND_DESCRIPTOR else values)
      for name, type_, values in attributes
    ]
    descriptor, status = _describe(kind, *given)
    if status:
      return False
    made.append(descriptor)
  for mode in (Option.HEUR_MODE_A, Option.HEUR_MODE_FALLBACK):
    whole = (Name.ENGINEHEUR_OPERATION_GRAPH, Type.BACKEND_DESCRIPTOR, made[-1:])
    way = (Name.ENGINEHEUR_MODE, Type.HEUR_MODE, [mode])
    heuristic, _ = _describe(Kind.ENGINEHEUR, whole, way, (_HEURISTICS_DEVICE, *device))
    results = functools.partial(_get, heuristic, Name.ENGINEHEUR_RESULTS, Type.BACKEND_DESCRIPTOR)
    room = [_create(Kind.ENGINECFG) for _ in range(results(()))]
    if room and any(_is_usable(x, graph.unwanted_notes, device) for x in results(_words(room))):
      return True
  return False


def _is_usable(configuration, unwanted_notes, device):
  (engine,) = _get(
    configuration, Name.ENGINECFG_ENGINE, Type.BACKEND_DESCRIPTOR, _words([_create(Kind.ENGINE)])
  )
  notes = _get(engine, Name.ENGINE_NUMERICAL_NOTE, Type.NUMERICAL_NOTE, (ctypes.c_int * 64)())
  if any(unwanted_notes >> note & 1 for note in notes):
    return False
  chosen = (Name.EXECUTION_PLAN_ENGINE_CONFIG, Type.BACKEND_DESCRIPTOR, [configuration])
  return _describe(Kind.EXECUTION_PLAN, chosen, (_PLANS_DEVICE, *device))[1] in (0, _DRIVER_FAILED)


def compile_for(card, text):
  """The program, and the functions whose calls cuDNN refused."""
  refused = []

  @functools.cache
  def choose(_, function, settings, *others, **options):
    if function == algorithms.PRODUCT or has_kernel(card, unpack(records.Graph, iter(settings))):
      return algorithms.Choice()
    refused.append(function)
    return None

  machine = dataclasses.replace(target.SM_90, models=(card,))
  with mock.patch.object(algorithms, "_choose", choose):
    return compiler.compile_module(parser.parse_module(text, "test"), Options(), machine)[
      0
    ], refused


@absltest.skipUnless(_library(), "it needs cuDNN, and a driver or its stub")
class EnginesTest(parameterized.TestCase):
  def check(self, function, arguments, calls):
    text = compiled.hlo(function, *arguments)
    for card in CARDS:
      with self.subTest(card):
        made, refused = compile_for(card, text)
        steps = [step for step in made.steps if isinstance(step, program.LibraryCall)]
        self.assertEmpty(refused)
        self.assertLen([step for step in steps if step.function.startswith("cudnn")], calls)

  @parameterized.named_parameters((name, *case) for name, case in cases.CONVOLUTIONS.items())
  def test_convolution(self, function, arguments):
    self.check(function, arguments, calls=3)

  @parameterized.named_parameters(cases.UNITS.items())
  def test_epilogue(self, function):
    self.check(function, cases.UNIT_ARGUMENTS, calls=1)

  @parameterized.named_parameters((name, *case) for name, case in cases.ATTENTION.items())
  def test_attention_with_its_gradient(self, function, arguments):
    self.check(cases.differentiated(function, arguments), arguments, calls=2)

  @parameterized.named_parameters((name, *case) for name, case in cases.FORWARD_ATTENTION.items())
  def test_attention(self, function, arguments):
    self.check(function, arguments, calls=1)


if __name__ == "__main__":
  absltest.main()
