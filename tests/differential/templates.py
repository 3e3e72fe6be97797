"""The cases that the tester varies: the stored ones, and some for ops that only the host runs."""

from collections.abc import Iterator
from typing import Any

from hlox.framework.core.defs import DataType as T
from hlox.framework.core.op_defs import UNKNOWN_SHAPE
from hlox.jit.tf2xla.testing import cases
from hlox.jit.tf2xla.testing.case import Case
from hlox.jit.tf2xla.testing.case import case
from hlox.jit.tf2xla.testing.case import floats
from hlox.jit.tf2xla.testing.case import integers
from hlox.jit.tf2xla.testing.case import of
from hlox.jit.tf2xla.testing.case import positive
from hlox.jit.tf2xla.testing.case import program


def every() -> list[Case]:
  groups = (*cases.GROUPS.values(), _searches, _suppressions, _lists, _seeded)
  return [each for group in groups for each in group() if not each.fails]


def _searches() -> Iterator[Case]:
  yield from (case(op, floats(12)) for op in ("Unique", "UniqueWithCounts"))
  yield case("Where", floats(3, 4))
  yield case("Assert", True, floats(2))


def _suppressions() -> Iterator[Case]:
  boxes, scores = positive(9, 4), floats(9)
  yield case("NonMaxSuppressionV2", boxes, scores, 5, 0.25)
  yield case("NonMaxSuppressionV3", boxes, scores, 5, 0.25, -1.0)
  yield case("NonMaxSuppressionV4", boxes, scores, 5, 0.25, -1.0, pad_to_max_output_size=True)
  yield case("NonMaxSuppressionV5", boxes, scores, 5, 0.25, 0.0, 0.5)
  yield case("CombinedNonMaxSuppression", positive(2, 7, 1, 4), floats(2, 7, 3), 2, 5, 0.25, 0.0)


def _pushed(g: Any, x: Any, limit: Any) -> Any:
  items = g.EmptyTensorList(-1, limit, element_dtype=x.type)
  items = g.TensorListPushBack(g.TensorListPushBack(items, x), g.Neg(x))
  items, last = g.TensorListPopBack(items, -1, element_dtype=x.type)
  return last, g.TensorListStack(items, -1, element_dtype=x.type)


def _split(g: Any, x: Any, lengths: Any) -> Any:
  items = g.TensorListSplit(x, [-1, 2], lengths)
  return g.TensorListConcatV2(items, -1, of(T.INT64, []), element_dtype=x.type)


def _scattered(g: Any, rows: Any, indices: Any) -> Any:
  items = g.TensorListReserve([2], 4, element_dtype=rows.type)
  items = g.TensorListScatterIntoExistingList(items, rows, indices)
  return g.TensorListStack(items, -1, element_dtype=rows.type)


def _declared(g: Any, x: Any, index: Any) -> Any:
  items = g.TensorListSetItem(g.TensorListReserve([-1, 2], 3, element_dtype=x.type), index, x)
  shape = g.TensorListElementShape(items, shape_type=T.INT32)
  return shape, g.TensorListStack(items, -1, element_dtype=x.type)


def _optional(g: Any, x: Any) -> Any:
  g.OptionalNone()
  return g.OptionalGetValue(
    g.OptionalFromValue(x), output_types=(x.type,), output_shapes=(UNKNOWN_SHAPE,)
  )


def _lists() -> Iterator[Case]:
  yield program("TensorListPushBack", _pushed, floats(3), 2)
  yield program("TensorListSplit", _split, floats(5, 2), of(T.INT64, [2, 0, 3]))
  yield program("TensorListScatterIntoExistingList", _scattered, floats(3, 2), [3, 0, 1])
  yield program("TensorListSetItem", _declared, floats(3, 2), 1)
  yield program("OptionalGetValue", _optional, floats(3))


def _seeded() -> Iterator[Case]:
  for op in "RandomUniform", "RandomStandardNormal", "TruncatedNormal":
    for dtype in T.FLOAT16, T.BFLOAT16, T.FLOAT32, T.FLOAT64:
      yield case(op, [3, 7], dtype=dtype, seed=5)
  yield case("RandomUniformInt", [3, 7], -4, 90, seed=5)
  yield case("Multinomial", floats(3, 4), 5, seed=5)
  yield from (case("RandomShuffle", x, seed=5) for x in (integers(14), floats(6, 2)))
