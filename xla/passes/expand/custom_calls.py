"""The custom calls that are only annotations, or that ordinary ops can do."""

from hlox.xla.hlo import linear_algebra
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes.expand import combining
from hlox.xla.passes.expand import formula
from hlox.xla.passes.expand.jaxlib_calls import routine
from hlox.xla.passes.expand.jaxlib_calls import table as jaxlib_calls

# With one partition, a shard is the whole array.
_ANNOTATIONS = (
  "LayoutConstraint",
  "MoveToDevice",
  "MoveToHost",
  "Pin",
  "SPMDFullToShardShape",
  "SPMDShardToFullShape",
  "Sharding",
  "Unpin",
  "annotate_device_placement",
  "xla.sdy.FuncResultSharding",
  "xla.sdy.GlobalToLocalShape",
  "xla.sdy.LocalToGlobalShape",
  "xla.sdy.PropagationBarrier",
  "xla.sdy.ShardingGroup",
)


def _annotation(e: Emitter, call: Instruction) -> Instruction:
  if call.shape == shapes.tuple_of(()):
    return e.tuple_of(())
  if len(call.operands) == 1 and call.shape.is_tuple == call.operands[0].shape.is_tuple:
    return call.operands[0]
  return e.tuple_of(call.operands)


def _allocate_buffer(e: Emitter, call: Instruction) -> Instruction:
  if not call.shape.is_array:
    raise HloError(f"must give an array, not {call.shape}")
  return e.full(call.shape, 0)


def _sink(e: Emitter, call: Instruction) -> Instruction:
  """The call stays, so that its operands are computed. Back ends write no code for it."""
  if call.shape != shapes.tuple_of(()) or not all(x.shape.is_array for x in call.operands):
    raise HloError("must take arrays, and give nothing")
  return call


def _top_k(e: Emitter, call: Instruction) -> Instruction:
  results = call.shape.elements
  if not results or not results[0].dims:
    raise HloError(f"must give values and indices, not {call.shape}")
  return e.op("topk", *call.operands, k=results[0].dims[-1])


def _approximate_top_k(e: Emitter, call: Instruction) -> Instruction:
  """Gives the exact answer. The operands are some arrays, and an initial value for each."""
  dimension = routine.number(call, "reduction_dim")
  comparators, arrays = call.attrs["called_computations"], call.operands[: len(call.operands) // 2]
  results = call.shape.leaves()
  if len(comparators) != 1 or not results or not 0 <= dimension < results[0].rank:
    raise HloError("needs a comparator, and a valid reduction_dim in its backend_config")
  sort = e.op("sort", *arrays, dimensions=(dimension,), is_stable=True, to_apply=comparators[0])
  parts = e.leaves(combining.simplify_callee(e, sort) or sort)
  parts = [e.slice_axis(part, dimension, 0, results[0].dims[dimension]) for part in parts]
  return e.tuple_of(parts) if call.shape.is_tuple else parts[0]


_TARGETS = {
  **dict.fromkeys(_ANNOTATIONS, _annotation),
  **dict.fromkeys(jaxlib_calls.TARGETS, jaxlib_calls.translate),
  "AllocateBuffer": _allocate_buffer,
  "ApproxTopK": _approximate_top_k,
  "CreateBuffer": _allocate_buffer,
  "dce_sink": _sink,
  "TopK": _top_k,
}


def is_built_in(target: str) -> bool:
  """Whether hlox itself says what the target does, in terms of values and not of memory."""
  return target in _TARGETS or target in linear_algebra.TARGETS


def _custom_call(e: Emitter, call: Instruction) -> Instruction | None:
  target = call.attrs["custom_call_target"]
  if target not in _TARGETS:
    return None
  try:
    result = _TARGETS[target](e, call)
  except HloError as error:
    raise HloError(f"{call.name}: {target}: {error.message}") from None
  if result.shape != call.shape:
    raise HloError(f"{call.name}: {target} gives {result.shape}, not {call.shape}")
  return result


EXPANSIONS: dict[str, formula.Expansion] = {"custom-call": _custom_call}
