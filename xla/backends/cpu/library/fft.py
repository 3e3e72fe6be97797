"""Plans Fourier transforms, which xla/kernels/fft runs."""

import math

from hlox.xla.backends.common.library.call import LibraryCall
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.kernels.records import fft as records
from hlox.xla.kernels.records.packing import pack


def plan(instruction: ir.Instruction) -> LibraryCall:
  kind, lengths = instruction.attrs["fft_type"], instruction.attrs["fft_length"]
  operand, result = instruction.operands[0].shape, instruction.shape
  spectrum = operand if kind == "IRFFT" else result
  batch = math.prod(operand.dims[: -len(lengths)])
  scratch = 0
  if kind in ("RFFT", "IRFFT"):
    # Real lines pass through complex ones: of half their length, if that is even.
    length = lengths[-1] if lengths[-1] % 2 else lengths[-1] // 2
    scratch = batch * math.prod(lengths[:-1]) * length * spectrum.type.bytes
  if kind == "IRFFT" and len(lengths) > 1:
    scratch += spectrum.bytes
  is_double, padded = spectrum.type is et.C128, (1, 1, *lengths)[-3:]
  record = records.Settings(records.Kind[kind], is_double, batch, result.bytes, padded)
  return LibraryCall("hlox_fft", pack(record), scratch)
