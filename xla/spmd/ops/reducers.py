"""The binary ops by which devices can combine their terms of a result."""

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo import tuples
from hlox.xla.hlo.ir import Instruction
from hlox.xla.interpreter import evaluator
from hlox.xla.passes.analysis import scalars
from hlox.xla.passes.expand import collectives
from hlox.xla.spmd.device_emitter import DeviceEmitter

_ON_PRED = {"add": "or", "maximum": "or", "multiply": "and", "minimum": "and"}


def named(computation: ir.Computation) -> str | None:
  """The op that a computation applies, if it commutes and has an identity."""
  opcode, element_type = scalars.binary_opcode(computation), computation.root.shape.type
  if opcode not in collectives.REDUCERS or element_type is et.F8E8M0FNU:
    return None
  if element_type.is_complex:
    return opcode if opcode == "add" else None
  if element_type.is_float and element_type.bits < 16 and opcode in ("maximum", "minimum"):
    return None  # Most of these types have no infinity.
  return _ON_PRED.get(opcode, opcode) if element_type is et.PRED else opcode


def repeats_harmlessly(op: Instruction) -> bool:
  """Whether a reduction may apply its initial values any number of times, as an argmax may."""
  initial, reducer = op.operands[len(op.operands) // 2 :], op.attrs["to_apply"]
  if any(x.opcode != "constant" for x in initial) or not scalars.is_plain(reducer):
    return False
  values = [x.attrs["literal"] for x in initial]
  twice = tuples.leaves(evaluator.evaluate(reducer, values * 2))
  return all(a.tobytes() == b.tobytes() for a, b in zip(values, twice))


def sum_for(element_type: et.ElementType) -> str:
  return "or" if element_type is et.PRED else "add"


def identity(e: DeviceEmitter, opcode: str, element_type: et.ElementType) -> Instruction:
  value: complex
  if element_type.is_complex:
    value = complex(-0.0, -0.0)
  elif element_type.is_float:
    value = {"add": -0.0, "multiply": 1, "maximum": -float("inf"), "minimum": float("inf")}[opcode]
  else:
    least, greatest = element_type.integer_range
    ones = -1 if least else greatest
    value = {"multiply": 1, "maximum": least, "minimum": greatest, "and": ones}.get(opcode, 0)
  return e.constant(value, element_type)


def wide_type(element_type: et.ElementType) -> et.ElementType:
  """The type in which terms are combined, so that the result is rounded only once."""
  if element_type.is_float and element_type.bits < 32:
    return et.F32
  return et.U8 if element_type is et.PRED else element_type


def only_where(e: DeviceEmitter, is_owner: Instruction, x: Instruction) -> Instruction:
  """A term of a sum to which one device gives each element."""
  x = e.convert(x, wide_type(x.shape.type))
  return e.select(is_owner, x, identity(e, "add", x.shape.type))
