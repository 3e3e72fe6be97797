"""What partitioning cost: each collective with its bytes, and each op that had to be replicated."""

import dataclasses
import json
from typing import NamedTuple


class Collective(NamedTuple):
  """One exchange between devices.

  Attributes:
    opcode: Such as "all-reduce".
    bytes: The larger of what one device brings and what it takes away, each time that it runs.
    devices: How many devices each group has.
    shape: The result on one device.
    computation: Where it is. In a loop's body, it runs on every turn.
    cause: The ops that needed it, or "manual" if the program itself has it.
  """

  opcode: str
  bytes: int
  devices: int
  shape: str
  computation: str
  cause: str


class Fallback(NamedTuple):
  """An op that could not be split as its operands or results are, so that devices repeat it."""

  opcode: str
  name: str
  shape: str
  reason: str


@dataclasses.dataclass(frozen=True)
class Report:
  """`str` gives it as a table."""

  partitions: int
  collectives: tuple[Collective, ...] = ()
  fallbacks: tuple[Fallback, ...] = ()

  @property
  def collective_bytes(self) -> int:
    return sum(collective.bytes for collective in self.collectives)

  def __str__(self) -> str:
    lines = [
      f"{self.partitions} partitions, {_count(self.collectives, 'collective')} of "
      f"{self.collective_bytes} bytes, {_count(self.fallbacks, 'fallback')}"
    ]
    for title, rows in (("Collectives", self.collectives), ("Fallbacks", self.fallbacks)):
      if rows:
        lines += ["", title, *_table([rows[0]._fields, *(tuple(map(str, row)) for row in rows)])]
    return "\n".join(lines) + "\n"

  def to_json(self) -> str:
    return json.dumps([self.partitions, self.collectives, self.fallbacks])

  @staticmethod
  def from_json(text: str) -> "Report":
    partitions, collectives, fallbacks = json.loads(text)
    return Report(
      partitions, tuple(map(Collective._make, collectives)), tuple(map(Fallback._make, fallbacks))
    )


def _count(items: tuple[object, ...], noun: str) -> str:
  return f"{len(items)} {noun}{'s' * (len(items) != 1)}"


def _table(rows: list[tuple[str, ...]]) -> list[str]:
  widths = [min(max(map(len, column)), 48) for column in zip(*rows)]
  return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
