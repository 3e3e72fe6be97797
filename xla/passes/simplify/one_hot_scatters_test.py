import math
import random

from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.passes import testing
from hlox.xla.passes.simplify import one_hot_scatters

_PASS = testing.tuned(one_hot_scatters.select_instead_of_scattering, min_one_hot_elements=0)
_PICK = (
  "update_window_dims={}, inserted_window_dims={0,1}, scatter_dims_to_operand_dims={0,1}, "
  "index_vector_dim=1, to_apply=sum"
)


def _listed(numbers):
  return ",".join(map(str, numbers))


def _random_scatter(rng):
  """Each axis is a batch, is counted by an index, is chosen by one, or is a whole or cut window."""
  kinds = rng.choices(["batch", "counted", "chosen", "whole", "cut", "first"], k=rng.randint(1, 4))
  kinds[rng.randrange(len(kinds))] = "chosen"
  dims = [rng.choice([1, 2, 3, 4]) for _ in kinds]

  def axes(*wanted):
    return [axis for axis, kind in enumerate(kinds) if kind in wanted]

  rows, indexed = axes("batch", "counted"), axes("counted", "chosen")
  rng.shuffle(rows)
  rng.shuffle(indexed)
  lengths = [dims[axis] for axis in rows] + rng.choice([[], [], [1], [2]])
  kind = rng.choice(["s32", "s64", "u8", "s8", "u32", "u64"])
  column = f"{kind}[{_listed([*lengths, 1])}]"
  lines = [f"z = f32[] parameter(0); fill = f32[{_listed(dims)}] broadcast(z), dimensions={{}}"]
  for axis in indexed:
    if kinds[axis] == "counted":
      lines.append(f"i{axis} = {column} iota(), iota_dimension={rows.index(axis)}")
    else:
      lines.append(f"i{axis} = {column} parameter({2 + axes('chosen').index(axis)})")
  parts = _listed(f"i{axis}" for axis in indexed)
  shape = f"{kind}[{_listed([*lengths, len(indexed)])}]"
  lines.append(f"at = {shape} concatenate({parts}), dimensions={{{len(lengths)}}}")
  windows = [
    dims[axis] - (kinds[axis] == "cut" and dims[axis] > 1) for axis in axes("whole", "cut")
  ]
  places = sorted(rng.sample(range(len(lengths) + len(windows)), len(windows)))
  sizes = list(lengths)
  for place, size in zip(places, windows, strict=True):
    sizes.insert(place, size)
  lines.append(f"new = f32[{_listed(sizes)}] parameter(1)")
  lines.append(
    f"r = f32[{_listed(dims)}] scatter(fill, at, new), update_window_dims={{{_listed(places)}}}, "
    f"inserted_window_dims={{{_listed(axes('counted', 'chosen', 'first'))}}}, "
    f"scatter_dims_to_operand_dims={{{_listed(indexed)}}}, "
    f"input_batching_dims={{{_listed(axes('batch'))}}}, "
    f"scatter_indices_batching_dims={{{_listed(map(rows.index, axes('batch')))}}}, "
    f"index_vector_dim={len(lengths)}, to_apply={rng.choice(['sum', 'max', 'last'])}"
  )
  is_one_hot = math.prod(lengths[len(rows) :]) == 1 and all(dims[a] < 3 for a in axes("cut"))
  return "\n".join(lines), is_one_hot


class OneHotScattersTest(parameterized.TestCase):
  def test_random_scatters(self):
    rng = random.Random(0)
    for _ in range(150):
      text, is_one_hot = _random_scatter(rng)
      self.assertLen(testing.find(testing.run(text, _PASS), "scatter"), not is_one_hot, text)

  @parameterized.parameters(
    ("rows = s32[3,1] constant({{0}, {1}, {2}})", 0),
    ("n = s32[3] iota(), iota_dimension=0; rows = s32[3,1] reshape(n)", 0),
    ("n = s32[3] iota(), iota_dimension=0; rows = s32[3,1] broadcast(n), dimensions={0}", 0),
    ("rows = s32[3,1] constant({{0}, {2}, {2}})", 1),
    ("rows = s32[3,1] iota(), iota_dimension=1", 1),
    ("rows = s32[3,1] parameter(2)", 1),
  )
  def test_rows_must_be_known_to_differ(self, rows, scatters):
    text = f"""labels = s32[3,1] parameter(0); new = f32[3] parameter(1); {rows}
    z = f32[] constant(0); fill = f32[3,5] broadcast(z), dimensions={{}}
    at = s32[3,2] concatenate(rows, labels), dimensions={{1}}
    r = f32[3,5] scatter(fill, at, new), {_PICK}"""
    self.assertLen(testing.find(testing.run(text, _PASS), "scatter"), scatters)


if __name__ == "__main__":
  absltest.main()
