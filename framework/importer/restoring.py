"""Puts what a SavedModel's checkpoint holds into its graph.

A model of either version of TensorFlow has a saver: nodes that read the checkpoint, and assign to
its variables and tables. Plain assignments become known values, and the rest is left to run.
"""

from collections.abc import Iterator, Mapping, Sequence
import functools

from google.protobuf import message

from hlox.framework.core.defs import DataType
from hlox.framework.core.defs import NodeDef
from hlox.framework.core.defs import Output
from hlox.framework.importer import checkpoints
from hlox.framework.importer import freezing
from hlox.framework.importer import inlining
from hlox.framework.importer import outlining
from hlox.framework.importer import saved_model_pb2
from hlox.framework.importer import stored_files
from hlox.framework.importer.freezing import Array
from hlox.framework.importer.freezing import Variable

_OBJECT_GRAPH = "_CHECKPOINTABLE_OBJECT_GRAPH"


class Restorer:
  """Reads only the tensors that the serving nodes need, and so no optimizer's.

  Attributes:
    values: Of the variables.
  """

  def __init__(self, prefix: str, nodes: Sequence[NodeDef], serving: Sequence[NodeDef]) -> None:
    """`nodes` have their calls inlined, and `serving` are those that will run."""
    self.values: dict[Variable, Array] = {}
    self._prefix = prefix
    self._nodes = {node.name: node for node in nodes}
    self._names = outlining.Names(self._nodes)
    self._serving = {node.name for node in serving}
    handles = [node for node in serving if node.op == "VarHandleOp"]
    self._variables = {freezing.variable_of(node): node for node in handles}

  @functools.cached_property
  def _checkpoint(self) -> checkpoints.Checkpoint:
    return checkpoints.Checkpoint(self._prefix)

  def follow_saver(self, saver: Sequence[NodeDef]) -> list[NodeDef]:
    """Gives the nodes that must run, such as those that fill a table, with their inputs."""
    steps = []
    for node in saver:
      if node.output_types or not node.inputs or not self._is_used(self._origin(node.inputs[0])):
        continue
      target = self._origin(node.inputs[0])
      value = self._stored(node.inputs[1]) if node.op == "AssignVariableOp" else None
      if value is not None and target.op == "VarHandleOp":
        self._set(target, value)
        continue
      inputs = [Output(target.name)]
      for x in node.inputs[1:]:
        if (value := self._stored(x)) is None:
          raise ValueError(f"node '{node.name}' ({node.op}) restores what the checkpoint lacks")
        steps.append(outlining.constant(self._names.fresh(f"{node.name}/stored"), value))
        inputs.append(Output(steps[-1].name))
      steps.append(node._replace(inputs=tuple(inputs), control_inputs=()))
    return steps

  def follow_objects(
    self, calls: Sequence[NodeDef], objects: saved_model_pb2.SavedObjectGraph
  ) -> None:
    """Finds the variables that the saver leaves out, as it does when two objects hold one.

    The last arguments of a call are the objects that its function has captured.
    """
    for call in calls:
      function = call.attrs["f"].name if call.op in inlining.CALLS else None
      if function is None or function not in objects.concrete_functions:
        continue
      for x, number in zip(
        call.inputs[::-1], objects.concrete_functions[function].bound_inputs[::-1]
      ):
        handle = self._nodes[x.node]
        is_wanted = handle.op == "VarHandleOp" and self._is_used(handle)
        is_missing = is_wanted and freezing.variable_of(handle) not in self.values
        if is_missing and (key := self._keys.get(number)):
          self._set(handle, self._checkpoint.read(key, handle.attrs["dtype"]))

  def assignments(self, nodes: Sequence[NodeDef]) -> Iterator[NodeDef]:
    """The nodes that give their values to the variables that `nodes` still have."""
    handles = {freezing.variable_of(node): node for node in nodes if node.op == "VarHandleOp"}
    for variable, handle in handles.items():
      if variable in self.values:
        yield (value := outlining.constant(self._fresh(handle, "stored"), self.values[variable]))
        attrs = {"dtype": handle.attrs["dtype"], "validate_shape": False}
        inputs = Output(handle.name), Output(value.name)
        yield NodeDef(self._fresh(handle, "restore"), "AssignVariableOp", inputs, (), attrs)

  def _fresh(self, node: NodeDef, role: str) -> str:
    return self._names.fresh(f"{node.name}/{role}")

  @functools.cached_property
  def _keys(self) -> Mapping[int, str]:
    """What the checkpoint calls each object that is a variable."""
    if _OBJECT_GRAPH not in self._checkpoint:
      return {}
    with stored_files.blaming(self._checkpoint.index):
      try:
        stored = self._checkpoint.read(_OBJECT_GRAPH, DataType.STRING).item()
        objects = saved_model_pb2.TrackableObjectGraph.FromString(stored).nodes
      except message.DecodeError:
        raise ValueError("its list of objects is corrupt") from None
    return {
      number: tensor.checkpoint_key
      for number, each in enumerate(objects)
      for tensor in each.attributes
      if tensor.name == "VARIABLE_VALUE"
    }

  def _is_used(self, resource: NodeDef) -> bool:
    if resource.op == "VarHandleOp":
      return freezing.variable_of(resource) in self._variables
    return resource.output_types == (DataType.RESOURCE,) and resource.name in self._serving

  def _set(self, handle: NodeDef, value: Array) -> None:
    declared, data_type = handle.attrs["shape"], handle.attrs["dtype"]
    if not declared.admits(value.shape) or outlining.constant("", value).output_types != (
      data_type,
    ):
      with stored_files.blaming(self._checkpoint.index):
        raise ValueError(
          f"it has {value.dtype}{list(value.shape)} for '{handle.name}', which is "
          f"{data_type.name.lower()}{list(declared.dims or ())}: is it another model's?"
        )
    self.values[freezing.variable_of(handle)] = value

  def _traced(self, x: Output) -> Output:
    while (node := self._nodes[x.node]).op in ("Identity", "IdentityN"):
      x = node.inputs[x.number]
    return x

  def _origin(self, x: Output) -> NodeDef:
    return self._nodes[self._traced(x).node]

  def _stored(self, x: Output) -> Array | None:
    """The value of a tensor that is constant or comes from the checkpoint."""
    node, number = self._origin(x), self._traced(x).number
    if node.op != "RestoreV2":
      return node.attrs["value"] if node.op == "Const" else None
    lists = [self._origin(each) for each in node.inputs[1:]]
    if any(x.op != "Const" or x.attrs["value"].shape != (len(node.output_types),) for x in lists):
      raise ValueError(f"node '{node.name}' (RestoreV2) must have a constant name for each output")
    name, part = (each.attrs["value"][number].decode() for each in lists)
    return self._checkpoint.read(name, node.output_types[number], part)
