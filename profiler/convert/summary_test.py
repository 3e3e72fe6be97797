from absl.testing import absltest

from hlox.profiler.convert import op_stats
from hlox.profiler.convert import profile_testlib as testlib
from hlox.profiler.convert.profile_testlib import event
from hlox.profiler.convert.profile_testlib import host
from hlox.profiler.convert.profile_testlib import memory
from hlox.profiler.convert.profile_testlib import op
from hlox.profiler.convert.profile_testlib import summarize
from hlox.xla import hlo_pb2
from hlox.xla import xla_data_pb2


def _microseconds(summary):
  return {op.name: op.totals.time / 1e6 for op in summary.ops}


class OpsTest(absltest.TestCase):
  def test_a_loop_keeps_only_its_own_time(self):
    summary = summarize(testlib.example())
    self.assertEqual(
      list(_microseconds(summary).items()),
      [("dot.1", 400), ("tanh.3", 200), ("add.4", 70), ("while.2", 30)],
    )
    dot, tanh, _, loop = summary.ops
    self.assertEqual((dot.totals.gigaflops_per_second, dot.totals.gigabytes_per_second), (20, 1))
    self.assertEqual((dot.framework_op, dot.framework_type), ("net/dot", "Dot"))
    self.assertEqual((tanh.totals.calls, tanh.totals.sampled), (50, True))
    self.assertEqual(loop.inclusive_time, 300e6)

  def test_work_inside_a_loop_is_counted_once(self):
    summary = summarize(host(op("loop", 0, 10, flops=8), op("body", 1, 8, flops=8)))
    self.assertEqual({op.name: op.totals.flops for op in summary.ops}, {"loop": 0, "body": 8})

  def test_threads_and_runs_add_up_but_programs_do_not(self):
    lines = {
      "a": [op("x", 0, 10, flops=1), op("x", 10, 10, flops=1), op("x", 20, 1, program_id=2)],
      "b": [op("x", 5, 10, flops=4)],
    }
    totals = [op.totals for op in summarize(testlib.plane("/host:CPU", lines)).ops]
    self.assertEqual([(t.time, t.calls, t.flops) for t in totals], [(30e6, 3, 6), (1e6, 1, 0)])

  def test_groups(self):
    groups = op_stats.group(summarize(testlib.example()).ops, op_stats.GROUPINGS["source"])
    self.assertEqual(
      [(group.key, len(group.ops), group.totals.time / 1e6) for group in groups],
      [("net.py:7", 1, 400), ("net.py:10", 2, 270), ("net.py:9", 1, 30)],
    )

  def test_tensorflows_nodes_are_ops_but_their_compiles_and_launches_are_not(self):
    plane = host(
      event("ExecutorState::Process", 0, 200),
      event("dense/MatMul:MatMul", 0, 50),
      event("compile", 10, 30, hlo_compile=1),
      event("cluster_0/xla_run:_XlaRun", 60, 100),
      op("fusion", 70, 80),
    )
    summary = summarize(plane)
    self.assertEqual(_microseconds(summary), {"fusion": 80, "dense/MatMul": 20})
    self.assertEqual((summary.ops[1].framework_type, summary.ops[1].is_hlo), ("MatMul", False))

  def test_a_gpus_kernels_are_counted_once(self):
    kernel = {"hlo_op": "dot", "hlo_module": "m", "correlation_id": 1}
    lines = {
      "Stream #7(Compute)": [event("gemm_kernel", 10, 30, **kernel)],
      "Stream #8(MemcpyH2D)": [event("MemcpyH2D", 5, 2)],
      "XLA Ops": [event("dot", 10, 30, **kernel)],
      "Steps": [event("1", 0, 50)],
    }
    summary = summarize(
      host(event("launch", 0, 4, **kernel)), testlib.plane("/device:GPU:0", lines)
    )
    self.assertEqual(_microseconds(summary), {"dot": 30, "MemcpyH2D": 2})
    self.assertEqual({op.device for op in summary.ops}, {"/device:GPU:0"})

  def test_the_stored_program_tells_what_events_do_not(self):
    def at(line):
      return {"op_name": "jit(f)/mul", "source_file": "f.py", "source_line": line}

    shape = {"element_type": xla_data_pb2.F32, "dimensions": [2, 3]}
    fusion = {"name": "f", "opcode": "fusion", "shape": shape, "called_computation_ids": [2]}
    fused = [{"opcode": "parameter"}, {"opcode": "add", "metadata": at(4)}]
    computations = [
      {"id": 2, "instructions": fused},
      {"instructions": [fusion | {"metadata": at(5)}]},
    ]
    proto = hlo_pb2.HloProto(hlo_module={"computations": computations})
    (found,) = summarize(host(op("f", 0, 1)), testlib.metadata(proto.SerializeToString())).ops
    self.assertEqual(
      (
        found.shape,
        found.source,
        found.framework_op,
        found.framework_type,
        found.instruction.parts,
      ),
      ("f32[2,3]", "f.py:5", "jit(f)/mul", "mul", (("add", "f.py:4"),)),
    )

  def test_a_damaged_program_tells_nothing(self):
    itself = {"name": "f", "opcode": "fusion", "called_computation_ids": [2]}
    cyclic = hlo_pb2.HloProto(hlo_module={"computations": [{"id": 2, "instructions": [itself]}]})
    for proto in (b"\xff", cyclic.SerializeToString()):
      (found,) = summarize(host(op("f", 0, 1)), testlib.metadata(proto)).ops
      self.assertEqual((found.source, found.instruction.parts), ("", ()))


class TimesTest(absltest.TestCase):
  def test_compiling_against_running(self):
    times = summarize(testlib.example()).times
    self.assertEqual((times.compiling, times.running, times.other), (200e6, 700e6, 100e6))
    self.assertEqual(times.passes, [("simplify", 150e6)])
    (program,) = times.programs
    self.assertEqual(list(vars(program).values()), ["m", 1, 200e6, 1, 700e6, 700e6])

  def test_a_node_that_compiles_is_not_running_meanwhile(self):
    times = summarize(host(event("a:Op", 0, 50), event("c", 10, 30, hlo_compile=1))).times
    self.assertEqual((times.compiling, times.running, times.both), (30e6, 20e6, 0))

  def test_python_is_not_blamed_for_what_it_launches(self):
    plane = host(event("$f.py:1 main", 0, 100), event("$f.py:5 load", 0, 25), op("x", 30, 60))
    python = summarize(plane).times.python
    self.assertEqual(python, [("f.py:5 load", 25e6), ("f.py:1 main", 15e6)])


class MemoryTest(absltest.TestCase):
  def test_what_held_the_peak(self):
    lines = {
      "a": [
        memory(0, 1, 100, 1100, tf_op="gone"),
        memory(2, 1, 30, 1030, tf_op="twice", shape="f32[]"),
        memory(3, 2, 30, 1060, tf_op="twice", shape="f32[]"),
        memory(4, 3, 500, 1560, hlo_module="large"),
        memory(6, 4, 10, 570, tf_op="late"),
      ],
      "b": [memory(1, 1, -100, 1000), memory(5, 99, -1000, 560)],
    }
    (allocator,) = summarize(testlib.plane("/host:CPU", lines)).allocators
    self.assertEqual((allocator.peak.in_use, allocator.peak.time), (1560, 4e6))
    holders = [(h.owner, h.contents, h.bytes, len(h.changes)) for h in allocator.holders]
    self.assertEqual(holders, [("large", "", 500, 1), ("twice", "f32[]", 60, 2)])
    self.assertEqual(allocator.unexplained, 1000)

  def test_sizes_are_counted_as_the_allocator_counts_them(self):
    for counted in (10, 64):
      events = [memory(n, n, 64, n * counted, requested_bytes=10, tf_op=str(n)) for n in (1, 2)]
      (allocator,) = summarize(host(*events)).allocators
      self.assertEqual({h.owner: h.bytes for h in allocator.holders}["2"], counted)


if __name__ == "__main__":
  absltest.main()
