"""Turns a sort of which only the start is used into a top-k, where the two are sure to agree.

Top-k is stable and uses the total order. JAX's usual comparator, which takes -0 for +0, does not.
"""

from collections.abc import Mapping, Sequence
import functools

from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.passes import dead_code
from hlox.xla.passes import rewrite
from hlox.xla.passes import terms

_MIN_SHORTENING = 8  # Selecting more than an eighth is no quicker than sorting.


def select_instead_of_sorting(module: Module) -> Module:
  return rewrite.map_computations(module, _replace_sorts)


def _replace_sorts(computation: Computation) -> Computation:
  sorts = [i for i in computation.instructions if i.opcode == "sort"]
  if not sorts:
    return computation
  users = computation.users()
  lengths = {sort: _used_length(sort, users, computation.root) for sort in sorts}
  rules = {sort: functools.partial(_as_top_k, k=k) for sort, k in lengths.items() if k}
  return dead_code.apply_each(computation, rules)


def _used_length(
  sort: Instruction, users: Mapping[Instruction, Sequence[Instruction]], root: Instruction
) -> int | None:
  """How much of the last axis is read, if only slices read it."""
  results = users[sort] if sort.shape.is_tuple else [sort]
  readers = [reader for result in results for reader in users[result]]
  if root in results or not readers or any(reader.opcode != "slice" for reader in readers):
    return None
  return int(max(reader.attrs["slice"][-1].limit for reader in readers))


def _as_top_k(sort: Instruction, k: int) -> Instruction | None:
  keys, *rest = sort.operands
  last, key_type = keys.shape.rank - 1, keys.shape.type
  if sort.attrs["dimensions"] != (last,):
    return None
  if not k * _MIN_SHORTENING <= keys.shape.dims[last] < 1 << 31:
    return None
  comparator = sort.attrs["to_apply"]
  test = comparator.root
  if test.opcode != "compare" or test.operands != tuple(comparator.parameters[:2]):
    return None
  is_total = key_type.is_integer or test.attrs["type"] == "TOTALORDER"
  if not is_total or test.attrs["direction"] not in ("GT", "LT"):
    return None
  if not all(x.opcode == "iota" and x.attrs["iota_dimension"] == last for x in rest):
    return None
  top = terms.op("topk", keys, k=k, largest=test.attrs["direction"] == "GT")
  values, indices = terms.element(top, 0), terms.element(top, 1)
  if not sort.shape.is_tuple:
    return values
  return terms.tuple_of([values, *(terms.convert(indices, x.shape.type) for x in rest)])
