"""Importing this declares every built-in op, with its lowering."""

from hlox.jit.tf2xla.lowerings import activations
from hlox.jit.tf2xla.lowerings import arithmetic
from hlox.jit.tf2xla.lowerings import blocks
from hlox.jit.tf2xla.lowerings import control_flow
from hlox.jit.tf2xla.lowerings import convolutions
from hlox.jit.tf2xla.lowerings import images
from hlox.jit.tf2xla.lowerings import indexing
from hlox.jit.tf2xla.lowerings import lists
from hlox.jit.tf2xla.lowerings import matrices
from hlox.jit.tf2xla.lowerings import normalization
from hlox.jit.tf2xla.lowerings import pooling
from hlox.jit.tf2xla.lowerings import products
from hlox.jit.tf2xla.lowerings import reductions
from hlox.jit.tf2xla.lowerings import searching
from hlox.jit.tf2xla.lowerings import shapes
from hlox.jit.tf2xla.lowerings import sharding
from hlox.jit.tf2xla.lowerings import slicing
from hlox.jit.tf2xla.lowerings import special
from hlox.jit.tf2xla.lowerings import structure
from hlox.jit.tf2xla.lowerings import variables

FAMILIES = (
  activations,
  arithmetic,
  blocks,
  control_flow,
  convolutions,
  images,
  indexing,
  lists,
  matrices,
  normalization,
  pooling,
  products,
  reductions,
  searching,
  shapes,
  sharding,
  slicing,
  special,
  structure,
  variables,
)
