"""Decides which dots and convolutions go to the libraries. The others are generated, and fuse."""

from hlox.xla.backends.gpu.library import attention
from hlox.xla.backends.gpu.library import convolutions
from hlox.xla.backends.gpu.library import epilogues
from hlox.xla.backends.gpu.library import precision
from hlox.xla.backends.gpu.library import products
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Convolution
from hlox.xla.machine.description import Machine
from hlox.xla.passes.fusion import dots
from hlox.xla.passes.simplify import dead_code
from hlox.xla.pjrt.gpu import nvidia_libraries


def follow_algorithms(computation: Computation, machine: Machine) -> Computation:
  return dead_code.apply(computation, lambda op: precision.without_algorithm(op, machine))


def assign_attention(
  computation: Computation, machine: Machine, *, with_gradients: bool
) -> Computation:
  if "cudnn" not in nvidia_libraries.in_use():
    return computation
  return attention.fuse_attention(computation, machine, with_gradients=with_gradients)


def assign_convolutions(computation: Computation, machine: Machine) -> Computation:
  def as_dot(op: Instruction) -> Instruction | None:
    return dots.pointwise_as_dot(op) if op.opcode == "convolution" else None

  def feature_axis(op: Instruction) -> int | None:
    suits = op.opcode == "convolution" and convolutions.suits(op, machine)
    return Convolution.of(op).dim_labels.output_feature if suits else None

  if "cublas" in nvidia_libraries.in_use():
    computation = dead_code.apply(computation, as_dot)
  if "cudnn" not in nvidia_libraries.in_use():
    return computation
  return epilogues.replace_products(computation, machine, feature_axis, convolutions.replace)


def assign_dots(computation: Computation, machine: Machine) -> Computation:
  """It also prepares the convolutions that no library has taken."""

  def feature_axis(op: Instruction) -> int | None:
    suits = op.opcode == "dot" and not _is_better_generated(op, machine)
    return products.first_column_axis(op) if suits else None

  if "cublas" in nvidia_libraries.in_use():
    computation = epilogues.replace_products(computation, machine, feature_axis, products.replace)
  return dead_code.apply(computation, _generated)


def _generated(op: Instruction) -> Instruction | None:
  if op.opcode == "convolution":
    return wide if (wide := dots.widened(op)) is not op else None
  return dots.as_reduction(op) if op.opcode == "dot" and op.shape.size else None


def _is_better_generated(dot: Instruction, machine: Machine) -> bool:
  tuning = machine.tuning.gpu.ops
  batch, rows, depth, columns = dots.sizes(dot)
  each = rows * depth * columns
  is_bound_by_memory = 1 in (rows, columns) or depth <= tuning.short_depth
  return is_bound_by_memory or each <= tuning.small_matrices or batch * each <= tuning.small_product
