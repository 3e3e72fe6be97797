"""Runs the examples of the Markdown page that it is given, in the current folder.

`python` blocks run in order and share their names. A `text` block right after one is what it must
print. A line of a `console` block that starts with `$ hlox` must succeed. A block below the comment
`<!-- not run -->` is left out. Below `<!-- file: NAME -->`, a `python` block is saved as that file,
and a `diff` block is applied to it.
"""

import contextlib
import io
import pathlib
import re
import shlex
import sys

from hlox.cli import main as cli

_BLOCK = re.compile(
  r"(?ms)(?:^<!-- file: (\S+) -->\n)?(?<!<!-- not run -->\n)"
  r"^```(python|console|diff)\n(.*?)^```\n(?:```text\n(.*?)^```$)?"
)


def examples(page):
  """Each example's line, file, language, code and output. The file and the output may be None."""
  text = page.read_text()
  return [(text.count("\n", 0, m.start(3)), *m.groups()) for m in _BLOCK.finditer(text)]


def _run_python(page, line, code, expected, names):
  with contextlib.redirect_stdout(io.StringIO()) as output:
    exec(compile("\n" * line + code, page, "exec"), names)
  if expected not in (None, output.getvalue()):
    sys.exit(f"{page.name}:{line}: prints\n{output.getvalue()}where the page says\n{expected}")


def _run_console(page, line, code):
  for command in re.findall(r"(?m)^\$ hlox (.*)$", code):
    if cli.main(shlex.split(command, comments=True)):
      sys.exit(f"{page.name}:{line}: `hlox {command}` failed")


def _apply_diff(page, line, code, file):
  rows = code.splitlines()
  old, new = ("".join(f"{row[1:]}\n" for row in rows if row[:1] != sign) for sign in "+-")
  if file.read_text().count(old) != 1:
    sys.exit(f"{page.name}:{line}: the diff doesn't fit {file}")
  file.write_text(file.read_text().replace(old, new))


def main(page):
  names = {"__name__": "__main__"}
  for line, file, language, code, expected in examples(page):
    if file and language == "diff":
      _apply_diff(page, line, code, pathlib.Path(file))
    elif file:
      pathlib.Path(file).write_text(code)
    elif language == "python":
      _run_python(page, line, code, expected, names)
    elif language == "console":
      _run_console(page, line, code)


if __name__ == "__main__":
  main(pathlib.Path(sys.argv[1]))
