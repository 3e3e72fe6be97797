from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.passes import testing as pass_testing
from hlox.xla.passes.expand import testing

_CALLEES = """
  plus { a = c64[] parameter(0); b = c64[] parameter(1); r = c64[] add(a, b) }
  times { a = c64[] parameter(0); b = c64[] parameter(1); r = c64[] multiply(a, b) }
  second { a = c64[] parameter(0); b = c64[] parameter(1) }
  both {
    a = s32[] parameter(0); b = c64[] parameter(1); c = s32[] parameter(2); d = c64[] parameter(3)
    u = s32[] maximum(a, c); v = c64[] subtract(d, b); r = (s32[], c64[]) tuple(u, v)
  }
  before {
    a = c64[] parameter(0); b = c64[] parameter(1); c = s32[] parameter(2); d = s32[] parameter(3)
    r = pred[] compare(a, b), direction=LT
  }
  small {
    t = (c64[], s32[]) parameter(0); z = c64[] get-tuple-element(t), index=0; m = f32[] abs(z)
    limit = f32[] constant(1000); r = pred[] compare(m, limit), direction=LT
  }
  grow {
    t = (c64[], s32[]) parameter(0); z = c64[] get-tuple-element(t), index=0
    i = s32[] get-tuple-element(t), index=1; c = c64[] constant((1.5, 2)); w = c64[] multiply(z, c)
    v = c64[] add(w, c); r = (c64[], s32[]) tuple(v, i)
  }
  flip { t = (c64[], s32[]) parameter(0) }
"""
_OPERANDS = """
  x = c64[3,4] parameter(0); y = c64[3,4] parameter(1); s = c64[] parameter(2)
  k = s32[3,4] parameter(3); i = s32[] parameter(4); p = pred[3,4] parameter(5)
  f = f32[3,4] parameter(6); q = pred[] parameter(7); t = (c64[], s32[]) tuple(s, i)
  rows = s32[3] constant({2, 0, 2})
"""
_SCATTER = (
  "c64[3,4] scatter(x, rows, y), update_window_dims={1}, inserted_window_dims={0}, "
  "scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply="
)


def _module(body):
  return f"{_CALLEES} ENTRY main {{ {_OPERANDS} r = {body} }}"


class ComplexArraysTest(parameterized.TestCase):
  @parameterized.parameters(
    "c64[2] constant({(1, 2), (3, -4)})",
    "c64[2,3] iota(), iota_dimension=1",
    "c64[3,4] complex(f, f)",
    "c128[3,4] convert(x)",
    "c64[3,4] convert(k)",
    "s32[3,4] convert(x)",
    "pred[3,4] convert(x)",
    "f32[3,4] imag(x)",
    "pred[3,4] compare(x, y), direction=NE",
    "pred[3,4] compare(x, y), direction=GE",
    "c64[3,4] select(p, x, y)",
    "c64[3,4] select(q, x, y)",
    "c64[4,2,3] broadcast(x), dimensions={2,0}",
    "c64[6,4] concatenate(x, y), dimensions={0}",
    "c64[6,3] pad(x, s), padding=1_0_1x0_-1",
    "c64[1,2] dynamic-slice(x, i, i), dynamic_slice_sizes={1,2}",
    "c64[3,4] gather(x, rows), offset_dims={1}, collapsed_slice_dims={0}, start_index_map={0}, "
    "index_vector_dim=1, slice_sizes={1,4}",
    _SCATTER + "plus",
    _SCATTER + "times",
    _SCATTER + "second",
    "c64[4] reduce(x, s), dimensions={0}, to_apply=plus",
    "c64[4] reduce(x, s), dimensions={0}, to_apply=times",
    "(s32[3], c64[3]) reduce(k, x, i, s), dimensions={1}, to_apply=both",
    "c64[2,4] reduce-window(x, s), window={size=2x1}, to_apply=times",
    "c64[3,4] map(x, y), dimensions={0,1}, to_apply=times",
    "(c64[3,4], s32[3,4]) sort(x, k), dimensions={1}, is_stable=true, to_apply=before",
    "c64[4,4] dot(x, y), lhs_contracting_dims={0}, rhs_contracting_dims={0}",
    "c64[3,3] convolution(x, y), dim_labels=bf_oi->bf",
    "(c64[], s32[]) while(t), condition=small, body=grow",
    "(c64[], s32[]) conditional(q, t, t), true_computation=grow, false_computation=flip",
    "(c64[3,4], c64[3,4]) all-gather(x, y), replica_groups={}, dimensions={0}",
    "c64[3,4] fft(x), fft_type=FFT, fft_length={4}",
    "c64[3,3] fft(f), fft_type=RFFT, fft_length={3,4}",
  )
  def test_keeps_values(self, body):
    testing.check(_module(body), tolerance=1e-30)

  def test_arrays_stay_interleaved_between_library_ops(self):
    module = testing.expanded("""
      x = c64[4] parameter(0); y = c64[4] fft(x), fft_type=FFT, fft_length={4}
      z = c64[4] fft(y), fft_type=IFFT, fft_length={4}""")
    self.assertEqual(pass_testing.formula(module.entry), "fft(fft(x))")


if __name__ == "__main__":
  absltest.main()
