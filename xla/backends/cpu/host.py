"""The processors that code can be compiled for, and which of them this one is."""

import dataclasses
import functools
import os

from llvmlite import binding as llvm

from hlox.xla.codegen.llvm.target import Target

_X86 = "x86_64-unknown-linux-gnu"

X86_64 = Target(_X86, "x86-64", frozenset({"sse2"}))
AVX2 = Target(
  _X86,
  "x86-64-v3",
  X86_64.features
  | {"sse3", "ssse3", "sse4.1", "sse4.2", "popcnt", "cx16"}
  | {"avx", "avx2", "fma", "f16c", "bmi", "bmi2", "lzcnt", "movbe"},
)
AVX512 = Target(
  _X86, "x86-64-v4", AVX2.features | {"avx512f", "avx512cd", "avx512vl", "avx512bw", "avx512dq"}
)
AARCH64 = Target("aarch64-unknown-linux-gnu", "generic", frozenset({"neon"}))

# The values of HLOX_CPU, from least to most capable.
X86_TARGETS = {"x86-64": X86_64, "avx2": AVX2, "avx512": AVX512}

# Extensions of AVX-512 that LLVM puts to use in shuffles, shifts and bit counts.
_AVX512_EXTRAS = frozenset({"avx512vbmi", "avx512vbmi2", "avx512vpopcntdq", "avx512bitalg", "gfni"})


@functools.cache
def _host_features() -> frozenset[str]:
  return frozenset(name for name, present in llvm.get_host_cpu_features().items() if present)


def can_run(target: Target) -> bool:
  """Whether this processor can run code that was compiled for `target`."""
  architecture = llvm.get_process_triple().partition("-")[0]
  return target.triple.startswith(architecture) and target.features <= _host_features()


def runnable_targets() -> dict[str, Target]:
  """The named targets that this processor can run, from least to most capable."""
  named = {**X86_TARGETS, "aarch64": AARCH64}
  return {name: target for name, target in named.items() if can_run(target)}


def host_target() -> Target:
  """The best target for this processor, capped by the environment variable HLOX_CPU."""
  return _capped_target(os.environ.get("HLOX_CPU", ""))


@functools.cache
def _capped_target(cap: str) -> Target:
  if cap and cap not in X86_TARGETS:
    raise ValueError(f"HLOX_CPU must be one of {', '.join(X86_TARGETS)}, but it is {cap!r}")
  runnable = runnable_targets()
  if not runnable:
    raise RuntimeError(f"hlox cannot generate code for {llvm.get_process_triple()}")
  best = runnable.get(cap) or list(runnable.values())[-1]
  if best is AVX512:
    return dataclasses.replace(best, features=best.features | (_AVX512_EXTRAS & _host_features()))
  return best
