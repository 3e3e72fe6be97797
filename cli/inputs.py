"""The arrays that a program is run on: read from files, or made up."""

import argparse
from collections.abc import Callable, Sequence
import contextlib
import os
import re
from typing import NamedTuple

import numpy as np

from hlox.cli import archives
from hlox.cli import binding
from hlox.cli import errors
from hlox.cli import files
from hlox.cli.archives import Array
from hlox.cli.errors import UserError
from hlox.cli.program import blaming
from hlox.cli.program import Program
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo import symbolic
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.shape import Shape
from hlox.xla.hlo.sizes import Symbol

_LARGEST_RANDOM_INTEGER = 9  # Integers are mostly indices and trip counts.
_DEFAULT_SIZE = 8


class _Slot(NamedTuple):
  """One array that a program takes. A tuple parameter has one for each of its arrays."""

  parameter: ir.Instruction
  shape: Shape

  def __str__(self) -> str:
    name = f"parameter {self.parameter.attrs['number']} ({self.parameter.name})"
    return f"an element of {name}" if self.parameter.shape.is_tuple else name

  def names(self) -> list[str]:
    """JAX numbers a parameter's name, and keeps the argument's own in the metadata."""
    parameter = self.parameter
    if parameter.shape.is_tuple:
      return []
    in_source = parameter.metadata.op_name if parameter.metadata else ""
    return [parameter.name, in_source, re.sub(r"\.\d+$", "", parameter.name)]


def add_size_argument(add: Callable[..., object]) -> None:
  add(
    "--size",
    action="append",
    default=[],
    type=_name_and_size,
    metavar="NAME=N",
    help="a symbolic size of a program's random inputs; may be repeated "
    f"(default: {_DEFAULT_SIZE}, or the nearest that its bounds allow)",
  )


def _name_and_size(text: str) -> tuple[str, int]:
  if not (match := re.fullmatch(r"(.+)=([0-9]{1,18})", text)):
    raise argparse.ArgumentTypeError(f"expected a name and a size, such as batch=8, not {text!r}")
  return match[1], int(match[2])


def choose(program: Program, flags: argparse.Namespace, seed: int) -> list[Array]:
  """The arrays that the command's options ask for."""
  if flags.inputs and flags.size:
    raise UserError("--size is for random inputs: the arrays of --inputs have their own sizes")
  return read(program, flags.inputs) if flags.inputs else random(program, seed, flags.size)


def sizes_of(program: Program, arrays: Sequence[Array]) -> dict[Symbol, int]:
  return _solve(program, [array.shape for array in arrays])


def _solve(program: Program, given: Sequence[Sequence[int]]) -> dict[Symbol, int]:
  """The symbols' values, from the first dimension that gives each. The rest are not checked."""
  leaves, remaining = symbolic.parameter_leaves(program.module), iter(given)
  dims = [next(remaining) if leaf.is_array else () for leaf in leaves]
  with blaming(program.name):
    return {
      s.symbol: (dims[s.leaf][s.axis] - s.offset) // s.scale
      for s in symbolic.sources(program.module)
      if len(dims[s.leaf]) == leaves[s.leaf].rank
    }


def _check_sizes(program: Program, values: dict[Symbol, int], hint: str = "") -> None:
  try:
    if values:
      symbolic.specialize(program.module, values)
  except HloError as error:
    raise UserError(f"{program.name}: {error.message}{hint}") from None


def read(program: Program, paths: Sequence[str]) -> list[Array]:
  """The arrays of the files. Nothing is converted: each must have its slot's shape."""
  slots = _slots(program)
  wanted = [binding.Input(str(slot), slot.names()) for slot in slots]
  with contextlib.ExitStack() as stack:
    stored = [array for path in paths for array in stack.enter_context(archives.open_arrays(path))]
    if len(stored) != len(slots):
      shapes = ", ".join(str(slot.shape) for slot in slots[:8]) + ", ..." * (len(slots) > 8)
      absent = binding.missing(stored, wanted)
      raise UserError(
        f"{', '.join(map(files.display_name, paths))}: found {errors.count(len(stored), 'array')}, "
        f"but {program.name} takes {len(slots)}{f': {shapes}' if slots else ''}"
        + (f"; none is named after {absent[0].label}" if absent else "")
      )
    stored = list(binding.arrange(stored, wanted))
    values = _solve(program, [array.dims for array in stored])
    for slot, array in zip(slots, stored):
      shape = symbolic.specialize_shape(slot.shape, values).without_layout()
      if array.dims != shape.dims or not array.holds(shape.type):
        fix = f"; save it as {shape.type.dtype}" if array.dims == shape.dims else ""
        here = f", here {shape}" if shape.dims != slot.shape.dims else ""
        raise UserError(
          f"{program.place_of(slot.parameter)}: {slot} is {slot.shape.without_layout()}{here}, "
          f"but {array.label} is {array}{fix}"
        )
    _check_sizes(program, values)
    return [array.read(slot.shape.type) for slot, array in zip(slots, stored)]


def random(program: Program, seed: int, chosen: Sequence[tuple[str, int]] = ()) -> list[Array]:
  symbols = {symbol.text: symbol for symbol in symbolic.symbols(program.module)}
  values = {s: min(max(_DEFAULT_SIZE, s.least), s.most) for s in symbols.values()}
  for name, value in chosen:
    if name not in symbols:
      others = f"only {', '.join(symbols)}" if symbols else "nor any other"
      raise UserError(f"--size: {program.name} has no symbolic size {name}, {others}")
    values[symbols[name]] = value
  _check_sizes(program, values, "; choose others with --size")
  shapes = [symbolic.specialize_shape(slot.shape, values) for slot in _slots(program)]
  return random_arrays(program.name, shapes, seed)


def random_arrays(name: str, shapes: Sequence[Shape], seed: int) -> list[Array]:
  needed = sum(shape.bytes for shape in shapes)
  fault = f"{name}: its inputs take {needed / 2**30:,.1f} GiB"
  if needed > (memory := os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")):
    raise UserError(f"{fault}, and this machine has {memory / 2**30:,.0f} GiB of memory")
  generator = np.random.default_rng(seed)
  try:
    return [_random_array(generator, each).astype(each.type.dtype, copy=False) for each in shapes]
  except MemoryError:
    raise UserError(f"{fault}, which is more memory than this process can have") from None


def _slots(program: Program) -> list[_Slot]:
  return [
    _Slot(parameter, leaf)
    for parameter in program.module.entry.parameters
    for leaf in parameter.shape.leaves()
    if leaf.is_array
  ]


def _random_array(generator: np.random.Generator, shape: Shape) -> Array:
  kind = shape.type
  if kind is et.PRED or kind.is_integer:
    limit = min(max(kind.integer_range[1], 1), _LARGEST_RANDOM_INTEGER) + 1  # In s1, 1 is -1.
    return generator.integers(limit, size=shape.dims, dtype=np.uint8)
  if kind.is_complex:
    part = shape.with_type(et.REAL_PART[kind])
    return np.asarray(_random_array(generator, part) + 1j * _random_array(generator, part))
  unit = generator.random(shape.dims, np.float64 if kind is et.F64 else np.float32)
  return np.asarray(1 - unit if kind in et.UNSIGNED_FLOATS else 2 * unit - 1)
