"""Whole programs, as XLA's Python client presents them."""

import dataclasses
import hashlib
from typing import Any

from hlox.xla.client import lazy
from hlox.xla.client.shape import ProgramShape
from hlox.xla.client.shape import Shape
from hlox.xla.hlo import cost
from hlox.xla.hlo import ir
from hlox.xla.hlo.formats import graphviz
from hlox.xla.hlo.formats import parser
from hlox.xla.hlo.formats import printer


@dataclasses.dataclass
class HloPrintOptions(printer.PrintOptions):
  """What `HloModule.to_string` prints. The defaults are XLA's: its long form."""

  print_large_constants: bool = False
  print_operand_shape: bool = True
  print_program_shape: bool = True
  print_percent: bool = True
  is_in_nested_computation: bool = False  # Accepted only: computations are never printed inline.

  @staticmethod
  def short_parsable() -> "HloPrintOptions":
    """The least that gives the same program when parsed."""
    return HloPrintOptions(
      print_large_constants=True,
      print_metadata=False,
      print_operand_shape=False,
      print_program_shape=False,
      print_percent=False,
    )

  @staticmethod
  def canonical() -> "HloPrintOptions":
    """Numbers in place of names, so that programs that differ only in names print alike."""
    return HloPrintOptions(
      print_metadata=False,
      print_backend_config=False,
      print_control_dependencies=False,
      print_program_shape=False,
      print_percent=False,
      canonicalize_instruction_names=True,
      canonicalize_computations=True,
    )

  @staticmethod
  def fingerprint() -> "HloPrintOptions":
    """Like `canonical`, but with everything that a result depends on."""
    return dataclasses.replace(
      HloPrintOptions.canonical(),
      print_large_constants=True,
      print_backend_config=True,
      print_operand_shape=False,
    )


class HloModule:
  """A program to look at, such as an executable's optimised one.

  Attributes:
    module: The compiler's form of it, which must not be changed.
  """

  def __init__(self, module: ir.Module) -> None:
    self.module = module

  @property
  def name(self) -> str:
    return self.module.name

  def to_string(self, options: HloPrintOptions | None = None) -> str:
    return printer.print_module(self.module, options or HloPrintOptions())

  def as_serialized_hlo_module_proto(self) -> bytes:
    return bytes(lazy.module_proto().to_proto_bytes(self.module))

  def __repr__(self) -> str:
    return f"<HloModule {self.module.name}>"


class XlaComputation:
  """A verified program, ready to compile or to call from another.

  Attributes:
    module: The compiler's form of it, which must not be changed.
  """

  def __init__(
    self, serialized_proto: bytes | ir.Module, program_shape: ProgramShape | None = None
  ) -> None:
    if isinstance(serialized_proto, ir.Module):
      self.module = serialized_proto
    elif isinstance(serialized_proto, bytes | bytearray | memoryview):
      self.module = lazy.module_proto().from_proto_bytes(bytes(serialized_proto))
    else:
      raise TypeError(
        f"XlaComputation takes a serialized HloModuleProto, but got "
        f"{type(serialized_proto).__name__}: for text, use XlaComputation.from_hlo_text"
      )
    self._program_shape = program_shape

  @staticmethod
  def from_hlo_text(text: str | bytes, filename: str = "<hlo>") -> "XlaComputation":
    """Parses HLO text. Errors name a line and column of `filename`."""
    if isinstance(text, bytes):
      text = text.decode("utf-8", "surrogateescape")
    if not isinstance(text, str):
      raise TypeError(f"from_hlo_text takes a string, but got {type(text).__name__}")
    return XlaComputation(parser.parse_module(text, filename))

  def name(self) -> str:
    return self.module.name

  def program_shape(self) -> ProgramShape:
    entry = self.module.entry
    return self._program_shape or ProgramShape(
      [Shape(parameter.shape) for parameter in entry.parameters],
      Shape(entry.root.shape),
      [parameter.name for parameter in entry.parameters],
    )

  def as_serialized_hlo_module_proto(self) -> bytes:
    return self.as_hlo_module().as_serialized_hlo_module_proto()

  def as_hlo_text(self, print_large_constants: bool = True) -> str:
    options = HloPrintOptions.short_parsable()
    options.print_large_constants = print_large_constants
    return printer.print_module(self.module, options)

  def as_hlo_dot_graph(self) -> str:
    return graphviz.to_dot(self.module)

  def as_hlo_module(self) -> HloModule:
    return HloModule(self.module)

  get_hlo_module = as_hlo_module

  def hash(self) -> int:
    """A 64-bit hash that ignores names and metadata, and is the same in every process."""
    text = printer.print_module(self.module, HloPrintOptions.fingerprint())
    return int.from_bytes(hashlib.sha256(text.encode(errors="replace")).digest()[:8], "little")

  def __repr__(self) -> str:
    return f"<XlaComputation {self.module.name}>"


def hlo_module_to_dot_graph(module: HloModule) -> str:
  return graphviz.to_dot(module.module)


def hlo_module_cost_analysis(client: Any, module: HloModule) -> dict[str, float]:
  """The work of one run. It is the same on every back end, so `client` isn't consulted."""
  total = cost.of_module(module.module)
  return {
    "flops": float(total.flops),
    "transcendentals": float(total.transcendentals),
    "bytes accessed": float(total.bytes_accessed),
  }
