"""Whatever goes wrong in one process, the others get an error that says so, and the job ends."""

import os
import signal
import threading
import time

from absl.testing import absltest
import numpy as np

from hlox.tests.distributed import launch
from hlox.tests.runtime import support
from hlox.xla.python import distributed
from hlox.xla.python import xla_client

CHECK = absltest.TestCase()

CALLEES = """
add { a = f32[] parameter(0); b = f32[] parameter(1); c = f32[] add(a, b) }
sum { x = f32[N] parameter(0); y = f32[N] all-reduce(x), to_apply=add }
skip { x = f32[N] parameter(0) }
shift { x = f32[N] parameter(0); y = f32[N] collective-permute(x), source_target_pairs={{0,1}} }
feed { x = f32[N] parameter(0); t = token[] after-all(); i = (f32[N], token[]) infeed(t)
  y = f32[N] get-tuple-element(i), index=0 }"""
BODY = """i = s32[] parameter(0); x = f32[N] parameter(1)
  y = f32[N] conditional(i, x, x, x, x), branch_computations={sum, skip, shift, feed}"""
SUM, SKIP, SHIFT, FEED = range(4)


class Program:
  """Runs one of the four branches. Its arrays are too large for MPI to send without waiting."""

  def __init__(self, size=200_000, name=""):
    self.client, self.size = xla_client.get_local_backend(), size
    body, callees = (text.replace("[N]", f"[{size}]") for text in (BODY, CALLEES))
    self.executable = self.client.compile(support.parse(body, name, callees), support.replicated(2))

  def start(self, branch=SUM):
    values = np.int32(branch), np.ones(self.size, np.float32)
    return self.executable.execute(list(map(self.client.buffer_from_pyval, values)))[0]

  def succeed(self):
    np.testing.assert_array_equal(self.start(), 2)

  def fail(self, message, branch=SUM):
    with CHECK.assertRaisesRegex(RuntimeError, message):
      self.start(branch).block_until_ready()


def _meet():
  distributed.current().all_gather(b"")


def recover_from_failures(rank):
  program, peer = Program(), rf"participant {1 - rank} \(process {1 - rank}\)"
  program.succeed()

  program.fail(
    f"{peer} is running another program: it is in (collective-permute|all-reduce)", 2 * rank
  )
  Program(size=3 + rank).fail(f"{peer} is running another program")
  Program(size=3, name=f"_{rank}").fail(f"it is in all-reduce of program_{1 - rank}")
  program.succeed()

  if rank == 0:
    program.fail(f"{peer} ended its run without joining it")
    program.fail(rf"{peer} failed: .*s8\[\]")
  else:
    program.start(SKIP)
    program.client.local_devices()[0].transfer_to_infeed(np.int8(0))
    program.fail(r"s8\[\]", FEED)
  program.succeed()

  with support.environment(HLOX_COLLECTIVE_TIMEOUT="0.2"):
    impatient = Program()
  if rank == 0:
    impatient.fail(f"{peer} did not arrive within 0.2 s.*HLOX_COLLECTIVE_TIMEOUT")
  _meet()
  if rank == 1:
    program.fail(f"{peer} failed: .* did not arrive")
  program.succeed()

  if rank == 0:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    pending = program.start()
    with CHECK.assertRaises(KeyboardInterrupt):
      threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
      pending.block_until_ready()
    CHECK.assertRaisesRegex(RuntimeError, "cancelled", pending.block_until_ready)
  _meet()
  if rank == 1:
    program.fail(f"{peer} failed: .* was cancelled")
  program.succeed()

  if os.fork() == 0:
    program.fail("A forked child cannot reach")
    raise SystemExit(7)
  CHECK.assertEqual(os.waitstatus_to_exitcode(os.wait()[1]), 7)
  with support.environment(HLOX_COLLECTIVE_TIMEOUT="soon"):
    CHECK.assertRaisesRegex(RuntimeError, "HLOX_COLLECTIVE_TIMEOUT must be", Program)

  # Process 1 exits with a run queued, which it finishes. But it never begins the next.
  if rank == 1:
    program.start()
    return
  time.sleep(1.5)
  program.succeed()
  program.fail(f"{peer} has exited without joining it")
  print("done")


def die(rank, how):
  program = Program(size=3)
  if rank == 0:
    program.start().block_until_ready()
  elif how == "raise":
    raise ValueError("a bug in process 1")
  else:
    os.kill(os.getpid(), signal.SIGKILL)


def hang(rank, when):
  if rank == 1 and when == "before":
    time.sleep(1000)
  if when == "after":
    xla_client.get_local_backend()
  os.environ["HLOX_COLLECTIVE_TIMEOUT"] = "0.2"
  program = Program(size=3)
  if rank == 1:
    time.sleep(1000)
  program.fail("did not arrive")


def use_mpi_too(rank):
  from mpi4py import MPI

  program = Program(size=3)
  pending = program.start()
  print(MPI.COMM_WORLD.allreduce(rank + 1), pending.to_py()[0])
  MPI.Finalize()
  program.fail("has left the job")


def report_the_finalizing_thread(rank):
  xla_client.get_local_backend("cpu")
  from mpi4py import MPI

  # MPI deletes this as it starts to finalise. Its "main thread" is the one that initialised it.
  key = MPI.Comm.Create_keyval(delete_fn=lambda *_: print(MPI.Is_thread_main()))
  MPI.COMM_SELF.Set_attr(key, None)


class FailuresTest(absltest.TestCase):
  def test_client_outlives_failed_runs(self):
    self.assertEqual(launch.succeed(recover_from_failures, **launch.OVER_TCP), [["done"], []])

  def test_uncaught_exception_reaches_the_peer(self):
    job = launch.run(die, "raise")
    self.assertNotEqual(job.status, 0)
    self.assertIn("a bug in process 1", job.errors)
    self.assertRegex(job.errors, r"\(process 1\) has exited|process 1 ends the job")

  def test_killed_process_ends_the_job(self):
    self.assertIn("signaled with Killed", launch.run(die, "kill").errors)

  def test_exit_does_not_wait_for_a_process_that_hangs(self):
    job = launch.run(hang, "after")
    self.assertNotEqual(job.status, 0)
    self.assertRegex(job.errors, "process 0 ends the job: .*process 1 is still running")

  def test_process_that_never_starts_a_client(self):
    job = launch.run(hang, "before")
    self.assertNotEqual(job.status, 0)
    self.assertIn("did not start a client within 0.2 s", job.errors)

  def test_the_thread_that_initializes_mpi_finalizes_it(self):
    self.assertEqual(launch.succeed(report_the_finalizing_thread), [["True"]] * 2)

  def test_program_may_use_and_finalize_mpi_itself(self):
    self.assertEqual(launch.succeed(use_mpi_too), [["3 2.0"]] * 2)


if __name__ == "__main__":
  absltest.main()
