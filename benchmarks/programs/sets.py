"""The sets of programs, each of which is reported apart."""

from collections.abc import Sequence

from hlox.benchmarks.programs import core
from hlox.benchmarks.programs import dense_variants
from hlox.benchmarks.programs import fusion_variants
from hlox.benchmarks.programs import held_out
from hlox.benchmarks.programs import held_out_models
from hlox.benchmarks.programs import indexing_variants
from hlox.benchmarks.programs import loop_variants
from hlox.benchmarks.programs import models
from hlox.benchmarks.programs import scaling
from hlox.benchmarks.programs.program import Program

SETS = {
  "core": core.PROGRAMS,
  "variants": [
    *loop_variants.PROGRAMS,
    *fusion_variants.PROGRAMS,
    *dense_variants.PROGRAMS,
    *indexing_variants.PROGRAMS,
  ],
  "held_out": held_out.PROGRAMS,
  "scaling": scaling.PROGRAMS,
  "models": models.PROGRAMS,
  "held_out_models": held_out_models.PROGRAMS,
}
FAMILIES = {program.family for programs in SETS.values() for program in programs}


def select(words: Sequence[str]) -> dict[str, list[Program]]:
  """The programs that some names of sets, families and programs ask for, by set.

  Families narrow the sets that are named, or else the core set and the models, which share no
  family. `all` names every set but the models, which take minutes and gigabytes.
  """
  names = {program.name for programs in SETS.values() for program in programs}
  if unknown := set(words) - {"all", *SETS, *FAMILIES, *names}:
    raise ValueError(f"no set, family or program is named {min(unknown)}: see --list")
  families = set(words) & FAMILIES
  wanted = set(words) & set(SETS)
  if "all" in words:
    wanted |= set(SETS) - {"models", "held_out_models"}
  if not wanted and families:
    wanted = {"core", "models"}
  if not words:
    wanted = {"core"}
  chosen = {
    title: [
      program
      for program in programs
      if program.name in words or (title in wanted and program.family in (families or FAMILIES))
    ]
    for title, programs in SETS.items()
  }
  return {title: programs for title, programs in chosen.items() if programs}
