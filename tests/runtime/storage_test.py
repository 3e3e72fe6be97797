"""Stored executables, fingerprints and the disk cache."""

import dataclasses
import os
import pathlib
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.tests.runtime import support
from hlox.xla.backends.cpu import compiler
from hlox.xla.python import xla_client
from hlox.xla.service import stored_form

TABLE = np.arange(1000, dtype=np.float32)
# It has a constant that is too large to be part of the code, and donates its argument.
PROGRAM = support.parse(
  f"x = f32[1000] parameter(0); c = f32[1000] constant({{{', '.join(map(str, TABLE))}}});"
  "y = f32[1000] add(x, c)",
  ", input_output_alias={ {}: (0, {}, may-alias) }",
)


class Case(parameterized.TestCase):
  def setUp(self):
    self.client = support.new_client(devices=2)
    self.compiler = self.enter_context(
      mock.patch.object(compiler, "compile_module", wraps=compiler.compile_module)
    )

  def check(self, executable, compilations):
    argument = executable.client.buffer_from_pyval(TABLE, executable.local_devices()[0])
    np.testing.assert_array_equal(executable.execute([argument])[0], 2 * TABLE)
    self.assertTrue(argument.is_deleted())
    self.assertEqual(self.compiler.call_count, compilations)


class SerializationTest(Case):
  @parameterized.parameters(*support.PLATFORMS)
  def test_round_trip_compiles_nothing(self, platform):
    options = xla_client.CompileOptions()
    options.device_assignment = xla_client.DeviceAssignment.create([[1]])
    original = support.new_client(platform, 2).compile(PROGRAM, options)
    copy = support.new_client(platform, 2).deserialize_executable(original.serialize())
    self.check(copy, compilations=int(platform == "cpu"))
    self.assertEqual(
      (copy.name, copy.fingerprint, copy.local_devices()[0].id),
      ("program", original.fingerprint, 1),
    )
    self.assertEqual(
      repr(copy.get_compiled_memory_stats()), repr(original.get_compiled_memory_stats())
    )
    self.assertEqual(copy.hlo_modules()[0].to_string(), original.hlo_modules()[0].to_string())
    self.assertEqual(copy.serialize(), original.serialize())
    with self.assertRaisesRegex(RuntimeError, "names device 1"):
      support.new_client(platform).deserialize_executable(original.serialize())

  def test_code_in_several_objects_is_the_same_for_any_number_of_threads(self):
    sizes = range(1001, 1021)
    lines = [f"x{n} = f32[{n}] iota(), iota_dimension=0; y{n} = f32[{n}] sine(x{n})" for n in sizes]
    shapes, names = (", ".join(map(form.format, sizes)) for form in ("f32[{}]", "y{}"))
    program = support.parse(f"{'; '.join(lines)}; all = ({shapes}) tuple({names})")
    stored = []
    for threads in ("1", "4"):
      with mock.patch.dict(os.environ, HLOX_THREADS=threads):
        stored.append(self.client.compile(program).serialize())
    self.assertEqual(*stored)
    self.assertIn("kernels.1", stored_form.decode(stored[0]).sections)
    results = self.client.deserialize_executable(stored[0]).execute([])
    for size, result in zip(sizes, results, strict=True):
      np.testing.assert_allclose(result, np.sin(np.arange(size)), atol=1e-6)
    self.assertEqual(self.compiler.call_count, 2)

  @parameterized.parameters("release", "target")
  def test_code_for_something_else_is_compiled_again(self, key):
    stored = stored_form.decode(self.client.compile(PROGRAM).serialize())
    stored.details[key], stored.sections["code"] = "another", b"unusable"
    self.check(self.client.deserialize_executable(stored_form.encode(stored)), compilations=2)

  def test_moves_between_platforms(self):
    interpreted = support.new_client("interpreter").deserialize_executable(
      self.client.compile(PROGRAM).serialize()
    )
    self.check(interpreted, compilations=1)
    self.check(self.client.deserialize_executable(interpreted.serialize()), compilations=2)

  def test_first_format_still_loads(self):
    data = (pathlib.Path(__file__).parent / "double.v1.hlox").read_bytes()
    executable = self.client.deserialize_executable(data)
    np.testing.assert_array_equal(support.run(executable, TABLE[:4]), [[0, 2, 4, 6]])

  def test_damage_is_noticed(self):
    data = self.client.compile(PROGRAM).serialize()
    damaged = [data[:size] for size in (0, 5, 20, 50, len(data) - 1)] + [data + b"\0"]
    for position in [*range(60), *range(60, len(data), 997)]:
      damaged.append(data[:position] + bytes([data[position] ^ 1]) + data[position + 1 :])
    for bad in damaged:
      self.assertRaisesRegex(
        RuntimeError, "stored (hlox )?executable", self.client.deserialize_executable, bad
      )
    self.assertRaises(TypeError, self.client.deserialize_executable, "text")

  def test_header_without_a_module(self):
    stored = stored_form.decode(self.client.compile(PROGRAM).serialize())
    with self.assertRaisesRegex(RuntimeError, "malformed header"):
      self.client.deserialize_executable(
        stored_form.encode(dataclasses.replace(stored, sections={}))
      )

  def test_fingerprint_follows_meaning_and_options(self):
    def fingerprint(body, header="", options=None, client=self.client):
      return client.compile(support.parse(body, header), options).fingerprint

    same = fingerprint(support.DOUBLE)
    self.assertIsInstance(same, bytes)
    self.assertEqual(fingerprint(support.DOUBLE.replace("x", "renamed")), same)
    others = {
      same,
      fingerprint(support.DOUBLE.replace("add", "multiply")),
      fingerprint(support.DOUBLE, ", input_output_alias={ {}: (0, {}, may-alias) }"),
      fingerprint(support.DOUBLE, options=support.replicated(2)),
      fingerprint(support.DOUBLE, client=support.new_client("interpreter")),
      *(fingerprint(f"c = f32[40] constant({{{'0, ' * 39}{last}}})") for last in ("0", "-0")),
    }
    self.assertLen(others, 7)


class DiskCacheTest(Case):
  def setUp(self):
    super().setUp()
    self.folder = pathlib.Path(self.create_tempdir()) / "cache"
    self.enter_context(support.environment(HLOX_CACHE_DIR=str(self.folder)))

  def test_second_compilation_is_read_even_for_another_device(self):
    self.check(self.client.compile(PROGRAM), compilations=1)
    options = xla_client.CompileOptions()
    options.device_assignment = xla_client.DeviceAssignment.create([[1]])
    executable = self.client.compile(PROGRAM, options)
    self.assertEqual(executable.local_devices()[0].id, 1)
    self.check(executable, compilations=1)

  def test_options_and_flags_are_part_of_the_key(self):
    self.client.compile(PROGRAM)
    options = xla_client.CompileOptions()
    options.executable_build_options.debug_options.xla_cpu_ftz = False
    self.check(self.client.compile(PROGRAM, options), compilations=2)
    with support.environment(XLA_FLAGS="--xla_disable_hlo_passes=simplify"):
      self.check(self.client.compile(PROGRAM), compilations=3)

  def test_bad_entries_are_replaced(self):
    self.client.compile(PROGRAM)
    (entry,) = self.folder.iterdir()
    self.client.compile(support.parse(support.DOUBLE))
    (other,) = set(self.folder.iterdir()) - {entry}
    for count, data in enumerate((b"", entry.read_bytes()[:-9], other.read_bytes()), start=3):
      entry.write_bytes(data)
      self.check(self.client.compile(PROGRAM), compilations=count)
      self.check(self.client.compile(PROGRAM), compilations=count)


if __name__ == "__main__":
  absltest.main()
