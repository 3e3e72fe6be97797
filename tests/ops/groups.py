"""All the cases, by group."""

import functools

import numpy as np

from hlox.tests.ops import composite_cases
from hlox.tests.ops import conversion_cases
from hlox.tests.ops import elementwise_cases
from hlox.tests.ops import linear_cases
from hlox.tests.ops import movement_cases
from hlox.tests.ops import reduction_cases
from hlox.tests.ops import structure_cases

GROUPS = {
  **composite_cases.GROUPS,
  **conversion_cases.GROUPS,
  **elementwise_cases.GROUPS,
  **linear_cases.GROUPS,
  **movement_cases.GROUPS,
  **reduction_cases.GROUPS,
  **structure_cases.GROUPS,
}


@functools.cache
def cases_of(group):
  with np.errstate(all="ignore"):
    return list(GROUPS[group]())
