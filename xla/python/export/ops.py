"""StableHLO's ops on arrays as HLO's, where shapes and other operands may be symbolic sizes."""

from collections.abc import Callable, Sequence
import dataclasses
import re
from typing import Any

import numpy as np

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo import op_table
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo import sizes
from hlox.xla.hlo.attributes import WindowDimension
from hlox.xla.hlo.dynamic import marks
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import syntax
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops import checks
from hlox.xla.hlo.shape import Shape
from hlox.xla.hlo.size_inference import Inference
from hlox.xla.python.export import mlir_values

# The composites that HLO has an op for. The others are read as their decompositions.
COMPOSITES = frozenset(
  f"chlo.{name}"
  for name in ("erf", "asin", "acos", "sinh", "cosh", "asinh", "acosh", "atanh", "mulhi", "top_k")
)
_HINTS = ("sdy.sharding_constraint", "sdy.reshard", "Sharding", "LayoutConstraint")
_API_VERSIONS = op_table.OPS["custom-call"].attributes["api_version"].syntax.choices


def one_or_tuple(e: Emitter, values: Sequence[Instruction]) -> Instruction:
  return values[0] if len(values) == 1 else e.tuple_of(values)


def size(e: Emitter, value: int, kind: et.ElementType) -> Instruction:
  if sizes.is_symbolic(value):
    return e.op("size", shape=Shape(kind), value=value)
  return e.constant(value, kind)


def declared(inference: Inference, e: Emitter, x: Instruction, shape: Shape) -> Instruction:
  """`x`, with the static dimensions of its type in the source."""
  if x.shape.type is not shape.type or x.shape.rank != shape.rank:
    raise HloError(f"a value is declared as {shape}, but would be {x.shape}")
  dims = [own if dim == marks.OPEN else dim for own, dim in zip(x.shape.dims, shape.dims)]
  return inference.conform(e, x, shape.with_dims(dims)) if shape.is_array else x


@dataclasses.dataclass
class Op:
  """One op of the source. `results` has its declared shapes, and `attrs` MLIR's attributes."""

  inference: Inference
  e: Emitter
  name: str
  operands: list[Instruction]
  attrs: dict[str, Any]
  callees: list[ir.Computation]
  results: list[Shape]

  def emit(self) -> list[Instruction]:
    name = self.name
    if name == "custom_call":
      target = self.attrs["call_target_name"].value
      name = target if target in _RULES or target in _HINTS else name
    elif name == "composite":
      name = self.attrs["name"].value
    opcode = name.removeprefix("chlo.").replace("_", "-")
    if name in _RULES:
      result = _RULES[name](self)
    elif name in _HINTS:
      result = self.operands[0]
    elif opcode in op_table.ELEMENTWISE or opcode in ("tuple", "after-all"):
      result = self.make(opcode)
    else:
      raise HloError("this op is not supported in a program with symbolic sizes")
    if result is None:
      return []
    values = [result] if len(self.results) == 1 else self.e.elements(result)
    return [declared(self.inference, self.e, *x) for x in zip(values, self.results, strict=True)]

  def make(self, opcode: str, *operands: Instruction, **attrs: Any) -> Instruction:
    """An op on these operands, or by default on all."""
    return self.inference.op(
      self.e, opcode, *(operands or self.operands), like=self.results[0], **attrs
    )

  def value(self, name: str, default: Any = None) -> Any:
    return self.attrs[name].value if name in self.attrs else default

  def word(self, name: str) -> str:
    return mlir_values.word(self.attrs[name]) if name in self.attrs else ""

  def list(self, name: str, number: int | None = None, default: Sequence[int] = ()) -> Any:
    """The integers of an attribute, or of the operand that has them in the op's dynamic form."""
    if number is not None and -len(self.operands) <= number < len(self.operands):
      return self.inference.values.list_of(self.operands[number], name)
    if name not in self.attrs:
      return list(default)
    attribute = self.attrs[name]
    return np.ravel(attribute if str(attribute).startswith("dense") else list(attribute)).tolist()

  def shape(self, number: int, result: int = 0) -> Shape:
    """That of a result, from an operand if there is one of that number."""
    shape = self.results[result]
    return shape.with_dims(self.list("the result's shape", number, shape.dims))


_Rule = Callable[[Op], Instruction | None]
_RULES: dict[str, _Rule] = {}


def _rule(*names: str) -> Callable[[_Rule], _Rule]:
  def register(rule: _Rule) -> _Rule:
    _RULES.update(dict.fromkeys(names, rule))
    return rule

  return register


def _renamed(name: str, opcode: str, **attrs: Callable[[Op], Any]) -> None:
  _RULES[name] = lambda op: op.make(opcode, **{key: read(op) for key, read in attrs.items()})


_renamed("create_token", "after-all")
_renamed("get_tuple_element", "get-tuple-element", index=lambda op: op.value("index"))
_renamed("transpose", "transpose", dimensions=lambda op: op.list("permutation"))
_renamed("reverse", "reverse", dimensions=lambda op: op.list("dimensions"))
_renamed("concatenate", "concatenate", dimensions=lambda op: [op.value("dimension")])
_renamed("dynamic_slice", "dynamic-slice", dynamic_slice_sizes=lambda op: op.list("slice_sizes"))
_renamed("dynamic_update_slice", "dynamic-update-slice")
_renamed("cholesky", "cholesky", lower=lambda op: op.value("lower", False))
_renamed(
  "fft", "fft", fft_type=lambda op: op.word("fft_type"), fft_length=lambda op: op.list("fft_length")
)
_renamed("chlo.top_k", "topk", k=lambda op: op.attrs["composite_attributes"]["k"].value)
_renamed(
  "compare",
  "compare",
  direction=lambda op: op.word("comparison_direction"),
  type=lambda op: "TOTALORDER" if op.word("compare_type") == "TOTALORDER" else None,
)
_renamed(
  "reduce_precision",
  "reduce-precision",
  exponent_bits=lambda op: op.value("exponent_bits"),
  mantissa_bits=lambda op: op.value("mantissa_bits"),
)
_renamed(
  "triangular_solve",
  "triangular-solve",
  left_side=lambda op: op.value("left_side"),
  lower=lambda op: op.value("lower"),
  unit_diagonal=lambda op: op.value("unit_diagonal"),
  transpose_a=lambda op: op.word("transpose_a"),
)
for _name in ("reduce", "map"):
  _renamed(
    _name, _name, dimensions=lambda op: op.list("dimensions"), to_apply=lambda op: op.callees[0]
  )
_renamed(
  "sort",
  "sort",
  dimensions=lambda op: [op.value("dimension", -1) % op.results[0].rank],
  is_stable=lambda op: op.value("is_stable", False),
  to_apply=lambda op: op.callees[0],
)


@_rule("get_dimension_size")
def _dimension(op: Op) -> Instruction:
  return size(op.e, op.operands[0].shape.dims[op.value("dimension")], et.S32)


@_rule("shape_assertion")
def _assertion(op: Op) -> None:
  for size in op.inference.values.requirements(op.operands[0], "a shape assertion"):
    op.inference.require(size)


@_rule("optimization_barrier")
def _barrier(op: Op) -> Instruction:
  return op.e.op("opt-barrier", one_or_tuple(op.e, op.operands))


@_rule("select")
def _select(op: Op) -> Instruction:
  which, x, y = op.operands
  return op.make("select", which if which.shape.dims else op.e.broadcast(which, x.shape.dims), x, y)


@_rule("iota", "dynamic_iota")
def _iota(op: Op) -> Instruction:
  return op.e.op("iota", shape=op.shape(0), iota_dimension=op.value("iota_dimension"))


@_rule("reshape", "dynamic_reshape")
def _reshape(op: Op) -> Instruction:
  return op.e.reshape(op.operands[0], op.shape(1).dims)


@_rule("broadcast_in_dim", "dynamic_broadcast_in_dim")
def _broadcast(op: Op) -> Instruction:
  """A symbolic dimension never stretches: a run must have it equal to the result's."""
  x, dims = op.operands[0], op.shape(1).dims
  pairs = zip(x.shape.dims, op.list("broadcast_dimensions"), strict=True)
  kept = {axis: size for size, axis in pairs if size != 1 or dims[axis] == 1}
  x = op.e.reshape(x, kept.values())
  x = op.inference.conform(op.e, x, x.shape.with_dims(dims[axis] for axis in kept))
  return op.e.spread(x, dims, list(kept))


@_rule("pad", "dynamic_pad")
def _pad(op: Op) -> Instruction:
  names = ("edge_padding_low", "edge_padding_high", "interior_padding")
  lists = [op.list(name, number) for number, name in enumerate(names, 2)]
  return op.make("pad", *op.operands[:2], padding=zip(*lists, strict=True))


@_rule("slice", "real_dynamic_slice")
def _slice(op: Op) -> Instruction:
  x, *bounds = op.operands
  if bounds and op.inference.values.of(bounds[0]) is None:
    return _slice_from_data(op)
  lists = [
    op.list(name, n) for n, name in enumerate(("start_indices", "limit_indices", "strides"), 1)
  ]
  return op.make("slice", x, slice=zip(*lists, strict=True))


def _slice_from_data(op: Op) -> Instruction:
  """JAX's dynamic_slice: the starts are clamped, and the limits are those plus some sizes."""
  (x, starts, limits, _), values = op.operands, op.inference.values
  if limits.opcode != "add" or limits.operands[0] is not starts or set(op.list("strides", 3)) - {1}:
    raise HloError("the slice's size must follow from the sizes of arrays")
  window = values.list_of(limits.operands[1], "the slice's size")
  if starts.opcode == "clamp":
    low, unclamped, high = starts.operands
    room = [dim - size for dim, size in zip(x.shape.dims, window)]
    if np.array_equal(values.of(low), [0] * len(room)) and np.array_equal(values.of(high), room):
      starts = unclamped  # HLO's op clamps them itself.
  parts = starts.operands if starts.opcode == "concatenate" else [starts]
  scalars = [
    op.e.reshape(op.e.slice_axis(part, 0, i, i + 1), ())
    for part in parts
    for i in range(part.shape.size)
  ]
  return op.e.dynamic_slice(x, scalars, window)


@_rule("gather", "dynamic_gather")
def _gather(op: Op) -> Instruction:
  return op.make(
    "gather",
    *op.operands[:2],
    **{"index_vector_dim": 0} | mlir_values.fields(op.attrs["dimension_numbers"]),
    slice_sizes=op.list("slice_sizes", 2),
    indices_are_sorted=op.value("indices_are_sorted", False),
  )


@_rule("scatter")
def _scatter(op: Op) -> Instruction:
  return op.make(
    "scatter",
    **{"index_vector_dim": 0} | mlir_values.fields(op.attrs["scatter_dimension_numbers"]),
    indices_are_sorted=op.value("indices_are_sorted", False),
    unique_indices=op.value("unique_indices", False),
    to_apply=op.callees[0],
  )


def _precisions(op: Op) -> list[str]:
  words = [mlir_values.word(each) for each in op.attrs.get("precision_config", ())]
  return words if set(words) - {"DEFAULT"} else []


@_rule("dot_general")
def _dot(op: Op) -> Instruction:
  attrs = {
    name.replace("batching", "batch").replace("dimensions", "dims"): axes
    for name, axes in mlir_values.fields(op.attrs["dot_dimension_numbers"]).items()
  }
  if "algorithm" in op.attrs:
    numbers = "dot_dimension_numbers = #stablehlo.dot<>"
    text = f'"stablehlo.dot_general"(%a0, %a1) {{{numbers}, algorithm = {op.attrs["algorithm"]}}}'
    scalar = "tensor<f32>"
    attrs["algorithm"] = mlir_values.alone(text, (scalar, scalar), scalar).root.attrs["algorithm"]
  return op.make("dot", **attrs, operand_precision=_precisions(op))


def _window(
  dims: Sequence[int], strides: Sequence[int], padding: Sequence[int], *others: Sequence[int]
) -> list[WindowDimension]:
  """An empty list is the default. `others` are the dilations of the window and of the base."""
  ones, padding = [1] * len(dims), padding or [0] * 2 * len(dims)
  lists = (dims, strides or ones, padding[::2], padding[1::2], *(each or ones for each in others))
  return [WindowDimension(*fields) for fields in zip(*lists, strict=True)]


@_rule("convolution", "dynamic_conv")
def _convolution(op: Op) -> Instruction:
  sides = re.findall(r"\[(.*?)\]", str(op.attrs["dimension_numbers"]))
  labels = syntax.DIM_LABELS.parse("{}_{}->{}".format(*(x.replace(", ", "") for x in sides)))
  dims = [op.operands[1].shape.dims[axis] for axis in labels.kernel_spatial]
  dilations = op.list("rhs_dilation"), op.list("lhs_dilation")
  flips = op.list("window_reversal") or [False] * len(dims)
  return op.make(
    "convolution",
    *op.operands[:2],
    window=_window(dims, op.list("window_strides"), op.list("padding", 2), *dilations, flips),
    dim_labels=labels,
    feature_group_count=op.value("feature_group_count"),
    batch_group_count=op.value("batch_group_count"),
    operand_precision=_precisions(op),
  )


@_rule("reduce_window", "stablehlo.dynamic_reduce_window")
def _reduce_window(op: Op) -> Instruction:
  count = 2 * len(op.results)
  names = ("window_dimensions", "window_strides", "base_dilations", "window_dilations", "padding")
  dims, strides, base, dilations, padding = (op.list(x, n) for n, x in enumerate(names, count))
  window = _window(dims, strides, padding, dilations, base)
  return op.make("reduce-window", *op.operands[:count], window=window, to_apply=op.callees[0])


@_rule("select_and_scatter")
def _select_and_scatter(op: Op) -> Instruction:
  (x, source, initial), (select, scatter) = op.operands, op.callees
  window = _window(op.list("window_dimensions"), op.list("window_strides"), op.list("padding"))
  positions = source.shape.with_dims(map(checks.window_positions, x.shape.dims, window))
  operands = x, op.inference.conform(op.e, source, positions), initial
  return op.make("select-and-scatter", *operands, window=window, select=select, scatter=scatter)


@_rule("stablehlo.dynamic_top_k")
def _top_k(op: Op) -> Instruction:
  return op.make("topk", op.operands[0], k=op.list("k", 1)[0])


@_rule("ApproxTopK", "stablehlo.dynamic_approx_top_k")
def _approximate_top_k(op: Op) -> Instruction:
  """The exact answer is among those allowed."""
  config, count = op.attrs["mhlo.backend_config"], len(op.results)
  axis = config["reduction_dim"].value
  k = config["top_k"].value if "top_k" in config else op.list("k", 2 * count)[0]
  if "indices_of_shape_operands" in op.attrs:
    k = op.shape(op.list("indices_of_shape_operands")[0]).dims[axis]
  attrs = {"dimensions": [axis], "is_stable": True, "to_apply": op.callees[0]}
  ordered = op.e.leaves(op.make("sort", *op.operands[:count], **attrs))
  return one_or_tuple(op.e, [op.e.slice_axis(x, axis, 0, k) for x in ordered])


@_rule("rng_bit_generator", "stablehlo.dynamic_rng_bit_generator")
def _random_bits(op: Op) -> Instruction:
  state, algorithm = op.operands[0], f"rng_{op.word('rng_algorithm')}"
  shape = shapes.tuple_of([state.shape, op.shape(1, result=1)])
  return op.e.op("rng-bit-generator", state, shape=shape, algorithm=algorithm)


@_rule("rng")
def _rng(op: Op) -> Instruction:
  distribution = f"rng_{op.word('rng_distribution')}"
  return op.e.op("rng", *op.operands[:2], shape=op.shape(2), distribution=distribution)


@_rule("custom_call")
def _custom_call(op: Op) -> Instruction:
  def laid_out(name: str, plain: Sequence[Shape]) -> list[Shape]:
    orders = (np.ravel(order).tolist() for order in op.attrs[name])
    return [shapes.array(x.type, x.dims, order) for x, order in zip(plain, orders)]

  numbers = op.list("indices_of_shape_operands")
  results = [op.shape(n, result) for result, n in enumerate(numbers)] or op.results
  if marks.OPEN in (dim for result in results for dim in result.dims):
    raise HloError(f"{op.value('call_target_name')} doesn't say what sizes its results have")
  operands = [x for number, x in enumerate(op.operands) if number not in numbers]
  layouts = None
  if "operand_layouts" in op.attrs:
    layouts = laid_out("operand_layouts", [x.shape for x in operands])
    results = laid_out("result_layouts", results)
  aliases = []
  for alias in map(mlir_values.fields, op.attrs.get("output_operand_aliases", ())):
    index, number = alias["output_tuple_indices"], alias["operand_index"]
    aliases.append((index, number, alias["operand_tuple_indices"]))
    operands[number] = op.inference.conform(op.e, operands[number], results[sum(index)])
    if layouts:
      layouts[number] = layouts[number]._replace(dims=operands[number].shape.dims)
  config = op.attrs.get("mhlo.backend_config", op.attrs.get("backend_config"))
  is_typed = str(config).startswith("{")
  return op.e.op(
    "custom-call",
    *operands,
    shape=results[0] if len(results) == 1 else shapes.tuple_of(results),
    custom_call_target=op.value("call_target_name"),
    operand_layout_constraints=layouts,
    custom_call_has_side_effect=op.value("has_side_effect", False),
    output_to_operand_aliasing=aliases,
    api_version=_API_VERSIONS[-1 if is_typed else op.value("api_version", 1)],
    called_computations=op.callees,
    backend_config=str(config) if is_typed else b"" if config is None else config.value_bytes,
  )
