from collections.abc import Mapping, Sequence
import os

def trace(
  service_addr: str,
  logdir: str | os.PathLike[str],
  worker_list: str = "",
  include_dataset_ops: bool = True,
  duration_ms: int = 2000,
  num_tracing_attempts: int = 3,
  options: Mapping[str, int | None] | None = None,
) -> None: ...
def monitor(
  service_addr: str, duration_ms: int, level: int = 1, display_timestamp: bool = False
) -> str: ...
def xspace_to_tools_data(
  paths: Sequence[str | os.PathLike[str]], tool: str, options: Mapping[str, object] | None = None
) -> tuple[bytes, bool]: ...
def xspace_to_tools_data_from_byte_string(
  xspaces: Sequence[bytes],
  filenames: Sequence[str],
  tool: str,
  options: Mapping[str, object] | None = None,
) -> tuple[bytes, bool]: ...
