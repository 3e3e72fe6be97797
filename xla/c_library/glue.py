"""Writes the sources that join a model's code and weights to the runtime (runtime/model.h)."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any, BinaryIO

from hlox.xla.backends.cpu.program import ENTRY_SYMBOL
from hlox.xla.backends.cpu.program import MEASURE_SYMBOL
from hlox.xla.backends.cpu.program import Program
from hlox.xla.c_library.signature import Role
from hlox.xla.c_library.signature import Signature
from hlox.xla.machine.description import Machine
from hlox.xla.service import shared_literals

WEIGHTS_FILE = "weights.bin"

_ALIGNMENT = 64
_BEFORE_DIMENSIONS = (
  2  # Between the sizes and the dimensions, the table has the arena and the cost.
)

_TEMPLATE = """\
#include "{name}.h"
#include <runtime/model.h>

extern const char hlox_weights[];
int32_t {entry}(void* context);
{measure}

static const hlox_model hlox_this_model = {{
  .features = (const char* const[]){{{features}}},
  .keeps_subnormals = {keeps_subnormals},
  .entry = {entry},
  .size_names = (const char* const[]){{{size_names}}},
  .size_count = {size_count},
  .table_length = {table_length},
  .measure = {measure_name},
  .faults = (const char* const[]){{{faults}}},
  .leaves = (const hlox_leaf[]){{{leaves}}},
  .leaf_count = {leaf_count},
  .constants = (const hlox_constant[]){{{constants}}},
  .constant_count = {constant_count},
  .checks = (const char* const[]){{{checks}}},
}};

{name}_session* {name}_create(int threads) {{
  return hlox_session_create(&hlox_this_model, threads);
}}

int {name}_run({name}_session* session, const int64_t* sizes, const void* const* inputs,
    void* const* outputs) {{
  return hlox_session_run(session, sizes, inputs, outputs);
}}

const char* {name}_error(const {name}_session* session) {{ return hlox_session_error(session); }}

void {name}_destroy({name}_session* session) {{ hlox_session_destroy(session); }}

int64_t {name}_input_bytes(const int64_t* sizes, int input) {{
  return hlox_model_bytes(&hlox_this_model, sizes, HLOX_INPUT, input);
}}

int64_t {name}_output_bytes(const int64_t* sizes, int output) {{
  return hlox_model_bytes(&hlox_this_model, sizes, HLOX_OUTPUT, output);
}}
"""
_FIXED_MEASURE = """\
static int32_t {name}(int64_t* table) {{
  static const int64_t fixed[] = {{{table}}};
  __builtin_memcpy(table, fixed, sizeof(fixed));
  return 0;
}}"""

Places = dict[str, tuple[int, int]]  # The offset and the bytes of each constant's symbol.


def exports(name: str) -> list[str]:
  endings = ("create", "run", "error", "destroy", "input_bytes", "output_bytes")
  return [f"{name}_{ending}" for ending in endings]


def write_weights(constants: Mapping[str, Any], file: BinaryIO) -> Places:
  """Equal constants get one place."""
  places: Places = {}
  offsets: dict[Hashable, int] = {}
  shared = {symbol: shared_literals.share(literal) for symbol, literal in constants.items()}
  for symbol, literal in shared.items():
    identity = shared_literals.identity(literal)
    if identity not in offsets:
      file.write(bytes(-file.tell() % _ALIGNMENT))
      offsets[identity] = file.tell()
      file.write(shared_literals.as_bytes(literal))
    places[symbol] = (offsets[identity], literal.nbytes)
  return places


def assembly(places: Places, machine: Machine) -> str:
  # Large data go after all else, so that the rest stays within reach of 32-bit offsets.
  section = '.lrodata, "al"' if machine.is_x86 else ".rodata"
  lines = [f".section {section}", f".balign {_ALIGNMENT}", ".globl hlox_weights", "hlox_weights:"]
  lines.append(f'.incbin "{WEIGHTS_FILE}"')
  for symbol, (offset, _) in places.items():
    lines += [f".globl {symbol}", f".set {symbol}, hlox_weights + {offset}"]
  return "\n".join([*lines, '.section .note.GNU-stack, "", %progbits', ""])


def c_source(
  name: str,
  signature: Signature,
  program: Program,
  places: Places,
  machine: Machine,
  *,
  keep_subnormals: bool,
) -> str:
  if program.sizes:
    measure = f"int32_t {MEASURE_SYMBOL}(int64_t* table);"
    length, faults = program.sizes
  else:
    dimensions = [dim for leaf in signature.leaves for dim in leaf.shape.dims]
    table = [min(program.temp_bytes, 1 << 62), 0, *dimensions]
    measure = _FIXED_MEASURE.format(name=MEASURE_SYMBOL, table=_items(table))
    length, faults = len(table), []
  constants = sorted(set(places.values()))
  return _TEMPLATE.format(
    name=name,
    entry=ENTRY_SYMBOL,
    measure=measure,
    measure_name=MEASURE_SYMBOL,
    features=_strings(sorted(machine.features)),
    keeps_subnormals=int(keep_subnormals),
    size_names=_strings(size.text for size in signature.sizes),
    size_count=len(signature.sizes),
    table_length=length,
    faults=_strings(faults),
    leaves=_records(_leaves(signature)),
    leaf_count=len(signature.leaves),
    constants=_records((f"hlox_weights + {offset}", size) for offset, size in constants),
    constant_count=len(constants),
    checks=_strings(signature.checks),
  )


def _leaves(signature: Signature) -> Iterator[tuple[object, ...]]:
  first = len(signature.sizes) + _BEFORE_DIMENSIONS
  for role, shape, number, name in signature.leaves:
    label = _string(f"{role.name.lower()} {number} ({name})")
    element_bytes = 0 if role is Role.TOKEN else shape.type.bytes
    yield f"HLOX_{role.name}", number, label, element_bytes, first, shape.rank
    first += shape.rank


def _items(values: Iterable[object]) -> str:
  return ", ".join(map(str, values))


def _records(rows: Iterable[Iterable[object]]) -> str:
  """C has no empty arrays."""
  return _items(f"\n    {{{_items(row)}}}" for row in rows) or "{0}"


def _strings(texts: Iterable[str]) -> str:
  return _items([*map(_string, texts), "0"])


def _string(text: str) -> str:
  characters = (
    chr(b) if chr(b).isalnum() and b < 128 else f"\\{b:03o}" for b in text.encode(errors="replace")
  )
  return f'"{"".join(characters)}"'
