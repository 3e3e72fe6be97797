"""Writes a graph for cuDNN, as the descriptors that xla/pjrt/gpu/libraries/cudnn.cc makes of it."""

from collections.abc import Iterable, Mapping, Sequence
import struct
from typing import NamedTuple

from hlox.xla.backends.gpu import target
from hlox.xla.backends.gpu.library import call
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.shape import Shape
from hlox.xla.kernels.records import cudnn as records
from hlox.xla.kernels.records.cudnn import Data
from hlox.xla.kernels.records.cudnn import Kind
from hlox.xla.kernels.records.cudnn import Name
from hlox.xla.kernels.records.cudnn import Note
from hlox.xla.kernels.records.cudnn import Option
from hlox.xla.kernels.records.cudnn import Pointwise
from hlox.xla.kernels.records.cudnn import Type

DATA_TYPES = {
  et.F64: Data.DOUBLE,
  et.F32: Data.FLOAT,
  et.F16: Data.HALF,
  et.BF16: Data.BFLOAT16,
  et.S32: Data.INT32,
}
# Winograd's and Fourier's methods lose digits, and spread NaN to results that don't depend on it.
_UNWANTED = frozenset(Note) - {Note.TENSOR_CORE}

Value = tuple[Type, Sequence[int]]


class Layout(NamedTuple):
  """The library's dimensions of a tensor, and where it lies in its array, in elements."""

  dims: tuple[int, ...]
  strides: tuple[int, ...]
  offset: int = 0


class Tensor(NamedTuple):
  """`place`, which is that of its descriptor in the graph, is also its unique id."""

  place: int
  layout: Layout


def dense(dims: Sequence[int]) -> Layout:
  return Layout(tuple(dims), tuple(shapes.strides(dims)))


def integers(*values: int) -> Value:
  return Type.INT64, values


def descriptors(*parts: Tensor | int) -> Value:
  return Type.BACKEND_DESCRIPTOR, [x.place if isinstance(x, Tensor) else x for x in parts]


def real(value: float, kind: et.ElementType) -> Value:
  if kind is et.F64:
    return Type.DOUBLE, struct.unpack("q", struct.pack("d", value))
  return Type.FLOAT, struct.unpack("I", struct.pack("f", value))


class Graph:
  """Collects tensors and operations, and then becomes a custom call."""

  def __init__(self) -> None:
    self._descriptors: list[records.Descriptor] = []
    self._operations: list[int] = []
    self._operands: dict[Instruction, int] = {}
    self._results: list[Shape] = []
    self._bindings: list[records.Binding] = []
    self._written: list[Tensor] = []

  def describe(self, kind: Kind, attributes: Mapping[Name, Value]) -> int:
    fields = [
      records.Attribute(name, of, list(values)) for name, (of, values) in attributes.items()
    ]
    self._descriptors.append(records.Descriptor(kind, fields))
    return len(self._descriptors) - 1

  def operate(self, kind: Kind, attributes: Mapping[Name, Value]) -> None:
    self._operations.append(self.describe(kind, attributes))

  def gather_operations(self) -> int:
    """Makes a graph of those that are not in one yet."""
    operations, self._operations = self._operations, []
    return self.describe(Kind.OPERATIONGRAPH, {Name.OPERATIONGRAPH_OPS: descriptors(*operations)})

  def read(self, array: Instruction, layout: Layout) -> Tensor:
    tensor, kind = self._tensor(array.shape.type, layout), array.shape.type
    buffer = self._operands.setdefault(array, len(self._operands))
    self._bindings.append(records.Binding(tensor.place, buffer, layout.offset * kind.bytes))
    return tensor

  def write(self, shape: Shape, layout: Layout) -> Tensor:
    """The call's next result."""
    self._results.append(shape)
    self._written.append(self._tensor(shape.type, layout))
    return self._written[-1]

  def virtual(self, layout: Layout) -> Tensor:
    """An f32 that is never stored."""
    return self._tensor(et.F32, layout, is_virtual=True)

  def scalar(self, value: float, kind: et.ElementType = et.F32) -> Tensor:
    tensor = self._tensor(kind, dense([1] * 4), is_by_value=True)
    bits = int(value) if kind is et.S32 else real(value, kind)[1][0]
    self._bindings.append(records.Binding(tensor.place, records.BY_VALUE, bits))
    return tensor

  def pointwise(self, mode: Pointwise, result: Tensor, *operands: Tensor) -> Tensor:
    attributes: dict[Name, Value] = {
      Name.POINTWISE_MODE: (Type.POINTWISE_MODE, [mode]),
      Name.POINTWISE_MATH_PREC: (Type.DATA_TYPE, [Data.FLOAT]),
    }
    if mode is Pointwise.RELU_FWD:
      attributes[Name.POINTWISE_NAN_PROPAGATION] = Type.NAN_PROPOGATION, [Option.PROPAGATE_NAN]
    names = (
      Name.OPERATION_POINTWISE_PW_DESCRIPTOR,
      Name.OPERATION_POINTWISE_YDESC,
      Name.OPERATION_POINTWISE_XDESC,
      Name.OPERATION_POINTWISE_BDESC,
      Name.OPERATION_POINTWISE_TDESC,
    )
    parts: list[Tensor | int] = [self.describe(Kind.POINTWISE, attributes), result, *operands]
    self.operate(Kind.OPERATION_POINTWISE, dict(zip(names, map(descriptors, parts))))
    return result

  def emit(
    self, function: str, unwanted: Iterable[Note] = (), **notes: object
  ) -> list[Instruction]:
    """The results of the call. `notes` are as for `call.emit`."""
    self.gather_operations()
    numbered = enumerate(self._written, len(self._operands))
    bindings = self._bindings + [records.Binding(x.place, buffer, 0) for buffer, x in numbered]
    bits = sum(1 << note for note in _UNWANTED.union(unwanted))
    record = records.Graph(bits, bindings, self._descriptors)
    return call.emit(make, function, list(self._operands), self._results, record, **notes)

  def _tensor(
    self,
    kind: et.ElementType,
    layout: Layout,
    *,
    is_virtual: bool = False,
    is_by_value: bool = False,
  ) -> Tensor:
    attributes: dict[Name, Value] = {
      Name.TENSOR_UNIQUE_ID: integers(len(self._descriptors)),
      Name.TENSOR_DATA_TYPE: (Type.DATA_TYPE, [DATA_TYPES[kind]]),
      Name.TENSOR_BYTE_ALIGNMENT: integers(target.VECTOR_BYTES),
      Name.TENSOR_DIMENSIONS: integers(*layout.dims),
      Name.TENSOR_STRIDES: integers(*layout.strides),
      Name.TENSOR_IS_VIRTUAL: (Type.BOOLEAN, [is_virtual]),
      Name.TENSOR_IS_BY_VALUE: (Type.BOOLEAN, [is_by_value]),
    }
    return Tensor(self.describe(Kind.TENSOR, attributes), layout)
