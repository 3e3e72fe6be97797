"""HLO that several tests read."""

import pathlib


def every_op() -> str:
  """A module with every attribute, and every opcode that XLA and hlox both read."""
  return pathlib.Path(__file__).with_name("every_op.hlo").read_text()


def newest_ops() -> str:
  """A module with the opcodes and attributes that the oldest supported jaxlib doesn't read."""
  return pathlib.Path(__file__).with_name("newest_ops.hlo").read_text()


def symbolic() -> str:
  """A module with a symbolic size in every place that can have one. Only hlox reads it."""
  return pathlib.Path(__file__).with_name("symbolic.hlo").read_text()


def dynamic() -> str:
  """A module with XLA's dynamic dimensions, whose sizes come from parameters and from data."""
  return pathlib.Path(__file__).with_name("dynamic.hlo").read_text()
