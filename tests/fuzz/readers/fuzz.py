"""Gives hlox's readers damaged files. Each must lead to a result or a clear error."""

import argparse
import collections
import hashlib
import pathlib
import sys
import time

from hlox.cli import progress
from hlox.tests.fuzz.readers import campaign as campaigns
from hlox.tests.fuzz.readers import formats

_SAVED_PER_KIND = 3


def _parse_flags() -> argparse.Namespace:
  parser = argparse.ArgumentParser(description=__doc__)
  add = parser.add_argument
  add("--formats", nargs="+", choices=formats.FORMATS, default=list(formats.FORMATS))
  add("--seed", type=int, default=0)
  add("--seconds", type=float, default=60, help="processor time, which the formats share equally")
  add("--output", type=pathlib.Path, default=pathlib.Path("fuzz_failures"), help="for failures")
  return parser.parse_args()


def _fuzz(name: str, seconds: float, flags: argparse.Namespace) -> int:
  kinds: collections.Counter[str] = collections.Counter()
  with progress.showing(name, seconds) as update, campaigns.Campaign(name, flags.seed) as campaign:
    start = time.process_time()
    while (spent := time.process_time() - start + campaign.worker.seconds) < seconds:
      update(f"{name}: {campaign.counts.total():,} files", spent)
      if finding := campaign.step():
        kind, detail = finding.failure
        kinds[kind] += 1
        if kinds[kind] <= _SAVED_PER_KIND:
          flags.output.mkdir(parents=True, exist_ok=True)
          path = flags.output / f"{name}_{hashlib.sha256(finding.data).hexdigest()[:8]}"
          path.write_bytes(finding.data)
          print(f"{path}: {kind}: {detail}", flush=True)
  accepted, refused = campaign.counts["accepted"], campaign.counts["refused"]
  print(
    f"{name}: {accepted:,} accepted, {refused:,} refused with {len(campaign.messages):,} kinds of "
    f"message, {kinds.total():,} failed, in {spent:.0f} s",
    flush=True,
  )
  return kinds.total()


def main() -> None:
  flags = _parse_flags()
  seconds = flags.seconds / len(flags.formats)
  sys.exit(sum(_fuzz(name, seconds, flags) for name in flags.formats) > 0)


if __name__ == "__main__":
  main()
