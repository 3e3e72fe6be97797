"""Every case, in groups that are each small enough to compile as one module."""

from hlox.jit.tf2xla.testing import array_cases
from hlox.jit.tf2xla.testing import edge_cases
from hlox.jit.tf2xla.testing import math_cases
from hlox.jit.tf2xla.testing import network_cases
from hlox.jit.tf2xla.testing import numeric_cases
from hlox.jit.tf2xla.testing import state_cases

GROUPS = {
  group.__name__: group
  for group in (
    math_cases.unary,
    math_cases.binary,
    math_cases.conversions,
    math_cases.gradients,
    math_cases.reductions,
    math_cases.products,
    array_cases.shapes,
    array_cases.slices,
    array_cases.indexing,
    array_cases.counting,
    array_cases.matrices,
    network_cases.convolutions,
    network_cases.pooling,
    network_cases.normalization,
    network_cases.losses,
    network_cases.resizing,
    network_cases.resampling,
    network_cases.colors,
    numeric_cases.random_numbers,
    numeric_cases.transforms,
    numeric_cases.solvers,
    numeric_cases.special,
    numeric_cases.rarer_functions,
    state_cases.variables,
    state_cases.control_flow,
    edge_cases.poles,
    edge_cases.ties_and_levels,
    edge_cases.odd_types,
    edge_cases.refusals,
  )
}
