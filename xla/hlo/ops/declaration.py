"""What a row of the op table holds."""

from collections.abc import Callable, Sequence
import dataclasses
from typing import Any, ClassVar, dataclass_transform, NamedTuple, Self

from hlox.xla.hlo.formats.syntax import Syntax
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.shape import Shape

Attrs = dict[str, Any]
Shapes = Sequence[Shape]

# Takes the operands' shapes, the attributes and the declared shape, and returns the result's shape,
# whose layout is ignored. Raises HloError if they don't fit. Only ops that are `shaped` can count
# on the declared shape: the others get a placeholder when their shape is being inferred.
ShapeRule = Callable[[Shapes, Attrs, Shape], Shape]

REQUIRED: Any = object()


class Attribute(NamedTuple):
  """One attribute of an op.

  Attributes:
    name: Its key in `Instruction.attrs` and in HLO text.
    syntax: The kind of its value.
    field: The path to its field in HloInstructionProto.
    default: Its value when left out.
    always_printed: Whether XLA's parser wants it even when it has that value.
  """

  name: str
  syntax: Syntax
  field: str
  default: Any = REQUIRED
  always_printed: bool = False


def stored(
  syntax: Syntax, field: str, *, default: Any = REQUIRED, always_printed: bool = False
) -> Any:
  """Declares a field of a `Record`, with the parts of its `Attribute`."""
  return dataclasses.field(
    default=dataclasses.MISSING if default is REQUIRED else default,
    metadata={"parts": (syntax, field, default, always_printed)},
  )


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(stored,))
class Record:
  """An op's attributes as typed fields. Its row of the op table comes from them."""

  opcode: ClassVar[str]
  __dataclass_fields__: ClassVar[dict[str, dataclasses.Field[Any]]]

  def __init_subclass__(cls) -> None:
    dataclasses.dataclass(frozen=True, kw_only=True)(cls)

  @classmethod
  def of(cls, source: Instruction | Attrs) -> Self:
    """A view of an instruction's attributes, which copies nothing."""
    record = object.__new__(cls)
    object.__setattr__(record, "__dict__", source if isinstance(source, dict) else source.attrs)
    return record

  @classmethod
  def row(cls) -> list[Attribute]:
    return [
      Attribute(f.name, *f.metadata["parts"])
      for f in cls.__dataclass_fields__.values()
      if f.metadata
    ]


class Op:
  """One opcode: the parser, printer, verifier and proto formats know only what is said here.

  Attributes:
    name: The opcode in HLO text.
    arity: The number of operands, or None if the rule checks that.
    rule: Checks operands and attributes, and gives the result's shape.
    attributes: By name, in the order of printing.
    defaults: The values of the attributes that may be left out.
    shaped: Whether the result's shape must be given, because the operands don't determine it.
    arrays_only: Whether tuples and tokens are refused as operands before the rule runs.
    elementwise: Whether each result element depends on the operands' elements at its index only.
    side_effect: Whether it must run even if its result is unused, and never be merged or folded.
  """

  def __init__(
    self,
    name: str,
    arity: int | None,
    rule: ShapeRule,
    *attributes: Attribute,
    shaped: bool = False,
    arrays_only: bool = True,
    elementwise: bool = False,
    side_effect: bool = False,
  ) -> None:
    self.name = name
    self.arity = arity
    self.rule = rule
    self.attributes = {attribute.name: attribute for attribute in attributes}
    self.defaults = {a.name: a.default for a in attributes if a.default is not REQUIRED}
    self.shaped = shaped
    self.arrays_only = arrays_only
    self.elementwise = elementwise
    self.side_effect = side_effect

  def __repr__(self) -> str:
    return f"<Op {self.name}>"
