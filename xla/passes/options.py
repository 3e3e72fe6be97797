"""What a caller may choose about one compilation."""

import dataclasses
import os


def _verify_by_default() -> bool:
  # Bazel sets TEST_TARGET, so every test checks every pass.
  return os.environ.get("HLOX_VERIFY_PASSES", "1" if "TEST_TARGET" in os.environ else "0") != "0"


@dataclasses.dataclass(frozen=True)
class Options:
  """Compile options.

  Attributes:
    optimization_level: 0 is the fast tier, which runs only the passes that a back end needs.
    keep_subnormals: Whether subnormal floats are kept, rather than flushed to zero as XLA does.
    disabled_passes: The names of optional passes to skip.
    dump_to: A folder that gets the module's text after each pass.
    verify: Whether the verifier runs after each pass. On by default in tests, and wherever
      HLOX_VERIFY_PASSES=1.
    num_replicas: How many replicas run the program.
    num_partitions: How many partitions each replica has.
  """

  optimization_level: int = 3
  keep_subnormals: bool = False
  disabled_passes: frozenset[str] = frozenset()
  dump_to: str | None = None
  verify: bool = dataclasses.field(default_factory=_verify_by_default)
  num_replicas: int = 1
  num_partitions: int = 1
