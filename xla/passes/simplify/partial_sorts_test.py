from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.passes import testing
from hlox.xla.passes.simplify import partial_sorts
from hlox.xla.passes.simplify import simplify


class PartialSortsTest(parameterized.TestCase):
  @parameterized.parameters(
    ("direction=GT, type=TOTALORDER", 4, "topk"),
    ("direction=LT, type=TOTALORDER", 4, "topk"),
    ("direction=GE, type=TOTALORDER", 4, "sort"),
    ("direction=GT, type=TOTALORDER", 30, "sort"),
  )
  def test_selects_only_where_the_orders_agree(self, comparison, k, expected):
    text = f"""
      order {{
        a = f32[] parameter(0); b = f32[] parameter(1)
        i = s64[] parameter(2); j = s64[] parameter(3)
        r = pred[] compare(a, b), {comparison}
      }}
      ENTRY main {{
        x = f32[2,40] parameter(0); n = s64[2,40] iota(), iota_dimension=1
        s = (f32[2,40], s64[2,40]) sort(x, n), dimensions={{1}}, is_stable=true, to_apply=order
        v = f32[2,40] get-tuple-element(s), index=0; at = s64[2,40] get-tuple-element(s), index=1
        a = f32[2,2] slice(v), slice={{[0:2], [1:3]}}
        b = s64[2,{k}] slice(at), slice={{[0:2], [0:{k}]}}
        r = (f32[2,2], s64[2,{k}]) tuple(a, b)
      }}"""
    module = testing.run(
      text, testing.tuned(partial_sorts.select_instead_of_sorting), simplify.simplify
    )
    self.assertStartsWith(testing.formula(module.entry), f"slice({expected}(x")


if __name__ == "__main__":
  absltest.main()
