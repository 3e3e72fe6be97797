"""Joins streamed products of one operand, such as a token's query, key and value, into one call.

Each alone is too short for many threads. Together they take one fork and join, and keep their bits.
"""

import collections
from collections.abc import Callable, Sequence
import functools

from hlox.xla.backends.common.library.call import LibraryCall
from hlox.xla.codegen import arena
from hlox.xla.hlo import emitter
from hlox.xla.hlo import symbolic
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Fusion
from hlox.xla.kernels.records import dense as records
from hlox.xla.kernels.records import packing
from hlox.xla.passes.analysis import patterns
from hlox.xla.passes.simplify import dead_code

_CONFIG = "siblings"
_MOST = 8  # All of their results are alive at once.
Planner = Callable[[Instruction], LibraryCall]


def members(op: Instruction) -> Sequence[Instruction]:
  """The products in a fusion of siblings, whose operands are the shared one and then each one's."""
  if op.opcode != "fusion" or Fusion.of(op).backend_config != _CONFIG:
    return ()
  return Fusion.of(op).calls.root.operands


def join(
  computation: Computation, is_product: Callable[[Instruction], bool], planner: Planner
) -> Computation:
  by_operand = collections.defaultdict(list)
  for op in filter(is_product, computation.instructions):
    # An epilogue or a slice adds operands.
    is_plain = len(op.operands) == 2 and not Fusion.of(op).backend_config
    if is_plain and _is_given(op.operands[1]) and not symbolic.has_sizes(op):
      by_operand[op.operands[0]].append(op)
  rules: dict[Instruction, Callable[[Instruction], Instruction]] = {}
  for products in by_operand.values():
    streamed = [op for op in products if len(products) > 1 and _streamed(planner(op))]
    for start in range(0, len(streamed) - 1, _MOST):
      group = streamed[start : start + _MOST]
      fused = functools.cache(functools.partial(_fused, group))
      rules |= {op: functools.partial(_result, fused, n) for n, op in enumerate(group)}
  return dead_code.apply_each(computation, rules) if rules else computation


def _is_given(value: Instruction) -> bool:
  """Then it waits for no other product."""
  value = patterns.before_reshapes(value)
  source = value.operands[0] if value.opcode == "get-tuple-element" else value
  return source.opcode in ("constant", "parameter")


def _streamed(call: LibraryCall) -> records.Product | None:
  """The product, if the plan has nothing else but the sum of its shares."""
  words = iter(call.settings)
  step = packing.unpack(records.Step, words)
  if step.kind != records.Kind.PRODUCT:
    return None
  product = packing.unpack(records.Product, words)
  is_direct = product.c.buffer == records.Buffer.RESULT
  return product if product.method == records.Method.STREAM and is_direct else None


def _fused(group: Sequence[Instruction], shared: Instruction) -> Instruction:
  first, e = group[0], emitter.Emitter(group[0].name)
  operands = [shared, *(op.operands[1] for op in group)]
  lhs, *others = (e.parameter(operand.shape) for operand in operands)
  root = e.tuple_of([e.append(op.clone([lhs, rhs])) for op, rhs in zip(group, others, strict=True)])
  fusion = Fusion(kind=Fusion.of(first).kind, calls=e.finish(root), backend_config=_CONFIG)
  return Instruction("fusion", root.shape, operands, vars(fusion), first.name, first.metadata)


def _result(
  fused: Callable[[Instruction], Instruction], number: int, op: Instruction
) -> Instruction:
  return make.element(fused(op.operands[0]), number)


def plan(op: Instruction, planner: Planner) -> LibraryCall:
  settings, scratch_bytes = [len(members(op))], 0
  for member in members(op):
    product = _streamed(call := planner(member))
    assert product
    settings += packing.pack(records.Sibling(scratch_bytes, len(call.settings)), call.settings)
    partial_bytes = (product.splits - 1) * member.shape.bytes
    scratch_bytes += -(-partial_bytes // arena.ALIGNMENT) * arena.ALIGNMENT
  return LibraryCall("hlox_dense_siblings", tuple(settings), scratch_bytes)
