"""Runs a TensorFlow graph, and says what was compiled, why other ops stayed out, and which argument
caused each recompile. Give --inputs several times to see what a change of shape does.
"""

import argparse

from hlox.cli import environment
from hlox.cli import files
from hlox.cli import graphs
from hlox.cli import progress
from hlox.cli import reading
from hlox.cli.file_kinds import File
from hlox.framework.api import saved_model

_RUNS = 2  # A new signature is compiled on its second request.


def add_arguments(parser: argparse.ArgumentParser) -> None:
  parser.add_argument("file", metavar="MODEL", help="a SavedModel's folder, or a GraphDef")
  reading.add_signature_argument(parser.add_argument)
  parser.add_argument(
    "--inputs",
    nargs="+",
    action="append",
    metavar="FILE",
    help=".npy or .npz files that feed one step (default: random values)",
  )
  parser.add_argument(
    "--fetch",
    action="append",
    metavar="NODE[:N]",
    help="what to compute; may be repeated (default: the nodes that no other reads)",
  )
  parser.add_argument("--svg", metavar="FILE", help="also draw it, in this file")


def main(flags: argparse.Namespace) -> int:
  environment.check(flags.file)
  if flags.svg:
    files.check_output(flags.svg, [flags.file, *(p for step in flags.inputs or () for p in step)])
  name = files.display_name(flags.file)
  file = reading.saved_model(flags.file, flags) or File(name, files.read(flags.file))
  model = graphs.load(file, flags.signature)
  fetches = graphs.fetches(name, model, flags)
  with (
    graphs.blaming(name),
    progress.showing(f"running {name}"),
    saved_model.start_session(model) as session,
  ):
    for paths in flags.inputs or [None]:
      feeds = graphs.feeds(name, model, fetches, argparse.Namespace(inputs=paths, seed=0))
      for _ in range(_RUNS):
        session.run(fetches, feeds)
    explanation = session.explain()
  if flags.svg:
    with files.writing(flags.svg) as picture:
      picture.write(explanation.svg().encode())
  if flags.svg not in files.STANDARD_OUTPUT:
    print(explanation)
  return 0
