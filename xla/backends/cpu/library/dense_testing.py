"""Runs the plan of a dot or convolution with every instruction set, and checks its result."""

from collections.abc import Sequence
import ctypes
import itertools
import mmap
import pathlib
from typing import Any

import numpy as np
import numpy.typing as npt

from hlox.xla.backends.common.library import call
from hlox.xla.backends.cpu import host
from hlox.xla.backends.cpu.library import dense_plan
from hlox.xla.hlo import attributes
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo import op_table
from hlox.xla.hlo import shape

Array = npt.NDArray[Any]

INSTRUCTION_SETS = ("x86-64", "avx2", "avx512")  # Each falls back to what the processor has.
_XLA = pathlib.Path(__file__).parents[3]
_ENTRY = ctypes.CDLL(str(_XLA / "kernels/dense/libtest_entry.so"))
_LIBC = ctypes.CDLL(None)


def parameter(value: Array) -> ir.Instruction:
  return op_table.make(
    "parameter", (), shape.array(et.BY_DTYPE[value.dtype], value.shape), number=0
  )


def convolution(
  labels: str,
  image: Array,
  kernel: Array,
  window: Sequence[attributes.WindowDimension],
  **others: Any,
) -> ir.Instruction:
  """`labels` are written as in HLO text."""
  fields: list[Any] = []
  for text, named in zip(labels.replace("->", "_").split("_"), ("bf", "io", "bf"), strict=True):
    fields += [*map(text.index, named), tuple(text.index(str(i)) for i in range(len(window)))]
  instruction = op_table.make(
    "convolution",
    [parameter(image), parameter(kernel)],
    window=tuple(window),
    dim_labels=attributes.ConvolutionDimensions(*fields),
    **others,
  )
  instruction.shape = instruction.shape.with_type(result_type(image, kernel))
  return instruction


def empty_plan(instruction: ir.Instruction) -> dense_plan.Plan:
  return dense_plan.Plan(instruction, host.AVX512)


def result_type(lhs: Array, rhs: Array) -> et.ElementType:
  if lhs.dtype.kind in "iu" and rhs.dtype.kind in "iu":
    return et.S32
  return et.F64 if lhs.dtype == np.float64 else et.F32


def small_integers(rng: np.random.Generator, dims: Any, dtype: Any = np.float32) -> Array:
  """Values whose sums of products are exact in any order, so that results compare equal."""
  low, high = (-128, 127) if np.dtype(dtype).kind in "iu" else (-4, 4)
  values: Array = np.asarray(rng.integers(low, high, dims, np.int8, endpoint=True)).astype(dtype)
  return values


def _before_guard_page(value: Array) -> Array:
  """A copy that ends where memory does, so that an access past its end crashes the test."""
  size = -(-value.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
  memory = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), np.uint8)
  memory[:size] = 0xFF  # NaN, for reads before the start.
  guard = ctypes.c_void_p(memory.ctypes.data + size)
  if _LIBC.mprotect(guard, ctypes.c_size_t(mmap.PAGESIZE), 0):
    raise OSError("could not protect a guard page")
  copy: Array = memory[size - value.nbytes : size].view(value.dtype).reshape(value.shape)
  copy[...] = value
  return copy


def run(
  plan: call.LibraryCall,
  lhs: Array,
  rhs: Array,
  like: Array,
  instruction_set: str,
  threads: int = 1,
  *,
  flush_subnormals: bool = True,
  keeps: bool = False,
) -> Array:
  """The result of a plan, which has the shape and type of `like`."""
  result = np.full_like(like, np.nan if like.dtype.kind == "f" else -1, order="C")
  scratch = np.full(plan.scratch_bytes, 0xFF, np.uint8)
  arrays = [_before_guard_page(array) for array in (lhs, rhs, result, scratch)]
  buffers = (ctypes.c_void_p * 4)(*(array.ctypes.data for array in arrays))
  settings = (ctypes.c_int64 * len(plan.settings))(*plan.settings)
  _ENTRY.hlox_run_dense_plan(
    instruction_set.encode(), threads, flush_subnormals, keeps, buffers, settings
  )
  return arrays[2]


def check(
  plan: call.LibraryCall,
  lhs: Array,
  rhs: Array,
  expected: Array,
  label: str = "",
  *,
  flush_subnormals: bool = True,
) -> None:
  ways = zip(INSTRUCTION_SETS, (1, 3, 2), strict=True)
  for (instruction_set, threads), keeps in itertools.product(ways, (False, True)):
    actual = run(
      plan,
      lhs,
      rhs,
      expected,
      instruction_set,
      threads,
      flush_subnormals=flush_subnormals,
      keeps=keeps,
    )
    if not np.array_equal(actual, expected):
      np.testing.assert_array_equal(
        actual, expected, err_msg=f"{instruction_set} {keeps=}: {label}"
      )


def check_threads_agree(plan: call.LibraryCall, lhs: Array, rhs: Array, expected: Array) -> None:
  """Checks that rounded results are close, and the same bit for bit however the plan is run."""
  tolerance = 32 * np.finfo(expected.dtype).eps * np.abs(expected).max()
  for instruction_set in INSTRUCTION_SETS:
    alone = run(plan, lhs, rhs, expected, instruction_set)
    np.testing.assert_allclose(alone, expected, rtol=0, atol=tolerance, err_msg=instruction_set)
    for threads, keeps in ((2, False), (7, False), (64, False), (1, True), (7, True)):
      shared = run(plan, lhs, rhs, expected, instruction_set, threads, keeps=keeps)
      np.testing.assert_array_equal(shared, alone, err_msg=f"{instruction_set}, {threads} threads")
