"""Plans collectives, which xla/pjrt/gpu/libraries/nccl.cc runs from the CPU's settings."""

import math

from hlox.xla.backends.common.library import runtime_calls
from hlox.xla.backends.gpu.library.call import Call
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes.analysis import scalars

_INTEGERS = (et.S8, et.S32, et.S64, et.U8, et.U32, et.U64)


def has_reducer(op: Instruction) -> bool:
  """Its maximum and minimum of floats would lose NaN."""
  opcode, type_ = scalars.binary_opcode(op.attrs["to_apply"]), op.operands[0].shape.type
  if type_ in _INTEGERS:
    return opcode in ("add", "multiply", "maximum", "minimum")
  return type_ in (et.F32, et.F64) and opcode in ("add", "multiply")


def prepare(op: Instruction) -> Instruction | None:
  """Puts the axis that is cut first, since each row before it would be a call of its own."""
  axes, results = op.attrs.get("dimensions"), op.shape.leaves()
  if not axes or any(leaf.type.is_complex for leaf in results):
    return None
  if all(math.prod(leaf.dims[: axes[0]]) <= 1 for leaf in results):
    return None

  def swapped(rank: int) -> list[int]:
    return [axes[0] if k == 0 else 0 if k == axes[0] else k for k in range(rank)]

  e = Emitter()
  operands = [e.transpose(x, swapped(x.shape.rank)) for x in op.operands]
  leaves = [leaf.with_dims(leaf.dims[k] for k in swapped(leaf.rank)) for leaf in results]
  moved = op.clone(operands, shapes.tuple_of(leaves) if op.shape.is_tuple else leaves[0])
  moved.attrs = op.attrs | {"dimensions": (0,)}
  values = e.elements(moved) if op.shape.is_tuple else [moved]
  values = [e.transpose(x, swapped(x.shape.rank)) for x in values]
  return e.tuple_of(values) if op.shape.is_tuple else values[0]


def plan(op: Instruction) -> Call:
  same = runtime_calls.plan(op)
  return Call(same.symbol.replace("hlox_", "nccl_"), same.settings, blocks=True)
