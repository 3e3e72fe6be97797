import hashlib
import json
import pathlib

from absl.testing import absltest

from hlox.tools.env import in_place


class InPlaceTest(absltest.TestCase):
  def test_a_reader_keeps_the_old_file(self):
    path = pathlib.Path(self.create_tempfile(content="old"))
    with open(path) as reader:
      self.assertTrue(in_place.write(path, b"new"))
      self.assertEqual(reader.read(), "old")
    self.assertEqual(path.read_text(), "new")
    self.assertFalse(in_place.write(path, b"new"))

  def test_an_output_that_changed_after_the_build_is_refused(self):
    path = pathlib.Path(self.create_tempfile("a b.so", content="built"))
    file = {"name": "x/a.so", "uri": path.as_uri(), "digest": hashlib.sha256(b"built").hexdigest()}
    events = [json.dumps({"namedSetOfFiles": {"files": [file]}})]
    self.assertEqual(in_place.read_outputs(events), {"x/a.so": b"built"})
    path.write_text("half")
    self.assertIsNone(in_place.read_outputs(events))


if __name__ == "__main__":
  absltest.main()
