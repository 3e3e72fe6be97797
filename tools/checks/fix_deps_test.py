"""Tests the dependency check, and that the fixer cures what it finds."""

import pathlib

from absl.testing import absltest
from absl.testing import parameterized

from hlox.tools.checks import build_file
from hlox.tools.checks import fix_deps
from hlox.tools.checks import strict_deps

_LOAD = 'load("//tools:defs.bzl", "py_library", "py_proto_library", "pybind_extension")\n'
_LIBRARY = {
  "lib/BUILD": _LOAD
  + """
[py_library(name = path[:-3], srcs = [path]) for path in glob(["*.py"])]
py_proto_library(name = "data_py", srcs = ["data.proto"])
pybind_extension(name = "_native", srcs = ["native.cc"])
""",
  "lib/one.py": "",
  "lib/two.py": "",
  "lib/data.proto": "",
  "lib/native.cc": "",
}


class FixDepsTest(parameterized.TestCase):
  def checkout(self, files):
    root = pathlib.Path(self.create_tempdir())
    for path, text in (_LIBRARY | files).items():
      (root / path).parent.mkdir(parents=True, exist_ok=True)
      (root / path).write_text(text)
    return root

  def app(self, source, deps=""):
    return self.checkout({"app/BUILD": f'{_LOAD}py_library(name = "x"{deps})', "app/x.py": source})

  def deps(self, root):
    return {target.name: target.deps for target in build_file.read(root, "app")}

  @parameterized.parameters(
    ("from hlox.lib import one", "//lib:one"),
    ("from hlox.lib.one import name", "//lib:one"),
    ("import hlox.lib.one", "//lib:one"),
    ("def f(): return importlib.import_module('hlox.lib.one')", "//lib:one"),
    ("from hlox.lib import data_pb2", "//lib:data_py"),
    ("from hlox.lib import _native", "//lib:_native"),
  )
  def test_adds_a_missing_dep(self, source, label):
    root = self.app(source)
    self.assertEqual(strict_deps.check(root), [f"app/x.py:1: //app:x must depend on {label}"])
    self.assertEqual(fix_deps.fix(root), ["app/BUILD"])
    self.assertEqual(self.deps(root), {"x": {label}})
    self.assertEmpty(strict_deps.check(root))
    self.assertEmpty(fix_deps.fix(root))

  @parameterized.parameters(
    (', deps = ["//lib:two"]', "", set()),
    (',\n deps = ["//lib:two"],\n', "import hlox.lib.one", {"//lib:one"}),
    (',\n deps = ["//lib:two"],  # keep\n', "import hlox.lib.one", {"//lib:one", "//lib:two"}),
    (',\n deps = [\n"//lib:one",\n"//lib:two",  # keep: plugin\n],\n', "", {"//lib:two"}),
    (', deps = ["//lib:two"]', "import hlox.missing", {"//lib:two"}),
  )
  def test_drops_unused_deps_unless_kept_or_in_doubt(self, deps, source, expected):
    root = self.app(source, deps)
    fix_deps.fix(root)
    self.assertEqual(self.deps(root), {"x": expected})
    self.assertEmpty(fix_deps.fix(root))

  def test_gives_new_files_targets_in_their_layer(self):
    root = self.checkout(
      {
        "tools/layers/BUILD": 'load(":l.bzl", "layers")\nlayers(rows = [("apps", ["//app/..."])])',
        "app/x.py": "",
        "app/x_test.py": "from hlox.app import x",
        "app/main.py": 'if __name__ == "__main__":\n  pass',
      }
    )
    self.assertIn("app/x.py: belongs to no target", strict_deps.check(root))
    fix_deps.fix(root)
    rules = {target.name: target.rule for target in build_file.read(root, "app")}
    self.assertEqual(rules, {"main": "py_binary", "x": "py_library", "x_test": "py_test"})
    self.assertEqual(self.deps(root)["x_test"], {"//app:x"})
    self.assertIn("//tools/layers:apps", (root / "app/BUILD").read_text())

  def test_reports_unknown_modules_and_stray_cc_files(self):
    root = self.app("from hlox.lib import three")
    (root / "lib/stray.h").touch()
    self.assertEqual(
      strict_deps.check(root),
      ["lib/stray.h: belongs to no target", "app/x.py:1: no target provides hlox.lib.three"],
    )

  def test_a_broken_package_fails_only_its_own_check(self):
    root = self.checkout({"bad/BUILD": "py_library(", "bad/x.py": ""})
    self.assertEmpty(fix_deps.fix(root))
    self.assertEmpty(strict_deps.check(root, ["lib"]))
    (problem,) = strict_deps.check(root)
    self.assertStartsWith(problem, "bad/BUILD: ")


if __name__ == "__main__":
  absltest.main()
