"""Cases with known results, and a way to run many of them as one module on every engine."""

from collections.abc import Iterable, Sequence
import dataclasses
from typing import Any
import zlib

import ml_dtypes
import numpy as np

from hlox.tests import comparison
from hlox.tests import engines
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo import op_table
from hlox.xla.hlo.formats import parser
from hlox.xla.hlo.formats import printer

Array = np.ndarray[Any, Any]

INTEGERS = tuple(t for t in et.ARRAY_TYPES if t.is_integer)
FLOATS = tuple(t for t in et.ARRAY_TYPES if t.is_float)
COMPLEX = (et.C64, et.C128)
# One type of each size in memory and kind, for ops that treat the rest alike.
REPRESENTATIVES = (et.PRED, et.S4, et.U8, et.BF16, et.S32, et.F32, et.F64, et.C64, et.C128)
# jaxlib's CPU cannot compile these, and some of its versions lack the last.
_NOT_ON_PEER = frozenset({et.S1, et.U1, et.F6E2M3FN, et.F6E3M2FN, et.F8E5M3FNU})


@dataclasses.dataclass(frozen=True)
class Case:
  """A module, its inputs, and the leaves of its result.

  Attributes:
    ulps: The error allowed in floats, as in `comparison.mismatch`, like the next two.
    peer_ulps: The error allowed to jaxlib, or None where it lacks the op or is known to differ.
  """

  name: str
  text: str
  inputs: Sequence[Array]
  expected: Sequence[Array]
  ulps: float = 0
  absolute: float = 0
  signed_zeros: bool = True
  peer_ulps: float | None = 0


@dataclasses.dataclass(frozen=True)
class Constant:
  """A scalar operand that is written in the module, so that the compiler knows it."""

  value: Array


def type_of(x: Array) -> et.ElementType:
  return et.BY_DTYPE[x.dtype]


def shape_of(value: Array | Sequence[Array]) -> str:
  if isinstance(value, np.ndarray):
    return f"{type_of(value)}[{','.join(map(str, value.shape))}]"
  return f"({', '.join(map(shape_of, value))})"


def braces(numbers: Iterable[int]) -> str:
  return "{" + ",".join(map(str, numbers)) + "}"


def op_case(
  opcode: str,
  operands: Sequence[Array | Constant],
  expected: Array | tuple[Array, ...],
  attributes: str = "",
  callees: str = "",
  **tolerance: Any,
) -> Case:
  """The case of one instruction, whose shape is that of `expected`."""
  lines: list[str] = []
  inputs: list[Array] = []
  for index, operand in enumerate(operands):
    if isinstance(operand, Constant):
      literal = operand.value.item()
      text = f"({literal.real}, {literal.imag})" if isinstance(literal, complex) else str(literal)
      lines.append(f"x{index} = {shape_of(operand.value)} constant({text.lower()})")
    else:
      lines.append(f"x{index} = {shape_of(operand)} parameter({len(inputs)})")
      inputs.append(np.array(operand, order="C"))
  names = ", ".join(f"x{index}" for index in range(len(operands)))
  suffix = f", {attributes}" if attributes else ""
  lines.append(f"ROOT result = {shape_of(expected)} {opcode}({names}){suffix}")
  text = f"HloModule case\n{callees}\nENTRY case {{\n" + "\n".join(lines) + "\n}"
  name = f"{shape_of(expected)} {opcode}{shape_of(inputs)}{suffix}"
  return Case(
    name, text, inputs, expected if isinstance(expected, tuple) else [expected], **tolerance
  )


def reducer(opcode: str, element_type: et.ElementType, name: str = "reducer") -> str:
  """The text of a computation that applies a binary op to two scalars."""
  scalar = f"{element_type}[]"
  return f"""{name} {{
    a = {scalar} parameter(0)
    b = {scalar} parameter(1)
    ROOT c = {scalar} {opcode}(a, b)
  }}
  """


def comparator(types: Sequence[et.ElementType], attributes: str, name: str = "comparator") -> str:
  """The text of a computation that compares the first of its pairs of scalars."""
  lines = [f"x{i} = {types[i // 2]}[] parameter({i})" for i in range(2 * len(types))]
  return "\n".join([f"{name} {{", *lines, f"ROOT c = pred[] compare(x0, x1), {attributes}", "}\n"])


def generator(*key: object) -> np.random.Generator:
  return np.random.default_rng(zlib.crc32(repr(key).encode()))


def cast(x: Any, element_type: et.ElementType) -> Array:
  with np.errstate(all="ignore"):
    if element_type in et.FINITE_FLOATS:  # For ml_dtypes, the sign of a NaN would matter.
      x = np.where(np.asarray(x) != x, -0.0, x)
    return np.asarray(x).astype(element_type.dtype)


def wide(x: Array) -> Array:
  """The same values in the widest type of their kind."""
  kind = type_of(x)
  return x.astype(np.complex128 if kind.is_complex else np.float64 if kind.is_float else np.int64)


def float_info(element_type: et.ElementType) -> Any:
  return ml_dtypes.finfo(element_type.dtype)  # type: ignore[no-untyped-call]


def whole_numbers(element_type: et.ElementType, dims: Sequence[int], largest: int = 7) -> Array:
  """Random small whole numbers, whose sums and products don't depend on the order."""
  source = generator(element_type, dims, largest)
  if element_type is et.PRED:
    return np.asarray(source.random(dims) < 0.5)
  if element_type is et.F8E8M0FNU:
    return cast(2.0 ** source.integers(0, largest, dims), element_type)
  real, imaginary = source.integers(-largest, largest + 1, (2, *dims))
  return cast(real + 1j * imaginary if element_type.is_complex else real, element_type)


def normal(element_type: et.ElementType, dims: Sequence[int]) -> Array:
  real, imaginary = generator(element_type, dims).standard_normal((2, *dims))
  return cast(real + 1j * imaginary if element_type.is_complex else real, element_type)


def _suits_peer(case: Case) -> bool:
  types = map(type_of, (*case.inputs, *case.expected))
  return case.peer_ulps is not None and _NOT_ON_PEER.isdisjoint(types)


def failures(cases: Sequence[Case], engine: str) -> list[str]:
  """Runs the cases on an engine, and describes each that is wrong."""
  on_peer = engine == engines.PEER
  cases = [case for case in cases if not on_peer or _suits_peer(case)]
  if not cases:
    return []
  try:
    results = iter(engines.run(engine, _merge(cases), [x for c in cases for x in c.inputs]))
  except Exception as error:
    if len(cases) == 1:
      return [f"{engine}: {cases[0].name}: {error!r}"]
    half = len(cases) // 2
    found = failures(cases[:half], engine) + failures(cases[half:], engine)
    return found or [f"{engine}: {len(cases)} cases from {cases[0].name}, together: {error!r}"]
  found = []
  for case in cases:
    ulps = max(case.ulps, case.peer_ulps or 0) if on_peer else case.ulps
    for want in case.expected:
      difference = comparison.mismatch(
        next(results),
        want,
        ulps=ulps,
        absolute=case.absolute,
        signed_zeros=case.signed_zeros and not on_peer,
      )
      if difference:
        found.append(f"{engine}: {case.name}: {difference}")
  return found


def _merge(cases: Sequence[Case]) -> str:
  """One module that calls each case, and returns all their results."""
  parameters: list[ir.Instruction] = []
  calls, leaves = [], []
  for case in cases:
    callee, first = parser.parse_module(case.text, case.name).entry, len(parameters)
    for parameter in callee.parameters:
      parameters.append(op_table.make("parameter", (), parameter.shape, number=len(parameters)))
    call = op_table.make("call", parameters[first:], callee.root.shape, to_apply=callee)
    elements = [
      op_table.make("get-tuple-element", [call], index=i) for i in range(len(call.shape.elements))
    ]
    calls += [call, *elements]
    leaves += elements or [call]
  root = op_table.make("tuple", leaves)
  entry = ir.Computation("cases", parameters, [*parameters, *calls, root], root)
  return printer.print_module(ir.Module("cases", entry))
