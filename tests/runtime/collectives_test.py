"""Replicated runs, and the collectives between them."""

import functools

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.tests.runtime import support
from hlox.xla.hlo import element_type as et
from hlox.xla.python import xla_client

CLIENTS = {platform: support.new_client(platform, devices=4) for platform in support.PLATFORMS}
VALUES = np.random.default_rng(0).integers(-9, 9, (4, 2, 4, 3)).astype(np.float32)
X = "x = f32[2,4,3] parameter(0);"
PAIRS = "replica_groups={{3,0},{1,2}}"
GROUP_OF = {0: [3, 0], 3: [3, 0], 1: [1, 2], 2: [1, 2]}


def reducer(opcode, type_name="f32"):
  scalar = f"{type_name}[]"
  return (
    f"f {{ a = {scalar} parameter(0); b = {scalar} parameter(1); c = {scalar} {opcode}(a, b) }}"
  )


def run(platform, body, *arguments, callees="", partitions=1):
  """Arguments and results are indexed [which][device]."""
  client = CLIENTS[platform]
  options = support.replicated(4 // partitions, partitions)
  executable = client.compile(support.parse(body, callees=callees), options)
  lists = [[argument[device] for argument in arguments] for device in range(4)]
  results = xla_client.execute_with_python_values_replicated(
    executable=executable, arguments=lists, backend=client
  )
  return [np.stack(result) for result in zip(*results)]


@parameterized.parameters(*support.PLATFORMS)
class CollectivesTest(parameterized.TestCase):
  def test_each_device_has_its_own_arguments_and_results(self, platform):
    client = CLIENTS[platform]
    executable = client.compile(
      support.parse(X + "y = f32[2,4,3] negate(x)"), support.replicated(4)
    )
    arguments = [
      [client.buffer_from_pyval(x, device)] for x, device in zip(VALUES, client.devices())
    ]
    results = executable.execute_on_local_devices(arguments=arguments)
    self.assertEqual([result.device() for (result,) in results], client.devices())
    np.testing.assert_array_equal([result for (result,) in results], -VALUES)
    with self.assertRaisesRegex(RuntimeError, "1 argument lists when local device count is 4"):
      executable.execute(arguments[0])
    with self.assertRaisesRegex(RuntimeError, "to replica 3 is on device"):
      executable.execute_on_local_devices(arguments[:3] + arguments[:1])

  def test_ids(self, platform):
    body = "r = u32[] replica-id(); p = u32[] partition-id(); t = (u32[], u32[]) tuple(r, p)"
    np.testing.assert_array_equal(run(platform, body, partitions=2), [[0, 0, 1, 1], [0, 1, 0, 1]])

  def test_all_reduce_of_many_types_and_reducers(self, platform):
    arithmetic = {"add": np.add, "multiply": np.multiply, "subtract": np.subtract}
    ordering = {"maximum": np.maximum, "minimum": np.minimum}
    bits = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
    cases = {
      et.S8: arithmetic | ordering | bits,
      et.U64: arithmetic | ordering | bits,
      et.F64: arithmetic | ordering,
      et.BF16: arithmetic | ordering,
      et.C64: arithmetic,
      et.PRED: bits,
      et.F8E5M2: ordering,
    }
    for element_type, functions in cases.items():
      values = (VALUES * (1 + 1j) if element_type.is_complex else VALUES.astype(int)).astype(
        element_type.dtype
      )
      shape = f"{element_type}[2,4,3]"
      body = f"x = {shape} parameter(0);" + "".join(
        f"{f}_ = {shape} all-reduce(x), to_apply=f{f};" for f in functions
      )
      body += f"t = ({', '.join([shape] * len(functions))}) tuple({'_, '.join(functions)}_)"
      callees = ";".join(reducer(f, element_type).replace("f {", f"f{f} {{") for f in functions)
      for result, (name, function) in zip(
        run(platform, body, values, callees=callees), functions.items(), strict=True
      ):
        expected = np.stack([functools.reduce(function, values)] * 4)
        np.testing.assert_array_equal(result, expected, f"{element_type} {name}", strict=True)

  def test_maximum_keeps_nan_and_the_sign_of_zero(self, platform):
    values = np.float32([[1, -0.0], [np.nan, 0.0], [3, -0.0], [2, -0.0]])
    body = "x = f32[2] parameter(0); y = f32[2] all-reduce(x), to_apply=f"
    (result,) = run(platform, body, values, callees=reducer("maximum"))
    np.testing.assert_array_equal(result, [[np.nan, 0]] * 4)
    self.assertFalse(np.signbit(result[:, 1]).any())

  def test_groups_in_every_scope(self, platform):
    cases = [
      (1, "replica_groups={{2,0,3},{1}}", [[2, 0, 3], [1]]),
      (2, "replica_groups={}", [[0, 2], [1, 3]]),
      (2, "replica_groups={{0},{1}}, channel_id=1", [[0, 1], [2, 3]]),
      (
        2,
        "replica_groups={{3},{2,1,0}}, channel_id=1, use_global_device_ids=true",
        [[3], [2, 1, 0]],
      ),
    ]
    for partitions, attributes, groups in cases:
      for opcode, function in (("add", np.add), ("subtract", np.subtract)):
        body = X + "s = f32[] parameter(1); e = f32[0] constant({});"
        body += f"y = (f32[2,4,3], f32[0], f32[]) all-reduce(x, e, s), {attributes}, to_apply=f"
        scalars = VALUES[:, 0, 0, 0]
        results = run(
          platform, body, VALUES, scalars, callees=reducer(opcode), partitions=partitions
        )
        for group in groups:
          for result, values in zip(results[::2], (VALUES, scalars)):
            np.testing.assert_array_equal(
              result[group], [function.reduce(values[group])] * len(group)
            )

  def test_reduce_scatter(self, platform):
    body = X + f"y = f32[2,2,3] reduce-scatter(x), dimensions={{1}}, {PAIRS}, to_apply=f"
    for opcode, function in (("add", np.add), ("subtract", np.subtract)):
      (result,) = run(platform, body, VALUES, callees=reducer(opcode))
      for device, group in GROUP_OF.items():
        expected = np.split(function(*VALUES[group]), 2, axis=1)[group.index(device)]
        np.testing.assert_array_equal(result[device], expected)

  def test_all_gather(self, platform):
    body = (
      X
      + "i = s8[1,1] parameter(1);"
      + f"y = (f32[2,8,3], s8[1,2]) all-gather(x, i), dimensions={{1}}, {PAIRS}"
    )
    arguments = VALUES, np.arange(4, dtype=np.int8).reshape(4, 1, 1)
    for result, values in zip(run(platform, body, *arguments), arguments, strict=True):
      np.testing.assert_array_equal(
        result, [np.concatenate(values[GROUP_OF[d]], 1) for d in range(4)]
      )

  def test_all_to_all(self, platform):
    (result,) = run(platform, X + "y = f32[2,4,3] all-to-all(x), dimensions={1}", VALUES)
    np.testing.assert_array_equal(result, VALUES.swapaxes(0, 2))
    body = X + f"n = f32[2,4,3] negate(x); y = (f32[2,4,3], f32[2,4,3]) all-to-all(x, n), {PAIRS}"
    results = np.stack(run(platform, body, VALUES), 1)
    for device, group in GROUP_OF.items():
      np.testing.assert_array_equal(results[device], VALUES[group] * (1, -1)[group.index(device)])

  def test_permute_and_broadcast_give_zeros_to_the_rest(self, platform):
    body = X + "y = f32[2,4,3] collective-permute(x), source_target_pairs={{0,1},{1,3},{3,0}}"
    np.testing.assert_array_equal(
      run(platform, body, VALUES)[0], [VALUES[3], VALUES[0], 0 * VALUES[0], VALUES[1]]
    )
    body = X + "y = f32[2,4,3] collective-broadcast(x), replica_groups={{2,0,3}}"
    np.testing.assert_array_equal(
      run(platform, body, VALUES)[0], [VALUES[2], 0 * VALUES[0], VALUES[2], VALUES[2]]
    )
    body = (
      X + "y = f32[2,4,3] collective-permute(x), source_target_pairs={{0,1},{1,0}}, channel_id=1"
    )
    np.testing.assert_array_equal(
      run(platform, body, VALUES, partitions=2)[0], VALUES[[1, 0, 3, 2]]
    )

  def test_roots(self, platform):
    roots = np.array([[1, 0]] * 4, np.int32)
    dynamic = "has_dynamic_root=true"
    body = f"""{X} r = s32[2] parameter(1); n = f32[2,4,3] negate(x)
      a = f32[2,4,3] collective-reduce(x), {PAIRS}, to_apply=f
      b = (f32[2,4,3], f32[2,4,3]) collective-reduce(x, n, r), {PAIRS}, {dynamic}, to_apply=f
      c = (f32[2,4,3], f32[2,4,3]) collective-broadcast(x, n, r), {PAIRS}, {dynamic}
      t = (f32[2,4,3], (f32[2,4,3], f32[2,4,3]), (f32[2,4,3], f32[2,4,3])) tuple(a, b, c)"""
    results = run(platform, body, VALUES, roots, callees=reducer("add"))
    for device, group in GROUP_OF.items():
      total, place = VALUES[group].sum(0), group.index(device)
      reduced = [total * (place == 0), total * (place == 1), -total * (place == 0)]
      wanted = [*reduced, VALUES[group[1]], -VALUES[group[0]]]
      np.testing.assert_array_equal([result[device] for result in results], wanted)

  def test_ragged_all_to_all(self, platform):
    data = np.arange(1, 25, dtype=np.float32).reshape(4, 3, 2)
    # The first of a pair keeps one row and sends two. The second sends one, and keeps none.
    first, second = [[0, 1], [1, 2], [3, 0], [1, 1]], [[2, 0], [1, 0], [1, 2], [2, 0]]
    lists = np.array([second, first, second, first], np.int32).swapaxes(0, 1)
    body = f"""x = f32[3,2] parameter(0); o = f32[4,2] parameter(1)
      a = s32[2] parameter(2); b = s32[2] parameter(3); c = s32[2] parameter(4)
      d = s32[2] parameter(5); y = f32[4,2] ragged-all-to-all(x, o, a, b, c, d), {PAIRS}"""
    wanted = np.full((4, 4, 2), -1, np.float32)
    (results,) = run(platform, body, data, wanted, *lists)
    for a, b in ((3, 0), (1, 2)):
      wanted[a, 3], wanted[a, 1], wanted[b, :2] = data[a, 0], data[b, 2], data[a, 1:]
    np.testing.assert_array_equal(results, wanted)

  def test_asynchronous_forms(self, platform):
    x, whole = "f32[2,4,3]", "f32[4,4,3]"
    body = f"""{X} a = {x} all-reduce-start(x), {PAIRS}, to_apply=f
      b = ({x}, {whole}) all-gather-start(x), {PAIRS}, dimensions={{0}}
      c = ({x}, {x}, u32[], u32[]) collective-permute-start(x), source_target_pairs={{{{0,1}}}}
      d = (({x}), {x}) collective-broadcast-start(x), {PAIRS}
      e = (({x}), {x}) collective-broadcast-update(d); g = ({x}, {x}, u32[]) copy-start(x)
      p = {x} all-reduce-done(a); q = {whole} all-gather-done(b); u = {x} copy-done(g)
      r = {x} collective-permute-done(c); s = {x} collective-broadcast-done(e)
      t = ({x}, {whole}, {x}, {x}, {x}) tuple(p, q, r, s, u)"""
    results = run(platform, body, VALUES, callees=reducer("add"))
    for device, group in GROUP_OF.items():
      values = VALUES[group]
      wanted = values.sum(0), np.concatenate(values), VALUES[0] * (device == 1), values[0]
      for result, want in zip(results, (*wanted, VALUES[device]), strict=True):
        np.testing.assert_array_equal(result[device], want)

  def test_groups_that_do_not_fit_the_run(self, platform):
    for collective, message in (
      ("f32[2,4,3] all-reduce(x), replica_groups={{0,1,2,7}}, to_apply=f", "7"),
      ("f32[2,4,3] all-reduce(x), replica_groups={{1,2}}, to_apply=f", "0 is in no replica group"),
      ("f32[4,4,3] all-gather(x), dimensions={0}", "group of 4"),
      ("f32[1,4,3] reduce-scatter(x), dimensions={0}, to_apply=f", "group of 4"),
      ("f32[2,4,3] all-to-all(x), dimensions={2}", "group of 4"),
    ):
      with self.assertRaisesRegex(RuntimeError, message):
        run(platform, f"{X} y = {collective}", VALUES, callees=reducer("add"))

  def test_peer_that_never_comes_is_an_error(self, platform):
    branches = f"""{reducer("add")}
      sum {{ x = f32[2] parameter(0); y = f32[2] all-reduce(x), to_apply=f }}
      skip {{ x = f32[2] parameter(0) }}
      other {{ x = f32[2] parameter(0)
        r = f32[] constant(1); s = f32[] all-reduce(r), to_apply=f
        y = f32[2] broadcast(s) }}"""
    body = "i = s32[] parameter(0); x = f32[2] constant({1, 2});"
    body += "y = f32[2] conditional(i, x, x, x), branch_computations={sum, skip, other}"
    for last, message in (
      (1, "participant 3 failed or ended"),
      (2, "different collective|failed or ended"),
    ):
      with self.assertRaisesRegex(RuntimeError, message):
        run(platform, body, np.int32([0, 0, 0, last]), callees=branches)
    np.testing.assert_array_equal(
      run(platform, body, np.zeros(4, np.int32), callees=branches), [[[4, 8]] * 4]
    )


if __name__ == "__main__":
  absltest.main()
