"""Names the machine and the peer, without which a figure means little."""

import importlib.metadata
import os
import pathlib
import platform
import re
import resource

_VECTOR_UNITS = {"avx512f": "AVX-512", "avx2": "AVX2", "sse2": "SSE", "asimd": "NEON"}


def describe() -> str:
  return f"{processor()}, jaxlib {importlib.metadata.version('jaxlib')}"


def processor() -> str:
  info = pathlib.Path("/proc/cpuinfo").read_text()
  model = re.search(r"^model name\s*:\s*(.+)", info, re.MULTILINE)
  widest = [name for flag, name in _VECTOR_UNITS.items() if flag in info.split()][:1]
  cpus = len(os.sched_getaffinity(0))
  parts = [model[1] if model else platform.machine(), *widest, f"{cpus} CPU{'s' * (cpus > 1)}"]
  return ", ".join(parts)


def resident_bytes() -> int:
  return int(pathlib.Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
