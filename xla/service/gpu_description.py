"""Tells the profiler about a GPU program, once a profile in which it ran has ended."""

from typing import Any

from hlox.xla import hlo_pb2
from hlox.xla.backends.gpu.library import call
from hlox.xla.hlo.ir import Module
from hlox.xla.service import op_descriptions


def describe(optimized: Module) -> tuple[bytes, list[tuple[Any, ...]]]:
  """The proto and the sites of `ProgramDescription` in probes.h. Steps find theirs by name."""
  describer = op_descriptions.Describer(optimized)
  rows = []
  for op, message in describer.written.items():
    about = describer.describe_whole(op)
    if call.emitted_function(op) and (category := call.emitted_note(op, "category")):
      about = about._replace(category=category, flops=int(call.emitted_note(op, "flops") or 0))
    texts = (message.name, about.category, about.framework_op, about.source)
    rows.append((*texts, -1, 0, -1, 1.0, 0.0, float(about.flops), float(about.bytes_accessed)))
  return hlo_pb2.HloProto(hlo_module=describer.proto).SerializeToString(), rows
