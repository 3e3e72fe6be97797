"""MLIR's types, attributes and locations, as hlox has them."""

import functools
import re
from typing import Any

import numpy as np

from hlox.xla.hlo import attributes
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo.dynamic import marks
from hlox.xla.hlo.errors import excerpt
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import proto
from hlox.xla.hlo.shape import Shape
from hlox.xla.python import stablehlo

_TENSOR = re.compile(r"tensor<((?:(?:\d+|\?)x)*+)(.*)>")
_TYPE_NAMES = {"i1": "pred", "complex<f32>": "c64", "complex<f64>": "c128"}
_NAME = re.compile(r'loc\("([^"]*)"(?!:\d)')
_LINE = re.compile(r'"([^"]*)":(\d{1,9}):')


def shape(of_type: Any) -> Shape:
  """A `?` is `marks.OPEN`."""
  text = str(of_type)
  if text == "!stablehlo.token":
    return shapes.TOKEN
  if text.startswith("tuple<"):
    return shapes.tuple_of(shape(of_type.get_type(i)) for i in range(of_type.num_types))
  if tensor := _TENSOR.fullmatch(text):
    name = _TYPE_NAMES.get(tensor[2]) or re.sub("^i", "s", tensor[2].lower().replace("ui", "u"))
    if name in et.BY_NAME:
      dims = [marks.OPEN if dim == "?" else int(dim) for dim in tensor[1].split("x")[:-1]]
      return shapes.array(et.BY_NAME[name], dims)
  raise HloError(f"the type {excerpt(text)} is not supported")


def word(attribute: Any) -> str:
  """The value of an enum: `GE`, of `#stablehlo<comparison_direction GE>`."""
  return str(attribute).rstrip(">").rpartition(" ")[2].rpartition("<")[2]


def fields(attribute: Any) -> dict[str, Any]:
  """Of a record such as `#stablehlo.gather<offset_dims = [0, 2], index_vector_dim = 1>`."""
  return {
    name: int(number) if number else tuple(map(int, re.findall(r"-?\d+", items)))
    for name, items, number in re.findall(r"(\w+) = (?:\[(.*?)\]|(-?\d+))", str(attribute))
  }


def literal(constant: Any) -> Any:
  """The elements of a constant op. If they are all alike, it may be only a scalar."""
  of_type = constant.result.type
  kind = shape(of_type).type
  if kind in (et.F16, et.F32, et.F64) or (kind.is_integer and kind.bits >= 8):
    value = constant.attributes["value"]
    if value.is_splat:
      value = value.get_splat(
        of_type.get([], of_type.element_type, loc=constant.location), value.get_splat_value()
      )
    elements = np.array(value).view(kind.dtype)
    elements.flags.writeable = False
    return elements
  # The bindings give no buffer of the other types, and can't so much as hold a complex attribute.
  text = constant.get_asm(print_generic_op_form=True, use_local_scope=True, assume_verified=True)
  written = text[text.index("dense<") : text.rindex("> : tensor<", 0, text.index("}")) + 1]
  is_splat = not re.match(r'dense<["\[>]', written)
  result = f"tensor<{of_type.element_type}>" if is_splat else str(of_type)
  converted = alone(f'"stablehlo.constant"() {{value = {written} : {result}}}', (), result)
  return next(x.attrs["literal"] for x in converted.instructions if x.opcode == "constant")


@functools.lru_cache(maxsize=16)
def alone(op: str, operands: tuple[str, ...], result: str) -> ir.Computation:
  """What jaxlib makes of one op, whose operands are %a0, %a1 and so on."""
  parameters = ", ".join(f"%a{number}: {each}" for number, each in enumerate(operands))
  text = f"""func.func @main({parameters}) -> {result} {{
    %r = {op} : ({", ".join(operands)}) -> {result}
    return %r : {result}
  }}"""
  return proto.from_proto_bytes(stablehlo.to_hlo_proto(text.encode())).entry


def metadata(location: Any) -> attributes.Metadata | None:
  text = str(location)
  name, line = _NAME.match(text), _LINE.search(text)
  place = (line[1], int(line[2])) if line else ("", 0)
  return attributes.Metadata("", name[1] if name else "", *place) if name or line else None
