from absl.testing import absltest

from hlox.xla.hlo import attributes
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo import verifier
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.formats import printer
from hlox.xla.hlo.formats.shape_text import parse_shape


class EmitterTest(absltest.TestCase):
  def test_numbers_stand_for_arrays(self):
    e = Emitter("f")
    x = e.parameter(parse_shape("u8[3]"), "x")
    total = e.reduce(e.select(e.lt(x, -1), 2, x), 0, "add", [0])
    self.assertEqual(
      printer.print_computation(e.finish(total), printer.PrintOptions(print_result_shape=False)),
      """f {
  x = parameter(0)
  constant = constant(255)
  broadcast = broadcast(constant), dimensions={}
  compare = compare(x, broadcast), direction=LT
  constant.1 = constant(2)
  broadcast.1 = broadcast(constant.1), dimensions={}
  select = select(compare, broadcast.1, x)
  constant.2 = constant(0)
  ROOT reduce = reduce(select, constant.2), dimensions={0}, to_apply=add
}""",
    )

  def test_what_would_change_nothing_is_left_out(self):
    e = Emitter()
    x = y = e.parameter(parse_shape("f32[2,3]"))
    y = e.transpose(e.reshape(e.convert(y, et.F32), [2, 3]), [0, 1])
    y = e.concatenate([e.slice_axis(e.broadcast(y, [2, 3], [0, 1]), 1, 0, 3)], 0)
    self.assertEqual((y, e.instructions), (x, [x]))

  def test_loops_verify_and_carry_the_metadata(self):
    e = Emitter(metadata=attributes.Metadata(op_name="loop"))
    _, filled = e.while_loop(
      lambda e, i, x: e.lt(i, 4),
      lambda e, i, x: [e.add(i, 1), e.dynamic_update_slice(x, e.reshape(i, [1, 1]), [i, 0])],
      [e.constant(0, et.S64), e.iota(et.S64, [4, 1])],
    )
    module = ir.Module("m", e.finish(filled))
    verifier.verify(module)
    self.assertEqual([c.name for c in module.computations()], ["body", "condition", "computation"])
    names = {i.metadata.op_name for c in module.computations() for i in c.instructions}
    self.assertEqual(names, {"loop"})


if __name__ == "__main__":
  absltest.main()
