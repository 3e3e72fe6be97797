"""Writes pprof's format, profile.proto."""

import collections
from collections.abc import Iterable, Mapping, Sequence
import itertools
from typing import NamedTuple

from hlox.xla.python import pprof_pb2
from hlox.xla.python.traceback import Frame


class Sample(NamedTuple):
  frames: Sequence[Frame]  # The innermost first.
  values: Sequence[int]
  labels: Mapping[str, str]


def encode(kinds: Sequence[tuple[str, str]], samples: Iterable[Sample]) -> bytes:
  """`kinds` has the name and unit of each of a sample's values."""
  # Each numbers its keys as they are first looked up.
  strings = collections.defaultdict(itertools.count(1).__next__, {"": 0})
  functions = collections.defaultdict[tuple[str, str, int], int](itertools.count(1).__next__)
  locations = collections.defaultdict[Frame, int](itertools.count(1).__next__)
  profile = pprof_pb2.PprofProfile()
  for name, unit in kinds:
    profile.kinds.add(name=strings[name], unit=strings[unit])
  for frames, values, labels in samples:
    sample = profile.samples.add(location_ids=[locations[f] for f in frames], values=values)
    for key, text in labels.items():
      sample.labels.add(key=strings[key], text=strings[text])
  for frame, number in locations.items():
    function = functions[frame.file_name, frame.function_name, frame.function_start_line]
    profile.locations.add(id=number, line={"function_id": function, "number": frame.line_num})
  for (file, name, line), number in functions.items():
    profile.functions.add(id=number, name=strings[name], file=strings[file], start_line=line)
  profile.strings.extend(text.encode(errors="replace") for text in strings)
  return profile.SerializeToString()
