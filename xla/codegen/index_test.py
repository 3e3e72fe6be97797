import itertools
import random

from absl.testing import absltest

from hlox.xla.codegen import index as ix
from hlox.xla.hlo import sizes

N = sizes.symbol("n")


def random_index(rng, variables, depth):
  """An index, and a function that computes it from the variables' values with plain integers."""
  if depth == 0:
    n = rng.randrange(len(variables))
    return ix.of(variables[n]), lambda values: values[n]
  index, value = random_index(rng, variables, depth - 1)
  number = rng.choice([1, 2, 3, 4, 6, 8, 12, 24])
  match rng.randrange(5):
    case 0:
      return index // number, lambda values: value(values) // number
    case 1:
      return index % number, lambda values: value(values) % number
    case 2:
      return index * -1 + number, lambda values: number - value(values)
    case _:
      other, other_value = random_index(rng, variables, depth - 1)
      return index * number + other, lambda values: value(values) * number + other_value(values)


class IndexTest(absltest.TestCase):
  def test_simplification_keeps_values_and_ranges_hold(self):
    rng = random.Random(0)
    for _ in range(400):
      variables = [ix.Var(rng.choice([2, 3, 4, 6])) for _ in range(3)]
      index, value = random_index(rng, variables, 4)
      for values in itertools.product(*(range(var.extent) for var in variables)):
        bound = index.substitute(dict(zip(variables, map(ix.constant, values), strict=True)))
        self.assertEqual(bound, ix.constant(value(values)), index)
        self.assertBetween(value(values), index.low, index.high)

  def test_a_symbolic_extent_keeps_values(self):
    rng = random.Random(1)
    for _ in range(400):
      variables = [ix.Var(N), ix.Var(rng.choice([2, 3, 4, 6])), ix.Var(4)]
      index, value = random_index(rng, variables, 4)
      for values in itertools.product((0, 1, 7, 29), *(range(x.extent) for x in variables[1:])):
        bound = index.substitute(dict(zip(variables, map(ix.constant, values), strict=True)))
        self.assertEqual(bound, ix.constant(value(values)), index)

  def test_a_chunk_leaves_the_division_however_many_there_are(self):
    chunk, lane = ix.Var(3 * N), ix.Var(32)
    self.assertEqual(((ix.of(chunk) * 32 + ix.of(lane)) % 96).stride(lane), 1)

  def test_flatten_undoes_unflatten(self):
    offset = ix.of(ix.Var(360))
    self.assertEqual(ix.flatten(ix.unflatten(offset, (5, 6, 4, 3)), (5, 6, 4, 3)), offset)

  def test_aligned_reshape_needs_no_division(self):
    i, j, k = (ix.of(ix.Var(extent)) for extent in (5, 6, 4))
    self.assertEqual(ix.unflatten(ix.flatten([i, j, k], (5, 6, 4)), (5, 24)), [i, j * 4 + k])

  def test_a_row_within_a_tile_leaves_the_division(self):
    tile, row = ix.Var(32), ix.Var(16)
    position = ix.unflatten(ix.of(tile) * 16 + ix.of(row), (4, 128))
    self.assertEqual([part.stride(row) for part in position], [0, 1])

  def test_stride_is_unknown_inside_a_division(self):
    var = ix.Var(10)
    self.assertIsNone((ix.of(var) // 3).stride(var))


if __name__ == "__main__":
  absltest.main()
