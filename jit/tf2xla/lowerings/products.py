"""Matrix products and einsum."""

from collections.abc import Sequence
import functools
from typing import NamedTuple

from hlox.framework.core.op_defs import REQUIRED
from hlox.jit.tf2xla.context import Context
from hlox.jit.tf2xla.lowerings import common
from hlox.jit.tf2xla.registry import op
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.ir import Instruction as Array
from hlox.xla.hlo.ops.records import Dot


class _Term(NamedTuple):
  """An array with a label for each axis."""

  x: Array
  labels: Sequence[str]

  def sizes(self) -> dict[str, int]:
    return dict(zip(self.labels, self.x.shape.dims, strict=True))

  def axes(self, labels: Sequence[str]) -> tuple[int, ...]:
    return tuple(map(self.labels.index, labels))


@op("MatMul", "a:T, b:T -> product:T", transpose_a=False, transpose_b=False)
def mat_mul(c: Context, a: Array, b: Array) -> Array:
  common.require_rank(a, 2, "a")
  common.require_rank(b, 2, "b")
  left, right = int(not c.attrs["transpose_a"]), int(c.attrs["transpose_b"])
  if a.shape.dims[left] != b.shape.dims[right]:
    common.require(False, f"the inner dimensions of {a.shape} and {b.shape} differ")
  return c.apply(Dot(lhs_contracting_dims=(left,), rhs_contracting_dims=(right,)), a, b)


@op("BatchMatMul BatchMatMulV2", "x:T, y:T -> output:T", adj_x=False, adj_y=False)
@op("BatchMatMulV3", "x:Ta, y:Tb -> output:Tout", Tout=REQUIRED, adj_x=False, adj_y=False)
def batch_mat_mul(c: Context, x: Array, y: Array) -> Array:
  if c.node.op == "BatchMatMulV3":
    x, y = c.convert(x, c.type_attr("Tout")), c.convert(y, c.type_attr("Tout"))
  x, left = (c.conjugate(x), "...ki") if c.attrs["adj_x"] else (x, "...ik")
  y, right = (c.conjugate(y), "...jk") if c.attrs["adj_y"] else (y, "...kj")
  return _einsum(c, [x, y], [left, right], "...ij")


@op("Einsum", "inputs:N*T -> output:T", equation=REQUIRED)
def einsum(c: Context, inputs: list[Array]) -> Array:
  operands, arrow, result = c.attrs["equation"].replace(" ", "").partition("->")
  subscripts = operands.split(",")
  common.require(
    arrow and len(subscripts) == len(inputs) <= 2,
    f"the equation '{c.attrs['equation']}' needs a result, and a term for each of 1 or 2 inputs",
  )
  return _einsum(c, inputs, subscripts, result)


def _einsum(c: Context, inputs: Sequence[Array], subscripts: Sequence[str], result: str) -> Array:
  terms = []
  for x, text in zip(inputs, subscripts, strict=True):
    terms.append(_diagonal(c, _Term(x, labels(text, x.shape.rank - len(text) + 3))))
  batches = [tuple(d for label, d in t.sizes().items() if label[0] == "-") for t in terms]
  batch = common.common_dims(*batches)
  sizes = dict(zip(labels("...", len(batch)), batch, strict=True))
  for term in terms:
    for label, size in term.sizes().items():
      if label[0] != "-" and sizes.setdefault(label, size) != size:
        shapes = " and ".join(str(x.shape) for x in inputs)
        common.require(False, f"{shapes} don't fit {','.join(subscripts)}: '{label}' differs")
  # An axis that is broadcast is dropped, so that the other operand keeps it to itself.
  for i, term in enumerate(terms):
    kept = [label for label, size in term.sizes().items() if size == sizes[label]]
    terms[i] = _Term(c.reshape(term.x, [sizes[label] for label in kept]), kept)
  wanted = labels(result, len(batch))
  common.require("..." in result or not batch, "the result lacks the inputs' ellipsis")
  terms = [
    _summed(c, term, {*wanted, *(label for t in terms if t is not term for label in t.labels)})
    for term in terms
  ]
  product = functools.reduce(lambda a, b: _contract(c, a, b, wanted), terms)
  distinct = list(dict.fromkeys(wanted))
  x = c.transpose(product.x, product.axes(distinct))
  if len(distinct) == len(wanted):
    return x
  x = c.broadcast(x, [sizes[label] for label in wanted], map(wanted.index, distinct))
  return _zero_off_diagonal(c, _Term(x, wanted))


def labels(text: str, count: int) -> list[str]:
  """The `count` axes of an ellipsis are labelled by their distance from its end."""
  before, ellipsis, after = text.partition("...")
  return [*before, *(map(str, range(-count, 0)) if ellipsis else ()), *after]


def _zero_off_diagonal(c: Context, term: _Term) -> Array:
  x = term.x
  for axis, label in enumerate(term.labels):
    if (first := term.labels.index(label)) != axis:
      common.require(x.shape.dims[first] == x.shape.dims[axis], f"the axes '{label}' differ")
      x = c.select(c.eq(*(c.iota(et.S32, x.shape.dims, i) for i in (first, axis))), x, 0)
  return x


def _diagonal(c: Context, term: _Term) -> _Term:
  """The term with each label once."""
  common.require(len(term.labels) == term.x.shape.rank, f"{term.x.shape} has the wrong rank")
  repeats = [axis for axis, label in enumerate(term.labels) if term.labels.index(label) != axis]
  if not repeats:
    return term
  diagonal = common.total(c, _zero_off_diagonal(c, term), repeats)
  return _Term(diagonal, list(dict.fromkeys(term.labels)))


def _summed(c: Context, term: _Term, needed: set[str]) -> _Term:
  axes = [axis for axis, label in enumerate(term.labels) if label not in needed]
  kept = [label for label in term.labels if label in needed]
  return _Term(common.total(c, term.x, axes), kept) if axes else term


def _contract(c: Context, a: _Term, b: _Term, wanted: Sequence[str]) -> _Term:
  batch = [label for label in wanted if label in a.labels and label in b.labels]
  batch = list(dict.fromkeys(batch))
  summed = [label for label in a.labels if label in b.labels and label not in wanted]
  free_a = [label for label in a.labels if label not in b.labels]
  free_b = [label for label in b.labels if label not in a.labels]
  if free_a and free_b and wanted.index(free_b[-1]) < wanted.index(free_a[-1]):
    a, b, free_a, free_b = b, a, free_b, free_a  # Spares the result a transpose of its last axis.
  dot = Dot(
    lhs_batch_dims=a.axes(batch),
    rhs_batch_dims=b.axes(batch),
    lhs_contracting_dims=a.axes(summed),
    rhs_contracting_dims=b.axes(summed),
  )
  return _Term(c.apply(dot, a.x, b.x), batch + free_a + free_b)
