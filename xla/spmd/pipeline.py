"""Turns a program over global arrays into the one that each partition runs.

1. `preparation` reads the annotations, and inlines calls.
2. `propagation` gives every array a tiling.
3. `partitioner` splits each op as `planning` finds cheapest, and reshards where tilings differ.
4. `combining` merges the collectives.
"""

import itertools
import pathlib
import re
from typing import Any, NamedTuple

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo import tuples
from hlox.xla.hlo import verifier
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import printer
from hlox.xla.hlo.sharding import Sharding
from hlox.xla.passes import rewrite
from hlox.xla.passes import runner
from hlox.xla.passes.options import Options
from hlox.xla.spmd import combining
from hlox.xla.spmd import hosted
from hlox.xla.spmd import markers
from hlox.xla.spmd import preparation
from hlox.xla.spmd import propagation
from hlox.xla.spmd import report as reports
from hlox.xla.spmd import signature
from hlox.xla.spmd import single_device
from hlox.xla.spmd import tiling as tilings
from hlox.xla.spmd.device_emitter import DeviceEmitter
from hlox.xla.spmd.graph import Graph
from hlox.xla.spmd.partitioner import Partitioner
from hlox.xla.spmd.routes import State
from hlox.xla.spmd.tiling import Placement
from hlox.xla.spmd.values import Led


class Partitioned(NamedTuple):
  """Attributes:
  module: What each partition runs. Its signature is the original's, with the shapes of shards.
  parameters: The sharding of each leaf of the parameters.
  results: The sharding of each leaf of the result.
  report: The collectives and fallbacks.
  """

  module: ir.Module
  parameters: tuple[Sharding, ...]
  results: tuple[Sharding, ...]
  report: reports.Report


def partition(
  module: ir.Module,
  partitions: int,
  options: Options | None = None,
  *,
  for_jax: bool = False,
  host: hosted.Host | None = None,
) -> Partitioned:
  """A module that has been partitioned already is left as it is.

  Args:
    module: The program over global arrays, which is not changed.
    partitions: The number of devices in each replica.
    options: Give the number of replicas, where to dump, and whether to verify.
    for_jax: Whether parameters and results without a sharding get one by propagation. Otherwise
      they are replicated.
    host: Answers the custom calls of `hosted`.
  """
  if reports.is_partitioned(module):
    if (done := describe(module)).report.partitions != partitions:
      raise HloError(f"{module.name} is for {done.report.partitions} partitions, not {partitions}")
    return done
  options = options or Options()
  with runner.traced("partition", module), runner.collector_paused():
    partitioning = _Partitioning(module, partitions, options.num_replicas, for_jax, host)
    result = describe(partitioning.module())
  if options.dump_to is not None:
    _dump(pathlib.Path(options.dump_to), module, result)
  if options.verify:
    verifier.verify(result.module)
  return result


def describe(module: ir.Module) -> Partitioned:
  """Reads a partitioned module, which may have been optimised or stored since."""
  report = reports.of(module)
  parameters, results = (
    tuple(x.sharding for x in xs) for xs in (report.parameters, report.results)
  )
  return Partitioned(module, parameters, results, report)


def _dump(folder: pathlib.Path, module: ir.Module, result: Partitioned) -> None:
  folder.mkdir(parents=True, exist_ok=True)
  stem = re.sub(r"[^\w-]", "_", module.name)[:100]
  (folder / f"{stem}.spmd.input.hlo").write_text(printer.print_module(module))
  (folder / f"{stem}.spmd.report.txt").write_text(str(result.report))


class _Partitioning:
  def __init__(
    self, module: ir.Module, partitions: int, replicas: int, for_jax: bool, host: hosted.Host | None
  ) -> None:
    self._host = host
    reader = markers.Reader(module, partitions)
    if for_jax:
      module, results = signature.jax_results(module, reader)
    else:
      results = signature.placements(module.entry.root, reader, for_jax)
    entry = module.entry
    parameters = [p for op in entry.parameters for p in signature.placements(op, reader, for_jax)]
    self._original, self._partitions, self._replicas = module, partitions, replicas
    self._flat = preparation.prepare(module, reader)
    self._graph = graph = Graph(self._flat.entry, parameters, results, partitions)
    propagation.propagate(graph, partitions)

    def settle(slots: Any, asked: list[Placement]) -> list[Placement]:
      return [signature.settle(*pair, reader.meshes, for_jax) for pair in zip(slots, asked)]

    self._parameters = settle(map(graph.slots.get, self._flat.entry.parameters), parameters)
    self._results = settle(graph.results, results)
    longest = max(
      (n for node in graph.nodes for s in node.results + node.operands for n in s.dims), default=0
    )
    self._index_type = et.S32 if longest < 1 << 28 else et.S64
    self._done: dict[ir.Computation, ir.Computation] = {}
    self._fallbacks: list[reports.Fallback] = []

  def module(self) -> ir.Module:
    computations, slots = self._flat.computations(), self._graph.slots
    results: dict[ir.Computation, Any] = {}  # The slots that each body and branch must fill.
    for op in (op for computation in computations for op in computation.instructions):
      if op.opcode in ("while", "conditional") and op in slots:
        results |= {c: None if c is op.attrs.get("condition") else slots[op] for c in op.callees()}
    for computation in computations[:-1]:
      if computation in results:
        self._done[computation] = self._region(computation, results[computation])
      else:
        self._done[computation] = rewrite.rewrite(computation, self._unmarked)
    entry = self._entry()
    flat = self._flat.entry
    parameters, outputs = (
      tuple(
        reports.Spread(x.shape.dims, tilings.to_sharding(where, self._partitions))
        for x, where in zip(*pairs)
      )
      for pairs in ((flat.parameters, self._parameters), (flat.root.operands, self._results))
    )
    report = reports.Report(self._partitions, parameters, outputs, (), tuple(self._fallbacks))
    module = ir.Module(self._original.name, entry, annotations=reports.to_annotations(report))
    return signature.with_donations(module, self._original)

  def _unmarked(self, op: ir.Instruction) -> ir.Instruction | None:
    if op.callees():
      op = rewrite.with_callees(op, self._done)
    return markers.remove(op) or op

  def _start(self, name: str) -> Partitioner:
    e = DeviceEmitter(name, self._partitions, self._replicas, self._index_type)
    return Partitioner(e, self._graph, self._done, self._host)

  def _finish(self, partitioner: Partitioner, root: ir.Instruction) -> ir.Computation:
    self._fallbacks += partitioner.fallbacks
    return combining.tidy(partitioner.e.finish(root), partitioner.e.exchanges)

  def _region(self, computation: ir.Computation, results: Any) -> ir.Computation:
    p, (old,), root = self._start(computation.name), computation.parameters, computation.root
    p.define(old, p.e.parameter(p.local_shape(old.shape, self._graph.slots[old]), old.name))
    p.run(computation)
    return self._finish(
      p, p.values[root].shard(p.e, ()) if results is None else p.pack(root, results)
    )

  def _entry(self) -> ir.Computation:
    flat, original, partitions = self._flat.entry, self._original.entry, self._partitions
    p, leaves = self._start(flat.name), iter(zip(flat.parameters, self._parameters))
    for old in original.parameters:
      own = list(itertools.islice(leaves, len(old.shape.leaves())))
      slots = tuple(self._graph.slots[leaf] for leaf, _ in own)
      parameter = p.e.parameter(p.local_shape(old.shape, slots), old.name)
      signature.annotate(parameter, [tilings.to_sharding(where, partitions) for _, where in own])
      for (leaf, where), x in zip(own, p.leaves(parameter)):
        p.define(leaf, x)
        if where.device is not None:
          leaders = single_device.led_by(where.device, partitions)
          p.values[leaf] = Led(leaf.shape, where.tiling, where.manual, x, leaders)
    p.run(flat)
    shards = [
      value.term(p.e, State(where.tiling, where.terms))
      if where.device is None
      else single_device.own_copy(p.e, value, single_device.led_by(where.device, partitions))
      for value, where in zip(p.values[flat.root], self._results)
    ]
    shape = p.local_shape(original.root.shape, tuple(self._graph.results))
    root = tuples.nest(shape, iter(shards), p.e.tuple_of)
    if root.shape != shape or not shape.is_tuple:
      root = p.e.op("copy", root, shape=shape)
    signature.annotate(root, [tilings.to_sharding(where, partitions) for where in self._results])
    return self._finish(p, root)
