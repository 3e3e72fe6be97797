import json
import pathlib

from absl.testing import absltest

from hlox.tools.checks import ci


class CountTest(absltest.TestCase):
  def result(self, status, cases):
    report = pathlib.Path(self.create_tempfile(content=f"<testsuites>{cases}</testsuites>"))
    outputs = [{"name": "test.xml", "uri": report.as_uri()}]
    return json.dumps({"id": {}, "testResult": {"status": status, "testActionOutput": outputs}})

  def test_counts_cases_but_not_skipped_ones(self):
    events = [
      self.result("PASSED", '<testcase/><testcase status="notrun"/>'),
      self.result("FAILED", "<testcase/>" + "<testcase><failure/></testcase>" * 2),
    ]
    self.assertEqual(ci.count(events), (2, 2))

  def test_crashes_and_build_errors_are_failures(self):
    events = [
      self.result("TIMEOUT", "<testcase"),
      json.dumps({"id": {"targetCompleted": {}}, "completed": {}}),
      json.dumps({"id": {"targetCompleted": {}}, "completed": {"success": True}}),
    ]
    self.assertEqual(ci.count(events), (0, 2))


if __name__ == "__main__":
  absltest.main()
