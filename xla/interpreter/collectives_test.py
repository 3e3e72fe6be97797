from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.xla.hlo.formats import parser
from hlox.xla.interpreter import evaluator


def operand(device):
  return np.array([device, 10 * device], np.int32)


class TwoByTwo(evaluator.Environment):
  """Two replicas of two partitions, where every device brings its `operand`."""

  def __init__(self, device):
    super().__init__(
      replica_id=device // 2, replica_count=2, partition_id=device % 2, partition_count=2
    )

  def exchange(self, instruction, value):
    return [(operand(device),) for device in range(4)]


def run_everywhere(line):
  module = parser.parse_module(f"""HloModule m
  add {{
    a = s32[] parameter(0)
    b = s32[] parameter(1)
    ROOT c = s32[] add(a, b)
  }}
  ENTRY main {{
    x = s32[2] parameter(0)
    ROOT y = {line}
  }}""")
  return [evaluator.evaluate(module.entry, [operand(d)], TwoByTwo(d)).tolist() for d in range(4)]


_GLOBAL = "channel_id=1, use_global_device_ids=true"


class CollectivesTest(parameterized.TestCase):
  @parameterized.parameters(
    ("u32[] replica-id()", [0, 0, 1, 1]),
    ("u32[] partition-id()", [0, 1, 0, 1]),
    ("s32[2] all-reduce(x), replica_groups={}, to_apply=add", [[2, 20], [4, 40]] * 2),
    ("s32[2] all-reduce(x), channel_id=1, replica_groups={}, to_apply=add", [[6, 60]] * 4),
    (
      f"s32[4] all-gather(x), {_GLOBAL}, replica_groups={{{{3,0}},{{1,2}}}}, dimensions={{0}}",
      [[3, 30, 0, 0], [1, 10, 2, 20], [1, 10, 2, 20], [3, 30, 0, 0]],
    ),
    (
      "s32[1] reduce-scatter(x), replica_groups={{1,0}}, dimensions={0}, to_apply=add",
      [[20], [40], [2], [4]],
    ),
    (
      "s32[2] all-to-all(x), channel_id=1, replica_groups={{0,1}}, dimensions={0}",
      [[0, 1], [0, 10], [2, 3], [20, 30]],
    ),
    (
      "s32[2] collective-permute(x), source_target_pairs={{1,0}}",
      [[2, 20], [3, 30], [0, 0], [0, 0]],
    ),
    ("s32[2] collective-broadcast(x), replica_groups={{1,0}}", [[2, 20], [3, 30]] * 2),
  )
  def test_results(self, line, expected):
    self.assertEqual(run_everywhere(line), expected)

  @parameterized.parameters(
    ("s32[2] all-reduce(x), replica_groups={{0}}, to_apply=add", "device 2 is in no replica group"),
    ("s32[2] all-reduce(x), replica_groups={{0,1,2}}, to_apply=add", "do not fit a run on 2"),
    ("s32[6] all-gather(x), replica_groups={}, dimensions={0}", "2 devices cannot give s32\\[6\\]"),
  )
  def test_groups_that_do_not_fit(self, line, message):
    with self.assertRaisesRegex(evaluator.EvaluationError, message):
      run_everywhere(line)


if __name__ == "__main__":
  absltest.main()
