"""Runs the examples of the Markdown page that it is given, in the current folder.

`python` blocks run in order and share their names. A `text` block right after one is what it must
print. A line of a `console` block that starts with `$ hlox` must succeed. A block below the comment
`<!-- not run -->` is left out.
"""

import contextlib
import io
import pathlib
import re
import shlex
import sys

from hlox.cli import main as cli

_BLOCK = re.compile(
  r"(?ms)(?<!<!-- not run -->\n)^```(python|console)\n(.*?)^```\n(?:```text\n(.*?)^```$)?"
)


def examples(page):
  """Each example's line, language, code and output, which may be None."""
  text = page.read_text()
  return [(text.count("\n", 0, m.start(2)), *m.groups()) for m in _BLOCK.finditer(text)]


def _run_python(page, line, code, expected, names):
  with contextlib.redirect_stdout(io.StringIO()) as output:
    exec(compile("\n" * line + code, page, "exec"), names)
  if expected not in (None, output.getvalue()):
    sys.exit(f"{page.name}:{line}: prints\n{output.getvalue()}where the page says\n{expected}")


def _run_console(page, line, code):
  for command in re.findall(r"(?m)^\$ hlox (.*)$", code):
    if cli.main(shlex.split(command, comments=True)):
      sys.exit(f"{page.name}:{line}: `hlox {command}` failed")


def main(page):
  names = {"__name__": "__main__"}
  for line, language, code, expected in examples(page):
    if language == "python":
      _run_python(page, line, code, expected, names)
    else:
      _run_console(page, line, code)


if __name__ == "__main__":
  main(pathlib.Path(sys.argv[1]))
