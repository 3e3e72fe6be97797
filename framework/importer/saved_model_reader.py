"""Reads a SavedModel's folder as one graph, in which the weights are constants."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
import os
from typing import NamedTuple

from google.protobuf import message
from google.protobuf import text_format
import numpy as np

from hlox.framework.core import defs
from hlox.framework.core.defs import NodeDef
from hlox.framework.importer import freezing
from hlox.framework.importer import graph_reader
from hlox.framework.importer import inlining
from hlox.framework.importer import model_paths
from hlox.framework.importer import node_checks
from hlox.framework.importer import outlining
from hlox.framework.importer import restoring
from hlox.framework.importer import saved_model_pb2
from hlox.framework.importer import signatures as signatures_lib
from hlox.framework.importer import stored_files
from hlox.framework.importer.saved_model_pb2 import MetaGraphDef
from hlox.xla.python import text_files

_SERVING_TAGS = frozenset({"serve"})
_INITIALIZER = "__saved_model_init_op"
_RESERVED = (_INITIALIZER, "__saved_model_train_op")
_OLD_INITIALIZERS = ("saved_model_main_op", "legacy_init_op")
_SPELT_ASSET = "[type.googleapis.com/tensorflow.AssetFileDef]"


class Model(NamedTuple):
  """`setup` lists nodes that a session must run once, in turn, for its tables and variables."""

  graph: defs.GraphDef
  signatures: Mapping[str, signatures_lib.SignatureDef]
  setup: Sequence[str]


def read(path: str, tags: Iterable[str] | None = None, only: str | None = None) -> Model:
  """With `only`, keeps just that signature. "" is serving_default, or else the model's sole one.

  Raises:
    errors.OpError: It names the file that is missing or damaged.
  """
  file = model_paths.graph_file(path)
  folder = os.path.dirname(file)
  with stored_files.blaming(file):
    meta = _meta_graph(_parse(stored_files.read_file(file)), tags)
    chosen = {name: x for name, x in sorted(meta.signature_def.items()) if name not in _RESERVED}
    if only is not None:
      name = _choose(list(chosen), only)
      chosen = {name: chosen[name]}
    return _build(folder, meta, chosen)


def _parse(data: bytes) -> saved_model_pb2.SavedModel:
  model = saved_model_pb2.SavedModel()
  try:
    if (text := text_files.decode(data)) is None:
      model.ParseFromString(data)
    else:
      text_format.Parse(text.replace(_SPELT_ASSET, "asset"), model, allow_unknown_field=True)
  except message.DecodeError:
    raise ValueError("the file is truncated or corrupt") from None
  except (text_format.ParseError, RecursionError, UnicodeError) as error:
    raise ValueError(f"the text is truncated or malformed: {error!s:.300}") from None
  if not any(meta.graph_def.node for meta in model.meta_graphs):
    raise ValueError("it has no graph: the file is empty, or is not a SavedModel")
  return model


def _meta_graph(model: saved_model_pb2.SavedModel, tags: Iterable[str] | None) -> MetaGraphDef:
  if tags is None and len(model.meta_graphs) == 1:
    return model.meta_graphs[0]
  wanted = _SERVING_TAGS if tags is None else {tags} if isinstance(tags, str) else set(tags)
  for meta in model.meta_graphs:
    if set(meta.meta_info_def.tags) == wanted:
      return meta
  found = " and ".join(str(sorted(meta.meta_info_def.tags)) for meta in model.meta_graphs)
  raise ValueError(f"no graph has the tags {sorted(wanted)}: there are {found}")


def _choose(names: Sequence[str], wanted: str) -> str:
  if not names:
    raise ValueError("it has no signatures: pass some to `tf.saved_model.save`")
  wanted = wanted or (names[0] if len(names) == 1 else "serving_default")
  if wanted not in names:
    raise ValueError(f"it has no signature '{wanted}', only {', '.join(map(repr, names))}")
  return wanted


def _build(
  folder: str, meta: MetaGraphDef, chosen: Mapping[str, saved_model_pb2.SignatureDef]
) -> Model:
  tensors = [name for each in chosen.values() for name in signatures_lib.tensor_names(each)]
  initializers = list(map(_node_name, _initializers(meta)))
  saver = [_node_name(name) for name in [meta.saver_def.restore_op_name] if name]
  roots = [*map(_node_name, tensors), *initializers]
  stored = graph_reader.from_proto(meta.graph_def, roots + saver)
  by_name = {node.name: node for node in stored.nodes}
  signatures = {name: signatures_lib.read(name, x, by_name) for name, x in chosen.items()}
  fed = {_node_name(x.name) for each in signatures.values() for x in each.inputs.values()}

  nodes = inlining.inline_calls(stored)
  serving = _with_assets(outlining.upstream(nodes, roots), folder, meta)
  restorer = restoring.Restorer(os.path.join(folder, "variables", "variables"), nodes, serving)
  steps = restorer.follow_saver(outlining.upstream(nodes, saver))
  restorer.follow_objects(outlining.upstream(stored.nodes, roots), meta.object_graph_def)
  graph = _with_functions([*serving, *steps], stored.functions)
  graph = freezing.freeze(graph, restorer.values, list(map(signatures_lib.output_of, tensors)))
  steps += (assignments := list(restorer.assignments(graph.nodes)))

  restores = [node.name for node in steps if not node.output_types]
  nodes = freezing.forward_constants([*graph.nodes, *assignments], fed)
  nodes = outlining.upstream(nodes, roots + restores)
  idle = {node.name for node in nodes if node.op == "NoOp" and not node.control_inputs}
  setup = [name for name in initializers if name not in idle]
  if restores:
    restore = outlining.Names(node.name for node in nodes).fresh("restore")
    nodes.append(NodeDef(restore, "NoOp", (), (), {}, tuple(restores)))
    setup.insert(0, restore)
  nodes = _uncompiled_but_for(nodes, list(map(_node_name, tensors)))
  return Model(_with_functions(nodes, graph.functions), signatures, setup)


def _node_name(tensor: str) -> str:
  return tensor.partition(":")[0]


def _initializers(meta: MetaGraphDef) -> list[str]:
  if _INITIALIZER in meta.signature_def:
    return [info.name for info in meta.signature_def[_INITIALIZER].outputs.values()]
  found = [meta.collection_def[key] for key in _OLD_INITIALIZERS if key in meta.collection_def]
  return list(found[0].node_list.value) if found else []


def _with_functions(
  nodes: Sequence[NodeDef], library: Mapping[str, defs.FunctionDef]
) -> defs.GraphDef:
  functions: dict[str, defs.FunctionDef] = {}
  waiting = node_checks.callees(nodes)
  while waiting:
    if (name := waiting.pop()) not in functions:
      functions[name] = library[name]
      waiting += node_checks.callees(library[name].nodes)
  return defs.GraphDef(nodes, functions)


def _uncompiled_but_for(nodes: Sequence[NodeDef], roots: Iterable[str]) -> list[NodeDef]:
  """What runs only once isn't worth compiling."""
  repeated = {node.name for node in outlining.upstream(nodes, roots)}
  return [
    node if node.name in repeated else node._replace(attrs={**node.attrs, "_XlaCompile": False})
    for node in nodes
  ]


def _assets(meta: MetaGraphDef) -> Iterator[saved_model_pb2.AssetFileDef]:
  yield from meta.asset_file_def
  if "saved_model_assets" in meta.collection_def:
    for item in meta.collection_def["saved_model_assets"].any_list.value:
      try:
        yield item.asset if item.HasField("asset") else type(item.asset).FromString(item.value)
      except message.DecodeError:
        raise ValueError("its list of assets is corrupt") from None


def _with_assets(nodes: Sequence[NodeDef], folder: str, meta: MetaGraphDef) -> list[NodeDef]:
  """Makes each tensor that names an asset a constant, with the file's path in this folder."""
  files = {_node_name(asset.tensor_info.name): asset.filename for asset in _assets(meta)}

  def located(node: NodeDef) -> NodeDef:
    name = files[node.name]
    if os.path.isabs(name) or ".." in name.split("/"):
      raise ValueError(f"the asset '{name}' is outside the model's folder")
    if node.output_types != (defs.DataType.STRING,):
      raise ValueError(f"node '{node.name}' ({node.op}) can't take the path of an asset")
    with stored_files.blaming(path := os.path.join(folder, "assets", name)):
      os.stat(path)
    return outlining.constant(node.name, np.array(os.fsencode(os.path.abspath(path)), object))

  return [located(node) if node.name in files else node for node in nodes]
