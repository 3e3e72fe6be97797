import errno
import os
import pathlib
import signal
import tempfile

from absl.testing import absltest
from absl.testing import parameterized

from hlox.cli import files
from hlox.cli import interrupts
from hlox.cli.errors import UserError


class WritingTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.folder = pathlib.Path(self.enter_context(tempfile.TemporaryDirectory()))
    self.path = self.folder / "out"
    self.path.write_bytes(b"old")

  def assert_only_file_holds(self, contents):
    self.assertEqual({p.name: p.read_bytes() for p in self.folder.iterdir()}, {"out": contents})

  def test_replaces_only_at_the_end_and_keeps_permissions(self):
    self.path.chmod(0o640)
    with files.writing(str(self.path)) as file:
      file.write(b"new")
      file.flush()
      self.assertEqual(self.path.read_bytes(), b"old")
    self.assert_only_file_holds(b"new")
    self.assertEqual(self.path.stat().st_mode & 0o777, 0o640)

  def test_a_full_disk_keeps_the_old_file(self):
    with (
      self.assertRaisesRegex(UserError, "out: cannot write: no space left"),
      files.writing(str(self.path)) as file,
    ):
      file.write(b"half")
      raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    self.assert_only_file_holds(b"old")

  @parameterized.parameters(signal.SIGINT, signal.SIGTERM)
  def test_an_interrupt_keeps_the_old_file(self, number):
    self.addCleanup(signal.signal, number, signal.signal(number, signal.SIG_DFL))
    with (
      self.assertRaises(KeyboardInterrupt),
      interrupts.fatal(),
      files.writing(str(self.path)) as file,
    ):
      file.write(b"half")
      signal.raise_signal(number)
    self.assert_only_file_holds(b"old")

  def test_writes_through_a_link(self):
    link = self.folder / "link"
    link.symlink_to(self.path)
    with files.writing(str(link)) as file:
      file.write(b"new")
    self.assertTrue(link.is_symlink())
    self.assertEqual(self.path.read_bytes(), b"new")

  def test_writes_into_a_named_pipe(self):
    pipe = self.folder / "pipe"
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    self.addCleanup(os.close, reader)
    with files.writing(str(pipe)) as file:
      file.write(b"new")
    self.assertEqual(os.read(reader, 10), b"new")


if __name__ == "__main__":
  absltest.main()
