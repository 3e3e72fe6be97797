"""The thresholds that trade one cost against another, each with its name and its reason.

A number belongs here if another machine might want another value. Those that only bound the
compiler's own work, or that fix the order of a sum and so a result's bits, stay beside their code.
"""

import dataclasses

from hlox.xla.machine.tuning.cpu import Cpu
from hlox.xla.machine.tuning.decompositions import Decompositions
from hlox.xla.machine.tuning.gpu import Gpu
from hlox.xla.machine.tuning.passes import Passes


@dataclasses.dataclass(frozen=True)
class Tuning:
  passes: Passes = dataclasses.field(default_factory=Passes)
  cpu: Cpu = dataclasses.field(default_factory=Cpu)
  decompositions: Decompositions = dataclasses.field(default_factory=Decompositions)
  gpu: Gpu = dataclasses.field(default_factory=Gpu)
