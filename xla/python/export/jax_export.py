"""Turns what `jax.export` makes into a module, whose sizes are symbolic where the export's are."""

import dataclasses
from typing import Any

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo import limits
from hlox.xla.hlo import sizes
from hlox.xla.hlo.errors import excerpt
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import size_text
from hlox.xla.hlo.shape import Shape
from hlox.xla.python import stablehlo
from hlox.xla.python.export import flatbuffer
from hlox.xla.python.export import reader


def to_module(source: Any) -> ir.Module:
  """Takes an `Exported`, or the bytes of its `serialize()`."""
  if isinstance(source, bytes | bytearray | memoryview):
    exported = flatbuffer.read(bytes(source))
  elif hasattr(source, "mlir_module_serialized"):
    exported = _fields(source)
  else:
    raise TypeError(f"expected a jax.export.Exported or its bytes, but got {type(source).__name__}")
  arguments = list(map(_shape, exported.arguments))
  if exported.kept != sorted(set(exported.kept) & set(range(len(arguments)))):
    raise HloError("the export's code takes arguments that its function doesn't have")
  if exported.uses_constants:
    platforms = exported.platforms
    platform = None if len(platforms) < 2 else platforms.index("cpu") if "cpu" in platforms else 0
    module = reader.read(bytes(exported.code), [arguments[n] for n in exported.kept], platform)
  else:
    module = stablehlo.to_module(exported.code)
  return _with_all_arguments(module, arguments, exported.kept)


def _fields(exported: Any) -> flatbuffer.Exported:
  def argument(value: Any) -> flatbuffer.Argument:
    dims, name = tuple(map(str, value.shape)), str(value.dtype)
    if name.startswith("key<"):
      return flatbuffer.Argument(et.U32, (*dims, "2" if name == "key<fry>" else "4"))
    return flatbuffer.Argument(et.BY_DTYPE_NAME.get(name, et.PRED), dims)

  return flatbuffer.Exported(
    exported.fun_name,
    list(map(argument, exported.in_avals)),
    list(exported.platforms),
    memoryview(exported.mlir_module_serialized),
    list(exported.module_kept_var_idx),
    exported.uses_global_constants,
  )


def _shape(argument: flatbuffer.Argument) -> Shape:
  """JAX's symbols are at least 1."""
  try:
    dims = [size_text.parse_size(text) for text in argument.dims]
    symbols = {symbol._replace(least=1) for dim in dims for symbol in sizes.symbols_in(dim)}
    with size_text.declaring(symbols):
      shape = Shape(argument.type, tuple(map(size_text.parse_size, argument.dims)))
  except ValueError:
    raise HloError(f"cannot read the dimensions {excerpt(', '.join(argument.dims))}") from None
  limits.check_shape(shape)
  return shape


def _with_all_arguments(module: ir.Module, arguments: list[Shape], kept: list[int]) -> ir.Module:
  """JAX drops the arguments that a function ignores, but its callers still pass them."""
  entry = module.entry
  if len(entry.parameters) != len(kept):
    raise HloError("a function with ordered effects, such as a print or a callback, cannot be read")
  given = dict(zip(kept, entry.parameters))
  parameters = [given.get(n) or ir.Instruction("parameter", x) for n, x in enumerate(arguments)]
  for number, parameter in enumerate(parameters):
    parameter.attrs = {"number": number}
  unused = [parameter for number, parameter in enumerate(parameters) if number not in given]
  return dataclasses.replace(
    module,
    entry=ir.Computation(entry.name, parameters, unused + entry.instructions, entry.root),
    aliases=tuple(alias._replace(parameter=kept[alias.parameter]) for alias in module.aliases),
    donors=tuple((kept[number], index) for number, index in module.donors),
  )
