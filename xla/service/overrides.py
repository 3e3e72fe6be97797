"""Applies the `compiler_options` of a JAX program, which are XLA's debug options by name.

The ones that only tune XLA's own compiler have no effect. A name that XLA lacks is an error.
"""

from collections.abc import Mapping
import dataclasses
import difflib

from hlox.xla.hlo.errors import HloError
from hlox.xla.service import xla_option_names
from hlox.xla.service.request import Request


def apply(request: Request, overrides: Mapping[str, str]) -> Request:
  for name, text in overrides.items():
    if name not in xla_option_names.NAMES:
      similar = difflib.get_close_matches(name, xla_option_names.NAMES, n=1, cutoff=0.8)
      hint = f". Did you mean {similar[0]!r}?" if similar else ""
      raise HloError(f"No such compile option: {name!r}{hint}")
    if name == "xla_cpu_ftz":
      flushes = _choose(name, text, {"true": True, "false": False})
      request = dataclasses.replace(request, keep_subnormals=not flushes)
    elif name == "xla_backend_optimization_level":
      level = _choose(name, text, {str(level): level for level in range(4)})
      request = dataclasses.replace(request, optimization_level=level)
  return request


def _choose(name: str, text: str, choices: Mapping[str, int]) -> int:
  if text.lower() not in choices:
    raise HloError(f"While setting option {name}, {text!r} is not one of {', '.join(choices)}")
  return choices[text.lower()]
