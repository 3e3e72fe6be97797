"""What an instruction or module may carry though no result depends on it, in text."""

import re
from typing import Any

from hlox.xla.hlo import attributes
from hlox.xla.hlo import syntax

CONTROL_PREDECESSORS = "control-predecessors"  # Its value is a tuple of instructions.

_METADATA_FIELD = re.compile(rf"(\w+)\s*=\s*({syntax.STRING_PATTERN}|\{{[^{{}}]*\}}|[-\w]+)")

# By name in text.
SYNTAXES: dict[str, syntax.Syntax] = {
  "sharding": syntax.VERBATIM,
  "frontend_attributes": syntax.VERBATIM,
  "parameter_replication": syntax.VERBATIM,
  "backend_config": syntax.CONFIG,
  "is_composite": syntax.BOOL,
  "result_accuracy": syntax.VERBATIM,
  "domain": syntax.VERBATIM,
}
# Accepted and dropped: these describe XLA's own compilation of the program.
IGNORED = frozenset(
  ("origin", "statistics", "schedule", "inferred_dimension", "outer_dimension_partitions")
)


def parse_metadata(text: str, frames: dict[int, tuple[str, int]]) -> attributes.Metadata:
  """Reads `{op_name="..." ...}`. `frames` gives the file and line of each stack frame."""
  fields: dict[str, Any] = dict(_METADATA_FIELD.findall(syntax.unbrace(text)))
  file, line = frames.get(int(fields.get("stack_frame_id", 0)), ("", 0))
  return attributes.Metadata(
    syntax.parse_string(fields.get("op_type", '""')),
    syntax.parse_string(fields.get("op_name", '""')),
    syntax.parse_string(fields.get("source_file", '""')) or file,
    syntax.integer(fields.get("source_line", line)),
  )


def print_metadata(metadata: attributes.Metadata) -> str:
  fields = (
    f"{name}={syntax.print_string(value) if isinstance(value, str) else value}"
    for name, value in zip(metadata._fields, metadata)
    if value
  )
  return "{" + " ".join(fields) + "}"
