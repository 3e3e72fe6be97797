"""Builds the options of `model_analyzer.profile`. See docs/model_analyzer.md."""

from collections.abc import Mapping, Sequence
import copy
import os
from typing import Any, Self

from hlox.profiler.analysis import options as options_lib

Path = str | os.PathLike[str]
Patterns = Sequence[str] | None


class ProfileOptionBuilder:
  """Starts from `options`, or from the defaults. Each method but `build` returns the builder."""

  def __init__(self, options: Mapping[str, Any] | None = None) -> None:
    self._options = copy.deepcopy({**options_lib.DEFAULTS, **(options or {})})

  @staticmethod
  def trainable_variables_parameter() -> dict[str, Any]:
    """The options for counting the parameters of trainable variables."""
    builder = _preset("params").with_accounted_types([options_lib.TRAINABLE])
    return builder.build()

  @staticmethod
  def float_operation() -> dict[str, Any]:
    """The options for counting floating-point operations."""
    return _preset("float_ops").with_min_float_operations(1).order_by("float_ops").build()

  @staticmethod
  def time_and_memory(
    min_micros: int = 1,
    min_bytes: int = 1,
    min_accelerator_micros: int = 0,
    min_cpu_micros: int = 0,
    min_peak_bytes: int = 0,
    min_residual_bytes: int = 0,
    min_output_bytes: int = 0,
  ) -> dict[str, Any]:
    """The options for showing what a run measured."""
    builder = _preset("micros", "bytes").order_by("micros")
    builder.with_min_execution_time(min_micros, min_accelerator_micros, min_cpu_micros)
    builder.with_min_memory(min_bytes, min_peak_bytes, min_residual_bytes, min_output_bytes)
    return builder.build()

  def build(self) -> dict[str, Any]:
    """Raises ValueError if an option is wrong."""
    options_lib.parse(self._options)
    return copy.deepcopy(self._options)

  def select(self, attributes: Sequence[str]) -> Self:
    return self._with(select=attributes)

  def order_by(self, attribute: str) -> Self:
    return self._with(order_by=attribute)

  def with_max_depth(self, max_depth: int) -> Self:
    return self._with(max_depth=max_depth)

  def with_min_memory(
    self,
    min_bytes: int = 0,
    min_peak_bytes: int = 0,
    min_residual_bytes: int = 0,
    min_output_bytes: int = 0,
  ) -> Self:
    self._with(min_bytes=min_bytes, min_peak_bytes=min_peak_bytes)
    return self._with(min_residual_bytes=min_residual_bytes, min_output_bytes=min_output_bytes)

  def with_min_execution_time(
    self, min_micros: int = 0, min_accelerator_micros: int = 0, min_cpu_micros: int = 0
  ) -> Self:
    self._with(min_micros=min_micros, min_cpu_micros=min_cpu_micros)
    return self._with(min_accelerator_micros=min_accelerator_micros)

  def with_min_parameters(self, min_params: int) -> Self:
    return self._with(min_params=min_params)

  def with_min_occurrence(self, min_occurrence: int) -> Self:
    return self._with(min_occurrence=min_occurrence)

  def with_min_float_operations(self, min_float_ops: int) -> Self:
    return self._with(min_float_ops=min_float_ops)

  def with_accounted_types(self, account_type_regexes: Sequence[str]) -> Self:
    """Counts only the nodes whose op, device or "_trainable_variables" matches."""
    return self._with(account_type_regexes=account_type_regexes)

  def with_node_names(
    self,
    start_name_regexes: Patterns = None,
    show_name_regexes: Patterns = None,
    hide_name_regexes: Patterns = None,
    trim_name_regexes: Patterns = None,
  ) -> Self:
    """Chooses the rows by name. Those left as None keep their setting."""
    self._with(start_name_regexes=start_name_regexes, show_name_regexes=show_name_regexes)
    return self._with(hide_name_regexes=hide_name_regexes, trim_name_regexes=trim_name_regexes)

  def account_displayed_op_only(self, is_true: bool) -> Self:
    return self._with(account_displayed_op_only=is_true)

  def with_step(self, step: int) -> Self:
    """One of a Profiler's steps, or -1 for their mean."""
    return self._with(step=step)

  def with_empty_output(self) -> Self:
    return self._with(output="none")

  def with_stdout_output(self) -> Self:
    return self._with(output="stdout")

  def with_file_output(self, outfile: Path) -> Self:
    return self._with(output=f"file:outfile={os.fspath(outfile)}")

  def with_timeline_output(self, timeline_file: Path) -> Self:
    """Trace JSON, for Perfetto."""
    return self._with(output=f"timeline:outfile={os.fspath(timeline_file)}")

  def with_pprof_output(self, pprof_file: Path) -> Self:
    return self._with(output=f"pprof:outfile={os.fspath(pprof_file)}")

  def _with(self, **options: Any) -> Self:
    self._options.update({k: copy.copy(v) for k, v in options.items() if v is not None})
    return self


def _preset(*select: str) -> ProfileOptionBuilder:
  builder = ProfileOptionBuilder().select(list(select)).with_max_depth(10_000)
  return builder.account_displayed_op_only(True)
