"""`hlox run`, for a TensorFlow graph."""

import argparse
from collections.abc import Mapping, Sequence
import time

from hlox import framework
from hlox.cli import check
from hlox.cli import graphs
from hlox.cli import progress
from hlox.cli import report
from hlox.cli import summary
from hlox.cli.archives import Array
from hlox.cli.errors import UserError
from hlox.cli.file_kinds import File
from hlox.framework.api import saved_model
from hlox.framework.core import defs
from hlox.framework.core import op_defs
from hlox.framework.importer.saved_model_reader import Model


def main(flags: argparse.Namespace, file: File) -> int:
  if flags.backend not in (None, "cpu"):
    raise UserError(f"--backend: graphs run on the cpu, not on {flags.backend!r}")
  name, model = file.name, graphs.load(file, flags.signature)
  fetches = graphs.fetches(name, model, flags)
  feeds = graphs.feeds(name, model, fetches, flags)
  tensors = [fetch for fetch in fetches if ":" in fetch]
  report.check_capacity(flags.output, len(tensors))
  if flags.check:
    _refuse_to_check_chance(name, model.graph, fetches)

  with (
    graphs.blaming(name),
    progress.showing(f"compiling {name}") as update,
    saved_model.start_session(model) as session,
  ):
    start = time.perf_counter()
    results = _run(session, fetches, feeds)
    first_seconds = time.perf_counter() - start
    update(f"running {name}")
    seconds = []
    for _ in range(flags.repeat):
      start = time.perf_counter()
      session.run(fetches, feeds)
      seconds.append(time.perf_counter() - start)
    update(f"checking {name}")
    verdict = _check(model, fetches, feeds, results) if flags.check else check.Verdict(True, [])

  compiling = f"compiled, with a first run, in {summary.duration(first_seconds)}"
  return report.finish(flags, tensors, results, compiling, seconds, verdict)


def _run(session: framework.Session, fetches: list[str], feeds: Mapping[str, Array]) -> list[Array]:
  return [result for result in session.run(fetches, feeds) if result is not None]


def _all_nodes(graph: defs.GraphDef, fetches: Sequence[str]) -> list[defs.NodeDef]:
  bodies = [node for function in graph.functions.values() for node in function.nodes]
  return graphs.needed_nodes(graph, fetches) + bodies


def _refuse_to_check_chance(name: str, graph: defs.GraphDef, fetches: Sequence[str]) -> None:
  for node in _all_nodes(graph, fetches):
    if node.op.startswith("Random") and not (node.attrs.get("seed") or node.attrs.get("seed2")):
      raise UserError(f"{name}: --check is impossible: node {node.name!r} ({node.op}) has no seed")


def _check(
  model: Model, fetches: list[str], feeds: Mapping[str, Array], results: Sequence[Array]
) -> check.Verdict:
  def run_unclustered(values: Sequence[Array]) -> list[Array]:
    with saved_model.start_session(model, auto_jit=False) as session:  # Afresh, as for `results`.
      return _run(session, fetches, dict(zip(feeds, values, strict=True)))

  types = {kind for node in _all_nodes(model.graph, fetches) for kind in node.output_types}
  coarsest = max(
    (check.tolerance_of(op_defs.ELEMENT_TYPES[t]) for t in types & op_defs.ELEMENT_TYPES.keys()),
    default=0.0,
  )
  return check.compare_with(
    "the unclustered run", run_unclustered, list(feeds.values()), results, [coarsest] * len(results)
  )
