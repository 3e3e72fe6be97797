"""Importing this declares every built-in op, with its lowering and its shape rule."""

from hlox.jit.tf2xla.lowerings import activations
from hlox.jit.tf2xla.lowerings import arithmetic
from hlox.jit.tf2xla.lowerings import blocks
from hlox.jit.tf2xla.lowerings import colors
from hlox.jit.tf2xla.lowerings import control_flow
from hlox.jit.tf2xla.lowerings import convolutions
from hlox.jit.tf2xla.lowerings import fourier
from hlox.jit.tf2xla.lowerings import host
from hlox.jit.tf2xla.lowerings import host_text
from hlox.jit.tf2xla.lowerings import images
from hlox.jit.tf2xla.lowerings import indexing
from hlox.jit.tf2xla.lowerings import lists
from hlox.jit.tf2xla.lowerings import matrices
from hlox.jit.tf2xla.lowerings import normalization
from hlox.jit.tf2xla.lowerings import pooling
from hlox.jit.tf2xla.lowerings import products
from hlox.jit.tf2xla.lowerings import quantization
from hlox.jit.tf2xla.lowerings import random_numbers
from hlox.jit.tf2xla.lowerings import reductions
from hlox.jit.tf2xla.lowerings import searching
from hlox.jit.tf2xla.lowerings import segments
from hlox.jit.tf2xla.lowerings import shapes
from hlox.jit.tf2xla.lowerings import sharding
from hlox.jit.tf2xla.lowerings import slicing
from hlox.jit.tf2xla.lowerings import solvers
from hlox.jit.tf2xla.lowerings import special
from hlox.jit.tf2xla.lowerings import structure
from hlox.jit.tf2xla.lowerings import variables
from hlox.jit.tf2xla.shape_rules import arrays
from hlox.jit.tf2xla.shape_rules import networks
from hlox.jit.tf2xla.shape_rules import numeric

FAMILIES = (
  activations,
  arithmetic,
  blocks,
  colors,
  control_flow,
  convolutions,
  fourier,
  host,
  host_text,
  images,
  indexing,
  lists,
  matrices,
  normalization,
  pooling,
  products,
  quantization,
  random_numbers,
  reductions,
  searching,
  segments,
  shapes,
  sharding,
  slicing,
  solvers,
  special,
  structure,
  variables,
)
SHAPE_RULES = (arrays, networks, numeric)
