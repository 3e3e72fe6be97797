"""XLA's dynamic dimensions, `<=8` and `?`, as readers hold them until they are resolved."""

from hlox.xla.hlo import sizes
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.shape import Shape

OPEN = sizes.symbol("?")


def bounded(bound: int) -> int:
  if not 0 <= bound < sizes.MAX_SYMBOL:
    raise HloError(f"the bound of a dynamic dimension must fit an s32, unlike {bound}")
  return sizes.symbol(f"<={bound}", 0, bound)


def is_mark(dim: int) -> bool:
  return sizes.is_symbolic(dim) and str(dim)[0] in "<?"


def has_mark(shape: Shape) -> bool:
  return shape.is_symbolic and any(is_mark(dim) for leaf in shape.leaves() for dim in leaf.dims)


def bound_of(dim: int) -> int:
  """A dimension of a declared shape, at its largest."""
  if dim == OPEN:
    raise HloError("a size that comes from data needs a bound, such as `<=8` in place of `?`")
  return sizes.highest(dim) if is_mark(dim) else dim
