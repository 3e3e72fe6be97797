import errno
import os
import pathlib
from unittest import mock

from absl.testing import absltest

from hlox.xla.service import disk_cache


class DiskCacheTest(absltest.TestCase):
  def setUp(self):
    self.folder = pathlib.Path(self.create_tempdir()) / "cache"
    variables = {"HLOX_CACHE_DIR": str(self.folder), "HLOX_CACHE_MAX_BYTES": "30"}
    self.enter_context(mock.patch.dict(os.environ, variables))
    self.cache = disk_cache.from_environment()

  def test_limit_may_have_a_unit(self):
    for text, size in {"1kB": 1000, "1 KiB": 1024, "2k": 2048, "0.001MB": 1000, "9B": 9}.items():
      os.environ["HLOX_CACHE_MAX_BYTES"] = text
      cache = disk_cache.from_environment()
      cache.write("over", bytes(size + 1))
      cache.write("fits", bytes(size))
      self.assertEqual((cache.read("over"), cache.read("fits")), (None, bytes(size)), text)

  def test_is_private(self):
    self.cache.write("a", b"code")
    modes = [path.stat().st_mode & 0o777 for path in (self.folder, *self.folder.iterdir())]
    self.assertEqual(modes, [0o700, 0o600])
    self.folder.chmod(0o777)
    with self.assertWarnsRegex(UserWarning, "other users can write"):
      self.assertIsNone(disk_cache.from_environment())

  def test_evicts_the_least_recently_used_and_only_its_own(self):
    for age, key in enumerate("abc"):
      self.cache.write(key, bytes(10))
      os.utime(next(self.folder.glob(f"{key}.*")), (age, age))
    for name in ("notes.txt", "killed.hlox-partial"):
      (self.folder / name).write_bytes(bytes(99))
      os.utime(self.folder / name, (0, 0))
    self.cache.read("a")
    self.cache.write("d", bytes(10))
    self.cache.write("too_large", bytes(31))
    self.assertCountEqual([path.stem for path in self.folder.iterdir()], ["a", "c", "d", "notes"])

  def test_a_large_folder_is_seldom_listed_and_keeps_its_limit(self):
    cache = disk_cache.DiskCache(self.folder, 3000)
    for key in range(100):
      cache.write(f"old{key}", bytes(10))
    with mock.patch.object(os, "scandir", wraps=os.scandir) as listings:
      for key in range(600):
        disk_cache.DiskCache(self.folder, 3000).write(f"new{key}", bytes(10))
        entries = [name for name in os.listdir(self.folder) if name.endswith("executable")]
        self.assertLessEqual(len(entries), 300)
    self.assertBetween(listings.call_count, 1, 15)
    self.assertGreater(len(entries), 250)
    self.assertEqual((cache.read("old0"), cache.read("new599")), (None, bytes(10)))

  def test_a_damaged_tally_is_made_again(self):
    cache = disk_cache.DiskCache(self.folder, 1000)
    for key, tally in enumerate([None] * 100 + [b"", b"short", b"\xff" * 16, bytes(16)] * 20):
      if tally is not None:
        (self.folder / ".hlox-tally").write_bytes(tally)
      cache.write(str(key), bytes(10))
    self.assertBetween(len(list(self.folder.glob("*.hlox-executable"))), 80, 100)

  def test_failed_write_leaves_the_old_entry(self):
    self.cache.write("a", b"old")
    full = mock.patch.object(os, "replace", side_effect=OSError(errno.ENOSPC, "No space left"))
    with full, self.assertWarnsRegex(UserWarning, "No space left"):
      self.cache.write("a", b"new")
    self.assertEqual((self.cache.read("a"), self.cache.read("b")), (b"old", None))
    self.assertLen(list(self.folder.iterdir()), 1)

  def test_environment(self):
    self.cache.write("a", b"")
    os.environ["HLOX_CACHE_DIR"] = str(next(self.folder.iterdir()))
    with self.assertWarnsRegex(UserWarning, "not using the cache"):
      self.assertIsNone(disk_cache.from_environment())
    os.environ["HLOX_CACHE_MAX_BYTES"] = "lots"
    self.assertRaisesRegex(ValueError, "lots", disk_cache.from_environment)
    del os.environ["HLOX_CACHE_DIR"]
    self.assertIsNone(disk_cache.from_environment())


if __name__ == "__main__":
  absltest.main()
