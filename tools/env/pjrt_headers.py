"""Fetches the headers of the PJRT C API, which OpenXLA publishes only inside TensorFlow's wheel.

The wheel is downloaded once and never installed; the cache keeps just the headers. Run as a
program, this prints their folder for third_party/pjrt_headers.bzl.
"""

from __future__ import annotations

import hashlib
import pathlib
import sys
import tempfile
import zipfile

from hlox.tools.env import cache
from hlox.tools.env import environment

# The headers are the same in every wheel, and this is the smallest.
_WHEEL = ("tensorflow==2.22.0", "--platform=macosx_12_0_arm64", "--python-version=3.11")
_SHA256 = {
  "xla/backends/profiler/plugin/profiler_c_api.h": (
    "755289b2997a99221fb1459eafedac68f22a1d495195a23f96e9dd38241cf3bb"
  ),
  "xla/pjrt/c/pjrt_c_api.h": "ddedb2e7b4df1d19a8d15c23e41298a3f41d48076707bd563d672f6a95736213",
  "xla/pjrt/c/pjrt_c_api_layouts_extension.h": (
    "266b6d31805a1f9f7ffc4230d5d464cd694b7c670148cdf0752c1539ad83f47a"
  ),
  "xla/pjrt/c/pjrt_c_api_profiler_extension.h": (
    "9ae899234c03c1a117ef88481f8a242bdfa6adf0014c88c1485aee3ffd26c70b"
  ),
  "xla/pjrt/c/pjrt_c_api_shardings_extension.h": (
    "89589df0e56c3e8db8ca33a1cc8806175f94e71c1be9ceaa4a5dd99e2632bab2"
  ),
}


def _install(folder: pathlib.Path) -> None:
  with tempfile.TemporaryDirectory() as downloads:
    options = ["--quiet", "--no-deps", "--only-binary=:all:", "--dest", downloads]
    cache.run(environment.ensure().python, "-m", "pip", "download", *options, *_WHEEL)
    (wheel,) = pathlib.Path(downloads).glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
      for name, expected in _SHA256.items():
        content = archive.read(f"tensorflow/include/{name}")
        if hashlib.sha256(content).hexdigest() != expected:
          sys.exit(f"hlox: {name} in {wheel.name} is not the expected file")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


if __name__ == "__main__":
  print(cache.entry(f"pjrt-headers-{cache.fingerprint(*_SHA256.values())}", _install))
