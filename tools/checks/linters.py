"""The style and type checks. Each prints its findings, and returns whether there were none."""

from __future__ import annotations

from collections.abc import Callable, Sequence
import dataclasses
import pathlib
import posixpath
import shutil
import subprocess

from hlox.tools.checks import fix_deps
from hlox.tools.checks import links
from hlox.tools.checks import source_tree
from hlox.tools.checks import strict_deps
from hlox.tools.env import cache

# Buildifier would have these loaded from rule sets, but Bazel 7 has them built in.
_BUILT_IN_RULES = (
  *("cc-binary", "cc-common", "cc-import", "cc-info", "cc-library", "cc-shared-library"),
  *("cc-shared-library-info", "cc-test", "py", "sh-binary", "sh-library", "sh-test"),
)


@dataclasses.dataclass(frozen=True)
class Job:
  """What to check: `scopes` are files and folders, from `root`. `programs` holds the linters."""

  root: pathlib.Path
  programs: pathlib.Path
  scopes: Sequence[str] = (".",)
  fix: bool = False

  def files(self, *endings: str) -> list[str]:
    found = source_tree.files(self.root)
    return [p for p in found if p.endswith(endings) and source_tree.within(p, self.scopes)]

  def run(self, program: str, options: Sequence[str], files: Sequence[str]) -> bool:
    if not files:
      return True
    command = [str(self.programs / program), *options, *files]
    return not subprocess.run(command, cwd=self.root, env=cache.clean_environ()).returncode


def _report(problems: Sequence[str]) -> bool:
  if problems:
    print(*problems, sep="\n", flush=True)
  return not problems


def deps(job: Job) -> bool:
  if job.fix:
    fix_deps.fix(job.root, job.scopes)
  return _report(strict_deps.check(job.root, job.scopes))


def docs(job: Job) -> bool:
  return _report(links.check(job.root, job.files(".md")))


def ruff(job: Job) -> bool:
  files = job.files(".py", ".pyi")
  check = ["check", "--quiet", "--output-format=concise"]
  if job.fix:
    # Formatting cures findings, such as long lines, that the first pass can't fix.
    job.run("ruff", ["check", "--silent", "--fix-only"], files)
  formatted = job.run("ruff", ["format", "--quiet", *([] if job.fix else ["--diff"])], files)
  return job.run("ruff", check, files) and formatted


def buildifier(job: Job) -> bool:
  files = job.files("BUILD", "WORKSPACE", ".bzl")
  warnings = "--warnings=" + ",".join(f"-native-{rule}" for rule in _BUILT_IN_RULES)
  if job.fix:
    job.run("buildifier", ["--mode=fix", "--lint=fix", warnings], files)
  return job.run("buildifier", ["--mode=check", "--lint=warn", warnings], files)


def clang_format(job: Job) -> bool:
  options = ["-i"] if job.fix else ["--dry-run", "--Werror"]
  return job.run("clang-format", options, job.files(".cc", ".h"))


def _is_test(path: str) -> bool:
  return path.endswith("_test.py") or path.startswith("tests/")


def _mirror(job: Job, folder: pathlib.Path) -> bool:
  """Fills `folder` with a package called hlox: links to the sources, and the protos' stubs."""
  shutil.rmtree(folder, ignore_errors=True)
  sources = source_tree.files(job.root)
  for path in sources:
    if path.endswith((".py", ".pyi")):
      link = folder / "hlox" / path
      link.parent.mkdir(parents=True, exist_ok=True)
      link.symlink_to(job.root / path)
  protos = [f"hlox/{path}" for path in sources if path.endswith(".proto")]
  return job.run("python", ["-Pm", "grpc_tools.protoc", "-Ihlox=.", f"--pyi_out={folder}"], protos)


def mypy(job: Job) -> bool:
  files = [path for path in job.files(".py", ".pyi") if not _is_test(path)]
  if not files:
    return True
  work = job.root / ".mypy_cache"
  with cache.locked(work / "lock"):
    stubs_written = _mirror(job, work / "tree")
    command = [str(job.programs / "mypy"), "--no-error-summary", f"--cache-dir={work}"]
    command += [f"--config-file={job.root / 'pyproject.toml'}"]
    command += [posixpath.join("hlox", path) for path in files]
    result = subprocess.run(
      command, cwd=work / "tree", env=cache.clean_environ(), stdout=subprocess.PIPE, text=True
    )
  lines = [line.removeprefix("hlox/") for line in result.stdout.splitlines()]
  clean = result.returncode == 0
  if result.returncode == 1 and lines:
    # mypy also reports on imported and generated files, which are not what was asked about.
    lines = [line for line in lines if line.partition(":")[0] in files]
    clean = not any(": error: " in line for line in lines)
  if lines:
    print(*lines, sep="\n", flush=True)
  return stubs_written and clean


# Fixes apply in this order: buildifier formats what the dependency fixer writes.
ALL: dict[str, Callable[[Job], bool]] = {
  linter.__name__: linter for linter in (ruff, deps, buildifier, clang_format, mypy, docs)
}
