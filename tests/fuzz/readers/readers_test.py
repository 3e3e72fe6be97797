"""A short run of the readers' fuzzer."""

from absl.testing import absltest
from absl.testing import parameterized

from hlox.tests.fuzz.readers import campaign as campaigns
from hlox.tests.fuzz.readers import formats


class ReadersTest(parameterized.TestCase):
  @parameterized.parameters(*formats.FORMATS)
  def test_result_or_clear_error(self, name):
    with campaigns.Campaign(name, seed=0, programs=30) as campaign:
      findings = [finding for _ in range(200) if (finding := campaign.step())]
    self.assertEmpty([finding.failure for finding in findings])
    # Damage that every reader shrugged off, or refused at its first byte, would prove nothing.
    self.assertGreater(campaign.counts["accepted"], 3)
    self.assertGreater(len(campaign.messages), 3)


if __name__ == "__main__":
  absltest.main()
