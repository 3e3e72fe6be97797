"""What an instruction or module may carry though no result depends on it, in text."""

import re
from typing import Any

from hlox.xla.hlo import attributes
from hlox.xla.hlo import names
from hlox.xla.hlo import sharding
from hlox.xla.hlo.formats import syntax
from hlox.xla.hlo.formats.scanner import Scanner

CONTROL_PREDECESSORS = "control-predecessors"  # Its value is a tuple of instructions.

_METADATA_FIELD = re.compile(rf"(\w+)\s*=\s*({syntax.STRING_PATTERN}|\{{[^{{}}]*\}}|[-\w]+)")


def _parse_frontend_attributes(text: str) -> tuple[tuple[str, str], ...]:
  inside = syntax.unbrace(text)
  found, end = Scanner("," + inside, "").attributes(0)
  if end < len(inside):
    raise ValueError(text)
  return tuple(sorted((key, syntax.CONFIG.parse(value)) for key, (value, _) in found.items()))


def _print_frontend_attributes(pairs: tuple[tuple[str, str], ...]) -> str:
  return syntax.print_list(f"{names.identifier(k)}={syntax.print_string(v)}" for k, v in pairs)


# By name in text. Frontend attributes are sorted (key, value) pairs.
SYNTAXES: dict[str, syntax.Syntax] = {
  "sharding": sharding.SYNTAX,
  "frontend_attributes": syntax.Syntax(
    '{key="value"}', _parse_frontend_attributes, _print_frontend_attributes
  ),
  "parameter_replication": syntax.Syntax(
    "{true,false}",
    lambda text: tuple(map(syntax.BOOL.parse, syntax.items_of(syntax.unbrace(text)))),
    lambda flags: syntax.print_list(map(syntax.BOOL.print, flags)),
  ),
  "backend_config": syntax.CONFIG,
  "is_composite": syntax.BOOL,
  "result_accuracy": syntax.VERBATIM,
  "domain": syntax.VERBATIM,
}
# Accepted and dropped: these describe XLA's own compilation of the program.
IGNORED = frozenset(
  (
    *("origin", "statistics", "schedule", "mode", "inferred_dimension"),
    *("async_execution_thread", "cross_program_prefetch_index", "conv_kind"),
    "is_stable",  # Of a topk, which is always stable here.
    *("outer_dimension_partitions", "output_to_operand_aliasing"),
  )
)


def parse_metadata(text: str, stacks: dict[int, attributes.Stack]) -> attributes.Metadata:
  """Reads `{op_name="..." ...}`. `stacks` gives the one that begins at each frame."""
  fields: dict[str, Any] = dict(_METADATA_FIELD.findall(syntax.unbrace(text)))
  stack = stacks.get(int(fields.get("stack_frame_id", 0)), ())
  file, line = stack[0][:2] if stack else ("", 0)
  file = syntax.parse_string(fields.get("source_file", '""')) or file
  line = syntax.integer(fields.get("source_line", line))
  return attributes.Metadata(
    syntax.parse_string(fields.get("op_type", '""')),
    syntax.parse_string(fields.get("op_name", '""')),
    file,
    line,
    stack if stack and stack[0][:2] == (file, line) else (),
  )


def print_metadata(metadata: attributes.Metadata) -> str:
  """Of its stack, only the innermost line is printed."""
  fields = (
    f"{name}={syntax.print_string(value) if isinstance(value, str) else value}"
    for name, value in zip(metadata._fields, metadata[:-1])
    if value
  )
  return "{" + " ".join(fields) + "}"
