"""The public names for building graphs, which `hlox.framework` exports."""

from hlox.framework import errors as errors
from hlox.framework import image as image
from hlox.framework import linalg as linalg
from hlox.framework import nn as nn
from hlox.framework import raw_ops as raw_ops
from hlox.framework import train as train
from hlox.framework import variables
from hlox.framework.api import dtypes
from hlox.framework.api import functions
from hlox.framework.api import graph
from hlox.framework.api import graph_import
from hlox.framework.api import math_ops
from hlox.framework.api import random_ops
from hlox.framework.api import run_metadata
from hlox.framework.api import saved_model
from hlox.framework.api import session
from hlox.framework.api import tensor_array
from hlox.framework.api import tensor_shape
from hlox.framework.gradients import differentiation
from hlox.framework.importer import graph_reader
from hlox.framework.ops import *  # noqa: F403

math, random = math_ops, random_ops

Graph, Operation, Tensor = graph.Graph, graph.Operation, graph.Tensor
RunMetadata, RunOptions = run_metadata.RunMetadata, run_metadata.RunOptions
SavedModel = saved_model.SavedModel
Session = session.Session
TensorArray = tensor_array.TensorArray
TensorShape = tensor_shape.TensorShape
Variable = variables.Variable

control_dependencies = graph.control_dependencies
convert_to_tensor = graph.convert_to_tensor
function = functions.function
get_default_graph = graph.get_default_graph
global_variables = variables.global_variables
global_variables_initializer = variables.global_variables_initializer
gradients = differentiation.gradients
import_graph_def = graph_import.import_graph_def
jit_scope = graph.jit_scope
load_graph_def = graph_reader.load_graph_def
load_saved_model = saved_model.load_saved_model
name_scope = graph.name_scope
reset_default_graph = graph.reset_default_graph
trainable_variables = variables.trainable_variables
variables_initializer = variables.variables_initializer

as_dtype = dtypes.as_dtype
bool, string = dtypes.bool_, dtypes.string
int8, int16, int32, int64 = dtypes.int8, dtypes.int16, dtypes.int32, dtypes.int64
uint8, uint16, uint32, uint64 = dtypes.uint8, dtypes.uint16, dtypes.uint32, dtypes.uint64
bfloat16, float16 = dtypes.bfloat16, dtypes.float16
float32, float64 = dtypes.float32, dtypes.float64
complex64, complex128 = dtypes.complex64, dtypes.complex128

__all__ = ["errors", "image", "linalg", "math", "nn", "random", "raw_ops", "train"]
__all__ += [
  name
  for name, value in dict(globals()).items()
  if name[0] != "_" and type(value) is not type(graph)
]
