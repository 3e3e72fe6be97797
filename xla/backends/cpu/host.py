"""The processors that code can be compiled for, and which of them this one is."""

import dataclasses
import functools
import os

from llvmlite import binding as llvm

from hlox.xla.machine.description import Machine

_X86 = "x86_64-unknown-linux-gnu"
# glibc's numbers, which Python has no names for. It gives 0 for a size that it doesn't know.
_SC_LEVEL1_DCACHE_SIZE = 188
_SC_LEVEL2_CACHE_SIZE = 191

X86_64 = Machine(_X86, "x86-64", frozenset({"sse2"}))
AVX2 = Machine(
  _X86,
  "x86-64-v3",
  X86_64.features
  | {"sse3", "ssse3", "sse4.1", "sse4.2", "popcnt", "cx16"}
  | {"avx", "avx2", "fma", "f16c", "bmi", "bmi2", "lzcnt", "movbe"},
)
AVX512 = Machine(
  _X86, "x86-64-v4", AVX2.features | {"avx512f", "avx512cd", "avx512vl", "avx512bw", "avx512dq"}
)
AARCH64 = Machine("aarch64-unknown-linux-gnu", "generic", frozenset({"neon"}))

# The values of HLOX_CPU, from least to most capable.
X86_MACHINES = {"x86-64": X86_64, "avx2": AVX2, "avx512": AVX512}

# Extensions of AVX-512 that are of use in shuffles, shifts, bit counts and rounding to bf16.
# A C library looks for each feature by name, in xla/c_library/runtime/processor.cc.
_AVX512_EXTRAS = frozenset(
  {"avx512vbmi", "avx512vbmi2", "avx512vpopcntdq", "avx512bitalg", "avx512vnni", "gfni"}
)


@functools.cache
def _host_features() -> frozenset[str]:
  return frozenset(name for name, present in llvm.get_host_cpu_features().items() if present)


def can_run(machine: Machine) -> bool:
  """Whether this processor can run code that was compiled for `machine`."""
  architecture = llvm.get_process_triple().partition("-")[0]
  return machine.triple.startswith(architecture) and machine.features <= _host_features()


def runnable_machines() -> dict[str, Machine]:
  """The named targets that this processor can run, from least to most capable."""
  named = {**X86_MACHINES, "aarch64": AARCH64}
  return {name: machine for name, machine in named.items() if can_run(machine)}


def host_machine() -> Machine:
  """The best machine for this processor, capped by the environment variable HLOX_CPU."""
  return _capped_machine(os.environ.get("HLOX_CPU", ""))


@functools.cache
def _capped_machine(cap: str) -> Machine:
  if cap and cap not in X86_MACHINES:
    raise ValueError(f"HLOX_CPU must be one of {', '.join(X86_MACHINES)}, but it is {cap!r}")
  runnable = runnable_machines()
  if not runnable:
    raise RuntimeError(f"hlox cannot generate code for {llvm.get_process_triple()}")
  best = runnable.get(cap) or list(runnable.values())[-1]
  extras = _AVX512_EXTRAS & _host_features() if best is AVX512 else frozenset()
  return dataclasses.replace(
    best,
    features=best.features | extras,
    l1_bytes=max(os.sysconf(_SC_LEVEL1_DCACHE_SIZE), 0) or best.l1_bytes,
    l2_bytes=max(os.sysconf(_SC_LEVEL2_CACHE_SIZE), 0) or best.l2_bytes,
  )
