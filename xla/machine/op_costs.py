"""About how many instructions each elementwise op becomes."""

from hlox.xla.hlo import element_type as et

# For f32 and f64, in instructions. A division or root counts for the time that it takes.
_FLOAT_COSTS = {
  "acos": (24, 36),
  "acosh": (44, 60),
  "asin": (22, 34),
  "asinh": (50, 70),
  "atan2": (32, 48),
  "atanh": (36, 48),
  "cbrt": (55, 70),
  "clamp": (4, 4),
  "cosh": (20, 26),
  "cosine": (21, 28),
  "divide": (5, 8),
  "erf": (18, 34),
  "exp2": (12, 15),
  "exponential": (12, 15),
  "exponential-minus-one": (20, 26),
  "log": (14, 20),
  "log-plus-one": (24, 32),
  "log2": (14, 20),
  "maximum": (3, 3),
  "minimum": (3, 3),
  "power": (70, 80),
  "reduce-precision": (10, 10),
  "remainder": (20, 24),
  "round-nearest-afz": (3, 3),
  "rsqrt": (6, 9),
  "sign": (4, 4),
  "sine": (21, 28),
  "sinh": (26, 36),
  "sqrt": (6, 12),
  "tan": (24, 36),
  "tanh": (20, 28),
}
_INTEGER_COSTS = {"divide": 30, "mulhi": 6, "power": 60, "remainder": 30}


def cost(opcode: str, element_type: et.ElementType) -> int:
  """About how many instructions the op takes for each vector."""
  if not element_type.is_float:
    return _INTEGER_COSTS.get(opcode, 1)
  count = _FLOAT_COSTS.get(opcode, (1, 1))[element_type is et.F64]
  if element_type.bits >= 32 or opcode == "select":
    return count
  return count + (3 if element_type is et.F16 else 8 if element_type is et.BF16 else 30)


def gpu_cost(opcode: str, element_type: et.ElementType) -> int:
  """A GPU converts to and from bf16 as quickly as f16."""
  return cost(opcode, et.F16 if element_type is et.BF16 else element_type)
