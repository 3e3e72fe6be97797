"""Declares the ops that have no lowering, and that only the host's kernels can run."""

from collections.abc import Sequence
from typing import Any

from hlox.framework.core import op_defs
from hlox.framework.core.defs import DataType
from hlox.framework.core.defs import NodeDef
from hlox.framework.core.defs import StaticShape
from hlox.framework.core.defs import UNSUPPORTED
from hlox.framework.core.op_defs import REQUIRED
from hlox.framework.core.op_defs import UNKNOWN_SHAPE
from hlox.jit.tf2xla.lowerings.structure import declared_shape


def host_op(
  name: str,
  signature: str,
  reason: str,
  /,
  stateful: bool = False,
  shape_function: op_defs.ShapeFunction | None = None,
  **attrs: Any,
) -> None:
  op_defs.declare(
    name, signature, attrs, stateful=stateful, uncompilable=reason, shape_function=shape_function
  )


def _unique_shapes(node: NodeDef, shapes: Sequence[StaticShape], _: Any) -> list[StaticShape]:
  return [StaticShape((-1,)), shapes[0], StaticShape((-1,))][: len(node.output_types)]


def _where_shapes(_: NodeDef, shapes: Sequence[StaticShape], __: Any) -> list[StaticShape]:
  return [StaticShape((-1, -1 if shapes[0].dims is None else len(shapes[0].dims)))]


_DYNAMIC = "the shape of its result depends on the values of its input"
_GROWING = "it may change the length of a list"
_OPTIONAL = "optional values can't be compiled"
_DATAFLOW = "it routes tensors in the executor"
_BOUNDARY = "it marks the boundary of a function"
_COMPILED = "it runs compiled code"
_CLUSTER_INPUTS = "constants:*Tconstants, args:*Targs, resources:Nresources*resource"

host_op("Placeholder", "-> output:dtype", "it is fed", False, declared_shape, shape=UNKNOWN_SHAPE)
host_op(
  "VarHandleOp",
  "-> resource:resource",
  "it makes a variable, which the session owns",
  True,
  declared_shape,
  container="",
  shared_name="",
  dtype=REQUIRED,
  shape=UNKNOWN_SHAPE,
)
host_op(
  "Assert", "condition:bool, data:*T ->", "only the host can write its message", True, summarize=3
)
host_op("PyFunc", "input:*Tin -> output:*Tout", "it calls Python", True, token=REQUIRED)
host_op(
  "Unique", "x:T -> y:T, idx:out_idx", _DYNAMIC, False, _unique_shapes, out_idx=DataType.INT32
)
host_op(
  "UniqueWithCounts",
  "x:T -> y:T, idx:out_idx, count:out_idx",
  _DYNAMIC,
  False,
  _unique_shapes,
  out_idx=DataType.INT32,
)
host_op("Where", "input:T -> index:int64", _DYNAMIC, False, _where_shapes)
host_op("Switch", "data:T, pred:bool -> output_false:T, output_true:T", _DATAFLOW)
host_op("Merge", "inputs:N*T -> output:T, value_index:int32", _DATAFLOW)
host_op("ControlTrigger", "->", "it has a meaning only in a stored loop")
host_op("_Arg", "-> output:T", _BOUNDARY, index=REQUIRED)
host_op("_Retval", "input:T ->", _BOUNDARY, index=REQUIRED)
host_op("XlaLaunch", f"{_CLUSTER_INPUTS} -> results:*Tresults", _COMPILED, True, function=REQUIRED)
host_op(
  "_XlaCompile",
  f"{_CLUSTER_INPUTS} -> key:string, compilation_successful:bool",
  _COMPILED,
  True,
  function=REQUIRED,
  must_compile=False,
)
host_op("_XlaRun", "args:*Targs, key:string -> results:*Tresults", _COMPILED, True)
host_op("_XlaMerge", "partitioned_call:T, xla_run:T -> output:T", _DATAFLOW)

_BOXES = "boxes:T, scores:T, max_output_size:int32"
_THRESHOLDS = "iou_threshold:T_threshold, score_threshold:T_threshold"

host_op(
  "NonMaxSuppressionV2", f"{_BOXES}, iou_threshold:T_threshold -> selected_indices:int32", _DYNAMIC
)
host_op("NonMaxSuppressionV3", f"{_BOXES}, {_THRESHOLDS} -> selected_indices:int32", _DYNAMIC)
host_op(
  "NonMaxSuppressionV4",
  f"{_BOXES}, {_THRESHOLDS} -> selected_indices:int32, valid_outputs:int32",
  _DYNAMIC,
  pad_to_max_output_size=False,
)
host_op(
  "NonMaxSuppressionV5",
  f"{_BOXES}, iou_threshold:T, score_threshold:T, soft_nms_sigma:T "
  "-> selected_indices:int32, selected_scores:T, valid_outputs:int32",
  _DYNAMIC,
  pad_to_max_output_size=False,
)
host_op(
  "CombinedNonMaxSuppression",
  "boxes:float32, scores:float32, max_output_size_per_class:int32, max_total_size:int32, "
  "iou_threshold:float32, score_threshold:float32 -> nmsed_boxes:float32, nmsed_scores:float32, "
  "nmsed_classes:float32, valid_detections:int32",
  "it has only a kernel",
  pad_per_class=False,
  clip_boxes=True,
)

host_op(
  "EmptyTensorList",
  "element_shape:shape_type, max_num_elements:int32 -> handle:variant",
  _GROWING,
  element_dtype=REQUIRED,
)
host_op(
  "TensorListPushBack",
  "input_handle:variant, tensor:element_dtype -> output_handle:variant",
  _GROWING,
)
host_op(
  "TensorListPopBack",
  "input_handle:variant, element_shape:int32 -> output_handle:variant, tensor:element_dtype",
  _GROWING,
  element_dtype=REQUIRED,
)
host_op(
  "TensorListSplit",
  "tensor:element_dtype, element_shape:shape_type, lengths:int64 -> output_handle:variant",
  "the elements of its list may differ in shape",
)

# TensorFlow keeps in these what the gradient of a conditional needs from the branch that ran.
host_op("OptionalNone", "-> optional:variant", _OPTIONAL)
host_op("OptionalFromValue", "components:*Toutput_types -> optional:variant", _OPTIONAL)
host_op("OptionalGetValue", "optional:variant -> components:*output_types", _OPTIONAL)

host_op(UNSUPPORTED, "-> outputs:*types", "hlox lacks it", True)
host_op(
  "RestoreV2",
  "prefix:string, tensor_names:string, shape_and_slices:string -> tensors:*dtypes",
  "only load_saved_model reads checkpoints",
  True,
)


def _legacy_op(name: str, signature: str, /, **attrs: Any) -> None:
  host_op(name, signature, "it changes a tensor array or a stack in place", True, **attrs)


_FLOWS = "flow_in:float32 -> flow_out:float32"

_legacy_op(
  "TensorArrayV3",
  "size:int32 -> handle:resource, flow:float32",
  dtype=REQUIRED,
  element_shape=UNKNOWN_SHAPE,
  dynamic_size=False,
)
_legacy_op("TensorArrayWriteV3", f"handle:resource, index:int32, value:T, {_FLOWS}")
_legacy_op("TensorArrayScatterV3", f"handle:resource, indices:int32, value:T, {_FLOWS}")
_legacy_op("TensorArraySplitV3", f"handle:resource, value:T, lengths:int64, {_FLOWS}")
_legacy_op("TensorArrayReadV3", "handle:resource, index:int32, flow_in:float32 -> value:dtype")
_legacy_op("TensorArrayGatherV3", "handle:resource, indices:int32, flow_in:float32 -> value:dtype")
_legacy_op("TensorArrayConcatV3", "handle:resource, flow_in:float32 -> value:dtype, lengths:int64")
_legacy_op("TensorArraySizeV3", "handle:resource, flow_in:float32 -> size:int32")
_legacy_op("TensorArrayCloseV3", "handle:resource ->")
_legacy_op(
  "TensorArrayGradV3",
  "handle:resource, flow_in:float32 -> grad_handle:resource, flow_out:float32",
  source=REQUIRED,
)
_legacy_op("StackV2", "max_size:int32 -> handle:resource", elem_type=REQUIRED)
_legacy_op("StackPushV2", "handle:resource, elem:T -> output:T")
_legacy_op("StackPopV2", "handle:resource -> elem:elem_type")
_legacy_op("StackCloseV2", "handle:resource ->")
