"""Calls, loops, branches, tokens, random bits, and collectives on one device."""

from collections.abc import Iterator
import itertools

import numpy as np

from hlox.tests import engines
from hlox.tests.ops import harness
from hlox.tests.ops.harness import Case
from hlox.tests.ops.harness import op_case
from hlox.xla.hlo import element_type as et

_SIZES = (5, 301)


def _calls() -> Iterator[Case]:
  for size in _SIZES:
    x, y = harness.normal(et.F32, (2, size))
    callee = harness.reducer("subtract", et.F32)
    yield op_case("map", [x, y], x - y, "dimensions={0}, to_apply=reducer", callee)
    callee = callee.replace("[]", f"[{size}]")
    yield op_case("call", [x, y], x - y, "to_apply=reducer", callee)
    yield op_case("fusion", [x, y], x - y, "kind=kLoop, calls=reducer", callee, peer_ulps=None)
    yield op_case("opt-barrier", [x], x)
    yield op_case("custom-call", [x], x, 'custom_call_target="Sharding"', peer_ulps=None)
    text = f"""HloModule tokens
    ENTRY case {{
      x = f32[{size}] parameter(0)
      start = token[] after-all()
      joined = token[] after-all(start, start)
      later = f32[{size}] add-dependency(x, joined)
      inside = f32[{size}] domain(later),
        domain={{kind="sharding", entry={{replicated}}, exit={{replicated}}}}
      ROOT result = f32[{size}] negate(inside)
    }}"""
    yield Case(f"tokens with {size}", text, [x], [-x], peer_ulps=None)


def _loops() -> Iterator[Case]:
  """Fibonacci steps, whose carries trade places, with every step stacked."""
  types = (et.S8, et.S64, et.BF16, et.F32, et.C64)
  for (size, trips), element_type in zip(
    itertools.product(_SIZES, (0, 1, 6)), itertools.cycle(types)
  ):
    row, stack = f"{element_type}[{size}]", f"{element_type}[6,{size}]"
    state = f"(s32[], s32[], ({row}, {row}), {stack})"
    text = f"""HloModule loop
    condition {{
      state = {state} parameter(0)
      i = s32[] get-tuple-element(state), index=0
      trips = s32[] get-tuple-element(state), index=1
      ROOT more = pred[] compare(i, trips), direction=LT
    }}
    body {{
      state = {state} parameter(0)
      i = s32[] get-tuple-element(state), index=0
      trips = s32[] get-tuple-element(state), index=1
      pair = ({row}, {row}) get-tuple-element(state), index=2
      stack = {stack} get-tuple-element(state), index=3
      a = {row} get-tuple-element(pair), index=0
      b = {row} get-tuple-element(pair), index=1
      backward = {row} reverse(a), dimensions={{0}}
      sum = {row} add(backward, b)
      zero = s32[] constant(0)
      one = s32[] constant(1)
      next = s32[] add(i, one)
      update = {element_type}[1,{size}] reshape(a)
      stacked = {stack} dynamic-update-slice(stack, update, i, zero)
      next_pair = ({row}, {row}) tuple(b, sum)
      ROOT result = {state} tuple(next, trips, next_pair, stacked)
    }}
    ENTRY case {{
      trips = s32[] parameter(0)
      a = {row} parameter(1)
      stack = {stack} parameter(2)
      zero = s32[] constant(0)
      pair = ({row}, {row}) tuple(a, a)
      start = {state} tuple(zero, trips, pair, stack)
      end = {state} while(start), condition=condition, body=body
      last_pair = ({row}, {row}) get-tuple-element(end), index=2
      last = {row} get-tuple-element(last_pair), index=1
      stacked = {stack} get-tuple-element(end), index=3
      ROOT result = ({row}, {stack}) tuple(last, stacked)
    }}"""
    first, rows = (harness.whole_numbers(element_type, dims) for dims in ((size,), (6, size)))
    a, b, stacked = first, first, rows.copy()
    for trip in range(trips):
      stacked[trip], a, b = a, b, a[::-1] + b
    inputs = [np.array(trips, np.int32), first, rows]
    yield Case(f"{trips} trips over {row}", text, inputs, [b, stacked])


def _conditionals() -> Iterator[Case]:
  for size in _SIZES:
    x, y = harness.normal(et.F32, (2, size))
    callees = "\n".join(
      f"{name}_it {{\n x = f32[{size}] parameter(0)\n ROOT y = f32[{size}] {name}(x)\n}}"
      for name in ("negate", "abs", "floor")
    )
    for flag in (True, False):
      attributes = "true_computation=negate_it, false_computation=abs_it"
      expected = -x if flag else np.abs(y)
      yield op_case("conditional", [np.array(flag), x, y], expected, attributes, callees)
    for index, expected in (
      (0, -x),
      (1, np.abs(y)),
      (2, np.floor(x)),
      (3, np.floor(x)),
      (-1, np.floor(x)),
    ):
      attributes = "branch_computations={negate_it, abs_it, floor_it}"
      operands = [np.array(index, np.int32), x, y, x]
      yield op_case("conditional", operands, expected, attributes, callees)


def barriers() -> Iterator[Case]:
  """x * x - square is zero, unless the product reaches the difference unrounded."""
  for element_type, dims in itertools.product((et.F32, et.F64), ((), (8,), (100,), (700, 30))):
    x = np.full(dims, 1 + 2.0 ** -(element_type.finfo.nmant // 2 + 2), element_type.dtype)
    shape = harness.shape_of(x)
    text = f"""ENTRY case {{
      x = {shape} parameter(0)
      square = {shape} parameter(1)
      product = {shape} multiply(x, x)
      kept = {shape} opt-barrier(product)
      ROOT difference = {shape} subtract(kept, square)
    }}"""
    inputs = [x, np.asarray(x * x)]
    yield Case(f"opt-barrier of {shape}", text, inputs, [np.zeros_like(x)], peer_ulps=None)


def _collectives_alone() -> Iterator[Case]:
  add = harness.reducer("add", et.F32)
  for size in _SIZES:
    x = harness.normal(et.F32, (size,))
    for opcode, attributes in (
      ("all-reduce", "replica_groups={}, to_apply=reducer"),
      ("reduce-scatter", "replica_groups={{0}}, dimensions={0}, to_apply=reducer"),
      ("all-gather", "replica_groups={{0}}, dimensions={0}"),
      ("all-to-all", "replica_groups={{0}}, dimensions={0}"),
      ("collective-permute", "source_target_pairs={{0,0}}"),
      ("collective-broadcast", "replica_groups={{0}}"),
      ("collective-reduce", "replica_groups={{0}}, to_apply=reducer"),
    ):
      yield op_case(opcode, [x], x, attributes, add, peer_ulps=None)
    yield op_case(
      "collective-permute", [x], np.zeros_like(x), "source_target_pairs={}", peer_ulps=None
    )
    lists = [np.array([number], np.int32) for number in (0, 2, 1, 2)]
    expected = np.concatenate([-x[:1], x[:2], -x[3:]])
    yield op_case(
      "ragged-all-to-all", [x, -x, *lists], expected, "replica_groups={}", peer_ulps=None
    )
  for opcode in ("replica-id", "partition-id"):
    yield op_case(opcode, [], np.array(0, np.uint32))


def _random_bits() -> Iterator[Case]:
  """jaxlib defines these, so its results are the expected ones."""
  shapes = [(et.U32, (3, 5, 3)), (et.U32, (7, 6, 9)), (et.U32, ()), (et.U64, (3, 101))]
  shapes += [(et.U8, (5, 3)), (et.U16, (301,))]
  algorithms = (("three_fry", 2), ("philox", 2), ("philox", 3), ("default", 3))
  for (algorithm, words), (element_type, dims) in itertools.product(algorithms, shapes):
    state = np.array([0x0123456789ABCDEF, 2**64 - 2, 77][:words], np.uint64)  # It must carry.
    attributes = f"algorithm=rng_{algorithm}"
    model = state, np.zeros(dims, element_type.dtype)
    text = op_case("rng-bit-generator", [state], model, attributes).text
    expected = tuple(engines.run(engines.PEER, text, [state]))
    yield op_case("rng-bit-generator", [state], expected, attributes, peer_ulps=None)


GROUPS = {
  "barriers": barriers,
  "calls": _calls,
  "loops": _loops,
  "conditionals": _conditionals,
  "collectives_alone": _collectives_alone,
  "random_bits": _random_bits,
}
