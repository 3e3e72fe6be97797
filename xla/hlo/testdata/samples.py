"""HLO that several tests read."""

import pathlib


def every_op() -> str:
  """A module with every attribute, and every opcode that XLA and hlox both read."""
  return pathlib.Path(__file__).with_name("every_op.hlo").read_text()
