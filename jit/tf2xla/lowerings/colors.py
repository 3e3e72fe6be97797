"""Converts and adjusts the colours of images, whose last axis has the channels."""

from collections.abc import Sequence

from hlox.jit.tf2xla.context import Context
from hlox.jit.tf2xla.lowerings import common
from hlox.jit.tf2xla.registry import op
from hlox.xla.hlo.ir import Instruction as Array
from hlox.xla.hlo.term import Term
from hlox.xla.hlo.term import where


def _channels(c: Context, x: Array) -> list[Term]:
  common.require(x.shape.dims[-1:] == (3,), f"the images {x.shape} must have 3 channels")
  x = common.widened(c, x)
  return [Term(c, c.slice_axis(x, x.shape.rank - 1, i, i + 1)) for i in range(3)]


def _joined(c: Context, channels: Sequence[Term], like: Array) -> Array:
  joined = c.concatenate([x.instruction for x in channels], like.shape.rank - 1)
  return c.convert(joined, like.shape.type)


def _unit(x: Term) -> Term:
  return x.apply("maximum", 0).apply("minimum", 1)


def _wrapped(hue: Term) -> Term:
  return hue - hue.apply("floor")


def _hue_and_range(r: Term, g: Term, b: Term) -> tuple[Term, Term, Term]:
  """The hue, the brightest channel, and how far the darkest is below it."""
  value = r.apply("maximum", g).apply("maximum", b)
  span = value - r.apply("minimum", g).apply("minimum", b)
  sixths = where(
    r == value, (g - b) / span, where(g == value, (b - r) / span + 2, (r - g) / span + 4)
  )
  return where(span > 0, _wrapped(sixths / 6), 0), value, span


def _shares(hue: Term) -> list[Term]:
  """How much of red, green and blue a hue has."""
  sixths = hue * 6
  return [_unit(x) for x in (abs(sixths - 3) - 1, 2 - abs(sixths - 2), 2 - abs(sixths - 4))]


def _rgb(hue: Term, value: Term, span: Term) -> list[Term]:
  return [value - span * (1 - share) for share in _shares(hue)]


@op("RGBToHSV", "images:T -> output:T")
def rgb_to_hsv(c: Context, x: Array) -> Array:
  hue, value, span = _hue_and_range(*_channels(c, x))
  return _joined(c, [hue, where(value > 0, span / value, 0), value], x)


@op("HSVToRGB", "images:T -> output:T")
def hsv_to_rgb(c: Context, x: Array) -> Array:
  hue, saturation, value = _channels(c, x)
  return _joined(c, [(1 - saturation + saturation * share) * value for share in _shares(hue)], x)


@op("AdjustHue", "images:T, delta:float32 -> output:T")
def adjust_hue(c: Context, x: Array, delta: Array) -> Array:
  hue, value, span = _hue_and_range(*_channels(c, x))
  return _joined(c, _rgb(_wrapped(hue + c.convert(delta, hue.type)), value, span), x)


@op("AdjustSaturation", "images:T, scale:float32 -> output:T")
def adjust_saturation(c: Context, x: Array, scale: Array) -> Array:
  hue, value, span = _hue_and_range(*_channels(c, x))
  saturation = where(value > 0, _unit(span / value * c.convert(scale, hue.type)), 0)
  return _joined(c, _rgb(hue, value, saturation * value), x)


@op("AdjustContrastv2", "images:T, contrast_factor:float32 -> output:T")
def adjust_contrast(c: Context, x: Array, factor: Array) -> Array:
  common.require(x.shape.rank >= 3, f"the images {x.shape} need a height, a width and channels")
  wide, axes = common.widened(c, x), [x.shape.rank - 3, x.shape.rank - 2]
  sums = Term(c, common.spread(c, common.total(c, wide, axes), wide, axes))
  mean = sums / (x.shape.dims[-3] * x.shape.dims[-2])
  adjusted = (Term(c, wide) - mean) * c.convert(factor, mean.type) + mean
  return c.convert(adjusted.instruction, x.shape.type)
