"""One library serves every size."""

from absl.testing import absltest
import numpy as np

from hlox.tests.c_library import case

_PAIRS = """HloModule pairs, symbols={1<=width<=500}, requirements={width >= 3}
ENTRY e {
  x = f32[rows,width] parameter(0)
  y = f32[2*columns + 1,width] parameter(1)
  products = f32[rows,2*columns + 1] dot(x, y), lhs_contracting_dims={1}, rhs_contracting_dims={1}
  bent = f32[rows,2*columns + 1] tanh(products)
  back = f32[rows,width] dot(bent, y), lhs_contracting_dims={1}, rhs_contracting_dims={0}
  flat = f32[rows*width] reshape(back)
  ROOT both = (f32[rows,2*columns + 1], f32[rows*width]) tuple(bent, flat)
}"""


class SizesTest(case.LibraryTest):
  def test_one_session_takes_sizes_that_grow_and_shrink(self):
    model = self.make(_PAIRS)
    session = self.session(model)
    for rows, width, columns in ((5, 7, 2), (300, 200, 90), (0, 3, 0), (1, 500, 1), (33, 17, 40)):
      x, y = self.normal(rows, width) / 9, self.normal(2 * columns + 1, width)
      expected = [np.tanh(x @ y.T), (np.tanh(x @ y.T) @ y).ravel()]
      sizes = (rows, width, columns)
      outputs = [np.zeros_like(each) if each.size else None for each in expected]
      model.call(session, [x if rows else None, y], outputs, sizes)
      for number, (got, wanted) in enumerate(zip(outputs, expected)):
        self.assertEqual(model.output_bytes(case.integers(sizes), number), wanted.nbytes)
        np.testing.assert_allclose(wanted if got is None else got, wanted, atol=1e-4)
      self.assertEqual(model.input_bytes(case.integers(sizes), 1), y.nbytes)
    self.assertIn("_SIZE_width = 1, /* width: from 1 to 500 */", model.header)
    self.assertIn("y: f32[2*columns + 1, width], as float", model.header)

  def test_sizes_that_do_not_fit_are_refused_before_anything_is_read(self):
    model = self.make(_PAIRS)
    session, most = self.session(model), 2**31 - 1
    for sizes, message in (
      (None, "sizes is NULL, but must give rows"),
      ((-1, 3, 0), "with rows = -1, width = 3, columns = 0: it needs rows >= 0"),
      ((-(2**63), 3, 0), "it needs rows >= 0"),
      ((1, 501, 0), "it needs width <= 500"),
      ((1, 2, 0), "it needs width >= 3"),
      ((most, 500, most), "too large"),
      ((2**24, 3, 2**24), r"it needs 8\*columns\*rows .* <= "),
    ):
      self.assertRaisesRegex(case.RunError, message, model.call, session, None, None, sizes)
      self.assertEqual(model.output_bytes(case.integers(sizes), 0), -1)


if __name__ == "__main__":
  absltest.main()
