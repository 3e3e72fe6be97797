"""The operations that add to an XlaBuilder, under the names and keywords of XLA's client."""

# ruff: noqa: F403
from hlox.xla.client.operations.collective import *
from hlox.xla.client.operations.elementwise import *
from hlox.xla.client.operations.linear import *
from hlox.xla.client.operations.movement import *
from hlox.xla.client.operations.reduction import *
from hlox.xla.client.operations.special import *
from hlox.xla.client.operations.structure import *
