"""Writes a wheel. The same files always give the same bytes."""

from __future__ import annotations

import argparse
import base64
from collections.abc import Mapping
import hashlib
import pathlib
import stat
import zipfile

from hlox.tools.wheel import metadata


def as_package(files: Mapping[str, bytes]) -> dict[str, bytes]:
  """Moves files of the checkout under hlox/, and makes each folder with modules a package."""
  packed = {f"hlox/{path}": content for path, content in files.items()}
  for path in [path for path in packed if path.endswith((".py", ".so"))]:
    for folder in pathlib.PurePosixPath(path).parents[:-1]:
      packed.setdefault(f"{folder}/__init__.py", b"")
  packed["hlox/py.typed"] = b""
  return packed


def _record_line(path: str, content: bytes) -> str:
  digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
  return f"{path},sha256={digest},{len(content)}\n"


def write(wheel: pathlib.Path, project: metadata.Project, files: Mapping[str, bytes]) -> None:
  """Writes `files` and the metadata. The tag comes from the name of `wheel`."""
  tag = wheel.stem.removeprefix(f"{project.stem}-")
  contents = dict(sorted(files.items())) | project.dist_info_files()
  contents[f"{project.dist_info}/WHEEL"] = (
    f"Wheel-Version: 1.0\nGenerator: hlox\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
  )
  record = f"{project.dist_info}/RECORD"
  lines = [_record_line(path, content) for path, content in contents.items()]
  contents[record] = "".join([*lines, f"{record},,\n"]).encode()
  with zipfile.ZipFile(wheel, "w") as archive:
    for path, content in contents.items():
      entry = zipfile.ZipInfo(path)  # Dated 1980.
      entry.external_attr = (stat.S_IFREG | (0o755 if path.endswith(".so") else 0o644)) << 16
      archive.writestr(entry, content, zipfile.ZIP_DEFLATED)


def main() -> None:
  parser = argparse.ArgumentParser(description=__doc__)
  parser.add_argument("wheel", type=pathlib.Path)
  parser.add_argument("pyproject", type=pathlib.Path)
  parser.add_argument("files", nargs="+", metavar="PATH_IN_PACKAGE=FILE")
  args = parser.parse_args()
  pairs = (pair.split("=", 1) for pair in args.files)
  files = {path: pathlib.Path(source).read_bytes() for path, source in pairs}
  write(args.wheel, metadata.Project(args.pyproject), as_package(files))


if __name__ == "__main__":
  main()
