"""The benchmark's results as a CSV file, with a row for each program."""

from collections.abc import Collection, Mapping, Sequence
import csv
import pathlib

from hlox.benchmarks import report
from hlox.benchmarks.measurement import Result

COLUMNS = (
  *("set", "family", "program"),
  *("jaxlib_run_ms", "hlox_run_ms", "run_ratio"),
  *("jaxlib_compile_ms", "hlox_compile_ms", "compile_ratio"),
  *("jaxlib_temp_kib", "hlox_temp_kib", "temp_ratio"),
  "machine",
)


def read(path: pathlib.Path) -> dict[str, dict[str, str]]:
  """The rows by program, if the file exists. Raises ValueError for a file of another kind."""
  if not path.exists():
    return {}
  reader = csv.DictReader(path.read_text(errors="replace").splitlines())
  if reader.fieldnames not in (None, list(COLUMNS)):
    raise ValueError(f"{path} is not a file of the benchmark's results")
  return {row["program"]: row for row in reader}


def update(
  path: pathlib.Path, results: Mapping[str, Sequence[Result]], failed: Collection[str], machine: str
) -> None:
  """Keeps the rows of programs that weren't run, so that the sets can be measured one by one."""
  rows = {name: row for name, row in read(path).items() if name not in failed}
  for title, members in results.items():
    for result in members:
      cells = title, result.program.family, *report.program_row(result), machine
      rows[result.program.name] = dict(zip(COLUMNS, cells, strict=True))
  with path.open("w", newline="") as file:
    writer = csv.DictWriter(file, COLUMNS, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows.values())
