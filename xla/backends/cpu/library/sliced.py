"""Lets a product read a layer of stacked weights where it is, rather than from a copy.

The slice moves into the product's fusion, which then takes the whole stack in that operand's place,
and the slice's start indices after both operands.
"""

from collections.abc import Callable, Sequence
import functools
import math
from typing import NamedTuple

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import emitter
from hlox.xla.hlo import symbolic
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Fusion
from hlox.xla.machine.description import Machine
from hlox.xla.passes import rewrite
from hlox.xla.passes.analysis import patterns
from hlox.xla.passes.simplify import dead_code

_SLICES = ("slice", "dynamic-slice")
_HELD = ("constant", "get-tuple-element", "parameter")


class Slice(NamedTuple):
  operand: int
  sizes: tuple[int, ...]


def slice_of(op: Instruction) -> Slice | None:
  """What the fusion of a product slices, if anything."""
  if len(op.operands) == 2:
    return None
  taken = next(i for i in Fusion.of(op).calls.instructions if i.opcode == "dynamic-slice")
  return Slice(taken.operands[0].attrs["number"], taken.shape.dims)


def read_in_place(
  computation: Computation, is_product: Callable[[Instruction], bool], machine: Machine
) -> Computation:
  """Smaller slices are left to be copied, so that their products can join tile fusions."""
  if not any(i.opcode in _SLICES for i in computation.instructions):
    return computation
  least = machine.l2_bytes * machine.tuning.cpu.dense.shared_share_of_l2
  users, rules = computation.users(), {}
  for op in filter(is_product, computation.instructions):
    if symbolic.has_sizes(op):
      continue
    number = int(op.operands[1].shape.bytes >= op.operands[0].shape.bytes)
    taken = patterns.before_reshapes(op.operands[number])
    if taken.opcode not in _SLICES or symbolic.has_sizes(taken):
      continue
    if taken.shape.bytes <= least or not _is_contiguous(taken):
      continue
    # An array that is also updated, or that could die sooner, must not be kept for the product.
    stack = taken.operands[0]
    if stack.opcode in _HELD and all(u.opcode in (*_SLICES, "tuple") for u in users[stack]):
      rules[op] = functools.partial(_with_slice, number=number)
  return dead_code.apply_each(computation, rules)


def _is_contiguous(taken: Instruction) -> bool:
  sizes, dims = taken.shape.dims, taken.operands[0].shape.dims
  first = next(axis for axis, size in enumerate(sizes) if size > 1)
  has_gaps = taken.opcode == "slice" and any(cut.stride > 1 for cut in taken.attrs["slice"])
  return not has_gaps and math.prod(sizes[first + 1 :]) == math.prod(dims[first + 1 :])


def _starts(taken: Instruction) -> Sequence[Instruction]:
  if taken.opcode == "slice":
    return [make.constant(cut.start, et.S64) for cut in taken.attrs["slice"]]
  return taken.operands[1:]


def _with_slice(op: Instruction, number: int) -> Instruction:
  taken, body = patterns.before_reshapes(op.operands[number]), Fusion.of(op).calls
  operands = [*op.operands, *_starts(taken)]
  operands[number] = taken.operands[0]
  e = emitter.Emitter(body.name)
  parameters = [e.parameter(operand.shape) for operand in operands]
  values = dict(zip(body.parameters, parameters))
  layer = e.dynamic_slice(parameters[number], parameters[2:], taken.shape.dims)
  values[body.parameters[number]] = e.reshape(layer, op.operands[number].shape.dims)
  for inner in body.instructions:
    if inner not in values:
      values[inner] = e.append(inner.clone(values[x] for x in inner.operands))
  return rewrite.with_attrs(op, operands, calls=e.finish(values[body.root]))
