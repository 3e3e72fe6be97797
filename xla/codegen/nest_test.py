from absl.testing import absltest

from hlox.xla.codegen import expression as ex
from hlox.xla.codegen import index as ix
from hlox.xla.codegen import lowering
from hlox.xla.codegen import nest as nests
from hlox.xla.passes import testing


def lower(text):
  fused = testing.parse(text).entry
  inputs = [ex.Buffer(p.shape.type, p.shape.size) for p in fused.parameters]
  return lowering.lower(fused, inputs, [ex.Buffer(fused.root.shape.type, fused.root.shape.size)])


def extents(variables):
  return [var.extent for var in variables]


def load_strides(nest):
  loads = [node for node in nest.nodes if node.op is ex.LOAD and node.vars]
  return [[node.index.stride(var) for var in nest.variables] for node in loads]


class NestTest(absltest.TestCase):
  def test_contiguous_loops_are_joined(self):
    nest = lower("x = f32[4,5,6] parameter(0); y = f32[4,5,6] negate(x)")
    self.assertEqual(extents(nest.loops), [120])

  def test_a_reshape_splits_a_loop_instead_of_dividing(self):
    nest = lower("""x = f32[6,4] parameter(0); t = f32[4,6] transpose(x), dimensions={1,0}
      y = f32[24] reshape(t)""")
    self.assertEqual((extents(nest.loops), load_strides(nest)), ([4, 6], [[1, 4]]))

  def test_reduced_axes_become_steps(self):
    nest = lower("""x = f32[20,3,30] parameter(0); zero = f32[] constant(0)
      y = f32[3] reduce(x, zero), dimensions={0,2}, to_apply=sum""")
    self.assertEqual((extents(nest.loops), extents(nest.steps)), ([3], [20, 30]))

  def test_the_inside_of_a_pad_has_no_condition(self):
    nest = lower(
      "x = f32[10] parameter(0); z = f32[] constant(0); y = f32[15] pad(x, z), padding=2_3"
    )
    (var,) = nest.loops
    self.assertEqual(nests.boundaries(nest.conditions, var), [2, 12])
    self.assertEmpty(nest.vectorize(var, ix.constant(2), 10).conditions)
    self.assertEqual(
      [node.op for node in nest.vectorize(var, ix.constant(12), 3).nodes], ["constant"]
    )

  def test_a_concatenate_of_whole_rows_is_one_loop(self):
    nest = lower("""x = f32[4,3] parameter(0); y = f32[6,3] parameter(1)
      z = f32[10,3] concatenate(x, y), dimensions={0}""")
    self.assertEqual((extents(nest.loops), load_strides(nest)), ([30], [[1], [1]]))
    self.assertEqual(nests.boundaries(nest.conditions, nest.loops[0]), [12])

  def test_jammed_iterations_share_what_is_equal(self):
    nest = lower("""x = f32[8,9] parameter(0); v = f32[9] parameter(1)
      b = f32[8,9] broadcast(v), dimensions={1}; y = f32[8,9] add(x, b)""")
    jammed = nest.jam(nest.loops[0], ix.ZERO, 4)
    self.assertLen(jammed.targets, 4)
    self.assertLen(load_strides(jammed), 5)

  def test_a_tile_of_whole_rows_keeps_its_strides(self):
    nest = lower("x = f32[9,8] parameter(0); y = f32[8,9] transpose(x), dimensions={1,0}")
    tile = nest.restrict(ix.of(ix.Var(4)) * 18, 18)
    self.assertEqual((extents(tile.loops), load_strides(tile)), ([2, 9], [[1, 8]]))


if __name__ == "__main__":
  absltest.main()
