"""Gradients of arithmetic, reductions and products.

In each rule `g` is the gradient of the output `y`, and the op's inputs follow.
"""

from collections.abc import Callable, Sequence
import math
import string
from typing import Any

from hlox.framework import linalg
from hlox.framework.api import array_ops
from hlox.framework.api import math_ops
from hlox.framework.api.array_ops import where
from hlox.framework.api.graph import add_op
from hlox.framework.api.graph import apply
from hlox.framework.api.graph import Operation
from hlox.framework.api.graph import Tensor
from hlox.framework.gradients.backprop import Gradient
from hlox.framework.gradients.backprop import partials
from hlox.framework.gradients.backprop import rule
from hlox.framework.gradients.backprop import shape_of

_ERF_SCALE = 2 / math.sqrt(math.pi)

partials("Abs", lambda g, y, x: g * math_ops.sign(x))
partials("Cast", lambda g, y, x: math_ops.cast(g, x.dtype))
partials("Cos", lambda g, y, x: -g * math_ops.sin(x))
partials("Erf", lambda g, y, x: g * _ERF_SCALE * math_ops.exp(-x * x))
partials("Erfc", lambda g, y, x: g * -_ERF_SCALE * math_ops.exp(-x * x))
partials("Exp", lambda g, y, x: g * y)
partials("Expm1", lambda g, y, x: g * math_ops.exp(x))
partials("Log", lambda g, y, x: g / x)
partials("Log1p", lambda g, y, x: g / (1 + x))
partials("Neg", lambda g, y, x: -g)
partials("Sigmoid", lambda g, y, x: g * y * (1 - y))
partials("Sin", lambda g, y, x: g * math_ops.cos(x))
partials("Square", lambda g, y, x: g * (2 * x))
partials("Tanh", lambda g, y, x: g * (1 - y * y))


def _with_pole(op_type: str, by_result: Callable[[Tensor], Tensor]) -> None:
  """For an op whose gradient is another op, which gives zero for a zero even at the pole.

  That op is `f(y) * dy`, and `by_result` is the derivative of `f`.
  """
  gradient_op = f"{op_type}Grad"
  partials(op_type, lambda g, y, x: apply(gradient_op, [y, g]))
  partials(
    gradient_op,
    lambda g, _, y, dy: apply("MulNoNan", [by_result(y), g * dy]),
    lambda g, _, y, dy: apply(gradient_op, [y, g]),
  )


_with_pole("Reciprocal", lambda y: -2 * y)
_with_pole("Rsqrt", lambda y: -1.5 * y * y)
_with_pole("Sqrt", lambda y: -0.5 / (y * y))


def _stretched_axes(x: Tensor, others: Sequence[Tensor], skip: int) -> list[int] | None:
  """The axes of the result along which `x` is repeated, or None if only a run can tell."""
  if any(t.shape.dims is None for t in (x, *others)):
    return None
  rank = max(len(t.shape) for t in (x, *others))
  own, *rest = ([1] * (rank - len(t.shape)) + t.shape.as_list() for t in (x, *others))
  axes = list(range(rank - len(x.shape)))
  for axis in range(len(axes), rank - skip):
    if any(dims[axis] != 1 for dims in rest):
      if own[axis] is None:
        return None
      if own[axis] == 1:
        axes.append(axis)
  return axes


def unbroadcast(g: Tensor, x: Tensor, others: Sequence[Tensor], skip: int = 0) -> Tensor:
  """Sums `g` over the axes in which `x` was broadcast against `others`, but for the last `skip`."""
  axes: Any = _stretched_axes(x, [other for other in others if other is not x], skip)
  if axes == []:
    return g
  if axes and len(axes) + len(x.shape) == max(len(t.shape) for t in (x, *others)):
    return math_ops.reduce_sum(g, axes)
  shape = shape_of(x)
  if axes is None:
    axes = add_op("BroadcastGradientArgs", [shape, array_ops.shape(g)]).outputs[0]
  return array_ops.reshape(math_ops.reduce_sum(g, axes), shape)


def _broadcasting(op_types: str, *functions: Callable[..., Tensor] | None) -> None:
  def summed(i: int, function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda g, y, *inputs: unbroadcast(function(g, y, *inputs), inputs[i], inputs)

  partials(op_types, *(f and summed(i, f) for i, f in enumerate(functions)))


_broadcasting("Add AddV2", lambda g, *_: g, lambda g, *_: g)
_broadcasting("Sub", lambda g, *_: g, lambda g, *_: -g)
_broadcasting("Mul", lambda g, y, a, b: g * b, lambda g, y, a, b: g * a)
_broadcasting("RealDiv", lambda g, y, a, b: g / b, lambda g, y, a, b: -g * (y / b))
_broadcasting(
  "DivNoNan",
  lambda g, y, a, b: math_ops.divide_no_nan(g, b),
  lambda g, y, a, b: -g * math_ops.divide_no_nan(y, b),
)
_broadcasting(
  "MulNoNan",
  lambda g, y, a, b: apply("MulNoNan", [g, b]),
  lambda g, y, a, b: apply("MulNoNan", [a, g]),
)
_broadcasting("FloorMod", lambda g, *_: g, lambda g, y, a, b: -g * (a // b))
_broadcasting(
  "Pow",
  lambda g, y, a, b: g * b * a ** where(math_ops.equal(b, 0), 0, b - 1),
  lambda g, y, a, b: g * y * math_ops.log(where(a > 0, a, 1)),
)
_broadcasting(
  "Maximum", lambda g, y, a, b: where(a >= b, g, 0), lambda g, y, a, b: where(a >= b, 0, g)
)
_broadcasting(
  "Minimum", lambda g, y, a, b: where(a <= b, g, 0), lambda g, y, a, b: where(a <= b, 0, g)
)
_broadcasting(
  "SquaredDifference", lambda g, y, a, b: 2 * g * (a - b), lambda g, y, a, b: 2 * g * (b - a)
)
_broadcasting(
  "ClipByValue",
  lambda g, y, x, low, high: where((x < low) | (x > high), 0, g),
  lambda g, y, x, low, high: where(x < low, g, 0),
  lambda g, y, x, low, high: where(x > high, g, 0),
)
_broadcasting(
  "SelectV2", None, lambda g, y, c, *_: where(c, g, 0), lambda g, y, c, *_: where(c, 0, g)
)
partials(
  "Select",
  None,
  lambda g, y, c, *_: apply("Select", [c, g, array_ops.zeros_like(g)]),
  lambda g, y, c, *_: apply("Select", [c, array_ops.zeros_like(g), g]),
)
partials("BroadcastTo", lambda g, y, x, _: unbroadcast(g, x, [y]))


@rule("AddN")
def _add_n(op: Operation, grads: Sequence[Gradient], _: Sequence[bool]) -> list[Gradient]:
  return [grads[0]] * len(op.inputs)


def _static_axes(x: Tensor, axes: Tensor) -> list[int] | None:
  known, rank = axes.static_value(), x.shape.rank
  return None if known is None or rank is None else sorted({int(a) % rank for a in known.flat})


def _kept(reduced: Tensor, y: Tensor) -> Tensor:
  """Gives a tensor of the shape of the reduction `y` the axes that it dropped, with size 1."""
  x, axes = y.op.inputs
  if y.op.attrs["keep_dims"]:
    return reduced
  if (known := _static_axes(x, axes)) is not None:
    if known == list(range(len(known))):
      return reduced  # Broadcasting adds leading axes.
    for axis in known:
      reduced = array_ops.expand_dims(reduced, axis)
    return reduced
  rank = array_ops.rank(x)
  column = array_ops.reshape(math_ops.cast(axes, rank.dtype) % rank, [-1, 1])
  is_dropped = math_ops.reduce_any(math_ops.equal(column, array_ops.range(rank)), 0)
  return array_ops.reshape(reduced, where(is_dropped, 1, array_ops.shape(x)))


def _mean(g: Tensor, y: Tensor, x: Tensor, axes: Tensor) -> Tensor:
  count: Any
  if (known := _static_axes(x, axes)) is not None:
    sizes = array_ops.dimensions(x)
    count = array_ops.product([sizes[axis] for axis in known])
  else:
    count = array_ops.size(x) // math_ops.maximum(array_ops.size(y), 1)
  count = math_ops.cast(count, g.dtype) if isinstance(count, Tensor) else count
  return array_ops.broadcast_to(_kept(g / count, y), shape_of(x))


def _extreme(g: Tensor, y: Tensor, x: Tensor, axes: Tensor) -> Any:
  """Equal extremes share the gradient."""
  chosen = math_ops.cast(math_ops.equal(x, _kept(y, y)), x.dtype)
  return _kept(g, y) * chosen / math_ops.reduce_sum(chosen, axes, keepdims=True)


def _prod(g: Tensor, y: Tensor, x: Tensor, axes: Tensor) -> Any:
  """The product of the other elements, without dividing by a zero."""
  is_zero = math_ops.equal(x, 0)
  factors, zero = where(is_zero, 1, x), math_ops.cast(is_zero, x.dtype)
  other_zeros = math_ops.reduce_sum(zero, axes, keepdims=True) - zero
  others = math_ops.reduce_prod(factors, axes, keepdims=True) / factors
  return _kept(g, y) * where(other_zeros > 0, 0, others)


partials("Sum", lambda g, y, x, _: array_ops.broadcast_to(_kept(g, y), shape_of(x)))
partials("Mean", _mean)
partials("Max Min", _extreme)
partials("Prod", _prod)
partials(
  "Cumsum",
  lambda g, y, x, axis: math_ops.cumsum(
    g, axis, y.op.attrs["exclusive"], not y.op.attrs["reverse"]
  ),
)


@rule("MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3")
def _matmul(op: Operation, grads: Sequence[Gradient], wanted: Sequence[bool]) -> list[Gradient]:
  (a, b), g = op.inputs, grads[0]
  keys = ("transpose_a", "transpose_b") if op.type == "MatMul" else ("adj_x", "adj_y")
  flip_a, flip_b = (op.attrs[key] for key in keys)
  products = (
    (b, g, flip_b, True) if flip_a else (g, b, False, not flip_b),
    (g, a, True, flip_a) if flip_b else (a, g, not flip_a, False),
  )
  found: list[Gradient] = [None, None]
  for i, (left, right, *flips) in enumerate(products):
    if wanted[i]:
      grad = apply(
        op.type if op.type == "MatMul" else "BatchMatMulV2",
        [left, right],
        None,
        **dict(zip(keys, flips)),
      )
      found[i] = grad if op.type == "MatMul" else unbroadcast(grad, op.inputs[i], op.inputs, 2)
  return found


@rule("Einsum")
def _einsum(op: Operation, grads: Sequence[Gradient], wanted: Sequence[bool]) -> list[Gradient]:
  return [
    _einsum_input(op, grads[0], i) if is_wanted else None for i, is_wanted in enumerate(wanted)
  ]


def _einsum_input(op: Operation, g: Gradient, i: int) -> Tensor:
  left, output = op.attrs["equation"].split("->")
  terms, others = left.split(","), list(op.inputs)
  own, x = terms.pop(i), others.pop(i)
  given = ",".join([output, *terms])
  kept = "".join(c for c in dict.fromkeys(own) if c.isalpha() and c in given)
  grad = linalg.einsum(f"{given}->{'...' * ('...' in given)}{kept}", g, *others)
  if "..." in given:
    # The axes of the ellipsis now lead. Name those that `x` has, and sum the others.
    count = len(x.shape) - len(own) + 3 if "..." in own else 0
    batch = "".join(c for c in string.ascii_letters if c not in left)[:count]
    own = own.replace("...", batch)
    grad = math_ops.reduce_sum(grad, array_ops.range(array_ops.rank(grad) - count - len(kept)))
    order = "".join(c for c in dict.fromkeys(own) if c in batch + kept)
    grad, kept = linalg.einsum(f"{batch}{kept}->{order}", grad), order
  for axis, label in enumerate(own):
    if label not in kept or own.index(label) < axis:
      grad = array_ops.expand_dims(grad, axis)
  if "..." in given and others:
    stretched = add_op("BroadcastGradientArgs", [shape_of(x), array_ops.shape(grad)]).outputs[0]
    grad = math_ops.reduce_sum(grad, stretched, keepdims=True)
  for axis, label in enumerate(own):
    if (first := own.index(label)) < axis:  # A repeated label picks a diagonal.
      places = array_ops.range(array_ops.shape(x)[axis])
      rows, columns = (
        array_ops.reshape(places, [-1] + [1] * (len(own) - at - 1)) for at in (first, axis)
      )
      grad = where(math_ops.equal(rows, columns), grad, 0)
  return grad if kept == own else array_ops.broadcast_to(grad, shape_of(x))
