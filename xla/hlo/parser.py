"""The public name of the reader of HLO text."""

from hlox.xla.hlo.formats.parser import parse_module

__all__ = ["parse_module"]
