"""The build hooks of PEP 517 and PEP 660. They leave no Bazel server or output base behind."""

from __future__ import annotations

from collections.abc import Iterator
import contextlib
import gzip
import io
import os
import pathlib
import shutil
import subprocess
import sys
import tarfile
import tempfile

from hlox.tools.checks import source_tree
from hlox.tools.env import bazel
from hlox.tools.env import cache
from hlox.tools.env import dev
from hlox.tools.env import in_place
from hlox.tools.wheel import metadata
from hlox.tools.wheel import pack

_BUILD_OPTIONS = (
  "--experimental_convenience_symlinks=ignore",
  # A newer compiler's new warnings should not stop an installation.
  "--per_file_copt=.*@-Wno-error",
)


def _project() -> metadata.Project:
  return metadata.Project(cache.ROOT / "pyproject.toml")


@contextlib.contextmanager
def _output_base() -> Iterator[pathlib.Path]:
  """Gives a temporary output base, for a build for the Python that is installing hlox."""
  os.environ["HLOX_PYTHON"] = sys.executable
  with tempfile.TemporaryDirectory(prefix="hlox-") as folder:
    yield pathlib.Path(folder)


def prepare_metadata_for_build_wheel(
  metadata_directory: str, config_settings: object = None
) -> str:
  project = _project()
  pathlib.Path(metadata_directory, project.dist_info).mkdir(parents=True, exist_ok=True)
  for path, content in project.dist_info_files().items():
    pathlib.Path(metadata_directory, path).write_bytes(content)
  return project.dist_info


prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel


def build_wheel(
  wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
  with _output_base() as base, contextlib.chdir(cache.ROOT):
    startup = ["--batch", f"--output_base={base}"]
    cache.run(*bazel.command(), *startup, "build", *_BUILD_OPTIONS, "//:wheel")
    (wheel,) = base.glob("execroot/hlox/bazel-out/*/bin/*.whl")
    shutil.copyfile(wheel, pathlib.Path(wheel_directory, wheel.name))
  return wheel.name


def build_editable(
  wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
  with _output_base() as base:
    if not in_place.build([*_BUILD_OPTIONS, "//..."], ["--batch", f"--output_base={base}"]):
      sys.exit("hlox: the native code failed to build")
  project = _project()
  wheel = pathlib.Path(wheel_directory, f"{project.stem}-py3-none-any.whl")
  pack.write(wheel, project, {"hlox.pth": dev.startup_hook().encode()})
  return wheel.name


def _sources() -> list[str]:
  if not (cache.ROOT / ".git").exists():
    settings = [".bazelignore", ".bazelrc", ".bazelversion", ".clang-format"]
    return [*settings, *(path for path in source_tree.files(cache.ROOT) if path != "PKG-INFO")]
  listing = subprocess.check_output(["git", "ls-files", "-z"], cwd=cache.ROOT, text=True)
  return [path for path in listing.split("\0") if (cache.ROOT / path).is_file()]


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
  project = _project()
  files = {path: (cache.ROOT / path).read_bytes() for path in _sources()}
  files["PKG-INFO"] = project.core_metadata().encode()
  sdist = pathlib.Path(sdist_directory, f"{project.stem}.tar.gz")
  with (
    gzip.GzipFile(sdist, "wb", mtime=0) as compressed,
    tarfile.open(fileobj=compressed, mode="w") as archive,
  ):
    for path, content in sorted(files.items()):
      entry = tarfile.TarInfo(f"{project.stem}/{path}")
      entry.size = len(content)
      entry.mode = 0o755 if os.access(cache.ROOT / path, os.X_OK) else 0o644
      archive.addfile(entry, io.BytesIO(content))
  return sdist.name
