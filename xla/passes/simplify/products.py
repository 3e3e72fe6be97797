"""Lets dots and convolutions read their operands in place, without a copy that rearranges them."""

from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes import rewrite
from hlox.xla.passes.analysis import patterns
from hlox.xla.passes.simplify import table

RULES = table.Table()

_SIDES = ("lhs", "rhs")


@RULES.on("dot")
def _dot_without_contraction(dot: Instruction) -> Instruction | None:
  if any(dot.operands[0].shape.dims[axis] != 1 for axis in dot.attrs["lhs_contracting_dims"]):
    return None
  factors, next_free = [], len(dot.attrs["lhs_batch_dims"])
  for side, x in zip(_SIDES, dot.operands):
    batch, contracting = dot.attrs[f"{side}_batch_dims"], dot.attrs[f"{side}_contracting_dims"]
    kept = patterns.others(x.shape.rank, contracting)
    free = [axis for axis in kept if axis not in batch]
    places = [batch.index(a) if a in batch else next_free + free.index(a) for a in kept]
    squeezed = make.reshape(x, [x.shape.dims[axis] for axis in kept])
    factors.append(make.spread(squeezed, dot.shape.dims, places))
    next_free += len(free)
  return make.op("multiply", *factors)


@RULES.on("dot")
def _dot_of_transpose(dot: Instruction) -> Instruction | None:
  """Applies where the free dimensions keep their order, and so the result keeps its shape."""
  for number, (side, x) in enumerate(zip(_SIDES, dot.operands)):
    if x.opcode != "transpose":
      continue
    order, keys = x.attrs["dimensions"], (f"{side}_batch_dims", f"{side}_contracting_dims")
    free = patterns.others(len(order), *(dot.attrs[key] for key in keys))
    if patterns.is_increasing([order[axis] for axis in free]):
      changes = {key: tuple(order[axis] for axis in dot.attrs[key]) for key in keys}
      return rewrite.with_attrs(dot, _look_through(dot, number), **changes)
  return None


@RULES.on("convolution")
def _convolution_of_transpose(convolution: Instruction) -> Instruction | None:
  labels = convolution.attrs["dim_labels"]
  image, kernel = convolution.operands
  if image.opcode == "transpose":
    number, order = 0, image.attrs["dimensions"]
    labels = labels._replace(
      input_batch=order[labels.input_batch],
      input_feature=order[labels.input_feature],
      input_spatial=tuple(order[axis] for axis in labels.input_spatial),
    )
  elif kernel.opcode == "transpose":
    number, order = 1, kernel.attrs["dimensions"]
    labels = labels._replace(
      kernel_input_feature=order[labels.kernel_input_feature],
      kernel_output_feature=order[labels.kernel_output_feature],
      kernel_spatial=tuple(order[axis] for axis in labels.kernel_spatial),
    )
  else:
    return None
  return rewrite.with_attrs(convolution, _look_through(convolution, number), dim_labels=labels)


@RULES.on("convolution")
def _convolution_of_reversed_kernel(convolution: Instruction) -> Instruction | None:
  kernel, spatial = convolution.operands[1], convolution.attrs["dim_labels"].kernel_spatial
  if kernel.opcode != "reverse" or not set(kernel.attrs["dimensions"]) <= set(spatial):
    return None
  window = tuple(
    w._replace(reversed=w.reversed != (axis in kernel.attrs["dimensions"]))
    for axis, w in zip(spatial, convolution.attrs["window"])
  )
  return rewrite.with_attrs(convolution, _look_through(convolution, 1), window=window)


@RULES.on("convolution")
def _convolution_of_zero_padding(convolution: Instruction) -> Instruction | None:
  image, labels = convolution.operands[0], convolution.attrs["dim_labels"]
  if image.opcode != "pad" or patterns.uniform_value(image.operands[1]) != 0:
    return None
  padding = image.attrs["padding"]
  if any(padding[labels.input_batch]) or any(padding[labels.input_feature]):
    return None
  window = []
  for axis, w in zip(labels.input_spatial, convolution.attrs["window"]):
    low, high, interior = padding[axis]
    if low < 0 or high < 0:
      return None
    window.append(
      w._replace(
        padding_low=w.padding_low + low * w.base_dilation,
        padding_high=w.padding_high + high * w.base_dilation,
        base_dilation=w.base_dilation * (interior + 1),
      )
    )
  return rewrite.with_attrs(convolution, _look_through(convolution, 0), window=tuple(window))


def _look_through(instruction: Instruction, number: int) -> list[Instruction]:
  """The operands, with one replaced by its own first operand."""
  operands = list(instruction.operands)
  operands[number] = operands[number].operands[0]
  return operands
