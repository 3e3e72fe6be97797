"""Leaves out the eigenvectors and singular vectors that nothing reads.

JAX asks for them in `eigh(x)[0]` and `svd(x)[1]`, and they take most of the time.
"""

from hlox.xla.hlo import linear_algebra
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes.expand.jaxlib_calls.routine import decompose
from hlox.xla.passes.simplify import dead_code

_VALUES = 1  # Their place among the results of both decompositions.


def drop_unused_vectors(computation: Computation) -> Computation:
  calls = list(filter(_gives_vectors, computation.instructions))
  if not calls:
    return computation
  users = computation.users()
  unused = [
    call for call in calls if call is not computation.root and all(map(_reads_values, users[call]))
  ]
  return dead_code.apply_each(computation, dict.fromkeys(unused, _values_alone))


def _gives_vectors(op: Instruction) -> bool:
  target = op.attrs.get("custom_call_target")
  return target in (linear_algebra.EIGH, linear_algebra.SVD) and len(op.shape.leaves()) > 1


def _reads_values(user: Instruction) -> bool:
  return user.opcode == "get-tuple-element" and user.attrs["index"] == _VALUES


def _values_alone(call: Instruction) -> Instruction:
  e, flags = Emitter(), linear_algebra.check(call)
  if call.attrs["custom_call_target"] == linear_algebra.EIGH:
    (values,) = decompose(e, linear_algebra.EIGVALSH, *call.operands, **flags)
  else:
    (values,) = decompose(e, linear_algebra.SVD, *call.operands, compute_uv=False)
  return e.tuple_of([values] * len(call.shape.elements))
