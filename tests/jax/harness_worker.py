"""Runs harnesses in this process for harnesses.py, and appends each outcome to the log."""

import faulthandler
import hashlib
import json
import pickle
import re
import sys

import jax

from hlox.tests.jax import harness_cases
from hlox.tests.jax import harnesses

_TIME_LIMIT = 120  # Seconds for one harness, after which the process ends.
_CLEAR_EVERY = 200


def _reference(name, folder):
  """The CPU back end's result, or the text of its error."""
  path = folder / hashlib.sha256(name.encode()).hexdigest()
  if not path.exists():
    try:
      result = harness_cases.run(name, "cpu")
    except Exception as error:
      result = repr(error)
    path.with_suffix(".new").write_bytes(pickle.dumps(result))
    path.with_suffix(".new").rename(path)
  return pickle.loads(path.read_bytes())


def _check(name, folder, record):
  # The last record of a name counts, so each of these stands if the process dies.
  record(name, harnesses.SKIPPED, "the CPU back end crashed")
  want = _reference(name, folder)
  if isinstance(want, str):
    return record(name, harnesses.SKIPPED, want)
  record(name, harnesses.FAILED, "hlox crashed or ran out of time")
  try:
    got = harness_cases.run(name, "hlox")
    fault = harness_cases.difference(name, got, want)
    if fault and harness_cases.is_same_decomposition(name, got, want):
      return record(name, harnesses.AGREED, fault)
  except Exception as error:
    fault = repr(error)
  return record(name, harnesses.FAILED if fault else harnesses.AGREED, fault or "")


def main():
  flags = harnesses.parse_flags(sys.argv[1:])
  references = flags.folder / f"cpu-{jax.__version__}"
  references.mkdir(exist_ok=True)
  done = harnesses.read_log(flags)
  index, count = flags.shard
  names = list(harness_cases.all_cases())[index::count]
  names = [name for name in names if name not in done and re.search(flags.filter, name)]
  with harnesses.log_path(flags).open("a") as log:

    def record(name, outcome, detail):
      print(json.dumps([name, outcome, detail[:400]]), file=log, flush=True)

    for number, name in enumerate(names, 1):
      faulthandler.dump_traceback_later(_TIME_LIMIT, exit=True)
      _check(name, references, record)
      if number % _CLEAR_EVERY == 0:
        jax.clear_caches()
        print(f"{number} of {len(names)}", file=sys.stderr)
  faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
  main()
