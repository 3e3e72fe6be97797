"""Joins a library product and the loop that alone uses its result, which is then its epilogue.

The library calls the loop's kernel on each part of the result as soon as that is finished, and so
still in the cache. This serves the products whose weights are too large for a tile fusion.
"""

import functools
from typing import NamedTuple

from hlox.xla.backends.cpu.library import dispatch
from hlox.xla.codegen import arena
from hlox.xla.codegen.kernel import Kernel
from hlox.xla.hlo import emitter
from hlox.xla.hlo import op_table
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Fusion
from hlox.xla.machine.description import Machine
from hlox.xla.passes.analysis import patterns
from hlox.xla.passes.fusion import locality
from hlox.xla.passes.fusion import loop_fusion
from hlox.xla.passes.simplify import dead_code

_CONFIG = "epilogue"
# Other ops may read across rows, which is slow a part of a row at a time.
_OPCODES = op_table.ELEMENTWISE | {"broadcast", "constant", "iota", "parameter", "reshape", "tuple"}


class Parts(NamedTuple):
  """The fusion takes the product's operands, and then the loop's but for number `operand`."""

  product: Instruction
  loop: Instruction
  operand: int


def parts(op: Instruction) -> Parts | None:
  if op.opcode != "fusion" or Fusion.of(op).backend_config != _CONFIG:
    return None
  loop = Fusion.of(op).calls.root
  sources = list(map(patterns.before_reshapes, loop.operands))
  number = next(n for n, source in enumerate(sources) if source.opcode == "fusion")
  return Parts(sources[number], loop, number)


def fuse_epilogues(computation: Computation, machine: Machine) -> Computation:
  products = [i for i in computation.instructions if dispatch.is_product(i)]
  if not products:
    return computation
  users = computation.users()
  chosen: dict[Instruction, int] = {}
  for product in products:
    value = product
    while len(users[value]) == 1 and users[value][0].opcode == "reshape":
      value = users[value][0]
    if len(users[value]) == 1 and computation.root not in (product, value):
      number = (loop := users[value][0]).operands.index(value)
      if _suits(product, loop, number, machine):
        chosen[loop] = number  # Of several products, the last is nearest.
  special = {loop: functools.partial(_fused, number=n) for loop, n in chosen.items()}
  return dead_code.apply_each(computation, special)


def _suits(product: Instruction, loop: Instruction, number: int, machine: Machine) -> bool:
  if loop.opcode != "fusion" or Fusion.of(loop).kind != loop_fusion.KIND:
    return False
  body, size = Fusion.of(loop).calls, product.shape.size
  # The loop gets the product's threads, so the product must be worth some.
  is_large = dispatch.cycles(product, machine) >= machine.tuning.cpu.dense.min_epilogue_cycles
  return (
    is_large
    and product.shape.bytes >= machine.l1_bytes
    and all(instruction.opcode in _OPCODES for instruction in body.instructions)
    and locality.loop_rows(body) == locality.parameter_localities(body)[number] == size
    and dispatch.plan(product, machine, has_epilogue=True).epilogue_chunk > 0
  )


def _fused(loop: Instruction, number: int) -> Instruction:
  value = loop.operands[number]
  product, e = patterns.before_reshapes(value), emitter.Emitter(loop.name)
  others = loop.operands[:number] + loop.operands[number + 1 :]
  made = e.append(product.clone([e.parameter(x.shape) for x in product.operands]))
  taken = [e.parameter(x.shape) for x in others]
  taken.insert(number, e.reshape(made, value.shape.dims))
  body = e.finish(e.append(loop.clone(taken)))
  fusion = Fusion(kind=dispatch.PRODUCT_KIND, calls=body, backend_config=_CONFIG)
  operands = product.operands + others
  return Instruction("fusion", loop.shape, operands, vars(fusion), product.name, product.metadata)


class Memory(NamedTuple):
  """Where the product writes: in the loop's result of this number, or else in scratch memory.

  Attributes:
    overwritable: The fusion's pairs (result, operand) that may share memory.
  """

  result: int | None
  overwritable: list[tuple[int, int]]


def memory(own: Parts, kernel: Kernel) -> Memory:
  """A result can have the memory of only one array, and another's may be what a caller wants."""
  pairs, first = kernel.overwritable(), len(own.product.operands)
  others = [(r, first + o - (o > own.operand)) for r, o in pairs if o != own.operand]
  return Memory(None if others else next((r for r, _ in pairs), None), others)


def sums_bytes(own: Parts) -> int:
  """What the product's result takes at the start of the scratch memory, if it is there."""
  return -(-own.product.shape.bytes // arena.ALIGNMENT) * arena.ALIGNMENT
