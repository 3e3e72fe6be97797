"""A client that spans processes gives the bits that one process does."""

import hashlib
import itertools
import subprocess
import sys
from unittest import mock

from absl.testing import absltest
import numpy as np

from hlox.tests.distributed import launch
from hlox.tests.runtime import support
from hlox.xla.python import distributed
from hlox.xla.python import xla_client

CHECK = absltest.TestCase()

REDUCERS = """
add { a = f32[] parameter(0); b = f32[] parameter(1); c = f32[] add(a, b) }
subtract { a = f32[] parameter(0); b = f32[] parameter(1); c = f32[] subtract(a, b) }"""

# Each takes x, an f32[6,n,6]. `all` stands for a random order of the six devices, `halves` for two
# random groups of three, and `uneven` for groups of any sizes.
COLLECTIVES = (
  ("{x}", "all-reduce(x), replica_groups={uneven}, to_apply=add"),
  ("(f32[], {x})", "all-reduce(s, x), replica_groups={all}, to_apply=add"),
  ("{x}", "all-reduce(x), replica_groups={halves}, to_apply=subtract"),
  ("f32[6,{n},2]", "reduce-scatter(x), dimensions={{2}}, replica_groups={halves}, to_apply=add"),
  ("f32[1,{n},6]", "reduce-scatter(x), dimensions={{0}}, replica_groups={all}, to_apply=add"),
  ("f32[6,{n},18]", "all-gather(x), dimensions={{2}}, replica_groups={halves}"),
  ("{x}", "all-to-all(x), dimensions={{2}}, replica_groups={all}"),
  ("({x}, {x}, {x})", "all-to-all(x, y0, y2), replica_groups={halves}"),
  ("{x}", "collective-permute(x), source_target_pairs={pairs}"),
  ("{x}", "collective-broadcast(x), replica_groups={some}"),
  ("u32[]", "replica-id()"),
)
EVERY_COLLECTIVE = (
  "x = {x} parameter(0); s = f32[] parameter(1);"
  + "".join(f"y{k} = {shape} {op};" for k, (shape, op) in enumerate(COLLECTIVES))
  + f"t = ({', '.join(shape for shape, _ in COLLECTIVES)}) "
  + f"tuple({', '.join(f'y{k}' for k in range(len(COLLECTIVES)))})"
)

# One step of gradient descent on a linear model, with the weights donated.
STEP = """
  w = f32[64,80] parameter(0); x = f32[{rows},64] parameter(1); y = f32[{rows},80] parameter(2)
  guess = f32[{rows},80] dot(x, w), lhs_contracting_dims={{1}}, rhs_contracting_dims={{0}}
  miss = f32[{rows},80] subtract(guess, y)
  own = f32[64,80] dot(x, miss), lhs_contracting_dims={{0}}, rhs_contracting_dims={{0}}
  gradient = f32[64,80] all-reduce(own), to_apply=add
  rate = f32[] constant(0.003); rates = f32[64,80] broadcast(rate)
  change = f32[64,80] multiply(gradient, rates)
  next = f32[64,80] subtract(w, change)"""


def _braces(groups):
  return str([list(map(int, group)) for group in groups]).replace("[", "{").replace("]", "}")


def _digest(buffers):
  return hashlib.sha256(b"".join(buffer.to_py().tobytes() for buffer in buffers)).hexdigest()


def run_collectives(client):
  """A line for each program and local device. Sizes lie on both sides of every threshold."""
  lines = []
  for n in (1, 3001):
    rng = np.random.default_rng(n)
    text = EVERY_COLLECTIVE.format(
      x=f"f32[6,{n},6]",
      n=n,
      all=_braces([rng.permutation(6)]),
      halves=_braces(rng.permutation(6).reshape(2, 3)),
      uneven=_braces(np.split(rng.permutation(6), [1, 5])),
      pairs=_braces(zip(rng.permutation(6)[:5], rng.permutation(6))),
      some=_braces([rng.permutation(6)[:4]]),
    )
    options = support.replicated(6)
    options.device_assignment = xla_client.DeviceAssignment.create(rng.permutation(6)[:, None])
    executable = client.compile(support.parse(text, callees=REDUCERS), options)
    values = rng.standard_normal((6, 6, n, 6), np.float32)
    devices = executable.local_devices()
    arguments = [
      [client.buffer_from_pyval(x, device) for x in (values[device.id], values[device.id].max())]
      for device in devices
    ]
    runs = [executable.execute_on_local_devices(arguments) for _ in range(3)]
    for device, place, *results in zip(devices, executable.local_logical_device_ids(), *runs):
      lines.append(f"{n} {device} {place} {set(map(_digest, results))}")
  return lines


def train(client, replicas):
  """The weights on the first local device, after 40 steps."""
  rng = np.random.default_rng(0)
  x = rng.standard_normal((256, 64), np.float32)
  y = x @ np.ones((64, 80), np.float32)
  alias = ", input_output_alias={ {}: (0, {}, may-alias) }"
  program = support.parse(STEP.format(rows=256 // replicas), alias, REDUCERS)
  step = client.compile(program, support.replicated(replicas))
  state = []
  for device, (replica, _) in zip(step.local_devices(), step.local_logical_device_ids()):
    batch = [np.split(array, replicas)[replica] for array in (x, y)]
    values = [np.zeros((64, 80), np.float32), *batch]
    state.append([client.buffer_from_pyval(value, device) for value in values])
  for _ in range(40):
    state = [new + old[1:] for new, old in zip(step.execute_on_local_devices(state), state)]
  return state[0][0]


def print_collectives(rank):
  client = support.new_client(devices=(2, 3, 1)[rank])
  CHECK.assertEqual([device.host_id for device in client.devices()], [0, 0, 1, 1, 1, 2])
  # Processes that have no device in a program stay out of it.
  options = support.replicated(2)
  options.device_assignment = xla_client.DeviceAssignment.create([[5], [0]])
  text = "x = f32[] parameter(0); y = f32[] all-reduce(x), to_apply=add"
  pair = client.compile(support.parse(text, callees=REDUCERS), options)
  arguments = [[np.float32(rank + 1)] for _ in pair.local_devices()]
  results = xla_client.execute_with_python_values_replicated(pair, arguments, client)
  CHECK.assertEqual(results, [] if rank == 1 else [[4]])
  print(*run_collectives(client), sep="\n")


def check_facts(client, rank):
  devices, local = client.devices(), client.local_devices()
  CHECK.assertEqual([(d.id, d.host_id) for d in devices], [(0, 0), (1, 0), (2, 1), (3, 1)])
  CHECK.assertEqual(local, devices[2 * rank : 2 * rank + 2])
  CHECK.assertEqual((client.host_id(), client.local_device_count()), (rank, 2))
  CHECK.assertEqual(client.get_default_device_assignment(2), local)
  CHECK.assertEqual(client.get_default_device_assignment(2, 2), [devices[:2], devices[2:]])
  double = client.compile(support.parse(support.DOUBLE))
  buffer = client.buffer_from_pyval(np.ones(4, np.float32))
  CHECK.assertIs(double.execute([buffer])[0].device(), local[0])

  remote = devices[2 - 2 * rank]
  for refused in (
    lambda: client.buffer_from_pyval(1, remote),
    lambda: buffer.copy_to_device(remote),
    lambda: remote.transfer_to_infeed(np.int8(1)),
  ):
    with CHECK.assertRaisesRegex(RuntimeError, f"belongs to process {1 - rank}"):
      refused()
  with CHECK.assertRaisesRegex(RuntimeError, "4 argument lists when local device count is 2"):
    client.compile(support.parse(support.DOUBLE), support.replicated(4)).execute_on_local_devices(
      [[buffer]] * 4
    )

  world = distributed.of(client)
  CHECK.assertEqual((world.rank, world.size, world.local_rank), (rank, 2, rank))
  CHECK.assertEqual(world.all_gather(b"\0id" * rank), [b"", b"\0id"])
  count = "from hlox.xla.python import xla_client as x; print(x.get_local_backend().device_count())"
  CHECK.assertEqual(subprocess.check_output([sys.executable, "-c", count]), b"1\n")


def print_training(rank):
  distributed.current()  # `new_client` would undo its change to the environment.
  client = support.new_client(devices=2)
  check_facts(client, rank)
  print(_digest([train(client, 4)]))


class ClientTest(absltest.TestCase):
  def test_every_collective_in_random_groups_over_uneven_processes(self):
    lines = launch.succeed(print_collectives, processes=3, **launch.OVER_TCP)
    self.assertCountEqual(itertools.chain(*lines), run_collectives(support.new_client(devices=6)))

  def test_data_parallel_training_matches_one_process(self):
    client = support.new_client(devices=4)
    weights = train(client, 4)
    self.assertEqual(launch.succeed(print_training), [[_digest([weights])]] * 2)
    np.testing.assert_allclose(weights, train(client, 1), rtol=1e-5)
    np.testing.assert_allclose(weights, 1, atol=0.01)

  def test_missing_extra_is_named_unless_processes_are_independent(self):
    with support.environment(PMI_SIZE="2"), mock.patch.dict(sys.modules, mpi4py=None):
      with self.assertRaisesRegex(RuntimeError, r"pip install 'hlox\[mpi\]'"):
        support.new_client()
      with support.environment(HLOX_MPI="0"):
        self.assertEqual(support.new_client().device_count(), 1)

  def test_process_cut_off_from_the_launcher_is_told_so(self):
    with (
      support.environment(PMI_SIZE="2", PMI_FD="999"),
      self.assertRaisesRegex(RuntimeError, "no connection to mpiexec"),
    ):
      support.new_client()

  def test_distributed_client_must_be_a_client(self):
    self.assertIsNone(distributed.of(support.new_client()))
    with self.assertRaisesRegex(TypeError, "distributed_client must be"):
      distributed.of("localhost:1234")


if __name__ == "__main__":
  absltest.main()
