import os
from unittest import mock

from absl.testing import absltest

from hlox.xla.service import flags


def read(text):
  with mock.patch.dict(os.environ, XLA_FLAGS=text):
    return flags.current()


class FlagsTest(absltest.TestCase):
  def test_known_flags_among_others(self):
    text = "--other --xla_dump_to='a b=c' --xla_force_host_platform_device_count=8 --more=1"
    expected = flags.Flags(8, "a b=c", frozenset({"x", "y"}))
    self.assertEqual(read(text + " --xla_disable_hlo_passes=x,y,"), expected)
    self.assertEqual(read(""), flags.Flags(1, None, frozenset()))

  def test_bad_values(self):
    for count in ("0", "-1", "many", "", "1000000"):
      with self.assertRaisesRegex(ValueError, "device_count must be from 1"):
        read(f"--xla_force_host_platform_device_count={count}")
    self.assertRaisesRegex(ValueError, "XLA_FLAGS", read, "--xla_dump_to='open")


if __name__ == "__main__":
  absltest.main()
