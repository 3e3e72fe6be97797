import pathlib
import subprocess
import sys

from absl.testing import absltest


def run(name):
  # Bazel builds the programs, so this test needs `./bazelw test`.
  program = pathlib.Path(__file__).parent / name
  result = subprocess.run([program, sys.executable], capture_output=True, text=True, check=False)
  if result.returncode or result.stderr:
    raise AssertionError(f"{name} gave status {result.returncode}:\n{result.stderr}")
  return result.stdout.splitlines()


class HostTest(absltest.TestCase):
  def test_xla_ops_clusters_the_graph(self):
    self.assertEqual(
      run("host"),
      [
        "y = -2 -12 -36, by _XlaCompile Switch Identity StatefulPartitionedCall _XlaRun _XlaMerge",
        "launched = -2 -12 -36, by XlaLaunch",
      ],
    )

  def test_without_the_rewrite_only_xla_launch_compiles(self):
    self.assertEqual(
      run("host_without_rewrite"),
      ["y = -2 -12 -36, by Mul AddV2 Neg Mul", "launched = -2 -12 -36, by XlaLaunch"],
    )


if __name__ == "__main__":
  absltest.main()
