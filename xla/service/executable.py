"""What every back end's compiled program offers. C++ sees it as `Executable` in compiler.h."""

import abc
from collections.abc import Sequence
import dataclasses
import hashlib
import importlib
from types import ModuleType
from typing import Any, NamedTuple

from hlox.xla.hlo import cost as cost_analysis
from hlox.xla.hlo import ir
from hlox.xla.hlo import symbolic
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import printer
from hlox.xla.hlo.shape import Shape
from hlox.xla.hlo.sizes import is_symbolic
from hlox.xla.service import stored_form
from hlox.xla.service.request import Request

# Everything that a result depends on, and no names.
_CANONICAL = printer.PrintOptions(
  print_metadata=False, canonicalize_instruction_names=True, canonicalize_computations=True
)


def protos() -> ModuleType:
  """Loaded on first use: a plain compilation needs no protobuf."""
  return importlib.import_module("hlox.xla.hlo.formats.proto")


class Description(NamedTuple):
  """The fields of `ProgramDescription` in probes.h."""

  hlo_proto: bytes
  sites: Sequence[tuple[Any, ...]] = ()
  addresses: Sequence[tuple[int, int]] = ()


class SymbolicSizes(NamedTuple):
  """The fields of `SymbolicSizes` in compiler.h."""

  sources: Sequence[symbolic.Source]
  measure: int
  table_length: int
  faults: Sequence[str]


class Executable(abc.ABC):
  """A compiled module. The attributes are those of `ProgramInfo` in compiler.h, and:

  Attributes:
    module: What was compiled.
    entry: The address of the `EntryFunction`, or zero for one that has an `interpret` method.
    probes: The numbers of `Probes` in probes.h, if the code has any.
    parameters: Like `outputs`, these have 0 for each symbolic size.
  """

  platform: str
  aliases: tuple[tuple[int, int], ...] = ()
  parameter_memories: Sequence[str] = ()
  output_memories: Sequence[str] = ()
  constant_memory: Sequence[tuple[int, int]] = ()  # Addresses and sizes.
  temp_bytes = 0
  code_bytes = 0
  blocks = False
  cost: int | None = None
  entry = 0
  probes: tuple[int, list[bool], list[int], int] | None = None
  sizes: SymbolicSizes | None = None

  def __init__(self, module: ir.Module, request: Request) -> None:
    self.module = module
    self.request = request
    self.name = module.name
    self.parameters = list(map(_without_sizes, symbolic.parameter_leaves(module)))
    self.outputs = list(map(_without_sizes, module.entry.root.shape.leaves()))

  @abc.abstractmethod
  def optimized_module(self) -> ir.Module:
    """The module that really runs, under the name and signature of `module`."""

  @abc.abstractmethod
  def stored(self) -> stored_form.Stored:
    """What it takes to make this again in another process."""

  def optimized_proto(self) -> bytes:
    return bytes(protos().to_proto_bytes(self.optimized_module()))

  def describe(self, *values: int) -> Description:
    """For the profiler, of the runs in which any symbols have these values."""
    return Description(protos().wrap(self.optimized_proto()))

  def serialize(self) -> bytes:
    return stored_form.encode(self.stored())

  def costs(self) -> dict[str, float]:
    """Of the optimised module."""
    return named_costs(self.optimized_module())

  def fingerprint(self) -> bytes:
    """It covers the program, the platform and the options, but not the choice of devices."""
    request = dataclasses.replace(self.request, device_ids=())
    text = f"{self.platform} {request}\n{printer.print_module(self.module, _CANONICAL)}"
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest().encode()


def _without_sizes(shape: Shape) -> Shape:
  if not shape.is_symbolic:
    return shape
  return shape._replace(dims=tuple(0 if is_symbolic(dim) else dim for dim in shape.dims))


def refuse_symbolic_sizes(module: ir.Module, platform: str) -> None:
  if names := [symbol.text for symbol in symbolic.symbols(module)]:
    raise HloError(
      f"{module.name} has the symbolic size {names[0]}, and only the CPU takes those: "
      f"compile for the {platform} with fixed sizes"
    )


def named_costs(module: ir.Module) -> dict[str, float]:
  """The cost of a run, under the names that XLA uses."""
  total = cost_analysis.of_module(module)
  return dict(zip(("flops", "transcendentals", "bytes accessed"), map(float, total), strict=True))


def leaf_aliases(flat: ir.Module) -> tuple[tuple[int, int], ...]:
  """The pairs (output, parameter) of a module whose entry has been flattened."""
  return tuple((alias.output_index[0], alias.parameter) for alias in flat.aliases)
