"""Ops that move elements: views, dynamic slices, gather and scatter."""

from collections.abc import Iterator
import dataclasses
import functools
import itertools

import numpy as np

from hlox.tests.ops import harness
from hlox.tests.ops.harness import Array
from hlox.tests.ops.harness import Case
from hlox.tests.ops.harness import Constant
from hlox.tests.ops.harness import op_case
from hlox.xla.hlo import element_type as et

_SMALL, _LARGE = (2, 3, 5), (5, 19, 37)


def _views(x: Array) -> Iterator[Case]:
  a, b, c = x.shape
  yield op_case("copy", [x], x)
  yield op_case("reshape", [x], x.reshape(c, 1, a * b))
  yield op_case("transpose", [x], x.transpose(2, 0, 1), "dimensions={2,0,1}")
  yield op_case("reverse", [x], x[::-1, :, ::-1], "dimensions={0,2}")
  yield op_case("slice", [x], x[1:, ::2, 1:-1], f"slice={{[1:{a}], [0:{b}:2], [1:{c - 1}]}}")
  plane = harness.whole_numbers(harness.type_of(x), (a, c))
  yield op_case("broadcast", [plane], np.repeat(plane[:, None], b, axis=1), "dimensions={0,2}")
  parts = [x, x[..., :1], x[..., :0], x[..., ::-1]]
  yield op_case("concatenate", parts, np.concatenate(parts, axis=2), "dimensions={2}")
  fill = harness.cast(1, harness.type_of(x))
  padded = np.full((a + 1, max(2 * b - 1, 0) + 3, c + 2), fill)
  padded[1:, 1:-2:2, :c] = x
  yield op_case("pad", [x, fill], padded[..., 1:], "padding=1_0x1_2_1x-1_2")


def _dynamic_slices(x: Array) -> Iterator[Case]:
  a, b, c = x.shape
  sizes = f"dynamic_slice_sizes={{1,{b - 1},{c - 2}}}"
  update = x[:1, 1:, :1:-1]
  for index_type, starts in ((et.S32, (1, -5, 1)), (et.U64, (2**64 - 1, 0, 2**63))):
    indices = [np.array(start, index_type.dtype) for start in starts]
    i, j, k = (min(max(start, 0), room) for start, room in zip(starts, (a - 1, 1, 2)))
    block = np.s_[i : i + 1, j : j + b - 1, k : k + c - 2]
    yield op_case("dynamic-slice", [x, *indices], x[block], sizes)
    updated = x.copy()
    updated[block] = update
    yield op_case("dynamic-update-slice", [x, update, *indices], updated)


def _gathers(x: Array) -> Iterator[Case]:
  a, b, c = x.shape
  source = harness.generator(x.shape)
  rows = source.integers(-2, b + 2, 2 * b).astype(np.int32)
  yield op_case(
    "gather",
    [x, rows],
    x[:, rows.clip(0, b - 1)],
    "offset_dims={0,2}, collapsed_slice_dims={1}, start_index_map={1}, index_vector_dim=1,"
    f" slice_sizes={{{a},1,{c}}}",
  )
  along = source.integers(0, c + 2, (a, b, 4)).astype(np.uint8)
  yield op_case(
    "gather",
    [x, along],
    np.take_along_axis(x, along.clip(0, c - 1), axis=2),
    "offset_dims={}, collapsed_slice_dims={2}, start_index_map={2}, operand_batching_dims={0,1},"
    " start_indices_batching_dims={0,1}, index_vector_dim=3, slice_sizes={1,1,1}",
  )
  corners = source.integers(-1, c, (2, b))
  patches = [x[:, j : j + 2, k : k + 3] for k, j in corners.T.clip(0, (c - 3, b - 2))]
  yield op_case(
    "gather",
    [x, corners],
    np.stack(patches, axis=1),
    "offset_dims={0,2,3}, collapsed_slice_dims={}, start_index_map={2,1}, index_vector_dim=0,"
    f" slice_sizes={{{a},2,3}}",
  )


def _scatters(x: Array) -> Iterator[Case]:
  a, b, c = x.shape
  element_type, source = harness.type_of(x), harness.generator(x.shape)
  add = harness.reducer("or" if element_type is et.PRED else "add", element_type)

  rows = source.integers(-2, b + 2, 2 * b).astype(np.int32)
  updates, expected = harness.whole_numbers(element_type, (a, 2 * b, c), 3), harness.wide(x)
  for position, row in enumerate(rows):
    if 0 <= row < b:
      expected[:, row] += harness.wide(updates[:, position])
  yield op_case(
    "scatter",
    [x, rows, updates],
    harness.cast(expected, element_type),
    "update_window_dims={0,2}, inserted_window_dims={1}, scatter_dims_to_operand_dims={1},"
    " index_vector_dim=1, to_apply=reducer",
    add,
  )

  # Windows that overlap, and that are dropped whole if they overhang.
  starts = source.integers(-1, c, (a, b, 1))
  updates, expected = harness.whole_numbers(element_type, (a, b, b, 2), 3), harness.wide(x)
  for (i, j, _), k in np.ndenumerate(starts):
    if 0 <= k <= c - 2:
      expected[i, :, k : k + 2] += harness.wide(updates[i, j])
  yield op_case(
    "scatter",
    [x, starts, updates],
    harness.cast(expected, element_type),
    "update_window_dims={2,3}, inserted_window_dims={}, scatter_dims_to_operand_dims={2},"
    " input_batching_dims={0}, scatter_indices_batching_dims={0}, index_vector_dim=2,"
    " to_apply=reducer",
    add,
  )


def _all_movement(element_type: et.ElementType) -> Iterator[Case]:
  for dims in (_SMALL, _LARGE):
    x = harness.whole_numbers(element_type, dims)
    for cases in (_views, _dynamic_slices, _gathers, _scatters):
      for case in cases(x):
        on_peer = dims == _SMALL and element_type in (et.PRED, et.BF16, et.F32, et.C64)
        yield case if on_peer else dataclasses.replace(case, peer_ulps=None)


def _views_of_other_types() -> Iterator[Case]:
  for element_type in et.ARRAY_TYPES:
    if element_type not in harness.REPRESENTATIVES:
      for case in _views(harness.whole_numbers(element_type, _LARGE)):
        if " transpose" in case.name or " pad" in case.name:
          yield dataclasses.replace(case, peer_ulps=None)


def _empty_arrays() -> Iterator[Case]:
  yield from _views(np.zeros((2, 0, 5), np.float32))
  x, none = harness.whole_numbers(et.F32, (4, 3)), np.zeros((0, 1), np.int32)
  yield op_case("add", [x[:0], x[:0]], x[:0])
  yield op_case("dynamic-update-slice", [x, x[:0], *[np.array(1)] * 2], x)
  indexing = "start_index_map={0}, index_vector_dim=1, slice_sizes={1,3}"
  yield op_case(
    "gather", [x, none], x[:0], f"offset_dims={{1}}, collapsed_slice_dims={{0}}, {indexing}"
  )
  yield op_case(
    "scatter",
    [x, none, x[:0]],
    x,
    "update_window_dims={1}, inserted_window_dims={0}, scatter_dims_to_operand_dims={0},"
    " index_vector_dim=1, to_apply=reducer",
    harness.reducer("add", et.F32),
  )


def _variadic_scatter() -> Iterator[Case]:
  """Keeps the greatest key that is sent to each place, and its tag."""
  keep_greater = """keep_greater {
    key = f32[] parameter(0)
    tag = s16[] parameter(1)
    new_key = f32[] parameter(2)
    new_tag = s16[] parameter(3)
    greater = pred[] compare(new_key, key), direction=GT
    kept_key = f32[] select(greater, new_key, key)
    kept_tag = s16[] select(greater, new_tag, tag)
    ROOT kept = (f32[], s16[]) tuple(kept_key, kept_tag)
  }"""
  for size in (5, 400):
    keys, tags = np.zeros(size, np.float32), np.full(size, -1, np.int16)
    places = harness.generator(size).integers(0, size, 2 * size)
    new_keys, new_tags = harness.normal(et.F32, places.shape), np.arange(2 * size, dtype=np.int16)
    expected = keys.copy(), tags.copy()
    for place, key, tag in zip(places, new_keys, new_tags):
      if key > expected[0][place]:
        expected[0][place], expected[1][place] = key, tag
    attributes = (
      "update_window_dims={}, inserted_window_dims={0}, scatter_dims_to_operand_dims={0},"
      " index_vector_dim=1, to_apply=keep_greater"
    )
    operands = [keys, tags, places, new_keys, new_tags]
    yield op_case("scatter", operands, expected, attributes, keep_greater)


def _updates_that_read_their_target() -> Iterator[Case]:
  attributes = (
    "update_window_dims={}, inserted_window_dims={0}, scatter_dims_to_operand_dims={0},"
    " index_vector_dim=1, to_apply=reducer"
  )
  for size, indices in itertools.product((5, 400), ("x", "places")):
    x, places = harness.generator(size).integers(0, size, (2, size), np.int32)
    text = f"""HloModule scatter_into_itself
    {harness.reducer("add", et.S32)}
    ENTRY case {{
      input = s32[{size}] parameter(0)
      places = s32[{size}] parameter(1)
      x = s32[{size}] reverse(input), dimensions={{0}}
      ROOT result = s32[{size}] scatter(x, {indices}, x), {attributes}
    }}"""
    expected = x.copy()
    np.add.at(expected, x if indices == "x" else places, x)
    yield Case(f"scatter(x, {indices}, x) of {size}", text, [x[::-1].copy(), places], [expected])


def _iotas_and_constants() -> Iterator[Case]:
  for element_type in et.ARRAY_TYPES:
    if element_type not in (et.PRED, et.F8E8M0FNU):
      for dims, axis in (((3, 5), 1), ((7, 43), 0)):
        expected = harness.cast(np.indices(dims)[axis], element_type)
        yield op_case("iota", [], expected, f"iota_dimension={axis}")
    one = harness.cast(1, element_type)
    yield op_case("broadcast", [Constant(one)], np.full(301, one), "dimensions={}")
  yield op_case("iota", [], np.arange(1000).astype(np.int8), "iota_dimension=0")
  x = harness.whole_numbers(et.F32, _SMALL)
  yield op_case("get-dimension-size", [x], np.array(3, np.int32), "dimensions={1}")


def _bitcasts() -> Iterator[Case]:
  for a, b, c in (_SMALL, _LARGE):
    x = harness.normal(et.F32, (a, b, c))
    text = f"""HloModule layouts
    ENTRY case {{
      x = f32[{a},{b},{c}] parameter(0)
      stored = f32[{a},{b},{c}]{{0,2,1}} copy(x)
      viewed = f32[{a * c},{b}]{{0,1}} bitcast(stored)
      ROOT result = f32[{a * c},{b}] copy(viewed)
    }}"""
    expected = x.transpose(1, 2, 0).reshape(b, a * c).T
    yield Case(f"bitcast of {x.shape}", text, [x], [expected], peer_ulps=None)


GROUPS = {
  **{f"movement_{t}": functools.partial(_all_movement, t) for t in harness.REPRESENTATIVES},
  "views_of_other_types": _views_of_other_types,
  "empty_arrays": _empty_arrays,
  "variadic_scatter": _variadic_scatter,
  "updates_that_read_their_target": _updates_that_read_their_target,
  "iotas_and_constants": _iotas_and_constants,
  "bitcasts": _bitcasts,
}
