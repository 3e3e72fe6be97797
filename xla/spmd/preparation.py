"""Brings a module into the form that is partitioned: marked, flat, row-major and of fewer ops."""

import dataclasses

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes.expand import composites
from hlox.xla.passes.expand import expand
from hlox.xla.passes.expand import flatten
from hlox.xla.passes.expand import layouts
from hlox.xla.passes.expand.jaxlib_calls import table as jaxlib_calls
from hlox.xla.passes.simplify import dead_code
from hlox.xla.passes.simplify import dead_results
from hlox.xla.spmd import fixed_windows
from hlox.xla.spmd import markers
from hlox.xla.spmd.ops import windows

# These are partitioned as the ops that they are made of.
_COMPOSITE = ("batch-norm-training", "batch-norm-inference", "batch-norm-grad", "rng-bit-generator")
_COMPOSITE_TARGETS = frozenset(("TopK", "ApproxTopK", *jaxlib_calls.TARGETS))
_IDENTITY_TARGETS = (
  *("LayoutConstraint", "MoveToDevice", "MoveToHost", "Pin", "Unpin"),
  "xla.sdy.PropagationBarrier",
)


def prepare(module: ir.Module, reader: markers.Reader) -> ir.Module:
  """The entry of the result has a parameter and a result for each leaf of the original's."""
  e = Emitter(module.entry.name)
  parameters = [e.parameter(p.shape.without_layout(), p.name) for p in module.entry.parameters]
  # Within a call, layouts don't change the signature.
  entry = e.finish(e.op("call", *parameters, to_apply=module.entry))
  module = layouts.remove_layouts(dataclasses.replace(module, entry=entry, aliases=(), donors=()))
  module = flatten.flatten(reader.mark(composites.expand_composites(module)))
  expanded = dead_code.rewrite_and_prune(module, _expand)
  return dead_results.remove_dead_results(
    module if expanded is module else flatten.flatten(expanded)
  )


def _expand(op: Instruction) -> Instruction | None:
  target = op.attrs.get("custom_call_target")
  if op.opcode == "get-dimension-size":
    return make.constant(op.operands[0].shape.dims[op.attrs["dimensions"][0]], et.S32)
  if target in _IDENTITY_TARGETS and [x.shape for x in op.operands] == [op.shape]:
    return op.operands[0]
  if op.opcode == "concatenate" and op.shape.size and not all(x.shape.size for x in op.operands):
    return op.clone(x for x in op.operands if x.shape.size)
  is_padded = op.opcode == "select-and-scatter" and not all(
    map(windows.is_plain, op.attrs["window"])
  )
  if not (op.opcode in _COMPOSITE or target in _COMPOSITE_TARGETS or is_padded):
    return fixed_windows.simplify(op)
  e = Emitter(metadata=op.metadata)
  result = expand.EXPANSIONS[op.opcode](e, op)
  for new in e.instructions:
    new.annotations = op.annotations
  return result
