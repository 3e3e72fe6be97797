"""Decides whether a back end's results agree with the interpreter's, given that floats round."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from hlox.cli import summary
from hlox.cli.archives import Array
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo import op_table

_ROUNDING_OPS = op_table.ELEMENTWISE | {"dot", "convolution", "reduce", "reduce-window"}
_WIDE_TOLERANCES = {et.F32: 1e-4, et.F64: 1e-10}
_NUDGES = 3
_NOISE_FACTOR = 16  # A program rounds at every op, where a nudge rounds only its inputs.


class Verdict(NamedTuple):
  agrees: bool
  lines: list[str]


def compare(
  module: ir.Module,
  arguments: Sequence[Array],
  results: Sequence[Array],
  interpret: Callable[[Sequence[Array]], list[Array]],
) -> Verdict:
  return compare_with("the interpreter", interpret, arguments, results, result_tolerances(module))


def compare_with(
  reference: str,
  run_reference: Callable[[Sequence[Array]], list[Array]],
  arguments: Sequence[Array],
  results: Sequence[Array],
  tolerances: Sequence[float],
) -> Verdict:
  """Integers, predicates, NaNs and infinities must be equal, and other floats close.

  No fixed tolerance suits a result that cancels to nothing or grows chaotically. So before a float
  is called wrong, the reference shows how far rounding alone can move it.
  """
  expected = run_reference(arguments)
  nudged: list[list[Array]] = []
  faults, notes = [], []
  for number, (got, want, tolerance) in enumerate(zip(results, expected, tolerances, strict=True)):
    wrong = _mismatches(got, want, tolerance)
    if wrong.any() and _is_inexact(want):
      nudged = nudged or [run_reference(_nudge(arguments, seed)) for seed in range(_NUDGES)]
      noise = _noise(want, [others[number] for others in nudged])
      wrong = _mismatches(got, want, tolerance, _NOISE_FACTOR * noise)
      if not wrong.any():
        notes.append(
          f"result {number} is checked loosely: "
          f"changing the inputs' last bits moves it by up to {noise.max():.3g}"
        )
    if wrong.any():
      faults.append(f"result {number} differs from {reference}'s {_where(got, want, wrong)}")
  return Verdict(not faults, faults or [f"agrees with {reference}", *notes])


def result_tolerances(module: ir.Module) -> list[float]:
  """For each array of the result, the tolerance of the coarsest float that it was rounded to."""
  coarsest: dict[ir.Instruction, float] = {}
  for computation in module.computations():
    for instruction in computation.instructions:
      sources = [*instruction.operands, *(callee.root for callee in instruction.callees())]
      own = tolerance_of(instruction.shape.type) if instruction.opcode in _ROUNDING_OPS else 0.0
      coarsest[instruction] = max([own, *(coarsest[source] for source in sources)])
  root = module.entry.root
  return [
    max(coarsest[part], _WIDE_TOLERANCES.get(et.REAL_PART.get(leaf.type, leaf.type), 0.0))
    for part in (root.operands if root.opcode == "tuple" else [root])
    for leaf in part.shape.leaves()
    if leaf.is_array
  ]


def tolerance_of(kind: et.ElementType) -> float:
  kind = et.REAL_PART.get(kind, kind)
  if not kind.is_float:
    return 0.0
  return _WIDE_TOLERANCES.get(kind) or float(kind.finfo.eps)


def _epsilon(array: Array) -> float:
  return float(et.BY_DTYPE[array.dtype].finfo.eps)


def _is_inexact(array: Array) -> bool:
  kind = et.BY_DTYPE.get(array.dtype, et.OPAQUE)  # Or strings.
  return kind.is_float or kind.is_complex


def _mismatches(got: Array, want: Array, tolerance: float, slack: Array | float = 0.0) -> Array:
  if not _is_inexact(want):
    return np.asarray(got != want)
  got, want = _exact(got), _exact(want)
  with np.errstate(all="ignore"):
    size, finite = np.abs(want), np.isfinite(want)
    # A sum that lands near zero keeps the error of its terms, which its neighbours' size shows.
    # The median, unlike a norm, doesn't let one huge element excuse errors in the others.
    sizes = size[finite & (size > 0)]
    typical = np.quantile(sizes, 0.5, method="lower") if sizes.size else 0.0
    close = finite & (np.abs(got - want) <= tolerance * size + tolerance * typical + slack)
  return np.asarray(~(close | (got == want) | (np.isnan(got) & np.isnan(want))))


def _nudge(arguments: Sequence[Array], seed: int) -> list[Array]:
  """Changes each finite float by about one unit in the last place, up or down."""
  generator = np.random.default_rng(seed)
  nudged = []
  for array in arguments:
    if _is_inexact(array):
      steps = generator.choice([-1.0, 1.0], array.shape) * _epsilon(array)
      with np.errstate(all="ignore"):
        moved = np.asarray(_exact(array) * (1 + steps)).astype(array.dtype)
        array = np.where(np.isfinite(moved), moved, array)
    nudged.append(array)
  return nudged


def _noise(want: Array, others: Sequence[Array]) -> Array:
  with np.errstate(all="ignore"):
    moves = np.abs(np.stack([_exact(other) - _exact(want) for other in others]))
  largest = np.where(np.isfinite(moves), moves, 0).max(0)
  return np.asarray(np.maximum(largest, np.quantile(largest, 0.9, method="lower")))


def _exact(array: Array) -> Array:
  with np.errstate(invalid="ignore"):
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def _where(got: Array, want: Array, wrong: Array) -> str:
  index = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))
  ours, theirs = (summary.widen(array)[index] for array in (got, want))
  return (
    f"in {np.count_nonzero(wrong):,} of {wrong.size:,} elements; "
    f"at {list(index)} it is {ours!s}, not {theirs!s}"
  )
