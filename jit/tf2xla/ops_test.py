"""Checks each op against TensorFlow's stored outputs. testing/record.py regenerates them."""

import contextlib
import functools

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.framework.core import op_defs
from hlox.jit.tf2xla import analysis
from hlox.jit.tf2xla import compiler
from hlox.jit.tf2xla import context
from hlox.jit.tf2xla import fallback
from hlox.jit.tf2xla import partial_shapes
from hlox.jit.tf2xla import shape_inference
from hlox.jit.tf2xla.compiler import Kind
from hlox.jit.tf2xla.testing import case as case_lib
from hlox.jit.tf2xla.testing import cases
from hlox.jit.tf2xla.testing import static_shapes
from hlox.xla.hlo import emitter
from hlox.xla.hlo import ir
from hlox.xla.hlo import verifier
from hlox.xla.hlo.formats import proto
from hlox.xla.interpreter import evaluator
from hlox.xla.python import xla_client

# Relative and absolute. Integers and booleans must be equal.
_TOLERANCES = {
  "float64": (1e-13, 0),
  "float32": (1e-5, 1e-6),
  "complex64": (1e-5, 1e-6),
  "float16": (2e-3, 2e-3),
  "bfloat16": (2e-2, 0),
}
# The ops that graphs may rely on, beside those that only the host runs.
_PROMISED = [
  "PlaceholderWithDefault",
  "Const",
  "Identity",
  "IdentityN",
  "NoOp",
  "StopGradient",
  "If",
  "StatelessIf",
  "While",
  "StatelessWhile",
  "PartitionedCall",
  "StatefulPartitionedCall",
  "TensorListFromTensor",
  "TensorListGetItem",
  "TensorListLength",
  "TensorListReserve",
  "TensorListSetItem",
  "TensorListStack",
  "ReadVariableOp",
  "AssignVariableOp",
  "AssignAddVariableOp",
  "AssignSubVariableOp",
  "ResourceGather",
  "ResourceApplyGradientDescent",
  "ResourceApplyAdagrad",
  "RandomUniform",
  "RandomStandardNormal",
  "Add",
  "AddV2",
  "AddN",
  "Sub",
  "Mul",
  "RealDiv",
  "DivNoNan",
  "FloorDiv",
  "FloorMod",
  "Pow",
  "Maximum",
  "Minimum",
  "SquaredDifference",
  "Neg",
  "Abs",
  "Sign",
  "Square",
  "Sqrt",
  "Rsqrt",
  "Reciprocal",
  "Exp",
  "Expm1",
  "Log",
  "Log1p",
  "Sin",
  "Cos",
  "Tanh",
  "Erf",
  "Erfc",
  "Floor",
  "Ceil",
  "Round",
  "ClipByValue",
  "Cast",
  "Equal",
  "NotEqual",
  "Less",
  "LessEqual",
  "Greater",
  "GreaterEqual",
  "LogicalAnd",
  "LogicalOr",
  "LogicalNot",
  "IsNan",
  "IsFinite",
  "Select",
  "SelectV2",
  "Sum",
  "Mean",
  "Prod",
  "Max",
  "Min",
  "All",
  "Any",
  "ArgMax",
  "ArgMin",
  "Cumsum",
  "TopKV2",
  "UnsortedSegmentSum",
  "Shape",
  "ShapeN",
  "Size",
  "Rank",
  "Reshape",
  "Squeeze",
  "ExpandDims",
  "Transpose",
  "BroadcastTo",
  "Tile",
  "ConcatV2",
  "Pack",
  "Unpack",
  "Split",
  "SplitV",
  "Slice",
  "StridedSlice",
  "Pad",
  "PadV2",
  "MirrorPad",
  "ReverseV2",
  "Fill",
  "Range",
  "ZerosLike",
  "OnesLike",
  "OneHot",
  "GatherV2",
  "GatherNd",
  "ScatterNd",
  "MatrixBandPart",
  "SpaceToBatchND",
  "BatchToSpaceND",
  "DepthToSpace",
  "SpaceToDepth",
  "MatMul",
  "BatchMatMul",
  "BatchMatMulV2",
  "BatchMatMulV3",
  "Einsum",
  "BiasAdd",
  "Conv2D",
  "Conv3D",
  "Conv2DBackpropInput",
  "Conv2DBackpropFilter",
  "DepthwiseConv2dNative",
  "MaxPool",
  "AvgPool",
  "FusedBatchNorm",
  "FusedBatchNormV3",
  "Relu",
  "Relu6",
  "LeakyRelu",
  "Elu",
  "Selu",
  "Sigmoid",
  "Softplus",
  "Softsign",
  "Softmax",
  "LogSoftmax",
  "SoftmaxCrossEntropyWithLogits",
  "SparseSoftmaxCrossEntropyWithLogits",
  "L2Loss",
  "ResizeBilinear",
  "ResizeNearestNeighbor",
]
# In tests/framework/edge_graphs_test.py and tests/jit/varying_sizes_test.py.
_INTERNAL = {op for op in context.LOWERINGS if op.startswith("_")}
_LEGACY = {"TensorListScatterIntoExistingList"}  # In tests/framework/lowered_graphs_test.py.
_SHARDING = {"XlaSharding", "XlaSpmdFullToShardShape", "XlaSpmdShardToFullShape"}  # In tests/jit.
_RANDOM = {op for op, x in context.LOWERINGS.items() if "seed2" in x.op_def.attrs}  # fallback_test.

_stored = functools.cache(case_lib.load)
_group = functools.cache(lambda name: list(cases.GROUPS[name]()))
_each_group = parameterized.named_parameters((name, name) for name in cases.GROUPS)


def _compile(case, **options):
  """Passes as constants only the arguments that must be."""
  constants = set(analysis.Analysis(case.library).constant_arguments(case.function))
  arguments = []
  for number, x in enumerate(case.inputs):
    kind = Kind.CONSTANT if number in constants else Kind.ARRAY
    kind, x = (Kind.VARIABLE, x.value) if isinstance(x, case_lib.Var) else (kind, x)
    arguments.append(compiler.Argument(kind, op_defs.data_type(x.dtype), x.shape, x))
  compilation = compiler.compile_function(case.function, case.library, arguments, **options)
  return compilation, [case_lib.array_of(case.inputs[number]) for number in compilation.parameters]


def _outputs(case, compilation, leaves):
  results = [
    r.value if r.kind == Kind.CONSTANT else leaves[r.position] for r in compilation.results
  ]
  final = {i: x.value for i, x in enumerate(case.inputs) if isinstance(x, case_lib.Var)}
  final.update({update.argument: leaves[update.position] for update in compilation.updates})
  return [*results, *final.values()]


class OpsTest(parameterized.TestCase):
  def expected(self, case):
    self.assertTrue(case.key() in _stored(), "the case has changed: run testing/record.py")
    return _stored()[case.key()]

  def check(self, case, outputs):
    for got, want in zip(outputs, self.expected(case), strict=True):
      self.assertEqual((got.dtype, got.shape), (want.dtype, want.shape))
      if want.dtype.name in _TOLERANCES:
        wide = np.complex128 if want.dtype.kind == "c" else np.float64
        tolerances = _TOLERANCES[want.dtype.name]
        np.testing.assert_allclose(got.astype(wide), want.astype(wide), *tolerances)
      else:
        np.testing.assert_array_equal(got, want)

  def test_every_op_has_a_case(self):
    every = [case for name in cases.GROUPS for case in _group(name) if not case.fails]
    tested = {node.op for case in every for f in case.library.values() for node in f.nodes}
    self.assertEmpty(set(_PROMISED) - set(context.LOWERINGS))
    self.assertEmpty(set(context.LOWERINGS) - tested - _RANDOM - _SHARDING - _LEGACY - _INTERNAL)

  @_each_group
  def test_uncompiled(self, name):
    for case in _group(name):
      with self.subTest(case.key()):
        node = case.only_node()
        if node is None:
          compilation, arguments = _compile(case)
          leaves = evaluator.evaluate(compilation.module.entry, arguments)
          self.check(case, _outputs(case, compilation, leaves))
          continue
        inputs = [fallback.Variable(*x) if isinstance(x, case_lib.Var) else x for x in case.inputs]
        if case.fails:
          self.assertEmpty(self.expected(case))
          with self.assertRaisesRegex(op_defs.OpError, f"node '{node.name}' \\({node.op}\\)"):
            fallback.run(node, inputs, case.library)
        else:
          outputs = fallback.run(node, inputs, case.library)
          self.check(case, outputs + [x.value for x in inputs if isinstance(x, fallback.Variable)])

  @_each_group
  def test_compiled(self, name):
    e, compiled, arguments, calls = emitter.Emitter(name), [], [], []
    for case in _group(name):
      if not case.fails:
        with self.subTest(case.key()):
          compilation, own = _compile(case)
          verifier.verify(compilation.module)
          entry = compilation.module.entry
          calls.append(
            e.op("call", *(e.parameter(p.shape) for p in entry.parameters), to_apply=entry)
          )
          compiled.append((case, compilation))
          arguments += own
    root = e.tuple_of([leaf for call in calls for leaf in e.elements(call)])
    client = xla_client.get_local_backend("cpu")
    program = xla_client.XlaComputation(proto.to_proto_bytes(ir.Module(name, e.finish(root))))
    buffers = client.compile(program).execute([client.buffer_from_pyval(x) for x in arguments])
    leaves = map(np.asarray, buffers)
    for (case, compilation), call in zip(compiled, calls, strict=True):
      own = [next(leaves) for _ in call.shape.elements]
      with self.subTest(case.key()):
        self.check(case, _outputs(case, compilation, own))

  @_each_group
  def test_checked_code_refuses_what_tensorflow_does(self, name):
    for case in filter(case_lib.Case.only_node, _group(name)):
      with self.subTest(case.key()):
        expectation = self.assertRaises(op_defs.OpError) if case.fails else contextlib.nullcontext()
        with expectation:
          compilation, arguments = _compile(case, checked=True)
          leaves = evaluator.evaluate(compilation.module.entry, arguments)
          if compilation.status_position >= 0 and leaves[compilation.status_position][0]:
            raise op_defs.OpError("a check failed")
        if not case.fails:
          self.check(case, _outputs(case, compilation, leaves))

  def test_an_op_without_a_rule_has_a_shape_for_an_unknown_batch(self):
    by_lowering = {
      name for name, x in op_defs.OPS.items() if x.shape_function is shape_inference.infer
    }
    lacking, tried = by_lowering - set(partial_shapes.RULES), set()
    for case in (case for name in cases.GROUPS for case in _group(name) if not case.fails):
      if (node := case.only_node()) and node.op in lacking and node.output_types:
        tried.add(node.op)
        if all(x.dims is not None for x in static_shapes.for_an_unknown_batch(case)):
          lacking.remove(node.op)
    self.assertEmpty(lacking & tried)

  @_each_group
  def test_inferred_shapes_never_contradict_the_outputs(self, name):
    rng = np.random.default_rng(0)
    for case in _group(name):
      if not case.fails:
        with self.subTest(case.key()):
          self.assertEqual(static_shapes.contradiction(case, self.expected(case), rng), "")


if __name__ == "__main__":
  absltest.main()
