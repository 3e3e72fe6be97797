"""Runs the plan of a sort or top-k with every instruction set."""

from collections.abc import Iterator, Sequence
import ctypes
import pathlib
from typing import Any

import numpy as np
import numpy.typing as npt

from hlox.xla.backends.common import llvm_driver
from hlox.xla.backends.common.library.call import LibraryCall
from hlox.xla.backends.cpu import host
from hlox.xla.backends.cpu import jit
from hlox.xla.codegen.llvm import builder as llvm
from hlox.xla.codegen.llvm import elementwise
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir

Array = npt.NDArray[Any]

_ENTRY = ctypes.CDLL(str(pathlib.Path(__file__).parents[3] / "kernels/sort/libtest_entry.so"))
# Each instruction set falls back to what the processor has.
_CAPS_AND_THREADS = (("x86-64", 2), ("avx2", 1), ("avx512", 5))
_MARGIN = 128


def random_values(element_type: et.ElementType, dims: Sequence[int], distinct: int = 0) -> Array:
  """Random bits, with a share of special floats. `distinct` limits the values, to make ties."""
  random = np.random.default_rng([element_type.number, *dims])
  count = distinct or int(np.prod(dims))
  noise = np.frombuffer(random.bytes(count * element_type.bytes), np.uint8)
  mask = 1 if element_type is et.PRED else element_type.mask & 255
  values = (noise & mask).view(element_type.dtype)
  if element_type.is_float:
    special = np.array([0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf]).astype(element_type.dtype)
    values[::7] = np.resize(special, len(values[::7]))
  return random.choice(values, dims) if distinct else values.reshape(dims)


def _compile_predicate(computation: ir.Computation) -> jit.LoadedObject:
  builder = llvm.Builder(llvm.Module(host.host_machine()))
  values: dict[ir.Instruction, llvm.Value] = {}
  for i in computation.instructions:
    element_type = i.shape.type
    if i.opcode == "parameter":
      slot = builder.assign(f"getelementptr ptr, ptr %parameters, i64 {i.attrs['number']}")
      address = builder.assign(f"load ptr, ptr {slot}")
      load = f"load {llvm.type_text(element_type)}, ptr {address}"
      values[i] = elementwise.from_memory(builder, builder.value(element_type, 1, load))
    elif i.opcode == "constant":
      values[i] = llvm.constant(element_type, i.attrs["literal"].item())
    else:
      operands = [values[operand] for operand in i.operands]
      values[i] = elementwise.emit(builder, i.opcode, operands, element_type, i.attrs)
  builder.statement(f"ret i32 {builder.assign(f'zext {values[computation.root]} to i32')}")
  builder.define("predicate", "i32", ["ptr %parameters"], linkage="")
  return jit.load(llvm_driver.compile_object(builder.module.text(), builder.machine), {})


def runs(
  plan: LibraryCall, instruction: ir.Instruction, operands: Sequence[Array], *, flush: bool = False
) -> Iterator[list[Array]]:
  """The results with each instruction set. It checks that nothing is written past a buffer."""
  code = _compile_predicate(plan.predicate) if plan.predicate else None
  predicate = ctypes.c_void_p(code.address("predicate") if code else None)
  settings = (ctypes.c_int64 * len(plan.settings))(*plan.settings)
  leaves = instruction.shape.leaves()
  inputs = [np.ascontiguousarray(operand) for operand in operands]
  for cap, threads in _CAPS_AND_THREADS:
    sizes = [*(leaf.bytes for leaf in leaves), plan.scratch_bytes]
    outputs = [np.full(size + _MARGIN, 0xA5, np.uint8) for size in sizes]
    addresses = [array.ctypes.data for array in (*inputs, *outputs)]
    buffers = (ctypes.c_void_p * len(addresses))(*addresses)
    symbol = plan.symbol.encode()
    _ENTRY.hlox_run_sort_plan(symbol, cap.encode(), threads, flush, buffers, settings, predicate)
    for output in outputs:
      np.testing.assert_array_equal(output[-_MARGIN:], 0xA5)
    yield [
      output[:-_MARGIN].view(leaf.type.dtype).reshape(leaf.dims)
      for output, leaf in zip(outputs, leaves)
    ]


def assert_same_bits(actual: Sequence[Array], expected: Sequence[Array]) -> None:
  for got, wanted in zip(actual, expected, strict=True):
    if got.tobytes() != wanted.tobytes():
      raise AssertionError(f"{wanted.dtype}{wanted.shape}: expected\n{wanted}\nbut got\n{got}")


def total_order(values: Array) -> Array:
  """Integers that are ordered as the values are, with -NaN < -inf < -0 < +0 < inf < NaN."""
  element_type = et.BY_DTYPE[values.dtype]
  if not element_type.is_float:
    return values.astype(np.uint64 if element_type is et.U64 else np.int64)
  if element_type in et.UNSIGNED_FLOATS:
    return values.view(np.uint8)
  bits = values.view(f"i{values.itemsize}").astype(np.int64)
  magnitudes = bits & (element_type.mask >> 1)
  order = np.where(bits == magnitudes, bits, ~magnitudes)
  if element_type.name.endswith("fnuz"):
    order[order == -1] = -1000  # In place of -0, these have their NaN.
  return order
