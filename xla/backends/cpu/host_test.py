import os
from unittest import mock

from absl.testing import absltest

from hlox.xla.backends.cpu import host


def target_with_cap(cap):
  with mock.patch.dict(os.environ, HLOX_CPU=cap):
    return host.host_machine()


class HostTest(absltest.TestCase):
  def test_the_default_is_the_best_that_runs(self):
    best = target_with_cap("")
    self.assertTrue(host.can_run(best))
    for target in host.runnable_machines().values():
      self.assertContainsSubset(target.features, best.features)

  def test_a_cap_lowers_the_target_and_never_raises_it(self):
    for name, target in host.X86_MACHINES.items():
      expected = target if host.can_run(target) else target_with_cap("")
      self.assertEqual(target_with_cap(name).cpu, expected.cpu)

  def test_only_one_architecture_runs(self):
    self.assertNotEqual(host.can_run(host.X86_64), host.can_run(host.AARCH64))

  def test_an_unknown_cap_is_named(self):
    with self.assertRaisesRegex(ValueError, "x86-64, avx2, avx512, but it is 'avx3'"):
      target_with_cap("avx3")


if __name__ == "__main__":
  absltest.main()
