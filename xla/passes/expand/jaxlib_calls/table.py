"""The custom calls that JAX lowers to for jaxlib's own handlers. hlox computes them itself."""

from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes.expand.jaxlib_calls import cusolver
from hlox.xla.passes.expand.jaxlib_calls import elementwise
from hlox.xla.passes.expand.jaxlib_calls import lapack
from hlox.xla.passes.expand.jaxlib_calls import sparse
from hlox.xla.passes.expand.jaxlib_calls.routine import Routine

TARGETS: dict[str, Routine] = {
  **cusolver.ROUTINES,
  **elementwise.ROUTINES,
  **lapack.ROUTINES,
  **sparse.ROUTINES,
}


def translate(e: Emitter, call: Instruction) -> Instruction:
  routine = TARGETS[call.attrs["custom_call_target"]]
  _check_operands(call, routine)
  given, wanted = routine.emit(e, call), call.shape.leaves()
  if len(wanted) < len(given) or not all(shape.is_array for shape in wanted):
    raise HloError(f"cannot give {call.shape}")
  padded = [*given, *[None] * (len(wanted) - len(given))]
  results = [result or e.full(shape, 0) for result, shape in zip(padded, wanted)]
  return e.tuple_of(results) if call.shape.is_tuple else results[0]


def _check_operands(call: Instruction, routine: Routine) -> None:
  shapes = [x.shape for x in call.operands]
  if len(shapes) != len(routine.ranks) or not all(shape.is_array for shape in shapes):
    raise HloError(f"takes {len(routine.ranks)} array(s), not {shapes}")
  batches = set()
  for shape, rank in zip(shapes, routine.ranks):
    if rank is not None:
      if shape.rank < rank:
        raise HloError(f"needs at least {rank} dimension(s), but has {shape}")
      batches.add(shape.dims[: shape.rank - rank])
  if len(batches) > 1:
    raise HloError(f"batch dimensions differ: {shapes}")
