"""Makes a dot or convolution write its result in the order that its only user transposes it to."""

import collections
import dataclasses

from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.hlo.ops.records import Convolution
from hlox.xla.hlo.ops.records import Dot
from hlox.xla.passes import rewrite
from hlox.xla.passes.simplify import dead_code


def fold_result_transposes(module: Module) -> Module:
  return rewrite.map_computations(module, _fold_all)


def _fold_all(computation: Computation) -> Computation:
  folds = {"dot": _fold_into_dot, "convolution": _fold_into_convolution}
  rules = {
    i: folds[i.operands[0].opcode]
    for i in computation.instructions
    if i.opcode == "transpose" and i.operands[0].opcode in folds
  }
  if not rules:
    return computation
  uses = collections.Counter(o for user in computation.instructions for o in user.operands)
  only_users = {i: rule for i, rule in rules.items() if uses[i.operands[0]] == 1}
  return dead_code.apply_each(computation, only_users)


def _fold_into_dot(transpose: Instruction) -> Instruction | None:
  """A dot can order its batch dimensions freely, and swap its operands."""
  (dot,), order = transpose.operands, transpose.attrs["dimensions"]
  record, lhs = Dot.of(dot), dot.operands[0]
  batch = len(record.lhs_batch_dims)
  split = lhs.shape.rank - len(record.lhs_contracting_dims)
  lhs_free, rhs_free = tuple(range(batch, split)), tuple(range(split, len(order)))
  if order[batch:] == lhs_free + rhs_free:
    left, right = 0, 1
  elif order[batch:] == rhs_free + lhs_free:
    left, right = 1, 0
  else:
    return None
  record = dataclasses.replace(
    record,
    lhs_batch_dims=tuple(record.batch(left)[k] for k in order[:batch]),
    rhs_batch_dims=tuple(record.batch(right)[k] for k in order[:batch]),
    lhs_contracting_dims=record.contracting(left),
    rhs_contracting_dims=record.contracting(right),
  )
  folded = make.apply(record, dot.operands[left], dot.operands[right])
  folded.metadata = dot.metadata
  return folded


def _fold_into_convolution(transpose: Instruction) -> Instruction:
  (convolution,), order = transpose.operands, transpose.attrs["dimensions"]
  labels = Convolution.of(convolution).dim_labels
  labels = labels._replace(
    output_batch=order.index(labels.output_batch),
    output_feature=order.index(labels.output_feature),
    output_spatial=tuple(map(order.index, labels.output_spatial)),
  )
  record = dataclasses.replace(Convolution.of(convolution), dim_labels=labels)
  new = rewrite.with_record(convolution, convolution.operands, record)
  new.shape = transpose.shape
  return new
