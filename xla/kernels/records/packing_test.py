"""Stored executables hold these integers, so the form of a record is fixed."""

from absl.testing import absltest

from hlox.xla.kernels.records import collectives
from hlox.xla.kernels.records import dense
from hlox.xla.kernels.records import gpu
from hlox.xla.kernels.records import host_calls
from hlox.xla.kernels.records.packing import pack
from hlox.xla.kernels.records.packing import unpack


class PackingTest(absltest.TestCase):
  def test_lists_start_with_their_length(self):
    groups = [collectives.Group([4, 5]), collectives.Group([])]
    self.assertEqual(
      pack(collectives.Grouping(collectives.Scope.DEVICES, groups)), (3, 2, 2, 4, 5, 0)
    )

  def test_tuples_do_not(self):
    self.assertEqual(pack(gpu.Launch((1, 2, 3), (4, 5, 6))), (1, 2, 3, 4, 5, 6))

  def test_bytes_are_a_list_and_none_is_nothing(self):
    self.assertEqual(pack(host_calls.CpuCustomCall(b"ab", [-1], 1, None)), (2, 97, 98, 1, -1, 1))

  def test_unpacking_reads_one_record_and_no_more(self):
    axes = dense.Axes(6, [dense.Axis(2, 1, 0, 1), dense.Axis(3, 8, 0, 2)])
    piece = dense.Piece(dense.Offsets(1, 2, 3), axes, dense.Axes(1, []))
    words = iter(pack(piece, 99))
    self.assertEqual(unpack(dense.Piece, words), piece)
    self.assertEqual(list(words), [99])

  def test_flags_and_enums_become_plain_integers(self):
    self.assertEqual([type(word) for word in pack(True, gpu.StepKind.FILL)], [int, int])


if __name__ == "__main__":
  absltest.main()
