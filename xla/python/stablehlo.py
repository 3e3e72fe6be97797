"""Reads StableHLO. jaxlib changes its format to HLO, and that is all that hlox asks of jaxlib."""

from collections.abc import Iterator, Sequence
import contextlib
import importlib
import re
from types import ModuleType
from typing import Any, NamedTuple

from hlox.xla.hlo import ir
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo import tuples
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.shape import Shape
from hlox.xla.python import large_constants
from hlox.xla.python import mlir_tensors
from hlox.xla.service import executable
from hlox.xla.service import layouts
from hlox.xla.service import memories

_LAYOUT, _MEMORY = "mhlo.layout_mode", "mhlo.memory_kind"


class _Placement(NamedTuple):
  """What the function `main` asks of one of its arguments or results."""

  layout: str = "default"
  memory: str = memories.DEVICE


def to_hlo_proto(code: bytes) -> bytes:
  """Takes text or bytecode, versioned or not, and gives a serialized HloModuleProto."""
  try:
    computation = _jaxlib("_jax").mlir.mlir_module_to_xla_computation(code)
  except (RuntimeError, UnicodeDecodeError) as error:
    raise HloError(f"cannot convert StableHLO to HLO: {_cause(error)}") from None
  return bytes(computation.as_serialized_hlo_module_proto())


def to_module(code: bytes | memoryview) -> ir.Module:
  """The same, with the layouts and memories that `main` asks for.

  The conversion drops those, and gives a result the layout of whatever op makes it.
  """
  return large_constants.convert(memoryview(code), _to_module) or _to_module(bytes(code))


def _to_module(code: bytes) -> ir.Module:
  module: ir.Module = executable.protos().from_proto_bytes(to_hlo_proto(code))
  parameters = shapes.tuple_of(parameter.shape for parameter in module.entry.parameters)
  result = module.entry.root.shape
  if _LAYOUT.encode() not in code and b"pinned_host" not in code:  # Reading it again takes time.
    return _with_signature(module, parameters.without_layout(), result.without_layout())
  arguments, results = _placements(code)
  module = _with_signature(module, _laid_out(parameters, arguments), _laid_out(result, results))
  kinds = memories.Kinds([p.memory for p in arguments], [p.memory for p in results])
  return memories.with_kinds(module, kinds)


def _with_signature(module: ir.Module, parameters: Shape, result: Shape) -> ir.Module:
  """Changes the module. Inside one from StableHLO, only a custom call can observe a layout."""
  for parameter, shape in zip(module.entry.parameters, parameters.elements):
    parameter.shape = shape
  root = module.entry.root
  if root.opcode == "parameter" or root.attrs.get("operand_layout_constraints") is not None:
    return layouts.apply(module, None, result)
  root.shape = result
  return module


def _jaxlib(name: str) -> ModuleType:
  try:
    return importlib.import_module(f"jaxlib.{name}")
  except ImportError:
    raise HloError("reading StableHLO needs jaxlib: install hlox with its `jax` extra") from None


@contextlib.contextmanager
def parsed(code: bytes) -> Iterator[Any]:
  """The module's op, in MLIR's Python bindings."""
  mlir = _jaxlib("_jax").mlir
  with _jaxlib("mlir.ir").Context() as context:
    context.allow_unregistered_dialects = True
    context.attach_diagnostic_handler(lambda _: True)  # Or they would be printed as well.
    try:
      if not code.startswith(mlir_tensors.MAGIC) or b"StableHLO_v" not in code[:32]:
        code = mlir.serialize_portable_artifact(code, _current_version(), True)
      module = mlir.deserialize_portable_artifact(code, context)
    except (RuntimeError, ValueError) as error:
      raise HloError(f"cannot read StableHLO: {_too_new(code) or _cause(error)}") from None
    yield module.operation


def _too_new(code: bytes) -> str | None:
  written, own = re.search(rb"StableHLO_v(\d+\.\d+\.\d+)", code[:32]), _current_version()
  if not written or [*map(int, written[1].split(b"."))] <= [*map(int, own.split("."))]:
    return None
  return f"it is of version {written[1].decode()}, and this jaxlib reads up to {own}: upgrade JAX"


def _cause(error: Exception) -> str:
  if isinstance(error, UnicodeDecodeError):
    return "a name in it is not UTF-8"
  return str(error).removeprefix("UNKNOWN: ").partition("\n")[0]  # The rest is MLIR's notes.


def _placements(code: bytes) -> tuple[list[_Placement], list[_Placement]]:
  bindings = _jaxlib("mlir.ir")
  with parsed(code) as module:
    main = bindings.SymbolTable(module)["main"]
    signature = bindings.FunctionType(main.attributes["function_type"].value)
    return (
      _read(main.attributes, "arg_attrs", len(signature.inputs)),
      _read(main.attributes, "res_attrs", len(signature.results)),
    )


def _current_version() -> str:
  return str(_jaxlib("mlir.dialects.stablehlo").get_current_version())


def _read(attributes: Any, name: str, count: int) -> list[_Placement]:
  if name not in attributes:
    return [_Placement()] * count
  return [
    _Placement(
      each[_LAYOUT].value if _LAYOUT in each else "default",
      each[_MEMORY].value if _MEMORY in each else memories.DEVICE,
    )
    for each in attributes[name]
  ]


def _laid_out(shape: Shape, placements: Sequence[_Placement]) -> Shape:
  if len(placements) != len(shape.leaves()):
    raise HloError("a function with tuples cannot ask for layouts or kinds of memory")
  leaves = (_with_layout(leaf, p.layout) for leaf, p in zip(shape.leaves(), placements))
  laid_out: Shape = tuples.nest(shape, leaves, shapes.tuple_of)
  return laid_out


def _with_layout(shape: Shape, mode: str) -> Shape:
  if mode in ("default", "auto"):
    return shape.without_layout()
  order = [int(axis) for axis in re.findall(r"\d+", mode.partition(":")[0])]
  if "T(" in mode or sorted(order) != list(range(shape.rank)):
    raise HloError(
      f"a layout must order the dimensions of {shape} and have no tiles, unlike {mode}"
    )
  return shapes.array(shape.type, shape.dims, order)
