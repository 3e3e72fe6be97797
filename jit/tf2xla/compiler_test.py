from absl.testing import absltest
import numpy as np

from hlox.framework.core.defs import DataType
from hlox.framework.core.defs import FunctionName
from hlox.framework.core.op_defs import OpError
from hlox.jit.tf2xla import compiler
from hlox.jit.tf2xla.compiler import Argument
from hlox.jit.tf2xla.compiler import Kind
from hlox.jit.tf2xla.testing import functions
from hlox.xla.hlo import verifier
from hlox.xla.hlo.attributes import Alias
from hlox.xla.interpreter import evaluator

F32, S32 = DataType.FLOAT32, DataType.INT32
VECTOR = Argument(Kind.ARRAY, F32, (2,))
VARIABLE = Argument(Kind.VARIABLE, F32, (2,))
COUNT = Argument(Kind.ARRAY, S32, ())
X = np.array([1, 2], np.float32)
_HANDLES = {Kind.VARIABLE: DataType.RESOURCE, Kind.LIST: DataType.VARIANT}


def _compile(body, *arguments):
  library = {}
  function = functions.function(body, [_HANDLES.get(a.kind, a.dtype) for a in arguments], library)
  compilation = compiler.compile_function(function, library, arguments)
  verifier.verify(compilation.module)
  return compilation


def _run(compilation, *arrays):
  return [x.tolist() for x in evaluator.evaluate(compilation.module.entry, arrays)]


def _positive(g, i, *_):
  return g.Greater(i, 0)


class CompilerTest(absltest.TestCase):
  def test_constants_take_no_parameter_and_shapes_come_back_as_constants(self):
    def body(g, dims, x):
      y = g.Reshape(x, g.Mul(dims, g.Size(x)))
      return y, g.Shape(y)

    dims = Argument(Kind.CONSTANT, S32, (1,), np.array([1], np.int32))
    compilation = _compile(body, dims, Argument(Kind.ARRAY, F32, (2, 3)))
    self.assertEqual(compilation.parameters, (1,))
    array, shape = compilation.results
    self.assertEqual(array, compiler.Result(Kind.ARRAY, F32, (6,), 0))
    self.assertEqual((shape.kind, shape.value.tolist()), (Kind.CONSTANT, [6]))

  def test_only_written_variables_are_updated_and_in_place(self):
    def body(g, read, written):
      before = g.ReadVariableOp(written, dtype=F32)
      g.AssignAddVariableOp(written, g.ReadVariableOp(read, dtype=F32))
      return before, g.Identity(written)

    compilation = _compile(body, VARIABLE, VARIABLE)
    self.assertEqual(compilation.updates, (compiler.Update(1, 1, F32, (2,), True),))
    self.assertEqual(compilation.module.aliases, (Alias((1,), 1),))
    self.assertEqual(compilation.results[1][::3], (Kind.VARIABLE, 1))
    self.assertEqual(_run(compilation, X, X * 10), [[10, 20], [11, 22]])

  def test_a_first_or_reshaping_assignment_has_no_alias(self):
    for old in None, (3,):
      compilation = _compile(
        lambda g, v, x: g.AssignVariableOp(v, x), VARIABLE._replace(dims=old), VECTOR
      )
      self.assertEqual(compilation.updates, (compiler.Update(0, 0, F32, (2,), False),))
      self.assertEmpty(compilation.module.aliases)

  def test_one_variable_passed_twice_through_a_loop(self):
    def step(g, i, a, b):
      g.AssignAddVariableOp(a, g.ReadVariableOp(b, dtype=F32))
      return g.Sub(i, 1), a, b

    def body(g, count, a, b):
      g.While(count, a, b, cond=_positive, body=step)
      return g.ReadVariableOp(b, dtype=F32)

    compilation = _compile(body, COUNT, VARIABLE, VARIABLE._replace(same_as=1))
    self.assertEqual(compilation.parameters, (0, 1))
    self.assertEqual(_run(compilation, np.int32(3), X), [[8, 16], [8, 16]])

  def test_lists_cross_the_boundary_stacked(self):
    compilation = _compile(
      lambda g, items, x: g.TensorListSetItem(items, 1, x), Argument(Kind.LIST, F32, (2, 2)), VECTOR
    )
    self.assertEqual(compilation.results, (compiler.Result(Kind.LIST, F32, (2, 2), 0),))
    self.assertEqual(_run(compilation, np.zeros((2, 2), np.float32), X), [[[0, 0], [1, 2]]])

  def test_a_known_condition_compiles_only_its_branch(self):
    def body(g, x):
      return g.If(
        g.Equal(g.Size(x), 2),
        x,
        then_branch=lambda g, x: g.Neg(x),
        else_branch=lambda g, x: g.Reshape(x, [3]),
      )

    self.assertEqual(_run(_compile(body, VECTOR), X), [[-1, -2]])

  def test_instructions_name_their_nodes(self):
    module = _compile(lambda g, x: g.PartitionedCall(x, f=lambda g, x: g.Tanh(x)), VECTOR).module
    (tanh,) = [i for i in module.entry.instructions if i.opcode == "tanh"]
    self.assertEqual(tanh.metadata[:2], ("Tanh", "partitionedcall_1/tanh_1"))

  def test_a_long_chain_of_constants_needs_no_recursion(self):
    def body(g, x):
      size = g.Shape(x)
      for _ in range(2000):
        size = g.Neg(size)
      return g.Fill(size, 3.0)

    self.assertEqual(_run(_compile(body, VECTOR), X), [[3, 3]])

  def test_errors_name_the_node_and_the_cause(self):
    def grow(g, i, x):
      return g.Sub(i, 1), g.ConcatV2(x, x, 0)

    branches = {"then_branch": lambda g, x: x, "else_branch": lambda g, x: g.Sum(x, 0)}
    for message, body in {
      r"'fill_3' \(Fill\): input 'dims' must be known": lambda g, n, x: g.Fill(n, 1.0),
      r"\(Unique\): .* depends on the values": lambda g, n, x: g.Unique(x),
      r"\(While\): loop variable 1 changes from f32\[2\] to f32\[4\]": (
        lambda g, n, x: g.While(n, x, cond=_positive, body=grow)
      ),
      r"\(If\): .* f32\[2\] and f32\[\], for output 0": lambda g, n, x: g.If(n, x, **branches),
      r"\(PartitionedCall\): node 'matmul_1' \(MatMul\): 'a' must have rank 2": (
        lambda g, n, x: g.PartitionedCall(x, f=lambda g, x: g.MatMul(x, x))
      ),
      "'absent' isn't in the library": (
        lambda g, n, x: g.PartitionedCall(x, f=FunctionName("absent"), Tout=(F32,))
      ),
      "'function_0' calls itself": (
        lambda g, n, x: g.PartitionedCall(n, x, f=FunctionName("function_0"), Tout=(F32,))
      ),
    }.items():
      with self.subTest(message), self.assertRaisesRegex(OpError, message):
        _compile(body, COUNT, VECTOR)


if __name__ == "__main__":
  absltest.main()
