"""The options of the passes, which come from a request and from XLA_FLAGS."""

from hlox.xla.passes.options import Options
from hlox.xla.service import flags
from hlox.xla.service.request import Request


def for_request(request: Request) -> Options:
  current = flags.current()
  return Options(
    optimization_level=request.optimization_level,
    keep_subnormals=request.keep_subnormals,
    disabled_passes=current.disabled_passes,
    dump_to=current.dump_to,
    num_replicas=request.num_replicas,
    num_partitions=request.num_partitions,
  )
