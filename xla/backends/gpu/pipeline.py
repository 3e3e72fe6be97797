"""The passes that prepare Core HLO for the GPU's kernels and libraries, in order."""

from collections.abc import Callable
import dataclasses
import functools

from hlox.xla.backends.common.library import flat_calls
from hlox.xla.backends.gpu import planner
from hlox.xla.backends.gpu.library import dispatch
from hlox.xla.backends.gpu.passes import blocking
from hlox.xla.backends.gpu.passes import overwrites
from hlox.xla.backends.gpu.passes import products
from hlox.xla.backends.gpu.passes import recomputing
from hlox.xla.backends.gpu.passes import repeating
from hlox.xla.backends.gpu.passes import short_rows
from hlox.xla.backends.gpu.passes import sibling_reductions
from hlox.xla.backends.gpu.passes import sorting
from hlox.xla.backends.gpu.passes import trip_counts
from hlox.xla.hlo import names
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Module
from hlox.xla.machine.description import Machine
from hlox.xla.passes import pipeline
from hlox.xla.passes import runner
from hlox.xla.passes.fusion import barriers
from hlox.xla.passes.fusion import concatenates
from hlox.xla.passes.fusion import loop_fusion
from hlox.xla.passes.fusion import nesting
from hlox.xla.passes.fusion import ordering
from hlox.xla.passes.fusion import shared_products
from hlox.xla.passes.options import Options
from hlox.xla.passes.simplify import simplify
from hlox.xla.passes.simplify import unused_vectors

# Disabled like a pass, it leaves alone any attention that has a gradient.
ATTENTION_GRADIENTS = "fuse-attention-gradients"


def optimize(module: Module, options: Options, machine: Machine) -> Module:
  def tidied(step: runner.Pass) -> runner.Pass:
    """Transposes between its calls cancel, and the masks of several calls become one."""

    def run(module: Module) -> Module:
      if (changed := step.run(module)) is module or not options.optimization_level:
        return changed
      return simplify.simplify(changed, keep_subnormals=options.keep_subnormals)

    return dataclasses.replace(step, run=run)

  fuse_attention = functools.partial(
    products.assign_attention, with_gradients=ATTENTION_GRADIENTS not in options.disabled_passes
  )
  passes = [
    _pass("drop-unused-vectors", unused_vectors.drop_unused_vectors, required=False),
    _pass("expand-library-ops", dispatch.expand, machine),  # It writes loops.
    _pass("follow-algorithms", products.follow_algorithms, machine),
    tidied(_pass("fuse-attention", fuse_attention, machine, required=False)),
    tidied(_pass("assign-convolutions", products.assign_convolutions, machine)),
    _pass("note-trip-counts", trip_counts.note_trip_counts),
    _pass("repeat-bodies", repeating.repeat_bodies, machine, required=False),
    # These write reductions, gathers and the like, which the later ones split and fuse.
    _pass("flatten-calls", flat_calls.flatten_calls),
    _pass("assign-products", products.assign_dots, machine),
    _pass("expand-sorts", sorting.expand_sorts, machine),
    _pass("drop-overwritten-updates", overwrites.drop_overwritten_updates, machine, required=False),
    _pass("sum-components-together", short_rows.sum_components_together, machine, required=False),
    _pass("join-reductions", sibling_reductions.join_reductions, machine, required=False),
    _pass("split-scans", blocking.split_scans, machine),
    _pass("split-reductions", blocking.split_reductions, machine),
    _pass("split-concatenates", concatenates.split_wide, machine),
    _pass("fill-each-target", recomputing.fill_each_target, required=False),
    _pass("round-shared-products", shared_products.round_shared_products),
    _pass("round-before-barriers", barriers.round_before_barriers),
    _pass("fuse-loops", _fuse_loops, machine),
    _pass("fuse-tiles", blocking.fuse_rows, machine, required=False),
    _pass("remove-barriers", barriers.remove_barriers),
    # Small arrays are filled early, where several share one launch.
    _pass("order", lambda computation: ordering.order(computation, early_elements=1 << 14)),
  ]
  module = runner.run(
    passes,
    pipeline.optimize(module, options, machine, dispatch.has_reducer),
    options,
    stage="gpu",
  )
  # Steps, and so profiles, know instructions by name.
  namer = names.Namer()
  for computation in module.computations():
    for instruction in computation.instructions:
      instruction.name = namer.unique(instruction.name)
  return module


def _pass(
  name: str, transform: Callable[..., Computation], *arguments: Machine, required: bool = True
) -> runner.Pass:
  each = functools.partial(
    nesting.transform_sequences, transform=lambda c, _: transform(c, *arguments)
  )
  return runner.Pass(name, each, required)


def _fuse_loops(computation: Computation, machine: Machine) -> Computation:
  outside = {
    i
    for i in computation.instructions
    if i.opcode == "constant" or planner.is_library_call(i) or planner.is_radix_kernel(i)
  }
  plan = recomputing.Planner(computation, outside, machine)
  return loop_fusion.fuse_loops(computation, outside, machine, plan.recomputes)
