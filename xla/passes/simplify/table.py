"""Rules, listed by the opcodes that they apply to."""

from collections.abc import Callable

from hlox.xla.passes.rewrite import Rule


class Table:
  """The rules of one file, in the order in which they are tried.

  A rule sees an instruction whose operands are simplified, and never an empty array. What it
  returns is simplified in turn, so it must be a step towards a form that no rule leads away from.
  An array of a symbolic size may still turn out to be empty.
  """

  def __init__(self) -> None:
    self.entries: list[tuple[str, Rule]] = []

  def on(self, *opcodes: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
      self.entries.extend((opcode, rule) for opcode in opcodes)
      return rule

    return register


def by_opcode(*tables: Table) -> dict[str, list[Rule]]:
  rules: dict[str, list[Rule]] = {}
  for table in tables:
    for opcode, rule in table.entries:
      rules.setdefault(opcode, []).append(rule)
  return rules
