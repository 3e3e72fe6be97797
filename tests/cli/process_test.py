"""What only a real process shows: imports, pipes and signals."""

import os
import shlex
import signal
import subprocess
import sys

from absl.testing import absltest
from absl.testing import parameterized

from hlox.tests.cli import case

HLOX = [sys.executable, "-m", "hlox.cli.main"]
ENDLESS = """
always { x = f32[] parameter(0)  ROOT yes = pred[] compare(x, x), direction=EQ }
flip { x = f32[] parameter(0)  ROOT y = f32[] negate(x) }
ENTRY e { x = f32[] parameter(0)  ROOT y = f32[] while(x), condition=always, body=flip }
"""


class ProcessTest(case.CommandTest):
  def test_help_loads_nothing_heavy(self):
    command = [sys.executable, "-X", "importtime", *HLOX[1:], "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    self.assertIn("hlox run model.hlo", done.stdout)
    self.assertNotIn("numpy", done.stderr)

  def test_pipes_in_and_out(self):
    reader, writer = os.pipe()
    os.close(reader)
    self.addCleanup(os.close, writer)
    done = subprocess.run(
      [*HLOX, "run", "-", "--backend", "interpreter", "--inputs", "x.npz", "--output", "y.npz"],
      input=case.DENSE_LAYER.encode(),
      stdout=writer,
      stderr=subprocess.PIPE,
    )
    self.assertEqual((done.returncode, done.stderr), (128 + signal.SIGPIPE, b""))
    self.assertEqual(case.load("y.npz")[1].tolist(), self.expected[1].tolist())

  @parameterized.parameters(
    "compile - --emit hlo -o layer.hlo < layer.hlo",
    "compile - --emit hlo -o layer.hlo < <(cat layer.hlo)",
    "compile layer.hlo --emit hlo -o - 1<> layer.hlo",
    "run layer.hlo --inputs - -o x.npz < x.npz",
    "run layer.hlo --inputs <(cat x.npz) -o x.npz",
  )
  def test_an_input_from_the_shell_is_not_overwritten(self, command):
    before = self.files()
    script = f"{shlex.join(HLOX)} {command} --backend interpreter"
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True)
    self.assertEqual(done.returncode, 2)
    self.assertEndsWith(done.stderr, "cannot write: it is also an input, which would be lost\n")
    self.assertEqual(self.files(), before)

  def test_too_little_memory_for_llvm(self):
    script = """if True:
      import resource, sys
      from hlox.cli import main, run
      pages = int(open("/proc/self/statm").read().split()[0])
      limit = pages * resource.getpagesize() + (64 << 20)
      resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
      sys.exit(main.main(["run", "layer.hlo"]))"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    self.assertEqual(
      done.stderr, "hlox: out of memory: there is too little to load libllvmlite.so\n"
    )
    self.assertEqual(done.returncode, 2)

  def test_long_work_shows_progress_on_a_terminal(self):
    self.write("endless.hlo", ENDLESS)
    screen, terminal = os.openpty()
    self.addCleanup(os.close, screen)
    variables = os.environ | {"TERM": "xterm"}
    with subprocess.Popen([*HLOX, "run", "endless.hlo"], stderr=terminal, env=variables) as process:
      os.close(terminal)
      shown = b""
      try:
        while b"running endless.hlo" not in shown or b"\x1b[?25h" not in shown:
          shown += os.read(screen, 4096)
      finally:
        process.kill()
    self.assertGreater(shown.rfind(b"\x1b[?25h"), shown.rfind(b"\x1b[?25l"), "the cursor is hidden")

  def test_ctrl_c_ends_an_endless_program(self):
    # A test runner may have set the signal to be ignored, which a child would inherit.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    self.addCleanup(signal.signal, signal.SIGINT, previous)
    os.mkfifo("endless.hlo")
    command = [*HLOX, "run", "endless.hlo", "--output", "y.npz"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
      self.addCleanup(process.kill)
      self.write("endless.hlo", ENDLESS)  # Returns once the command has started.
      with self.assertRaises(subprocess.TimeoutExpired):
        process.wait(1)
      process.send_signal(signal.SIGINT)
      self.assertEqual(process.communicate(timeout=60)[1], b"")
    self.assertEqual(process.returncode, -signal.SIGINT)
    self.assertCountEqual(os.listdir(), ["endless.hlo", "layer.hlo", "x.npz"])


if __name__ == "__main__":
  absltest.main()
