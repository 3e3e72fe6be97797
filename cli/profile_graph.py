"""`hlox profile`, for a TensorFlow graph."""

import argparse
import time

from hlox.cli import graphs
from hlox.cli import profile_recording
from hlox.cli import progress
from hlox.cli.file_kinds import File
from hlox.cli.profile_recording import Recording
from hlox.framework.api import saved_model


def record(file: File, flags: argparse.Namespace) -> Recording:
  name = file.name
  model = graphs.load(file, flags.signature)
  fetches = graphs.fetches(name, model, flags)
  feeds = graphs.feeds(name, model, fetches, argparse.Namespace(inputs=flags.inputs, seed=0))
  with (
    graphs.blaming(name),
    saved_model.start_session(model) as session,
    progress.showing(f"profiling {name}"),
    profile_recording.recording(flags) as result,
  ):

    def run(count: int) -> float:
      for _ in range(count):
        start = time.perf_counter()
        session.run(fetches, feeds)
      return time.perf_counter() - start

    run(1)  # This one compiles.
    profile_recording.repeat(flags, run)
  return result
