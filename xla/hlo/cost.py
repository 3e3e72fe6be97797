"""Counts arithmetic and memory traffic, by XLA's conventions so that figures can be compared.

A multiply-add is two flops. A loop's body counts once, since its trip count may be unknown, and a
conditional costs as much as its dearest branch.
"""

from collections.abc import Iterable, Mapping
import math
from typing import NamedTuple

from hlox.xla.hlo import attributes
from hlox.xla.hlo import ir
from hlox.xla.hlo import op_table
from hlox.xla.hlo.ops.records import Convolution
from hlox.xla.hlo.ops.records import Dot
from hlox.xla.hlo.ops.records import ReduceWindow

_TRANSCENDENTAL = frozenset(
  [
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan2",
    "atanh",
    "cbrt",
    "cosh",
    "cosine",
    "erf",
    "exp2",
    "exponential",
    "exponential-minus-one",
    "log",
    "log-plus-one",
    "log2",
    "logistic",
    "power",
    "rng",
    "rng-bit-generator",
    "rsqrt",
    "sine",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
  ]
)
_FREE = frozenset(
  [
    "add-dependency",
    "after-all",
    "bitcast",
    "constant",
    "domain",
    "get-tuple-element",
    "opt-barrier",
    "parameter",
  ]
)
_POINTER_BYTES = 8


class Cost(NamedTuple):
  flops: int = 0
  transcendentals: int = 0
  bytes_accessed: int = 0


def total(costs: Iterable[Cost]) -> Cost:
  return Cost(*map(sum, zip(*costs)))


def of_module(module: ir.Module) -> Cost:
  return of_computations(module)[module.entry]


def of_computations(module: ir.Module) -> dict[ir.Computation, Cost]:
  """The cost of one call of each computation."""
  costs: dict[ir.Computation, Cost] = {}
  for computation in module.computations():
    costs[computation] = total(of_instruction(i, costs) for i in computation.instructions)
  return costs


def of_instruction(instruction: ir.Instruction, known: Mapping[ir.Computation, Cost]) -> Cost:
  """The cost of one instruction, given that of the computations that it calls."""
  opcode = instruction.opcode
  callees = [known[callee] for callee in instruction.callees()]
  if opcode in ("call", "while"):
    return total(callees)
  if opcode == "conditional":
    return Cost(*map(max, zip(*callees)))
  size = sum(leaf.size for leaf in instruction.shape.leaves() if leaf.is_array)
  if opcode == "rng-bit-generator":
    size = instruction.shape.elements[1].size
  if opcode in _TRANSCENDENTAL:
    return Cost(0, size, _bytes_accessed(instruction))
  if not callees or opcode in ("sort", "custom-call", *op_table.COLLECTIVES):
    return Cost(_flops(instruction, size), 0, _bytes_accessed(instruction))
  calls = _calls(instruction)
  return Cost(
    sum(count * callee.flops for count, callee in zip(calls, callees)),
    sum(count * callee.transcendentals for count, callee in zip(calls, callees)),
    _bytes_accessed(instruction),
  )


def _calls(instruction: ir.Instruction) -> tuple[int, ...]:
  """How often an instruction calls each of its computations."""
  operands, results = instruction.operands, instruction.shape.leaves()
  match instruction.opcode:
    case "map":
      return (results[0].size,)
    case "reduce":
      return (max(operands[0].shape.size - results[0].size, 0),)
    case "reduce-window":
      window = math.prod(w.size for w in ReduceWindow.of(instruction).window)
      return (results[0].size * (window - 1),)
    case "select-and-scatter":
      window = math.prod(w.size for w in instruction.attrs["window"])
      return (operands[1].shape.size * (window - 1), operands[1].shape.size)
    case "scan":
      stack = results[0] if len(results) > instruction.attrs["num_carries"] else operands[0].shape
      return (stack.dims[instruction.attrs["dimensions"][0]],)
    case "scatter":
      return (operands[-1].shape.size,)
  return (1,)


def _flops(instruction: ir.Instruction, size: int) -> int:
  attrs, operands = instruction.attrs, [operand.shape for operand in instruction.operands]
  match instruction.opcode:
    case "dot" | "dot-general" | "ragged-dot" | "scaled-dot":
      return 2 * size * math.prod(operands[0].dims[d] for d in Dot.of(attrs).lhs_contracting_dims)
    case "convolution":
      convolution, (lhs, rhs), result = Convolution.of(attrs), operands, instruction.shape
      labels = convolution.dim_labels
      spatial = zip(convolution.window, labels.input_spatial, labels.output_spatial)
      taps = math.prod(_taps(w, lhs.dims[source], result.dims[to]) for w, source, to in spatial)
      outputs = result.dims[labels.output_batch] * result.dims[labels.output_feature]
      return int(2 * taps * outputs * rhs.dims[labels.kernel_input_feature])
    case "fft":
      passes = math.prod(max(length.bit_length() - 1, 0) for length in attrs["fft_length"])
      return 8 * operands[0].size * int(passes)
    case "cholesky":
      return operands[0].size * operands[0].dims[-1] // 3
    case "triangular-solve":
      return operands[1].size * operands[0].dims[-1]
    case "sort":
      return operands[0].size * max(operands[0].size - 1, 0).bit_length()
    case "all-reduce" | "reduce-scatter":
      return size
    case "fma":
      return 2 * size
  return size if instruction.opcode in op_table.ELEMENTWISE else 0


def _taps(window: attributes.WindowDimension, inputs: int, outputs: int) -> int:
  """How many (output, kernel) positions along a dimension meet an input rather than padding."""
  stride, dilation = window.stride, window.base_dilation
  shared = math.gcd(stride, dilation)
  period = dilation // shared  # Of the outputs at which one kernel position lands on an input.
  inverse = pow(stride // shared, -1, period)
  count = 0
  for k in range(window.size):
    offset = k * window.window_dilation - window.padding_low
    if offset % shared == 0:
      first = max(-(offset // stride), 0)
      last = min(((inputs - 1) * dilation - offset) // stride, outputs - 1)
      first += (-(offset // shared) * inverse - first) % period
      count += max((last - first) // period + 1, 0)
  return count


def _bytes_accessed(instruction: ir.Instruction) -> int:
  opcode, result = instruction.opcode, instruction.shape.bytes
  if opcode in _FREE:
    return 0
  operands = [operand.shape.bytes for operand in instruction.operands]
  match opcode:
    case "tuple":
      return _POINTER_BYTES * len(operands)
    case "transpose":
      order = [instruction.attrs["dimensions"][d] for d in instruction.shape.minor_to_major]
      if tuple(order) == instruction.operands[0].shape.minor_to_major:  # No element moves.
        return 0
    case "slice" | "dynamic-slice" | "gather":  # These read only what they give.
      return 2 * result + sum(operands[1:2])
    case "dynamic-update-slice":
      return 2 * operands[1] + sum(operands[2:3])
    case "scatter":
      count = len(operands) // 2
      return operands[count] + 3 * sum(operands[count + 1 :])
  return result + sum(operands)
