"""The passes that prepare Core HLO for the CPU's emitters, in order."""

from collections.abc import Callable
import functools

from hlox.xla.backends.common.library import flat_calls
from hlox.xla.backends.cpu import epilogues
from hlox.xla.backends.cpu import products
from hlox.xla.backends.cpu import sharing
from hlox.xla.backends.cpu.library import attention
from hlox.xla.backends.cpu.library import dispatch
from hlox.xla.backends.cpu.library import product_tiles
from hlox.xla.backends.cpu.library import sliced
from hlox.xla.hlo import symbolic
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Module
from hlox.xla.machine.description import Machine
from hlox.xla.passes import pipeline
from hlox.xla.passes import runner
from hlox.xla.passes.attention.attention import fuse_attention
from hlox.xla.passes.fusion import barriers
from hlox.xla.passes.fusion import concatenates
from hlox.xla.passes.fusion import loop_fusion
from hlox.xla.passes.fusion import nesting
from hlox.xla.passes.fusion import ordering
from hlox.xla.passes.fusion import outlining
from hlox.xla.passes.fusion import reduction_trees
from hlox.xla.passes.fusion import scan_blocks
from hlox.xla.passes.fusion import scatter_parts
from hlox.xla.passes.fusion import shared_products
from hlox.xla.passes.fusion import straight_line
from hlox.xla.passes.fusion import tile_fusion
from hlox.xla.passes.options import Options
from hlox.xla.passes.simplify import unused_vectors


def optimize(module: Module, options: Options, machine: Machine) -> Module:
  if symbolic.symbols(module):
    module = symbolic.with_tight_bounds(module)
  core = pipeline.optimize(module, options, machine)
  return runner.run(_passes(machine), core, options, stage="cpu")


def _passes(machine: Machine) -> list[runner.Pass]:
  def fuse_loops(computation: Computation, runs: float) -> Computation:
    outside = straight_line.choose(computation, machine, runs)
    outside.update(filter(dispatch.is_library_call, computation.instructions))
    return loop_fusion.fuse_loops(computation, outside, machine)

  def read_slices(computation: Computation, _: float) -> Computation:
    return sliced.read_in_place(computation, dispatch.is_product, machine)

  def split_reductions(computation: Computation, _: float) -> Computation:
    return reduction_trees.split_reductions(computation, reduction_trees.block_for_threads)

  def fuse_tiles(computation: Computation, _: float) -> Computation:
    accept = functools.partial(sharing.should_fuse, machine)
    axes = functools.partial(product_tiles.axes, machine=machine)
    return tile_fusion.fuse_tiles(computation, axes, accept, machine)

  def tile_attention(computation: Computation, _: float) -> Computation:
    return fuse_attention(computation, functools.partial(attention.accepts, machine))

  return [
    _pass("tile-attention", tile_attention, required=False, guesses=True),
    # Early, since products that are generated inline become reductions.
    _pass("assign-products", functools.partial(products.assign, machine=machine), guesses=True),
    _pass("split-scatters", lambda c, _: scatter_parts.split_scatters(c), required=False),
    _pass("read-slices-in-place", read_slices, required=False),
    _pass("split-reductions", split_reductions),
    _pass("split-scans", lambda computation, _: scan_blocks.split_scans(computation)),
    _pass("split-concatenates", lambda c, _: concatenates.split_wide(c, machine)),
    _pass(
      "drop-unused-vectors", lambda c, _: unused_vectors.drop_unused_vectors(c), required=False
    ),
    _pass("flatten-calls", lambda computation, _: flat_calls.flatten_calls(computation)),
    _pass("round-shared-products", lambda c, _: shared_products.round_shared_products(c)),
    _pass("round-before-barriers", lambda c, _: barriers.round_before_barriers(c)),
    _pass("fuse-loops", fuse_loops, guesses=True),
    _pass("fuse-tiles", fuse_tiles, required=False, guesses=True),
    _pass(
      "fuse-epilogues",
      lambda c, _: epilogues.fuse_epilogues(c, machine),
      required=False,
      guesses=True,
    ),
    _pass("remove-barriers", lambda computation, _: barriers.remove_barriers(computation)),
    # Fusion moves instructions, so their order is settled after it, and cut into functions last.
    _pass(
      "order", lambda computation, _: ordering.order(computation, early_elements=0), guesses=True
    ),
    _pass("outline", lambda computation, _: outlining.outline_parts(computation, machine)),
  ]


def _pass(
  name: str,
  transform: Callable[[Computation, float], Computation],
  *,
  required: bool = True,
  guesses: bool = False,
) -> runner.Pass:
  run = functools.partial(nesting.transform_sequences, transform=transform)
  return runner.Pass(name, run, required, guesses)
