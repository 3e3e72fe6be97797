"""Turns a program over global arrays into the one that each partition runs."""

from typing import NamedTuple

from hlox.xla.hlo import ir
from hlox.xla.hlo.sharding import Sharding
from hlox.xla.spmd import gathering
from hlox.xla.spmd.report import Report


class Partitioned(NamedTuple):
  module: ir.Module
  parameters: tuple[Sharding, ...]
  results: tuple[Sharding, ...]
  report: Report


def partition(module: ir.Module, partitions: int) -> Partitioned:
  result = gathering.partition(module, partitions)
  parameters, results = gathering.shardings(result)
  return Partitioned(result, tuple(parameters), results.elements, Report(partitions))
