"""Stores frozen graphs without their weights, beside the FLOPs that TensorFlow counted in them.

python store_graphs.py FOLDER

FOLDER has facts.json, and NAME.pb for each of its keys.
"""

import base64
import json
import lzma
import pathlib
import sys

from hlox.framework.importer import graph_pb2

_FACTS = ("made_with", "tensors", "float_ops_by_op_type", "total_float_ops_with_run_metadata")
_LARGEST_KEPT_BYTES = 256


def _without_weights(path: pathlib.Path) -> bytes:
  """A tensor without contents reads as zeros."""
  graph = graph_pb2.GraphDef.FromString(path.read_bytes())
  for node in [*graph.node, *(n for f in graph.library.function for n in f.node_def)]:
    if node.op == "Const" and len(node.attr["value"].tensor.tensor_content) > _LARGEST_KEPT_BYTES:
      node.attr["value"].tensor.ClearField("tensor_content")
  graph.DiscardUnknownFields()
  return graph.SerializeToString(deterministic=True)


def main(folder: pathlib.Path) -> None:
  stored = {
    name: {key: facts[key] for key in _FACTS}
    | {"graph": base64.b64encode(_without_weights(folder / f"{name}.pb")).decode()}
    for name, facts in json.loads((folder / "facts.json").read_text()).items()
  }
  path = pathlib.Path(__file__).with_name("graphs.json.xz")
  path.write_bytes(lzma.compress(json.dumps(stored).encode()))


if __name__ == "__main__":
  main(pathlib.Path(sys.argv[1]))
