"""The classes and functions of XLA's extension module, which `xla_client` exposes as `_xla`."""

from hlox.xla.client import ops as ops
from hlox.xla.client.builder import XlaBuilder as XlaBuilder
from hlox.xla.client.builder import XlaOp as XlaOp
from hlox.xla.client.computation import hlo_module_cost_analysis as hlo_module_cost_analysis
from hlox.xla.client.computation import hlo_module_to_dot_graph as hlo_module_to_dot_graph
from hlox.xla.client.computation import HloModule as HloModule
from hlox.xla.client.computation import HloPrintOptions as HloPrintOptions
from hlox.xla.client.computation import XlaComputation as XlaComputation
from hlox.xla.client.records import FftType as FftType
from hlox.xla.client.records import OpSharding_Type as OpSharding_Type
from hlox.xla.client.records import PrecisionConfig_Precision as PrecisionConfig_Precision
from hlox.xla.client.shape import PrimitiveType as PrimitiveType
from hlox.xla.client.shape import ProgramShape as ProgramShape
from hlox.xla.client.shape import Shape as Shape
from hlox.xla.python._runtime import collect_garbage as collect_garbage
from hlox.xla.python._runtime import CompiledMemoryStats as CompiledMemoryStats
from hlox.xla.python._runtime import XlaRuntimeError as XlaRuntimeError
from hlox.xla.python.buffer import Buffer as Buffer
from hlox.xla.python.buffer import (
  buffer_to_dlpack_managed_tensor as buffer_to_dlpack_managed_tensor,
)
from hlox.xla.python.buffer import DeviceArrayBase as DeviceArrayBase
from hlox.xla.python.buffer import (
  dlpack_managed_tensor_to_buffer as dlpack_managed_tensor_to_buffer,
)
from hlox.xla.python.buffer import HostBufferSemantics as HostBufferSemantics
from hlox.xla.python.client import ChannelHandle as ChannelHandle
from hlox.xla.python.client import ChannelType as ChannelType
from hlox.xla.python.client import Client as Client
from hlox.xla.python.compile_options import CompileOptions as CompileOptions
from hlox.xla.python.compile_options import DebugOptions as DebugOptions
from hlox.xla.python.compile_options import DeviceAssignment as DeviceAssignment
from hlox.xla.python.compile_options import ExecutableBuildOptions as ExecutableBuildOptions
from hlox.xla.python.device import Device as Device
from hlox.xla.python.executable import Executable as Executable
from hlox.xla.python.gpu_client import GpuAllocatorConfig as GpuAllocatorConfig
from hlox.xla.python.platforms import get_cpu_client as get_cpu_client
from hlox.xla.python.platforms import get_gpu_client as get_gpu_client
from hlox.xla.python.platforms import get_interpreter_client as get_interpreter_client
from hlox.xla.python.platforms import get_plugin_client as get_plugin_client
from hlox.xla.python.platforms import get_tpu_client as get_tpu_client
from hlox.xla.python.platforms import register_custom_call_target as register_custom_call_target
from hlox.xla.python.traceback import Frame as Frame
from hlox.xla.python.traceback import Traceback as Traceback
