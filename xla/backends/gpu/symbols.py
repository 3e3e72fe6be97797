"""The kernels and constants that a program's steps refer to, each made once."""

from collections.abc import Callable, Collection, Hashable, Sequence
import functools

import numpy as np

from hlox.xla.backends.common.lowered import Lowered
from hlox.xla.backends.gpu import program
from hlox.xla.backends.gpu import tasks
from hlox.xla.backends.gpu.kernels import fusions
from hlox.xla.backends.gpu.kernels import one_block
from hlox.xla.backends.gpu.kernels import radix
from hlox.xla.backends.gpu.kernels import side_by_side
from hlox.xla.backends.gpu.kernels import sorts
from hlox.xla.backends.gpu.kernels.function import Entry
from hlox.xla.backends.gpu.kernels.function import Function
from hlox.xla.backends.gpu.library import call
from hlox.xla.backends.gpu.program import Launch
from hlox.xla.backends.gpu.program import Slice
from hlox.xla.codegen import kernel as kernels
from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.hlo.ir import Instruction


class Symbols:
  """Adds kernels to an LLVM module, and data to `constants`, which is buffer `constant_buffer`."""

  def __init__(self, module: ll.Module, constant_buffer: int) -> None:
    self.module, self.constants = module, bytearray()
    self.kernels = Lowered(fusions.lower)
    self._constant_buffer = constant_buffer
    self._slices: dict[bytes, Slice] = {}
    self._entries: dict[Hashable, Entry] = {}

  def constant(self, data: bytes) -> Slice:
    if data not in self._slices:
      alignment = program.ALIGNMENT if len(data) >= program.ALIGNMENT else 16
      self.constants += bytes(-len(self.constants) % alignment)
      self._slices[data] = Slice(self._constant_buffer, len(self.constants), len(data))
      self.constants += data
    return self._slices[data]

  def launch_fusion(self, task: tasks.Fusion) -> Launch:
    nest = fusions.only_nest(task.kernel)
    write = functools.partial(fusions.write, self.module, task.kernel)
    arguments = task.read + task.written
    stem = nest.kind.name.lower() if nest else "rows"
    return self._launch(task.name, stem, task.kernel, write, arguments, task.written)

  def launch_in_one_block(self, group: Sequence[tasks.Task]) -> Launch:
    writer = one_block.Writer(self.module, group)
    function, arguments = writer.function, writer.arguments
    stem = "loop" if isinstance(group[0], tasks.Loop) else "steps"
    key = function.key()
    return self._launch(group[-1].name, stem, key, lambda: function, arguments, writer.written)

  def launch_side_by_side(self, group: Sequence[tasks.Task]) -> Launch:
    """It is known by the name of the task that writes most."""
    members = [fusions.as_fusion(t) for t in group if isinstance(t, tasks.Fusion | program.Copy)]
    numbers = side_by_side.arguments(members)
    key = tuple(
      (task.source.size if isinstance(task, program.Copy) else member.kernel,)
      + tuple(numbers[piece] for piece in member.read + member.written)
      for task, member in zip(group, members, strict=True)
    )
    write = functools.partial(side_by_side.write, self.module, members)
    name = max(members, key=lambda task: sum(piece.size for piece in task.written)).name
    written = [piece for task in members for piece in task.written]
    return self._launch(name, "several", key, write, list(numbers), written)

  def launch_sort(self, sort: Instruction, arrays: Sequence[Slice]) -> list[Launch]:
    launches, signature = [], (sort.shape, kernels.signature(sort.attrs["to_apply"]))
    for in_tiles, *numbers in sorts.phases(sort, self.module.machine):
      write = functools.partial(sorts.write, self.module, sort, in_tiles=bool(in_tiles))
      arguments = [*arrays, self.constant(np.array(numbers, np.uint32).tobytes())]
      key = (signature, in_tiles)
      launches.append(self._launch(sort.name, "sort", key, write, arguments, arrays))
    return launches

  def launch_radix(
    self, op: Instruction, read: Sequence[Slice], written: Sequence[Slice]
  ) -> Launch:
    function, dims = call.emitted_function(op), op.operands[0].shape.dims
    write = functools.partial(radix.write, self.module, function, *dims)
    return self._launch(op.name, function, (function, dims), write, [*read, *written], written)

  def _launch(
    self,
    name: str,
    stem: str,
    key: Hashable,
    write: Callable[[], Function],
    arguments: Sequence[Slice],
    written: Collection[Slice],
  ) -> Launch:
    """Slices that one kernel takes are either the same or disjoint."""
    starts = {piece[:2] for piece in written}
    read_only = tuple(piece[:2] not in starts for piece in arguments)
    if (key, read_only) not in self._entries:
      self._entries[key, read_only] = write().define(f"{stem}_{len(self._entries)}", read_only)
    symbol, blocks, threads = self._entries[key, read_only]
    return Launch(name, symbol, (blocks, 1, 1), (threads, 1, 1), tuple(arguments))
