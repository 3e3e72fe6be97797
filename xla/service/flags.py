"""Reads XLA_FLAGS. Flags that hlox doesn't know are ignored, since other libraries read it too."""

import dataclasses
import os
import shlex

_MAX_DEVICES = 4096  # Each may get a thread.


@dataclasses.dataclass(frozen=True)
class Flags:
  host_device_count: int = 1
  dump_to: str | None = None
  disabled_passes: frozenset[str] = frozenset()


def current() -> Flags:
  text = os.environ.get("XLA_FLAGS")
  if not text:
    return Flags()
  try:
    words = shlex.split(text)
  except ValueError as error:
    raise ValueError(f"cannot read XLA_FLAGS: {error}") from None
  values = dict(word.split("=", 1) for word in words if "=" in word)
  count = values.get("--xla_force_host_platform_device_count", "1")
  if not count.isdecimal() or not 1 <= int(count) <= _MAX_DEVICES:
    raise ValueError(
      "XLA_FLAGS: --xla_force_host_platform_device_count must be from 1 to "
      f"{_MAX_DEVICES}, but is {count!r}"
    )
  disabled = set(filter(None, values.get("--xla_disable_hlo_passes", "").split(",")))
  if values.get("--xla_gpu_autotune_level") == "0":
    disabled.add("time-algorithms")
  return Flags(
    host_device_count=int(count),
    dump_to=values.get("--xla_dump_to") or None,
    disabled_passes=frozenset(disabled),
  )
