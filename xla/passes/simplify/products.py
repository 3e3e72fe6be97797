"""Lets dots and convolutions read their operands in place, with no copy to move or widen them."""

import dataclasses

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Convolution
from hlox.xla.hlo.ops.records import Dot
from hlox.xla.passes import rewrite
from hlox.xla.passes.analysis import patterns
from hlox.xla.passes.simplify import table

RULES = table.Table()

# The types that hold every value of each narrow type that processors multiply.
_WIDER = {
  **dict.fromkeys((et.S8, et.U8), (et.S16, et.S32, et.BF16, et.F16, et.F32)),
  **dict.fromkeys((et.BF16, et.F16), (et.F32,)),
}


@RULES.on("dot")
def _dot_without_contraction(dot: Instruction) -> Instruction | None:
  record = Dot.of(dot)
  if any(dot.operands[0].shape.dims[axis] != 1 for axis in record.lhs_contracting_dims):
    return None
  factors, next_free = [], len(record.lhs_batch_dims)
  for side, x in enumerate(dot.operands):
    batch, free = record.batch(side), record.free(side, x.shape.rank)
    kept = sorted(batch + free)
    places = [batch.index(a) if a in batch else next_free + free.index(a) for a in kept]
    squeezed = make.reshape(make.convert(x, dot.shape.type), [x.shape.dims[axis] for axis in kept])
    factors.append(make.spread(squeezed, dot.shape.dims, places))
    next_free += len(free)
  return make.op("multiply", *factors)


@RULES.on("dot", "convolution")
def _product_of_widened(product: Instruction) -> Instruction | None:
  """Quantised weights then stay small, and no loop has a wide copy of them hoisted out of it."""
  for side, x in enumerate(product.operands):
    is_exact = x.opcode == "convert" and x.shape.type in _WIDER.get(x.operands[0].shape.type, ())
    if is_exact and product.shape.type is (et.F32 if x.shape.type.is_float else et.S32):
      return product.clone(_look_through(product, side))
  return None


@RULES.on("dot")
def _dot_of_transpose(dot: Instruction) -> Instruction | None:
  """Applies where the free dimensions keep their order, and so the result keeps its shape."""
  for side, x in enumerate(dot.operands):
    if x.opcode != "transpose":
      continue
    order, record = x.attrs["dimensions"], Dot.of(dot)
    if patterns.is_increasing([order[axis] for axis in record.free(side, len(order))]):
      record = record.renumbered(side, order.__getitem__)
      return rewrite.with_record(dot, _look_through(dot, side), record)
  return None


@RULES.on("convolution")
def _convolution_of_transpose(convolution: Instruction) -> Instruction | None:
  labels = Convolution.of(convolution).dim_labels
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
  record = dataclasses.replace(Convolution.of(convolution), dim_labels=labels)
  return rewrite.with_record(convolution, _look_through(convolution, number), record)


@RULES.on("convolution")
def _convolution_of_reversed_kernel(convolution: Instruction) -> Instruction | None:
  kernel, spatial = convolution.operands[1], Convolution.of(convolution).dim_labels.kernel_spatial
  if kernel.opcode != "reverse" or not set(kernel.attrs["dimensions"]) <= set(spatial):
    return None
  window = tuple(
    w._replace(reversed=w.reversed != (axis in kernel.attrs["dimensions"]))
    for axis, w in zip(spatial, Convolution.of(convolution).window)
  )
  record = dataclasses.replace(Convolution.of(convolution), window=window)
  return rewrite.with_record(convolution, _look_through(convolution, 1), record)


@RULES.on("convolution")
def _convolution_of_zero_padding(convolution: Instruction) -> Instruction | None:
  image, labels = convolution.operands[0], Convolution.of(convolution).dim_labels
  if image.opcode != "pad" or patterns.uniform_value(image.operands[1]) != 0:
    return None
  padding = image.attrs["padding"]
  if any(padding[labels.input_batch]) or any(padding[labels.input_feature]):
    return None
  window = []
  for axis, w in zip(labels.input_spatial, Convolution.of(convolution).window):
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
  record = dataclasses.replace(Convolution.of(convolution), window=tuple(window))
  return rewrite.with_record(convolution, _look_through(convolution, 0), record)


def _look_through(instruction: Instruction, number: int) -> list[Instruction]:
  """The operands, with one replaced by its own first operand."""
  operands = list(instruction.operands)
  operands[number] = operands[number].operands[0]
  return operands
