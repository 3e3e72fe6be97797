"""What the tests of passes share: terse HLO text, and checks of values through the interpreter."""

from collections.abc import Callable, Sequence
import dataclasses
import re
from typing import Any

import numpy as np

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import verifier
from hlox.xla.hlo.formats import parser
from hlox.xla.hlo.formats import printer
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.hlo.ops.records import Fusion
from hlox.xla.hlo.shape import Shape
from hlox.xla.interpreter import evaluator
from hlox.xla.machine.description import GENERIC
from hlox.xla.machine.description import Machine
from hlox.xla.machine.tuning.passes import Passes
from hlox.xla.machine.tuning.tuning import Tuning
from hlox.xla.passes.expand import core
from hlox.xla.passes.expand import flatten
from hlox.xla.passes.fusion import nesting
from hlox.xla.passes.simplify import simplify

# Any test's text may call these.
_REDUCERS = """
sum { a = f32[] parameter(0); b = f32[] parameter(1); r = f32[] add(a, b) }
max { a = f32[] parameter(0); b = f32[] parameter(1); r = f32[] maximum(a, b) }
all { a = pred[] parameter(0); b = pred[] parameter(1); r = pred[] and(a, b) }
last { a = f32[] parameter(0); b = f32[] parameter(1) }
"""
_SPECIAL_FLOATS = (0.0, -0.0, np.inf, -np.inf, np.nan)


def parse(text: str) -> Module:
  """Parses a module, or the inside of an entry computation. `;` may stand for a new line."""
  if "ENTRY" not in text:
    text = f"ENTRY main {{\n{text}\n}}"
  header = "" if "HloModule" in text else f"HloModule test\n{_REDUCERS}"
  return parser.parse_module((header + text).replace(";", "\n"))


def run(text: str, *passes: Callable[[Module], Module], max_ulps: int = 0) -> Module:
  """Flattens and runs `passes`, checking that values are kept and that no pass alters its input."""
  module = original = parse(text)
  for step in (flatten.flatten, *passes):
    before, text_before = module, printer.print_module(module)
    module = step(before)
    verifier.verify(module)
    assert printer.print_module(before) == text_before, f"{step} changed its argument"
  assert_equivalent(original, module, max_ulps=max_ulps)
  return module


def tuned(
  transform: Callable[[Module, Machine], Module], **changes: Any
) -> Callable[[Module], Module]:
  """A pass for the generic machine, perhaps with other thresholds."""
  machine = dataclasses.replace(GENERIC, tuning=Tuning(passes=Passes(**changes)))
  return lambda module: transform(module, machine)


def in_sequences(transform: Callable[[Computation], Computation]) -> Callable[[Module], Module]:
  """A back end's pass as a pass of whole modules."""
  return lambda module: nesting.transform_sequences(module, lambda c, _: transform(c))


def simplified(text: str, max_ulps: int = 0) -> str:
  """The formula of the entry after one sweep of the simplifier."""
  return formula(run(text, simplify.simplify, max_ulps=max_ulps).entry)


def formula(computation: Computation, *, numbered: bool = False) -> str:
  """The results as nested opcodes, such as `add(x, broadcast(1.0))`. `$2` reads a third carry.

  A fusion is written as `kLoop{negate(p0)}(x)`, with its parameters `numbered`.
  """
  texts: dict[Instruction, str] = {}
  for i in computation.instructions:
    operands = ", ".join(texts[operand] for operand in i.operands)
    if i.opcode == "parameter":
      name = f"p{i.attrs['number']}" if numbered else i.name
      texts[i] = "$" if i.shape.is_tuple else name
    elif i.opcode == "fusion":
      fusion = Fusion.of(i)
      texts[i] = f"{fusion.kind}{{{formula(fusion.calls, numbered=True)}}}({operands})"
    elif i.opcode == "constant":
      texts[i] = str(i.attrs["literal"].tolist())
    elif i.opcode == "get-tuple-element":
      texts[i] = f"{operands}{'' if operands == '$' else '.'}{i.attrs['index']}"
    else:
      texts[i] = operands if i.opcode == "tuple" else f"{i.opcode}({operands})"
  return texts[computation.root]


def loop_text(state: str, body: str, initial: str, results: str, test: str = "") -> str:
  """A module with one loop, whose first carry `i` counts from 0 to 20 unless `test` is given.

  Args:
    state: The other carries, as "name: shape, name: shape".
    body: Instructions that see the carries by name. Each `name` is next `name2`, if there is one.
    initial: Instructions of the entry that give each of the other carries by name.
    results: The carries that the entry returns.
    test: The instructions of the condition.
  """
  carries = {"i": "s32[]"} | dict(carry.split(": ") for carry in state.split(", "))
  shape = f"({', '.join(carries.values())})"

  def reads(source: str, suffix: str = "") -> str:
    return ";".join(
      f"{name}{suffix} = {carries[name]} get-tuple-element({source}), index={index}"
      for index, name in enumerate(carries)
    )

  if "i2 =" not in body:
    body = f"one = s32[] constant(1); i2 = s32[] add(i, one); {body}"
  if not re.search(r"\bi =", initial):
    initial += "; i = s32[] constant(0)"
  test = test or "limit = s32[] constant(20); go = pred[] compare(i, limit), direction=LT"
  following = ", ".join(f"{name}2" if f"{name}2 =" in body else name for name in carries)
  returned = results.split(", ")
  return f"""
    body {{ p = {shape} parameter(0); {reads("p")}; {body}; next = {shape} tuple({following}) }}
    test {{ p = {shape} parameter(0); {reads("p")}; {test} }}
    ENTRY main {{
      {initial}; first = {shape} tuple({", ".join(carries)})
      loop = {shape} while(first), condition=test, body=body; {reads("loop", "_last")}
      out = ({", ".join(map(carries.__getitem__, returned))}) tuple({"_last, ".join(returned)}_last)
    }}"""


def body_formula(module: Module) -> str:
  (loop,) = find(module, "while")
  return formula(loop.attrs["body"])


def find(module: Module, opcode: str) -> list[Instruction]:
  return [i for c in module.computations() for i in c.instructions if i.opcode == opcode]


def random_value(shape: Shape, rng: np.random.Generator, special: bool) -> Any:
  """Small whole numbers, whose sums are exact in any order, and perhaps some special values."""
  if shape.is_tuple:
    return tuple(random_value(element, rng, special) for element in shape.elements)
  if not shape.is_array:
    return None
  if shape.type is et.PRED:
    return np.asarray(rng.random(shape.dims) < 0.5)
  dtype = shape.type.dtype
  values = np.asarray(rng.integers(-4, 7, shape.dims)).astype(dtype)
  if not special:
    return values
  extremes = np.array(shape.type.integer_range if shape.type.is_integer else _SPECIAL_FLOATS, dtype)
  return np.where(rng.random(shape.dims) < 0.3, rng.choice(extremes, shape.dims), values)


def assert_equivalent(before: Module, after: Module, *, trials: int = 8, max_ulps: int = 0) -> None:
  """Checks that flattened `after` gives the values of `before`, signs of zero included."""
  rng = np.random.default_rng(0)
  for trial in range(trials):
    arguments = [random_value(p.shape, rng, trial % 2 == 1) for p in before.entry.parameters]
    wanted = leaves(evaluator.evaluate(before.entry, arguments))
    found = evaluator.evaluate(after.entry, leaves(tuple(arguments)))
    for got, want in zip(found, wanted, strict=True):
      assert_same(got, want, max_ulps)


def assert_same(got: Any, want: Any, max_ulps: int = 0) -> None:
  if want is None:
    assert got is None
    return
  assert (got.dtype, got.shape) == (want.dtype, want.shape), (got, want)
  if not et.BY_DTYPE[want.dtype].is_float:
    np.testing.assert_array_equal(got, want)
    return
  tolerance = max_ulps * float(np.finfo(want.dtype).eps) if max_ulps else 0
  got, want = got.astype(np.float64), want.astype(np.float64)
  np.testing.assert_allclose(got, want, rtol=tolerance)
  np.testing.assert_array_equal(np.signbit(got[want == 0]), np.signbit(want[want == 0]))


def leaves(value: Any) -> list[Any]:
  if isinstance(value, tuple):
    return [leaf for element in value for leaf in leaves(element)]
  return [value]


def assert_core(module: Module) -> None:
  """Checks all the promises of Core HLO."""
  core.check_core(module)
  owners: dict[Instruction, Computation] = {}
  for computation in module.computations():
    for i in computation.instructions:
      assert owners.setdefault(i, computation) is computation, f"{i} is in two computations"
      if i.opcode == "get-tuple-element":
        assert i.operands[0].opcode != "tuple", i
      elif i.opcode in ("while", "conditional"):
        _assert_flat_control_flow(i)
      elif i.opcode not in core.LIBRARY and i.opcode != "tuple":
        assert all(0 not in operand.shape.dims for operand in i.operands), i
  regions = [c for op in ("while", "conditional") for i in find(module, op) for c in i.callees()]
  assert len(regions) == len(set(regions)), "a body or branch is shared"
  assert not any(parameter.shape.is_tuple for parameter in module.entry.parameters)
  _assert_flat_tuples([module.entry.root])


def _assert_flat_control_flow(instruction: Instruction) -> None:
  if instruction.opcode == "while":
    _assert_flat_tuples([*instruction.operands, instruction.attrs["body"].root])
  else:
    _assert_flat_tuples([*instruction.operands[1:], *(c.root for c in instruction.callees())])


def _assert_flat_tuples(instructions: Sequence[Instruction]) -> None:
  for i in instructions:
    assert i.opcode == "tuple" and not any(o.shape.is_tuple for o in i.operands), i
