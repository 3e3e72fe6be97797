"""What a client asks for when it compiles a module."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Request:
  """The mirror of `CompileOptions` in compiler.h. Layouts are part of the module.

  Attributes:
    num_replicas: How many replicas run the program.
    num_partitions: How many partitions each replica has.
    device_ids: At `replica * num_partitions + partition`, or empty for the client's first devices.
    optimization_level: 0 is the fast tier.
    keep_subnormals: Whether subnormal floats are kept, rather than flushed to zero as XLA does.
  """

  num_replicas: int = 1
  num_partitions: int = 1
  device_ids: tuple[int, ...] = ()
  optimization_level: int = 3
  keep_subnormals: bool = False
