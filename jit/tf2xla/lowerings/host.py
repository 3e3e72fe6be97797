"""Declares the ops that have no lowering, and that only the host's kernels can run."""

from collections.abc import Sequence
from typing import Any

from hlox.framework.core import op_defs
from hlox.framework.core.defs import DataType
from hlox.framework.core.defs import NodeDef
from hlox.framework.core.defs import StaticShape
from hlox.framework.core.op_defs import REQUIRED
from hlox.framework.core.op_defs import UNKNOWN_SHAPE
from hlox.jit.tf2xla.lowerings.structure import declared_shape


def _host_op(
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

_host_op("Placeholder", "-> output:dtype", "it is fed", False, declared_shape, shape=UNKNOWN_SHAPE)
_host_op(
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
_host_op(
  "Assert", "condition:bool, data:*T ->", "only the host can write its message", True, summarize=3
)
_host_op("PyFunc", "input:*Tin -> output:*Tout", "it calls Python", True, token=REQUIRED)
_host_op(
  "Unique", "x:T -> y:T, idx:out_idx", _DYNAMIC, False, _unique_shapes, out_idx=DataType.INT32
)
_host_op(
  "UniqueWithCounts",
  "x:T -> y:T, idx:out_idx, count:out_idx",
  _DYNAMIC,
  False,
  _unique_shapes,
  out_idx=DataType.INT32,
)
_host_op("Where", "input:T -> index:int64", _DYNAMIC, False, _where_shapes)
_host_op("Switch", "data:T, pred:bool -> output_false:T, output_true:T", _DATAFLOW)
_host_op("Merge", "inputs:N*T -> output:T, value_index:int32", _DATAFLOW)
_host_op("_Arg", "-> output:T", _BOUNDARY, index=REQUIRED)
_host_op("_Retval", "input:T ->", _BOUNDARY, index=REQUIRED)
_host_op("XlaLaunch", f"{_CLUSTER_INPUTS} -> results:*Tresults", _COMPILED, True, function=REQUIRED)
_host_op(
  "_XlaCompile",
  f"{_CLUSTER_INPUTS} -> key:string, compilation_successful:bool",
  _COMPILED,
  True,
  function=REQUIRED,
  must_compile=False,
)
_host_op("_XlaRun", "args:*Targs, key:string -> results:*Tresults", _COMPILED, True)
_host_op("_XlaMerge", "partitioned_call:T, xla_run:T -> output:T", _DATAFLOW)

_BOXES = "boxes:T, scores:T, max_output_size:int32"
_THRESHOLDS = "iou_threshold:T_threshold, score_threshold:T_threshold"

_host_op(
  "NonMaxSuppressionV2", f"{_BOXES}, iou_threshold:T_threshold -> selected_indices:int32", _DYNAMIC
)
_host_op("NonMaxSuppressionV3", f"{_BOXES}, {_THRESHOLDS} -> selected_indices:int32", _DYNAMIC)
_host_op(
  "NonMaxSuppressionV4",
  f"{_BOXES}, {_THRESHOLDS} -> selected_indices:int32, valid_outputs:int32",
  _DYNAMIC,
  pad_to_max_output_size=False,
)
_host_op(
  "NonMaxSuppressionV5",
  f"{_BOXES}, iou_threshold:T, score_threshold:T, soft_nms_sigma:T "
  "-> selected_indices:int32, selected_scores:T, valid_outputs:int32",
  _DYNAMIC,
  pad_to_max_output_size=False,
)
_host_op(
  "CombinedNonMaxSuppression",
  "boxes:float32, scores:float32, max_output_size_per_class:int32, max_total_size:int32, "
  "iou_threshold:float32, score_threshold:float32 -> nmsed_boxes:float32, nmsed_scores:float32, "
  "nmsed_classes:float32, valid_detections:int32",
  "it has only a kernel",
  pad_per_class=False,
  clip_boxes=True,
)

_host_op(
  "EmptyTensorList",
  "element_shape:shape_type, max_num_elements:int32 -> handle:variant",
  _GROWING,
  element_dtype=REQUIRED,
)
_host_op(
  "TensorListPushBack",
  "input_handle:variant, tensor:element_dtype -> output_handle:variant",
  _GROWING,
)
_host_op(
  "TensorListPopBack",
  "input_handle:variant, element_shape:int32 -> output_handle:variant, tensor:element_dtype",
  _GROWING,
  element_dtype=REQUIRED,
)
_host_op(
  "TensorListSplit",
  "tensor:element_dtype, element_shape:shape_type, lengths:int64 -> output_handle:variant",
  "the elements of its list may differ in shape",
)

# TensorFlow keeps in these what the gradient of a conditional needs from the branch that ran.
_host_op("OptionalNone", "-> optional:variant", _OPTIONAL)
_host_op("OptionalFromValue", "components:*Toutput_types -> optional:variant", _OPTIONAL)
_host_op("OptionalGetValue", "optional:variant -> components:*output_types", _OPTIONAL)
