"""Reads StableHLO that has open dimensions, `tensor<?x4xf32>`, which jaxlib cannot convert to HLO.

Such a program computes its own shapes, from those of its arguments. That arithmetic is worked out
on symbolic sizes, with calls inlined, so what is read holds for every size. This file has the
structure of a program, and `ops` has the ops on arrays.
"""

from collections.abc import Iterator, Sequence
import functools
import itertools
import re
from typing import Any

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo import limits
from hlox.xla.hlo import size_inference
from hlox.xla.hlo import size_values
from hlox.xla.hlo import sizes
from hlox.xla.hlo import symbolic
from hlox.xla.hlo import verifier
from hlox.xla.hlo.attributes import Metadata
from hlox.xla.hlo.dynamic import marks
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.shape import Shape
from hlox.xla.passes.simplify import dead_code
from hlox.xla.python import mlir_tensors
from hlox.xla.python import stablehlo
from hlox.xla.python.export import mlir_values
from hlox.xla.python.export import ops

_Names = dict[Any, Instruction]  # By MLIR's value.
_SIZE_SHAPES = (Shape(et.S32), Shape(et.S64))
_MAX_OPS = limits.MAX_INLINED_SIZE // 10  # Each takes far longer here than in a pass.


def has_open_arguments(code: bytes) -> bool:
  """Text is searched first, and large constants are cut out, so that asking costs little."""
  if not code.startswith(mlir_tensors.MAGIC) and b"?" not in code:
    return False
  small = mlir_tensors.cut_out(memoryview(code))
  try:
    with stablehlo.parsed(small[0] if small else code) as module:
      return any("?" in str(x.type) for x in _body(_functions(module)["main"]).arguments)
  except (HloError, LookupError):
    return False


def read(
  code: bytes, arguments: Sequence[Shape] | None = None, platform: int | None = None
) -> ir.Module:
  """The module of `main`.

  Args:
    code: Text or bytecode.
    arguments: The parameters' shapes. By default each `?` is a size of its own, such as `arg0.1`.
    platform: What to pass as the first argument of a program for several platforms.
  """
  with stablehlo.parsed(code) as module:
    functions, settings = _functions(module), dict(_attributes(module))
    if any(settings[key].value > 1 for key in settings if key.startswith("mhlo.num_")):
      raise HloError("a program with symbolic sizes runs on one device, but this is for several")
    if "main" not in functions:
      raise HloError("the module has no function `main`")
    values = list(_body(functions["main"]).arguments)[platform is not None :]
    unnamed: list[str] = []
    if arguments is None:
      arguments = [_named(mlir_values.shape(x.type), n, unnamed) for n, x in enumerate(values)]
    if len(arguments) != len(values):
      raise HloError(f"`main` takes {len(values)} arguments, but the function {len(arguments)}")

    def build(inference: size_inference.Inference) -> ir.Computation:
      e = Emitter("main")
      given = [] if platform is None else [e.constant(platform, et.S32)]
      for number, (value, shape) in enumerate(zip(values, arguments)):
        e.metadata = mlir_values.metadata(value.location)
        parameter = e.parameter(inference.shape(shape), _parameter_name(e.metadata, number))
        given.append(ops.declared(inference, e, parameter, mlir_values.shape(value.type)))
      root = ops.one_or_tuple(e, _Reader(functions, inference).call(e, "main", given))
      return e.finish(e.op("copy", root) if root.shape != root.shape.without_layout() else root)

    name = settings["sym_name"].value if "sym_name" in settings else "main"
    read = size_inference.infer(name, build, unnamed)
  for computation in read.computations():
    computation.instructions = dead_code.prune(computation).instructions
  verifier.verify(read)
  symbolic.sources(read)
  return read


def _parameter_name(metadata: Metadata | None, number: int) -> str:
  """JAX gives the argument's own, which may be a path such as `params['w']`."""
  words = re.findall(r"\w+", metadata.op_name, re.ASCII) if metadata else []
  return "_".join(words) or f"arg{number}"


def _named(shape: Shape, number: int, unnamed: list[str]) -> Shape:
  dims = list(shape.dims)
  for axis in (axis for axis, dim in enumerate(dims) if dim == marks.OPEN):
    unnamed.append(f"arg{number}.{axis}")
    dims[axis] = sizes.symbol(unnamed[-1])
  return shape._replace(dims=tuple(dims))


def _attributes(op: Any) -> Iterator[tuple[str, Any]]:
  attributes = op.attributes
  return ((attributes[i].name, attributes[i].attr) for i in range(len(attributes)))


def _body(op: Any, region: int = 0) -> Any:
  return op.regions[region].blocks[0]


def _functions(module: Any) -> dict[str, Any]:
  functions = (op for op in _body(module) if op.operation.name == "func.func")
  return {op.attributes["sym_name"].value: op for op in functions if len(op.regions[0].blocks)}


def _used_within(op: Any) -> Iterator[Any]:
  for inner in (inner for region in op.regions for block in region for inner in block):
    yield from inner.operands
    yield from _used_within(inner)


class _Reader:
  def __init__(self, functions: dict[str, Any], inference: size_inference.Inference) -> None:
    self._functions, self._inference = functions, inference
    self._constants = size_values.SizeValues(symbolic=False)
    self._count, self._depth = itertools.count(), 0
    self._literal = functools.cache(mlir_values.literal)

  def call(self, e: Emitter, name: str, operands: Sequence[Instruction]) -> list[Instruction]:
    if name not in self._functions:
      raise HloError(f"the module has no function `{name}`")
    function, operands = self._functions[name], list(operands)
    for number, notes in enumerate(dict(_attributes(function)).get("arg_attrs", ())):
      x = operands[number]
      if "jax.global_constant" in notes and x.shape in _SIZE_SHAPES and not _is_cheap(x):
        (size,) = self._inference.values.list_of(x, "a dimension variable")
        operands[number] = ops.size(e, size, x.shape.type)
    return self._block(e, _body(function), operands, {})

  def _block(
    self, e: Emitter, block: Any, arguments: Sequence[Instruction], outer: _Names
  ) -> list[Instruction]:
    self._depth += 1
    if self._depth > limits.MAX_CALL_DEPTH // 2:
      raise HloError(f"calls nest more than {limits.MAX_CALL_DEPTH // 2} deep")
    names = outer | dict(zip(block.arguments, arguments))
    *body, end = (op.operation for op in block)
    for op in body:
      if next(self._count) > _MAX_OPS:
        raise HloError(f"with its calls inlined, the program has over {_MAX_OPS:,} ops")
      names.update(zip(op.results, self._op(e, op, names)))
    self._depth -= 1
    return [names[x] for x in end.operands]

  def _op(self, e: Emitter, op: Any, names: _Names) -> list[Instruction]:
    name, operands = op.name.removeprefix("stablehlo."), [names[x] for x in op.operands]
    e.metadata = metadata = mlir_values.metadata(op.location)
    if name == "constant":
      x = e.op("constant", literal=self._literal(op))
      return [x if x.shape.dims else e.broadcast(x, mlir_values.shape(op.result.type).dims)]
    attrs = dict(_attributes(op))
    if name == "func.call":
      return self.call(e, attrs["callee"].value, operands)
    if name == "composite" and attrs["name"].value not in ops.COMPOSITES:
      return self.call(e, attrs["decomposition"].value, operands)
    if name == "while":
      return self._while(e, op, operands, names)
    if name in ("case", "if"):
      return self._conditional(e, op, operands[0], names)
    callees = [self._on_scalars(region.blocks[0], op, names) for region in op.regions]
    for callee in attrs.get("called_computations", ()):
      callees.append(self._on_scalars(_body(self._functions[callee.value]), op, {}))
    results = [mlir_values.shape(x.type) for x in op.results]
    try:
      return ops.Op(self._inference, e, name, operands, attrs, callees, results).emit()
    except (HloError, LookupError, ValueError, TypeError, AttributeError) as error:
      why = error.message if isinstance(error, HloError) else f"it is malformed ({error})"
      line = f"{metadata.source_file}:{metadata.source_line}" if metadata else ""
      raise HloError(
        f"{op.name}: {why}" + f" (from {line})" * (line[-2:] not in ("", ":0"))
      ) from None

  def _on_scalars(self, block: Any, op: Any, names: _Names) -> ir.Computation:
    """A reducer or a comparator."""
    e = Emitter("region")
    parameters = [e.parameter(mlir_values.shape(x.type)) for x in block.arguments]
    if self._passed(op, names):
      raise HloError(f"{op.name}: its region may use only constants from outside")
    results = self._block(e, block, parameters, self._inside(e, op, names, []))
    return e.finish(ops.one_or_tuple(e, results))

  def _passed(self, op: Any, names: _Names) -> list[Any]:
    """What the regions of an op use from outside, and must be given, since it can't be copied."""
    used = dict.fromkeys(x for x in _used_within(op) if x in names)
    return [x for x in used if not _is_cheap(names[x])]

  def _inside(self, e: Emitter, op: Any, names: _Names, passed: Sequence[Instruction]) -> _Names:
    """What the regions of an op use from outside, as instructions of their own."""

    def copy(x: Instruction) -> Instruction:
      return e.append(x.clone(map(copy, x.operands)))

    inside = dict(zip(self._passed(op, names), passed, strict=True))
    for value, own in inside.items():
      self._inference.values.copy(names[value], own)
    for value in _used_within(op):
      if value in names and value not in inside:
        inside[value] = copy(names[value])
    return inside

  def _while(
    self, e: Emitter, op: Any, carries: list[Instruction], names: _Names
  ) -> list[Instruction]:
    count = len(carries)
    *_, returned = (list(inner.operands) for inner in _body(op, 1))
    unchanged = [a == b for a, b in zip(_body(op, 1).arguments, returned)]

    def run(inner: Emitter, region: int, state: Sequence[Instruction]) -> list[Instruction]:
      for initial, own in itertools.compress(zip(carries, state), unchanged):
        self._inference.values.copy(initial, own)
      outer = self._inside(inner, op, names, state[count:])
      return self._block(inner, _body(op, region), state[:count], outer)

    def step(inner: Emitter, *state: Instruction) -> list[Instruction]:
      results = zip(run(inner, 1, state), carries)
      return [*(self._inference.conform(inner, x, y.shape) for x, y in results), *state[count:]]

    state = [*carries, *(names[x] for x in self._passed(op, names))]
    return e.while_loop(lambda inner, *state: run(inner, 0, state)[0], step, state)[:count]

  def _conditional(
    self, e: Emitter, op: Any, selector: Instruction, names: _Names
  ) -> list[Instruction]:
    count = len(op.regions)
    if (known := self._constants.of(selector)) is not None:  # The others may be for other devices.
      index = 1 - known.item() if selector.shape.type is et.PRED else known.item()
      return self._block(e, _body(op, index if 0 <= index < count else count - 1), [], names)
    passed = e.tuple_of(names[x] for x in self._passed(op, names))
    branches: list[ir.Computation] = []
    for region in range(count):
      inner = Emitter("branch", metadata=e.metadata)
      outer = self._inside(inner, op, names, inner.elements(inner.parameter(passed.shape)))
      root = inner.tuple_of(self._block(inner, _body(op, region), [], outer))
      wanted = branches[0].root.shape if branches else root.shape
      branches.append(inner.finish(self._inference.conform(inner, root, wanted)))
    return e.elements(
      e.op("conditional", selector, *[passed] * count, branch_computations=branches)
    )


def _is_cheap(x: Instruction) -> bool:
  """Whether a region should have its own copy, which passes can then see into."""
  x = x.operands[0] if x.opcode == "broadcast" else x
  is_small = x.opcode == "constant" and x.shape.size <= size_values.MAX_ELEMENTS
  return is_small or x.opcode == "size"
