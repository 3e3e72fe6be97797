"""Chooses which family of kernels in xla/kernels/lapack runs a decomposition or a solve.

small:  Plain loops, for tiny matrices.
lanes:  A matrix in each lane of a vector, for batches of small real ones.
strips: A row or a right-hand side in each lane, for large real triangles.
vector: Vectors along the rows of a real triangle, for one right-hand side.
lapack: The rest. It alone needs OpenBLAS, which takes a while to load.
"""

from hlox.xla.hlo import sizes
from hlox.xla.kernels.records import lapack as records
from hlox.xla.kernels.records.lapack import Matrices
from hlox.xla.machine.tuning.decompositions import Decompositions

_REAL = (records.MatrixType.F32, records.MatrixType.F64)


def choose(function: str, a: Matrices, tuning: Decompositions) -> str:
  if sizes.any_symbolic((a.m, a.n)):
    return "lapack"
  area = a.m * a.n
  has_vector_code = a.type in _REAL and area > 0
  fits_lanes = has_vector_code and area <= tuning.lane_area and max(a.m, a.n) <= tuning.lane_side
  fills_lanes = fits_lanes and a.batch >= tuning.lane_batch
  if isinstance(a.flags, records.SolveFlags):
    order, sides = (a.m, a.n) if a.flags.left else (a.n, a.m)
    products = order * area
    if fills_lanes and order**2 <= tuning.lane_area and products <= tuning.lane_solve_products:
      return "lanes"
    if products <= tuning.plain_solve_products:
      return "small"
    if has_vector_code and sides == 1:
      return "vector"
    return "strips" if has_vector_code and sides >= tuning.strip_sides else "lapack"
  if function in ("eigh", "eigvalsh", "svd"):
    return "lanes" if fits_lanes and _iterates_in_lanes(function, a, tuning) else "lapack"
  if fills_lanes and function in ("cholesky", "householder_product", "lu", "qr"):
    return "lanes"
  if function == "cholesky":
    if a.n <= tuning.plain_cholesky_order:
      return "small"
    return "strips" if has_vector_code else "lapack"
  return "small" if function == "lu" and area <= tuning.plain_lu_area else "lapack"


def _iterates_in_lanes(function: str, a: Matrices, tuning: Decompositions) -> bool:
  short, long = sorted((a.m, a.n))
  has_vectors = function == "eigh"
  if isinstance(a.flags, records.SvdFlags) and a.flags.compute_uv:
    has_vectors = True
    if a.flags.full_matrices and long**2 > tuning.lane_area:
      return False
  if short > records.MAX_LANE_ORDER or (has_vectors and short > tuning.lane_vectors_order):
    return False
  lone_area = tuning.lone_vectors_area if has_vectors else tuning.lone_values_area
  return a.batch > 1 or short * long <= lone_area
