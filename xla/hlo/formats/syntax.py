"""The kinds of attribute value, each with its spelling in HLO text."""

from collections.abc import Callable, Iterable
import dataclasses
import itertools
import math
import operator
import re
from typing import Any

import numpy as np

from hlox.xla.hlo import attributes
from hlox.xla.hlo import limits
from hlox.xla.hlo import sizes
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import shape_text
from hlox.xla.hlo.formats import size_text
from hlox.xla.hlo.shape import Shape

STRING_PATTERN = r'"(?:[^"\\]++|\\.)*+"'
_ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|x([0-9a-fA-F]{1,2})|(.))", re.DOTALL)


def _unchanged(value: Any) -> Any:
  return value


@dataclasses.dataclass(frozen=True, eq=False)
class Syntax:
  """One kind of attribute value.

  Attributes:
    expected: What its text should look like, for messages.
    parse: Text to value. Raises ValueError if the text is malformed.
    print: Value to text.
    normalize: Turns what a caller passed (lists, NumPy integers) into the hashable value.
    choices: An enum's names, in the order of their proto numbers.
  """

  expected: str
  parse: Callable[[str], Any]
  print: Callable[[Any], str] = str
  normalize: Callable[[Any], Any] = _unchanged
  choices: tuple[str, ...] = ()


def integer(value: Any) -> int:
  """A 64-bit integer from text or from any integer type, or a symbolic size."""
  if type(value) is sizes.Size:
    return value
  number = int(value) if isinstance(value, str) else operator.index(value)
  if not -(1 << 63) <= number < 1 << 63:
    raise ValueError(value)
  return number


def integers(values: Iterable[Any]) -> tuple[int, ...]:
  return tuple(map(integer, values))


def unbrace(text: str) -> str:
  text = text.strip()
  if not (text.startswith("{") and text.endswith("}")):
    raise ValueError(text)
  return text[1:-1].strip()


def items_of(text: str) -> list[str]:
  """Splits `a, b, c`."""
  return [item.strip() for item in text.split(",")] if text.strip() else []


def find_all(pattern: str, text: str) -> list[Any]:
  """Like re.findall, but only commas and spaces may stand between the matches."""
  if re.sub(pattern, "", text).replace(",", "").strip():
    raise ValueError(text)
  return re.findall(pattern, text)


def parse_integers(text: str) -> tuple[int, ...]:
  return integers(items_of(unbrace(text)))


def print_list(values: Iterable[Any]) -> str:
  return "{" + ",".join(map(str, values)) + "}"


def parse_string(text: str) -> str:
  """Reads a C string. Bytes that aren't UTF-8 become surrogates, as in file names."""
  if len(text) < 2 or text[0] != '"' or text[-1] != '"':
    raise ValueError(text)
  if "\\" not in text:
    return text[1:-1]
  return from_bytes(_ESCAPE.sub(_unescape, to_bytes(text[1:-1])))


def _unescape(match: re.Match[bytes]) -> bytes:
  octal, hexadecimal, letter = match.groups()
  if letter:
    return bytes((b"\a\b\f\n\r\t\v\\'\"?"[b"abfnrtv\\'\"?".index(letter)],))
  return bytes((int(octal, 8) if octal else int(hexadecimal, 16),))


_ESCAPES = {c: f"\\{c:03o}" for c in range(256) if not 32 <= c < 127} | str.maketrans(
  {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
)


def print_string(value: str) -> str:
  return '"' + to_bytes(value).decode("latin-1").translate(_ESCAPES) + '"'


def to_bytes(value: str) -> bytes:
  """The bytes that a string attribute, such as `backend_config`, stands for."""
  return value.encode("utf-8", "surrogateescape")


def from_bytes(value: bytes | str) -> str:
  return value if isinstance(value, str) else str(value, "utf-8", "surrogateescape")


def enum(*choices: str) -> Syntax:
  """One of some names, read in any case. An empty name marks a proto number that isn't valid."""
  by_lowercase = {choice.lower(): choice for choice in choices if choice}

  def parse(text: str) -> str:
    if text.lower() not in by_lowercase:
      raise ValueError(text)
    return by_lowercase[text.lower()]

  return Syntax(f"one of {', '.join(by_lowercase.values())}", parse, str, parse, choices)


def choice(choices: tuple[str, ...], number: Any) -> str:
  """The name that an enum's proto number stands for."""
  if not (0 <= int(number) < len(choices) and choices[int(number)]):
    raise ValueError(f"{number} is not the number of one of {', '.join(filter(None, choices))}")
  return choices[int(number)]


def _parse_slice(text: str) -> tuple[attributes.SliceDimension, ...]:
  ranges = find_all(r"\[([^\[\]:]++(?::[^\[\]:]++){1,2})\]", unbrace(text))
  return tuple(attributes.SliceDimension(*size_text.parse_sizes(bounds, ":")) for bounds in ranges)


def _print_slice(value: tuple[attributes.SliceDimension, ...]) -> str:
  strided = any(d.stride != 1 for d in value)
  return "{" + ", ".join(f"[{':'.join(map(str, d if strided else d[:2]))}]" for d in value) + "}"


def _parse_padding(text: str) -> tuple[attributes.PaddingDimension, ...]:
  edges = [size_text.parse_sizes(part, "_") for part in size_text.split(text, "x")]
  if not edges or any(len(edge) not in (2, 3) for edge in edges):
    raise ValueError(text)
  return tuple(attributes.PaddingDimension(*edge) for edge in edges)


def _print_padding(value: tuple[attributes.PaddingDimension, ...]) -> str:
  interior = any(d.interior for d in value)
  return "x".join("_".join(map(size_text.enclosed, d if interior else d[:2])) for d in value)


_WINDOW_FIELDS = {
  "size": ("size",),
  "stride": ("stride",),
  "pad": ("padding_low", "padding_high"),
  "lhs_dilate": ("base_dilation",),
  "rhs_dilate": ("window_dilation",),
  "rhs_reversal": ("reversed",),
}


def _parse_window(text: str) -> tuple[attributes.WindowDimension, ...]:
  before, *parts = re.split(r"\b(\w++)\s*+=", unbrace(text))
  given = {k: size_text.split(v.strip().rstrip(","), "x") for k, v in zip(parts[::2], parts[1::2])}
  if before or not all(given.values()) or not given.keys() <= _WINDOW_FIELDS.keys():
    raise ValueError(text)
  dimensions: list[dict[str, Any]] = [{} for _ in given["size"]] if given else []
  for key, values in given.items():
    for fields, value in zip(dimensions, values, strict=True):
      fields.update(zip(_WINDOW_FIELDS[key], size_text.parse_sizes(value, "_"), strict=True))
  return _normalize_window(attributes.WindowDimension(**fields) for fields in dimensions)


def _normalize_window(value: Iterable[Any]) -> tuple[attributes.WindowDimension, ...]:
  window = (attributes.WindowDimension(*d) for d in value)
  rows = ((*integers(d[:-1]), bool(int(d.reversed))) for d in window)
  return tuple(map(attributes.WindowDimension._make, rows))


def _print_window(value: tuple[attributes.WindowDimension, ...]) -> str:
  plain = attributes.WindowDimension()
  parts = []
  for key, fields in _WINDOW_FIELDS.items():
    if any(key == "size" or getattr(d, f) != getattr(plain, f) for d in value for f in fields):
      spelt = ("_".join(size_text.enclosed(getattr(d, f)) for f in fields) for d in value)
      parts.append(f"{key}={'x'.join(spelt)}")
  return "{" + " ".join(parts) + "}"


def _parse_dim_labels(text: str) -> attributes.ConvolutionDimensions:
  fields: list[Any] = []
  for labels, letters in zip(re.split("_|->", text), ("bf", "io", "bf"), strict=True):
    spatial = tuple(labels.index(str(digit)) for digit in range(len(labels) - 2))
    fields += [labels.index(letters[0]), labels.index(letters[1]), spatial]
  return attributes.ConvolutionDimensions(*fields)


def _normalize_dim_labels(value: Any) -> attributes.ConvolutionDimensions:
  if isinstance(value, str):
    return _parse_dim_labels(value)
  fields = (integers(field) if i % 3 == 2 else integer(field) for i, field in enumerate(value))
  return attributes.ConvolutionDimensions._make(fields)


def _print_dim_labels(value: Any) -> str:
  parts = []
  for start, letters in ((0, "bf"), (3, "io"), (6, "bf")):
    first, second, spatial = value[start : start + 3]
    labels = {first: letters[0], second: letters[1]} | {d: str(i) for i, d in enumerate(spatial)}
    parts.append("".join(labels[d] for d in sorted(labels)))
  return f"{parts[0]}_{parts[1]}->{parts[2]}"


def _parse_lists(text: str) -> tuple[tuple[int, ...], ...]:
  return tuple(map(parse_integers, find_all(r"\{[^{}]*\}", unbrace(text))))


def iota_order(dims: Iterable[int], permutation: Iterable[int] = ()) -> tuple[int, ...]:
  """The devices that `<=[dims]T(permutation)` stands for."""
  dims = tuple(dims)
  if not 0 < math.prod(dims) <= limits.MAX_DEVICES:
    raise ValueError(dims)
  order = np.arange(math.prod(dims)).reshape(dims).transpose(tuple(permutation) or range(len(dims)))
  return tuple(order.ravel().tolist())


def parse_device_order(text: str) -> tuple[int, ...]:
  """Reads `0,2,1,3` or `<=[2,2]T(1,0)`."""
  if iota := re.fullmatch(r"\s*(?:<=)?\s*\[([\d, ]+)\]\s*(?:T\(([\d, ]+)\))?\s*", text):
    return iota_order(integers(items_of(iota[1])), integers(items_of(iota[2] or "")))
  return integers(items_of(text))


def split_evenly(devices: tuple[int, ...], count: int, size: int) -> tuple[tuple[int, ...], ...]:
  if size < 1 or count * size != len(devices):
    raise ValueError(devices)
  return tuple(devices[i * size : (i + 1) * size] for i in range(count))


def mesh_groups(
  sizes: list[int], devices: tuple[int, ...], axes: list[tuple[int, int, int]]
) -> tuple[tuple[int, ...], ...]:
  """Groups a mesh's devices along some (axis, size before, size) parts of its axes."""
  if min((*sizes, *(n for _, before, size in axes for n in (before, size))), default=0) < 1:
    raise ValueError(sizes)
  cuts = [{1, size} for size in sizes]
  for axis, before, size in axes:
    cuts[axis] |= {before, before * size}
  parts = [(i, a, b) for i, cut in enumerate(map(sorted, cuts)) for a, b in itertools.pairwise(cut)]
  inner = [parts.index((axis, before, before * size)) for axis, before, size in axes if size > 1]
  outer = [i for i in range(len(parts)) if i not in inner]
  grid = np.reshape(devices or iota_order(sizes), [b // a for _, a, b in parts])
  size = math.prod(size for _, _, size in axes)
  order = tuple(grid.transpose(outer + inner).ravel().tolist())
  return split_evenly(order, len(order) // size, size)


def _parse_replica_groups(text: str) -> tuple[tuple[int, ...], ...]:
  if iota := re.fullmatch(r"\[(\d+),\s*(\d+)\]\s*(<=.*)", text):
    return split_evenly(parse_device_order(iota[3]), int(iota[1]), int(iota[2]))
  if mesh := re.fullmatch(r"mesh\[(.*?)\](?:,\s*device_ids=\((.*)\))?\s*\{(.*)\}", text):
    sizes = {name: int(size) for name, size in find_all(r"'?(\w+)'?=(\d+)", mesh[1])}
    axes = [
      (list(sizes).index(name), int(before or 1), int(size or sizes[name]))
      for name, before, size in find_all(r"'?(\w+)'?(?::\((\d+)\)(\d+))?", mesh[3])
    ]
    return mesh_groups(list(sizes.values()), parse_device_order(mesh[2] or ""), axes)
  return _parse_lists(text)


def _parse_shapes(text: str) -> tuple[Shape, ...]:
  return shape_text.parse_shape(f"({unbrace(text)})").elements


def _parse_aliasing(text: str) -> tuple[tuple[tuple[int, ...], int, tuple[int, ...]], ...]:
  pairs = find_all(r"(\{[^{}]*\})\s*:\s*\(\s*(\d+)\s*,\s*(\{[^{}]*\})\s*\)", unbrace(text))
  return tuple((parse_integers(a), integer(n), parse_integers(b)) for a, n, b in pairs)


def _print_aliasing(value: Any) -> str:
  return "{" + ", ".join(f"{print_list(a)}: ({n}, {print_list(b)})" for a, n, b in value) + "}"


def _for_each_side(
  example: str,
  record: Callable[..., Any],
  parse: Callable[[dict[str, tuple[int, ...]]], Any],
  fields: Callable[[Any], dict[str, Any]],
) -> Syntax:
  """A record, or None, for lhs and for rhs. In text, each field is some integers, such as `1x4`."""

  def parse_sides(text: str) -> tuple[Any, ...]:
    sides = dict.fromkeys(("lhs", "rhs"))
    for side, inside in find_all(r"([lr]hs)\s*=\s*\{([^{}]*)\}", unbrace(text)):
      pairs = find_all(r"(\w+)\s*=\s*([-\dx]+)", inside)
      try:
        sides[side] = parse({name: integers(value.split("x")) for name, value in pairs})
      except (KeyError, TypeError):
        raise ValueError(text) from None
    return tuple(sides.values())

  def print_side(value: Any) -> str:
    return " ".join(f"{k}={'x'.join(map(str, np.ravel(v)))}" for k, v in fields(value).items())

  def print_sides(value: Any) -> str:
    sides = (f"{side}={{{print_side(each)}}}" for side, each in zip(("lhs", "rhs"), value) if each)
    return "{" + " ".join(sides) + "}"

  def normalize(value: Any) -> tuple[Any, ...]:
    lhs, rhs = (each and record(*each) for each in value)
    return lhs, rhs

  return Syntax(example, parse_sides, print_sides, normalize)


def _parse_block_scaling(fields: dict[str, Any]) -> attributes.BlockScaling:
  (scales,), (zeros,) = fields.pop("scale_idx"), fields.pop("zero_idx", (0,))
  return attributes.BlockScaling(scales, zeros, **fields)


def _parse_sparsity(fields: dict[str, tuple[int, ...]]) -> attributes.Sparsity:
  return attributes.Sparsity(
    *fields["sparsity"], *fields["dimension"], *fields["stride"], *fields["idx"]
  )


def _sparsity_fields(value: attributes.Sparsity) -> dict[str, Any]:
  return dict(zip(("sparsity", "dimension", "stride", "idx"), (value[:2], *value[2:])))


def _parsed_elsewhere(text: str) -> Any:
  raise HloError(f"{text} has no meaning outside a module")


def _rows_of(row: Callable[..., Any]) -> Callable[[Any], tuple[Any, ...]]:
  return lambda value: tuple(row(*integers(fields)) for fields in value)


def _lists(value: Any) -> tuple[tuple[int, ...], ...]:
  return tuple(map(integers, value))


def _print_lists(value: Any) -> str:
  return print_list(map(print_list, value))


_TRUTH = enum("false", "true")
PRECISION = enum("default", "high", "highest")

INTEGER = Syntax("a 64-bit integer", integer, str, integer)
INTEGERS = Syntax("integers in braces", parse_integers, print_list, integers)
SIZE = Syntax("a size, such as 8 or (n - 1)", size_text.parse_size, size_text.enclosed, integer)
SIZES = Syntax(
  "sizes in braces", lambda text: size_text.parse_sizes(unbrace(text)), print_list, integers
)
FLOAT = Syntax("a number", float, repr, float)
BOOL = Syntax("true or false", lambda t: _TRUTH.parse(t) == "true", lambda v: str(v).lower(), bool)
STRING = Syntax("a quoted string", parse_string, print_string, from_bytes)
CONFIG = Syntax(
  "a quoted string, or text in braces",
  lambda text: text if text.startswith("{") else parse_string(text),
  print_string,
  from_bytes,
)
VERBATIM = Syntax("any value", str)
SLICE = Syntax("{[0:4], [1:9:2]}", _parse_slice, _print_slice, _rows_of(attributes.SliceDimension))
PADDING = Syntax("1_1x0_2_1", _parse_padding, _print_padding, _rows_of(attributes.PaddingDimension))
WINDOW = Syntax(
  "{size=3x3 stride=2x2 pad=1_1x0_0}", _parse_window, _print_window, _normalize_window
)
DIM_LABELS = Syntax("b01f_01io->b01f", _parse_dim_labels, _print_dim_labels, _normalize_dim_labels)
PAIRS = Syntax("{{0,1},{1,0}}", _parse_lists, _print_lists, _lists)
REPLICA_GROUPS = Syntax("{{0,1},{2,3}} or [2,2]<=[4]", _parse_replica_groups, _print_lists, _lists)
ALIASING = Syntax("{{0}: (1, {})}", _parse_aliasing, _print_aliasing, tuple)
SHAPE = Syntax("a shape", shape_text.parse_shape, Shape.to_text)
SHAPES = Syntax(
  "shapes in braces", _parse_shapes, lambda v: "{" + ", ".join(s.to_text() for s in v) + "}", tuple
)
PRECISIONS = Syntax(
  "{highest,default}",
  lambda text: tuple(map(PRECISION.parse, items_of(unbrace(text)))),
  print_list,
  lambda value: tuple(map(PRECISION.parse, value)),
)
BLOCK_SCALING = _for_each_side(
  "{lhs={scale_idx=2 zero_idx=3 block_sizes=1x32}}",
  attributes.BlockScaling,
  _parse_block_scaling,
  lambda value: {name: field for name, field in value._asdict().items() if field},
)
SPARSITY = _for_each_side(
  "{rhs={sparsity=1x4 dimension=0 stride=1 idx=2}}",
  attributes.Sparsity,
  _parse_sparsity,
  _sparsity_fields,
)
SYMBOLIC = frozenset((SIZE, SIZES, SLICE, PADDING, WINDOW, SHAPE, SHAPES))  # These may hold a Size.
# The parser and printer resolve these themselves, since they need names or the result's shape.
COMPUTATION = Syntax("a computation's name", _parsed_elsewhere)
COMPUTATIONS = Syntax("computations' names in braces", _parsed_elsewhere, str, tuple)
LITERAL = Syntax("a value", _parsed_elsewhere)
