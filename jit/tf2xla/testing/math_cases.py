"""Cases of elementwise ops, reductions and products."""

from collections.abc import Iterator

import numpy as np

from hlox.framework.core.defs import DataType as T
from hlox.jit.tf2xla.testing.case import Case
from hlox.jit.tf2xla.testing.case import case
from hlox.jit.tf2xla.testing.case import floats
from hlox.jit.tf2xla.testing.case import INF
from hlox.jit.tf2xla.testing.case import integers
from hlox.jit.tf2xla.testing.case import NAN
from hlox.jit.tf2xla.testing.case import of
from hlox.jit.tf2xla.testing.case import positive

_EDGES = [0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 1.5, 2.5, -2.5, 1e-4, 6.0, 7.0, -9.0, 30.0, -120.0]
_SPECIAL = [*_EDGES, INF, -INF, NAN]
_COMPLEX = of(T.COMPLEX64, floats(4) + 1j * positive(4, seed=1))


def unary() -> Iterator[Case]:
  for op in [
    "Neg",
    "Abs",
    "Square",
    "Sqrt",
    "Rsqrt",
    "Reciprocal",
    "Inv",
    "Exp",
    "Expm1",
    "Log",
    "Log1p",
    "Sin",
    "Cos",
    "Tan",
    "Tanh",
    "Asin",
    "Acos",
    "Atan",
    "Sinh",
    "Cosh",
    "Asinh",
    "Acosh",
    "Atanh",
    "Erf",
    "Erfc",
    "Erfinv",
    "Floor",
    "Ceil",
    "Round",
    "Rint",
    "IsNan",
    "IsInf",
    "IsFinite",
    "Sign",
    "Sigmoid",
    "Relu",
    "Relu6",
    "LeakyRelu",
    "Elu",
    "Selu",
    "Softplus",
    "Softsign",
  ]:
    yield case(op, _SPECIAL)
  for op in [
    "Abs",
    "Exp",
    "Log1p",
    "Tanh",
    "Erfc",
    "Rsqrt",
    "Sigmoid",
    "Softplus",
    "Selu",
    "Round",
  ]:
    yield from (case(op, of(t, floats(6))) for t in (T.FLOAT64, T.FLOAT16, T.BFLOAT16))
  for op in ["Neg", "Abs", "Sign", "Square", "Round", "Relu", "Relu6", "Invert"]:
    yield case(op, [-(2**31), -7, 0, 3, 9, 2**31 - 1])
  for op in ["Neg", "Exp", "Square", "Reciprocal", "Sign", "Conj", "Real", "Imag", "ComplexAbs"]:
    yield case(op, _COMPLEX)
  yield from (case(op, positive(6) * 3) for op in ("Lgamma", "Digamma"))
  yield case("Erfc", np.arange(-8, 19, dtype=np.float32) / 2)
  yield case("LeakyRelu", floats(5), alpha=1.5)
  yield case("LogicalNot", [True, False])
  yield case("Tanh", floats(0, 3))


def binary() -> Iterator[Case]:
  column, row = of(T.FLOAT32, [[-7.5], [0], [2], [INF], [NAN]]), [-2.0, 0.0, 3.0, 0.5, NAN]
  shared = [
    "Add",
    "AddV2",
    "Sub",
    "Mul",
    "Div",
    "FloorDiv",
    "FloorMod",
    "TruncateDiv",
    "Mod",
    "TruncateMod",
    "Maximum",
    "Minimum",
    "SquaredDifference",
    "Equal",
    "NotEqual",
    "Less",
    "LessEqual",
    "Greater",
    "GreaterEqual",
  ]
  for op in shared + [
    "RealDiv",
    "DivNoNan",
    "MulNoNan",
    "Xdivy",
    "Xlogy",
    "Xlog1py",
    "Pow",
    "Atan2",
  ]:
    yield case(op, column, row)
  for op in [*shared, "BitwiseAnd", "BitwiseOr", "BitwiseXor", "LeftShift", "RightShift"]:
    yield case(op, [[-7], [0], [6], [2**31 - 1]], [-2, 3, 40])
  for op in ["AddV2", "Mul", "FloorDiv", "FloorMod", "Maximum", "Less", "RightShift"]:
    yield from (case(op, of(t, [200, 7, -9]), of(t, 100)) for t in (T.UINT8, T.INT8, T.INT64))
  yield from (case(op, _COMPLEX, _COMPLEX[::-1]) for op in ("Mul", "RealDiv", "SquaredDifference"))
  yield from (case(op, [[True], [False]], [True, False]) for op in ("LogicalAnd", "LogicalOr"))
  yield case("Pow", [[-3], [0], [2]], [0, 1, 5])
  yield case("Pow", [2], [-1], fails=True)
  yield case("FloorDiv", [1, 2], 0, fails=True)
  yield case("AddV2", floats(2, 1, 3), floats(0, 1))
  yield case("AddV2", floats(2), floats(3), fails=True)
  yield case("NotEqual", floats(2), floats(3), incompatible_shape_error=False)
  yield case("Complex", floats(3), 2.0)
  yield case("AddN", floats(3), floats(3, seed=1), floats(3, seed=2))
  yield case("ClipByValue", _SPECIAL, -1.0, 2.0)
  yield case("ClipByValue", integers(4), [0, 1, 2, 3], [3, 3, 3, 3])
  for condition in True, [True, False], floats(2, 3) > 0:
    yield case("Select", condition, floats(2, 3), floats(2, 3, seed=1))
  yield case("SelectV2", [[True], [False]], floats(3), 0.0)


def conversions() -> Iterator[Case]:
  for target in T.INT32, T.INT8, T.BOOL, T.FLOAT16, T.BFLOAT16, T.FLOAT64, T.COMPLEX64:
    yield case("Cast", [-2.7, -0.0, 0.4, 1.00585, 99.9], DstT=target)
  yield from (case("Cast", [-300, 0, 257], DstT=t) for t in (T.UINT8, T.INT64, T.BOOL, T.FLOAT32))
  yield case("Cast", [NAN, INF], DstT=T.BOOL)
  yield case("Cast", [True, False], DstT=T.FLOAT32)
  yield case("Cast", _COMPLEX, DstT=T.FLOAT32)
  yield case("Cast", [1.00585, -1.007, NAN], DstT=T.BFLOAT16, Truncate=True)
  yield from (case("Bitcast", floats(3, 2), type=t) for t in (T.INT32, T.UINT8, T.INT64))


def gradients() -> Iterator[Case]:
  dy = floats(len(_EDGES))
  for op in ["Relu", "Relu6", "LeakyRelu", "Elu", "Selu", "Softplus", "Softsign"]:
    yield case(f"{op}Grad", dy, _EDGES)
  for op in ["Tanh", "Sigmoid", "Sqrt", "Rsqrt", "Reciprocal", "Inv"]:
    yield case(f"{op}Grad", positive(len(_EDGES)), dy)


def reductions() -> Iterator[Case]:
  for op in ["Sum", "Mean", "Prod", "Max", "Min"]:
    yield case(op, floats(2, 3, 4), [0, -1])
    yield case(op, floats(2, 3, 4), np.int64(1), keep_dims=True)
    yield case(op, integers(3, 4), 1)
    yield case(op, floats(2, 0), [1])
    yield case(op, floats(3), of(T.INT32, []))
    yield case(op, [[1.0, NAN], [INF, 2.0]], 1)
    yield case(op, of(T.FLOAT16, floats(2, 3)), 1)
  yield case("Mean", of(T.INT8, [100, 100, 101]), 0)
  yield case("Sum", floats(3), 1, fails=True)
  for op in "All", "Any":
    yield case(op, [[True, True], [True, False], [False, False]], -1, keep_dims=True)
    yield case(op, floats(0) > 0, 0)
  for op in "ArgMax", "ArgMin":
    yield case(op, integers(3, 40, low=0, high=4), -1)
    yield case(op, floats(4, 3, 2), 0, output_type=T.INT32)
    yield case(op, [[1, NAN, 2, 0], [NAN, 1, 2, 0], [NAN] * 4, [-INF] * 4, [0, INF, INF, -INF]], 1)
    yield case(op, [False, True, True, False], 0)
    yield case(op, floats(2, 0), 1, fails=True)
  for op in "Cumsum", "Cumprod":
    for exclusive, reverse in np.ndindex(2, 2):
      yield case(op, floats(2, 5), -1, exclusive=bool(exclusive), reverse=bool(reverse))
    yield case(op, integers(4, 2), 0)
    yield case(op, floats(0, 2), 0, exclusive=True)
  yield from (case("TopKV2", integers(2, 9, low=0, high=4), k) for k in (0, 1, 4))
  yield case("TopKV2", floats(7), 7, index_type=T.INT64)
  yield case("TopKV2", floats(3), 4, fails=True)


def products() -> Iterator[Case]:
  for a, b in np.ndindex(2, 2):
    x, y = floats(*(2, 3)[:: 1 - 2 * a]), floats(*(3, 4)[:: 1 - 2 * b])
    yield case("MatMul", x, y, transpose_a=bool(a), transpose_b=bool(b))
    yield case("BatchMatMul", [x, -x], [y, y], adj_x=bool(a), adj_y=bool(b))
  yield from (
    case("MatMul", of(t, integers(2, 3)), of(t, integers(3, 2))) for t in (T.INT32, T.FLOAT64)
  )
  yield case("MatMul", floats(2, 0), floats(0, 3))
  yield case("MatMul", floats(2, 3), floats(2, 3), fails=True)
  yield case("BatchMatMulV2", floats(2, 1, 2, 3), floats(3, 3, 2))
  yield case("BatchMatMulV2", floats(2, 2, 3), floats(4, 3), adj_y=True)
  yield case("BatchMatMulV2", floats(2, 3), floats(2, 3, 2))
  yield case("BatchMatMulV2", _COMPLEX.reshape(1, 2, 2), _COMPLEX.reshape(2, 2), adj_x=True)
  yield case("BatchMatMulV3", floats(2, 2, 3), floats(1, 3, 2), Tout=T.FLOAT32)
  yield case("BatchMatMulV3", *[of(T.INT8, integers(1, 3, 3) * 9)] * 2, Tout=T.INT32)
  for equation, *shapes in (
    ("ab,bc->ca", (2, 3), (3, 4)),
    ("aecd,abcd->acbe", (2, 3, 2, 4), (2, 2, 2, 4)),
    ("acbe,aecd->abcd", (2, 2, 3, 4), (2, 4, 2, 2)),
    ("...ab,...b->...a", (2, 1, 2, 3), (3, 3)),
    ("ab,cd->ad", (2, 3), (4, 2)),
    ("a,a->", (3,), (3,)),
    ("aab,b->a", (3, 3, 2), (2,)),
    ("a...b->b...", (2, 3, 2)),
    ("ii->", (3, 3)),
    ("i->ii", (3,)),
  ):
    yield case("Einsum", *(floats(*dims) for dims in shapes), equation=equation)
  yield case("Einsum", floats(2, 3), floats(2, 3), equation="ab,bc->ac", fails=True)
