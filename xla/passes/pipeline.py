"""The passes that turn any verified module into Core HLO, in order."""

from collections.abc import Callable
import functools

from hlox.xla.hlo.ir import Module
from hlox.xla.machine.description import GENERIC
from hlox.xla.machine.description import Machine
from hlox.xla.passes import runner
from hlox.xla.passes.expand import collectives
from hlox.xla.passes.expand import composites
from hlox.xla.passes.expand import exchanges
from hlox.xla.passes.expand import expand
from hlox.xla.passes.expand import flatten
from hlox.xla.passes.expand import layouts
from hlox.xla.passes.loops import broadcasts
from hlox.xla.passes.loops import carries
from hlox.xla.passes.loops import dots
from hlox.xla.passes.loops import hoisting
from hlox.xla.passes.loops import pivot_loops
from hlox.xla.passes.loops import stacks
from hlox.xla.passes.loops import unrolling
from hlox.xla.passes.loops.updates import inner_sums
from hlox.xla.passes.loops.updates import negative_zeros
from hlox.xla.passes.loops.updates import selects
from hlox.xla.passes.loops.updates import sparse_sums
from hlox.xla.passes.options import Options
from hlox.xla.passes.runner import Pass
from hlox.xla.passes.simplify import conditionals
from hlox.xla.passes.simplify import dead_results
from hlox.xla.passes.simplify import empty_arrays
from hlox.xla.passes.simplify import one_hot_scatters
from hlox.xla.passes.simplify import partial_sorts
from hlox.xla.passes.simplify import simplify
from hlox.xla.passes.simplify import transposed_products


def optimize(
  module: Module,
  options: Options,
  machine: Machine = GENERIC,
  keeps: collectives.Keeps = collectives.is_native,
) -> Module:
  """The same program in Core HLO. `module` is not changed."""
  return runner.run(passes(options, machine, keeps), module, options)


def passes(
  options: Options, machine: Machine = GENERIC, keeps: collectives.Keeps = collectives.is_native
) -> list[Pass]:
  """A pass that is listed again costs nothing if the module has not changed since it last ran."""

  def tuned(
    name: str, transform: Callable[[Module, Machine], Module], *, guesses: bool = False
  ) -> Pass:
    return Pass(name, lambda module: transform(module, machine), guesses=guesses)

  keep = options.keep_subnormals
  flat = Pass("flatten", flatten.flatten, required=True)
  sweep = Pass("simplify", functools.partial(simplify.simplify, keep_subnormals=keep))
  scalar_sweep = functools.partial(simplify.simplify_scalar_computations, keep_subnormals=keep)
  directed = functools.partial(exchanges.expand_exchanges, options=options)
  reducers = functools.partial(collectives.expand_reducers, options=options, keeps=keeps)
  merge_carries = Pass("merge-equal-carries", carries.merge_equal_carries)
  remove_conditionals = tuned("remove-conditionals", conditionals.remove_conditionals, guesses=True)
  return [
    # First, since a bitcast means something only under the layouts that it was written with.
    Pass("remove-layouts", layouts.remove_layouts, required=True),
    Pass("expand-composites", composites.expand_composites, required=True),
    # Expansions see no calls and no nested tuples, but may write both.
    flat,
    Pass("expand-exchanges", directed, required=True),
    Pass("expand-reducers", reducers, required=True),
    Pass("expand", expand.expand, required=True),
    flat,
    # From here on, no rule meets an empty array.
    Pass("remove-empty-arrays", empty_arrays.remove_empty_arrays, required=True),
    Pass("simplify-scalar-computations", scalar_sweep, required=True),
    # This makes trip counts and selectors constants, and shows how large bodies really are.
    sweep,
    # A body is judged for unrolling without its second counter.
    merge_carries,
    Pass("remove-pivot-loops", pivot_loops.remove_pivot_loops),
    tuned("unroll-loops", unrolling.unroll_loops, guesses=True),
    remove_conditionals,
    Pass("sink-invariant-broadcasts", broadcasts.sink_invariant_broadcasts),
    sweep,
    # Unrolling may have made more selectors constant.
    remove_conditionals,
    sweep,
    # These leave each trip of a loop with only the elements that it changes.
    tuned("select-within-updates", selects.select_within_updates),
    Pass("pass-totals-in", inner_sums.pass_totals_in),
    tuned("add-patches", sparse_sums.add_patches),
    Pass("skip-adding-zeros", negative_zeros.skip_adding_zeros),
    # After those, which would rather add such a scatter in place.
    tuned("select-instead-of-scattering", one_hot_scatters.select_instead_of_scattering),
    sweep,
    # These count uses, so they follow a sweep. The first may swap the operands of a dot.
    Pass("fold-result-transposes", transposed_products.fold_result_transposes),
    tuned("select-instead-of-sorting", partial_sorts.select_instead_of_sorting),
    # No sweep may come between these two: it would fold the new transposes back into their dots.
    tuned("arrange-invariant-matrices", dots.arrange_invariant_matrices, guesses=True),
    tuned("hoist-invariants", hoisting.hoist_invariants, guesses=True),
    sweep,
    # Hoisted values may be equal, and what they were made from, like a sunk constant, may be dead.
    merge_carries,
    Pass("remove-dead-results", dead_results.remove_dead_results),
    # Late, since uninitialised stacks are never equal, and so cannot be merged.
    Pass("leave-stacks-unfilled", stacks.leave_stacks_unfilled),
  ]
