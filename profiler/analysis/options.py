"""Checks the options of the model analyzer, which come as a dictionary with TensorFlow's keys."""

from collections.abc import Mapping, Sequence
import re
from typing import Any, NamedTuple

TRAINABLE = "_trainable_variables"

# What may be selected, ordered by or given a minimum, and its field in `figures.Figures`.
FIGURES = {
  "micros": "exec_micros",
  "cpu_micros": "cpu_exec_micros",
  "accelerator_micros": "accelerator_exec_micros",
  "bytes": "requested_bytes",
  "peak_bytes": "peak_bytes",
  "residual_bytes": "residual_bytes",
  "output_bytes": "output_bytes",
  "params": "parameters",
  "float_ops": "float_ops",
  "occurrence": "definition_count",
}
DESCRIPTIONS = ("device", "op_types", "input_shapes")  # These may only be selected.

DEFAULTS: Mapping[str, Any] = {
  "select": ["micros"],
  "order_by": "name",
  "max_depth": 100,
  **{f"min_{name}": 0 for name in FIGURES},
  "account_type_regexes": [".*"],
  "start_name_regexes": [".*"],
  "show_name_regexes": [".*"],
  "hide_name_regexes": [],
  "trim_name_regexes": [],
  "account_displayed_op_only": False,
  "step": -1,
  "output": "stdout",
}


class Patterns(tuple[re.Pattern[str], ...]):
  def match(self, *texts: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in self for text in texts)


class Options(NamedTuple):
  select: Sequence[str]
  order_by: str
  max_depth: int
  minima: Mapping[str, float]
  account: Patterns
  start: Patterns
  show: Patterns
  hide: Patterns
  trim: Patterns
  displayed_only: bool
  step: int
  output: str
  path: str


def parse(given: Mapping[str, Any]) -> Options:
  """Raises ValueError, which names the option."""
  _check_choices("option", list(given), DEFAULTS)
  options = {**DEFAULTS, **given}
  for key, default in DEFAULTS.items():
    kind = {list: list | tuple, int: int | float}.get(type(default), type(default))
    if not isinstance(options[key], kind):
      raise ValueError(f"{key} must be like {default!r}, not {options[key]!r:.60}")
  _check_choices("attribute to select", options["select"], [*FIGURES, *DESCRIPTIONS])
  _check_choices("attribute to order by", [options["order_by"]], ["name", *FIGURES])
  output = re.fullmatch(r"(none|stdout)|(file|timeline|pprof):outfile=(.+)", options["output"])
  if output is None:
    raise ValueError(
      "output must be 'none', 'stdout', or 'file', 'timeline' or 'pprof' with ':outfile=PATH', "
      f"not {options['output']!r}"
    )
  return Options(
    options["select"],
    options["order_by"],
    options["max_depth"],
    {name: options[f"min_{name}"] for name in FIGURES if options[f"min_{name}"] > 0},
    _patterns(options, "account_type_regexes"),
    _patterns(options, "start_name_regexes"),
    _patterns(options, "show_name_regexes"),
    _patterns(options, "hide_name_regexes"),
    _patterns(options, "trim_name_regexes"),
    options["account_displayed_op_only"],
    options["step"],
    output[1] or output[2],
    output[3] or "",
  )


def _check_choices(what: str, chosen: Sequence[Any], known: Any) -> None:
  for name in chosen:
    if name not in list(known):
      raise ValueError(f"{name!r} is no {what}: choose from {', '.join(known)}")


def _patterns(options: Mapping[str, Any], key: str) -> Patterns:
  try:
    return Patterns(map(re.compile, options[key]))
  except (re.error, TypeError) as error:
    raise ValueError(f"{key} has a bad regular expression: {error}") from None
