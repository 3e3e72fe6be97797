"""Which instructions are calls to precompiled functions, and who plans each."""

from collections.abc import Callable, Sequence
import functools
import math
from typing import Any

from hlox.xla.backends.common.library import ffi
from hlox.xla.backends.common.library import lapack
from hlox.xla.backends.common.library import runtime_calls
from hlox.xla.backends.common.library.call import LibraryCall
from hlox.xla.backends.cpu.library import attention
from hlox.xla.backends.cpu.library import convolution
from hlox.xla.backends.cpu.library import dense_plan
from hlox.xla.backends.cpu.library import dot
from hlox.xla.backends.cpu.library import fft
from hlox.xla.backends.cpu.library import sort
from hlox.xla.backends.cpu.library import top_k
from hlox.xla.hlo import sizes
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Dot
from hlox.xla.hlo.ops.records import Fusion
from hlox.xla.hlo.shape import Shape
from hlox.xla.machine.description import Machine
from hlox.xla.passes.attention.body import is_sweep
from hlox.xla.passes.expand import core
from hlox.xla.passes.fusion import dots
from hlox.xla.passes.fusion import locality
from hlox.xla.passes.fusion import roles

# The kind of fusion that holds a dot or a convolution, and perhaps a transpose of a dot's result.
PRODUCT_KIND = "kOutput"

_PLANNERS: dict[str, Callable[[Instruction], LibraryCall]] = {
  "fft": fft.plan,
  "sort": sort.plan,
  "topk": top_k.plan,
}
_CALLS = core.LIBRARY | {"sort"}


def has_no_code(op: Instruction) -> bool:
  """Whether there is nothing to compute: the result is a token, empty, or left uninitialised."""
  if op.opcode == "custom-call":
    return op.attrs["custom_call_target"] in core.CODELESS_TARGETS
  return op.opcode not in _CALLS and all(not s.is_array or not s.size for s in op.shape.leaves())


def is_product(op: Instruction) -> bool:
  return op.opcode == "fusion" and Fusion.of(op).kind == PRODUCT_KIND


def is_library_call(op: Instruction) -> bool:
  return is_product(op) or is_sweep(op) or (op.opcode in _CALLS and not has_no_code(op))


def plan(op: Instruction, machine: Machine, *, has_epilogue: bool = False) -> LibraryCall:
  """Symbolic sizes go into the settings, and choices that only affect speed are guessed."""
  with sizes.guessing():
    return _plan(op, machine, has_epilogue=has_epilogue)


def _plan(op: Instruction, machine: Machine, *, has_epilogue: bool) -> LibraryCall:
  if is_sweep(op):
    return attention.plan(op)
  if op.opcode == "fusion":
    operands = [operand.shape for operand in product_of(op).operands]
    return _plan_product(op, operands, product_of(op).shape, machine, has_epilogue=has_epilogue)
  if lapack.handles(op):
    return lapack.plan(op, machine)
  if ffi.handles(op):
    return ffi.plan(op)
  return _PLANNERS.get(op.opcode, runtime_calls.plan)(op)


def product_of(fusion: Instruction) -> Instruction:
  root = Fusion.of(fusion).calls.root
  return root.operands[0] if root.opcode == "transpose" else root


def _plan_product(
  fusion: Instruction,
  operands: Sequence[Shape],
  shape: Shape,
  machine: Machine,
  *,
  has_epilogue: bool = False,
) -> LibraryCall:
  product, root = product_of(fusion), Fusion.of(fusion).calls.root
  order = root.attrs["dimensions"] if root.opcode == "transpose" else None
  form = (product.opcode, shape, tuple(operands), tuple(product.attrs.items()))
  return _plan_form(*form, order, machine, has_epilogue)


@functools.lru_cache(maxsize=256)
def _plan_form(
  opcode: str,
  shape: Shape,
  operands: tuple[Shape, ...],
  attrs: tuple[tuple[str, Any], ...],
  order: tuple[int, ...] | None,
  machine: Machine,
  has_epilogue: bool,
) -> LibraryCall:
  """A model's layers are alike, and each is asked about several times."""
  product = Instruction(opcode, shape, [Instruction("parameter", s) for s in operands], dict(attrs))
  steps = dense_plan.Plan(product, machine, has_epilogue=has_epilogue)
  return dot.plan(steps, product, order) if opcode == "dot" else convolution.plan(steps, product)


def tile_rows(op: Instruction, machine: Machine) -> int:
  """Into how many rows a call can be cut to join a tile fusion, or 0 if it is better left whole."""
  if not is_product(op) or not op.shape.dims or (rows := op.shape.dims[0]) == 1:
    return 0
  tuning = machine.tuning.cpu.dense
  shared_bytes = machine.l2_bytes * tuning.shared_share_of_l2
  localities = locality.parameter_localities(Fusion.of(op).calls)
  for operand, local, is_cut in zip(op.operands, localities, _cut_operands(op), strict=True):
    if is_cut and (local % rows or operand.shape.dims[0] != rows):
      return 0
    if not is_cut and (
      operand.shape.bytes > shared_bytes
      or op.shape.size < tuning.min_tiled_rows * op.shape.dims[-1]
    ):
      return 0
  # A tile runs on one thread, with no scratch memory but its stack.
  is_light = (
    cycles(op, machine) / rows <= tuning.max_row_cycles and not plan(op, machine).scratch_bytes
  )
  return rows if is_light and product_of(op).shape.dims[0] == rows else 0


def _cut_operands(op: Instruction) -> list[bool]:
  product = product_of(op)
  return [True, product.opcode == "dot" and bool(Dot.of(product).lhs_batch_dims)]


def plan_tile(op: Instruction, rows: int, total: int, machine: Machine) -> LibraryCall:
  """Plans `rows` of `total` equal parts."""

  def cut(shape: Shape) -> Shape:
    return shape.with_dims((shape.dims[0] // total * rows, *shape.dims[1:]))

  moves = _cut_operands(op)
  operands = [cut(o.shape) if m else o.shape for o, m in zip(op.operands, moves, strict=True)]
  return _plan_product(op, operands, cut(product_of(op).shape), machine)


def cycles(op: Instruction, machine: Machine) -> float:
  """A rough guess at how long a call takes, which is a symbolic size if its shapes have any."""
  if is_sweep(op):
    return attention.cycles(op)
  if op.opcode != "fusion":
    elements = sum(leaf.size for value in (op, *op.operands) for leaf in value.shape.leaves())
    return sizes.divided(
      elements, 1 / (math.sqrt(sizes.typical(elements) or 1) if lapack.handles(op) else 8)
    )
  product = product_of(op)
  if product.opcode == "convolution":
    depth = roles.reduction_steps(product)
  else:
    depth = dots.sizes(product).depth
  return sizes.divided(product.shape.size * depth, machine.tuning.cpu.dense.products_per_cycle)
