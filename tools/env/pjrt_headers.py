"""Fetches the headers of the PJRT C API and of XLA's FFI, which are published only inside wheels.

Each wheel is downloaded once and never installed; the cache keeps just the headers. Run as a
program, this prints their folder for third_party/pjrt_headers.bzl.
"""

from __future__ import annotations

import hashlib
import pathlib
import sys
import tempfile
from typing import NamedTuple
import zipfile

from hlox.tools.env import cache
from hlox.tools.env import environment


class _Source(NamedTuple):
  """A wheel, and the SHA-256 of each header to take from it."""

  package: str
  version: str
  platform: str  # The headers are the same in every wheel, and this one is the smallest.
  headers: dict[str, str]


_SOURCES = (
  _Source(
    "tensorflow",
    "2.22.0",
    "macosx_12_0_arm64",
    {
      "xla/backends/profiler/plugin/profiler_c_api.h": (
        "755289b2997a99221fb1459eafedac68f22a1d495195a23f96e9dd38241cf3bb"
      ),
      "xla/pjrt/c/pjrt_c_api.h": "ddedb2e7b4df1d19a8d15c23e41298a3f41d48076707bd563d672f6a95736213",
      "xla/pjrt/c/pjrt_c_api_ffi_extension.h": (
        "62686e8b557bbb2996defa39bdd4c6e671489d0aa2f9545872dd122bd269a3f1"
      ),
      "xla/pjrt/c/pjrt_c_api_layouts_extension.h": (
        "266b6d31805a1f9f7ffc4230d5d464cd694b7c670148cdf0752c1539ad83f47a"
      ),
      "xla/pjrt/c/pjrt_c_api_profiler_extension.h": (
        "9ae899234c03c1a117ef88481f8a242bdfa6adf0014c88c1485aee3ffd26c70b"
      ),
      "xla/pjrt/c/pjrt_c_api_shardings_extension.h": (
        "89589df0e56c3e8db8ca33a1cc8806175f94e71c1be9ceaa4a5dd99e2632bab2"
      ),
    },
  ),
  _Source(
    "jaxlib",
    "0.12.2",
    "macosx_11_0_arm64",
    {"xla/ffi/api/c_api.h": "8ba483303395d73398809276dbb379d91c14e994b297b4c3c66f8ddb13f5b4e6"},
  ),
)


def _fetch(source: _Source, folder: pathlib.Path) -> None:
  with tempfile.TemporaryDirectory() as downloads:
    options = ["--quiet", "--no-deps", "--only-binary=:all:", "--dest", downloads]
    options += [f"--platform={source.platform}", "--python-version=3.12"]
    requirement = f"{source.package}=={source.version}"
    cache.run(environment.ensure().python, "-m", "pip", "download", *options, requirement)
    (wheel,) = pathlib.Path(downloads).glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
      for name, expected in source.headers.items():
        content = archive.read(f"{source.package}/include/{name}")
        if hashlib.sha256(content).hexdigest() != expected:
          sys.exit(f"hlox: {name} in {wheel.name} is not the expected file")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def _install(folder: pathlib.Path) -> None:
  for source in _SOURCES:
    _fetch(source, folder)


if __name__ == "__main__":
  hashes = [digest for source in _SOURCES for digest in source.headers.values()]
  print(cache.entry(f"pjrt-headers-{cache.fingerprint(*hashes)}", _install))
