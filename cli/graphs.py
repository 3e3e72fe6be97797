"""Reads the graph that the user names, and decides what to feed it and what to fetch."""

import argparse
from collections.abc import Iterator, Sequence
import contextlib
import pathlib

from hlox import framework
from hlox.cli import archives
from hlox.cli import binding
from hlox.cli import environment
from hlox.cli import errors
from hlox.cli import files
from hlox.cli import inputs
from hlox.cli.archives import Array
from hlox.cli.errors import UserError
from hlox.cli.file_kinds import File
from hlox.cli.program import Program
from hlox.framework import errors as graph_errors
from hlox.framework.core import defs
from hlox.framework.core import op_defs
from hlox.framework.importer import outlining
from hlox.framework.importer import saved_model_reader
from hlox.framework.importer import single_signature
from hlox.framework.importer.saved_model_reader import Model
from hlox.jit.tf2xla import graph_module
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import limits
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.shape import Shape
from hlox.xla.python import xla_client

_PLACEHOLDERS = ("Placeholder", "PlaceholderWithDefault")
_FOR_TEXT = "; save strings as np.array(texts), without dtype=object"
_OPAQUE_TYPES = (defs.DataType.RESOURCE, defs.DataType.VARIANT)


@contextlib.contextmanager
def blaming(name: str) -> Iterator[None]:
  """Reports the framework's errors as faults of the file called `name`."""
  try:
    yield
  except graph_errors.OpError as error:
    raise UserError(f"{name}: {str(error).removeprefix('GraphDef: ')}") from None


def load(file: File, signature: str | None = None) -> Model:
  """A frozen graph is a model with no signatures. Of a SavedModel, this keeps one."""
  environment.load_cpu_compiler()  # A session that can't compile would quietly do without.
  load_graph_def = framework.load_graph_def  # Looking it up declares the ops.
  if not file.saved_model:
    with blaming(file.name):
      return Model(load_graph_def(file.data), {}, ())
  try:
    model = saved_model_reader.read(file.saved_model, only=signature or "")
  except graph_errors.OpError as error:
    raise UserError(str(error)) from None  # It names the file within the folder.
  return single_signature.with_named_ends(model)


def fetches(name: str, model: Model, flags: argparse.Namespace) -> list[str]:
  """Those of `flags.fetch`, of a signature, or else the nodes that no other reads."""
  graph = model.graph
  if model.signatures and not flags.fetch:
    return [x.name for each in model.signatures.values() for x in each.outputs.values()]
  nodes = {node.name: node for node in graph.nodes}
  if not flags.fetch:
    used = {source for node in graph.nodes for source in outlining.sources(node)}
    sinks = [node for node in graph.nodes if node.name not in used]
    computed = [node for node in sinks if node.op not in ("Const", "Placeholder")]
    return [fetch for node in computed or sinks for fetch in _fetches_of(node)]
  for fetch in flags.fetch:
    if fetch.partition(":")[0] not in nodes:
      raise UserError(f"--fetch: {name} has no node {fetch.partition(':')[0]!r}")
  return [each for f in flags.fetch for each in ([f] if ":" in f else _fetches_of(nodes[f]))]


def needed_nodes(graph: defs.GraphDef, fetched: Sequence[str]) -> list[defs.NodeDef]:
  return outlining.upstream(graph.nodes, (fetch.partition(":")[0] for fetch in fetched))


def feeds(
  name: str, model: Model, fetched: Sequence[str], flags: argparse.Namespace
) -> dict[str, Array]:
  """From the files of `flags.inputs`, or else random from `flags.seed`."""
  graph = model.graph
  required = [node for node in needed_nodes(graph, fetched) if node.op == "Placeholder"]
  for node in required:
    if node.output_types[0] in _OPAQUE_TYPES:
      raise UserError(f"{name}: placeholder {_describe(node)} can only be fed from Python")
  if flags.inputs:
    return _read_feeds(name, graph, required, flags.inputs)
  arrays = inputs.random_arrays(name, [_random_shape(name, node) for node in required], flags.seed)
  return {
    f"{node.name}:0": inputs.random_strings(array.shape, flags.seed) if _is_text(node) else array
    for node, array in zip(required, arrays, strict=True)
  }


def _is_text(node: defs.NodeDef) -> bool:
  return node.output_types[0] is defs.DataType.STRING


def to_program(name: str, model: Model, flags: argparse.Namespace) -> Program:
  """The graph as one program. Without `flags.inputs`, its unknown dimensions are symbolic."""
  graph, fetched = model.graph, fetches(name, model, flags)
  nodes = needed_nodes(graph, fetched)
  for node in nodes:
    if node.op == "Placeholder" and node.output_types[0] not in op_defs.ELEMENT_TYPES:
      raise UserError(f"{name}: a compiled program takes only numbers, and not {_describe(node)}")
  fed: dict[str, Sequence[int]] = {}
  if flags.inputs:
    given = _read_feeds(name, graph, [n for n in nodes if n.op == "Placeholder"], flags.inputs)
    fed = {node.name: given[f"{node.name}:0"].shape for node in nodes if f"{node.name}:0" in given}
  else:
    fed = {node.name: _ranked_dims(name, node) for node in nodes if node.op == "Placeholder"}
  tensors = [fetch.rpartition(":") for fetch in fetched if ":" in fetch]
  outputs = [defs.Output(node, int(number)) for node, _, number in tensors]
  stem, checked = pathlib.Path(name).stem, flags.emit == "library"  # Only it can report a check.
  try:
    module, checks = graph_module.lower(stem, nodes, graph.functions, fed, outputs, checked=checked)
  except op_defs.OpError as error:
    is_open = any(-1 in dims for dims in fed.values())
    hint = "; --inputs gives the unknown dimensions" if is_open else ""
    raise UserError(f"{name}: {error}{hint}") from None
  names = [f"{x.node}:{x.number}".removesuffix(":0") for x in outputs]
  return Program(name, xla_client.XlaComputation(module), result_names=names, checks=checks)


def _fetches_of(node: defs.NodeDef) -> list[str]:
  types = enumerate(node.output_types)
  return [f"{node.name}:{i}" for i, kind in types if kind not in _OPAQUE_TYPES] or [node.name]


def _declared_dims(node: defs.NodeDef) -> tuple[int, ...] | None:
  shape = node.attrs.get("shape")
  return shape.dims if isinstance(shape, defs.StaticShape) else None


def _describe(node: defs.NodeDef) -> str:
  dims = _declared_dims(node)
  sizes = "..." if dims is None else ",".join("?" if size < 0 else str(size) for size in dims)
  return f"{node.name!r} ({node.output_types[0].name.lower()}[{sizes}])"


def _ranked_dims(name: str, node: defs.NodeDef) -> tuple[int, ...]:
  dims = () if defs.STORED_SHAPE in node.attrs else _declared_dims(node)
  if dims is None:
    raise UserError(f"{name}: placeholder {_describe(node)} has no known rank; give it in --inputs")
  return dims


def _random_shape(name: str, node: defs.NodeDef) -> Shape:
  dims = _ranked_dims(name, node)
  element_type = op_defs.ELEMENT_TYPES.get(node.output_types[0], et.U64)  # A string's pointer.
  shape = Shape(element_type, tuple(map(abs, dims)))  # -1 becomes 1.
  try:
    limits.check_shape(shape)
  except HloError as error:
    raise UserError(f"{name}: placeholder {node.name!r}: {error}") from None
  return shape


def _read_feeds(
  name: str, graph: defs.GraphDef, required: Sequence[defs.NodeDef], paths: Sequence[str]
) -> dict[str, Array]:
  """By name if any array is named after a placeholder, and otherwise in order."""
  placeholders = {node.name: node for node in graph.nodes if node.op in _PLACEHOLDERS}
  with contextlib.ExitStack() as stack:
    stored = [array for path in paths for array in stack.enter_context(archives.open_arrays(path))]
    stored = [array for array in stored if not array.key.startswith("out:")]
    names = [array.key.removeprefix("in:").removesuffix(":0") for array in stored]
    if placeholders.keys().isdisjoint(names):
      if len(stored) != len(required):
        raise UserError(
          f"{', '.join(map(files.display_name, paths))}: found {errors.count(len(stored), 'array')}"
          f", but {name} takes {', '.join(map(_describe, required)) or 'none'}"
        )
      names = [node.name for node in required]
      wanted = [binding.Input(f"placeholder {each!r}", [each]) for each in names]
      stored = list(binding.arrange(stored, wanted))
    values = {}
    for key, array in zip(names, stored, strict=True):
      if key not in placeholders:
        raise UserError(f"{array.label} is not named after a placeholder of {name}")
      if f"{key}:0" in values:
        raise UserError(f"{array.label} feeds {key!r} a second time")
      if _is_text(placeholders[key]) and array.dtype.kind in "SU":
        values[f"{key}:0"] = array.read_strings()
        continue
      element_type = op_defs.ELEMENT_TYPES.get(placeholders[key].output_types[0])
      if element_type is None or not array.holds(element_type):
        raise UserError(
          f"{name}: placeholder {_describe(placeholders[key])} can't take {array.label}, "
          f"which is {array}" + _FOR_TEXT * _is_text(placeholders[key])
        )
      values[f"{key}:0"] = array.read(element_type)
    return values
