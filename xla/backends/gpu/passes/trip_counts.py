"""Notes how often each loop runs, before fusion hides its counter inside a kernel."""

import json

from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes import rewrite
from hlox.xla.passes.analysis import loops


def note_trip_counts(computation: Computation) -> Computation:
  return rewrite.rewrite(computation, _noted)


def _noted(op: Instruction) -> Instruction | None:
  return with_trip_count(op, loops.trip_count(op)) if op.opcode == "while" else None


def with_trip_count(op: Instruction, trips: int | None) -> Instruction:
  noted, config = op.clone(op.operands), json.dumps({"trip_count": trips})
  noted.annotations = {**(op.annotations or {}), "backend_config": config}
  return noted


def trip_count(loop: Instruction) -> int | None:
  assert loop.annotations
  return json.loads(loop.annotations["backend_config"])["trip_count"]  # type: ignore[no-any-return]
