"""Tells the profiler about a CPU program, once a profile in which it ran has ended."""

from collections.abc import Mapping
import dataclasses
from typing import Any

from hlox.xla import hlo_pb2
from hlox.xla.backends.cpu import compiler
from hlox.xla.backends.cpu import line_table
from hlox.xla.backends.cpu import probes
from hlox.xla.backends.cpu.program import Program
from hlox.xla.hlo import symbolic
from hlox.xla.hlo.ir import Module
from hlox.xla.service import buffer_assignment
from hlox.xla.service import op_descriptions


def describe(
  program: Program, optimized: Module, values: Mapping[str, int]
) -> tuple[bytes, list[tuple[Any, ...]], list[tuple[int, int]]]:
  """The fields of `ProgramDescription` in probes.h. `values` has those of symbols, by name."""
  plan = compiler.plan_buffers(optimized) if not values else None
  if values:
    chosen = {symbol: values[symbol.text] for symbol in symbolic.symbols(optimized)}
    entry = symbolic.specialize_computation(optimized.entry, chosen)
    optimized = dataclasses.replace(optimized, entry=entry, requirements=())
  describer = op_descriptions.Describer(optimized)
  ops = probes.instructions(optimized)
  assignment = None  # That of symbolic sizes has no fixed offsets.
  if plan:
    assignment = buffer_assignment.write(optimized, plan, program.temp_bytes, describer.written)
  hlo_proto = hlo_pb2.HloProto(hlo_module=describer.proto, buffer_assignment=assignment)

  rows = []
  for site in probes.unpack_sites(program.pack_sites()):
    op = ops[site.instruction]
    name = describer.written[op].name
    about = describer.describe(op)
    if site.copied_bytes:
      name = f"{name}.copy"
      about = about._replace(category="copy", flops=0, bytes_accessed=2 * site.copied_bytes)
    texts = (name, about.category, about.framework_op, about.source)
    numbers = (site.parent, site.span, site.counter, site.repeats, site.cycles)
    rows.append((*texts, *numbers, float(about.flops), float(about.bytes_accessed)))
  return hlo_proto.SerializeToString(), rows, line_table.read(program.object_code)
