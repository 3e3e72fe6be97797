"""Instructions give what the PTX ISA says, and what it leaves undefined is reported."""

from absl.testing import absltest
from absl.testing import parameterized
import ml_dtypes
import numpy as np

from hlox.tests.gpu.simulator import testing

# Each thread starts with its own element in %x and that element's address in %a, and stores %x.
_KERNEL = """.version 8.1
.target sm_90
.address_size 64
.visible .entry k(.param .u64 p) {
  .reg .b64 %a, %b, %d; .reg .b32 %x, %y, %t, %s; .reg .b16 %h, %g; .reg .pred %p, %q;
  .shared .align 4 .b32 tile[64];
  mov.u32 %t, %tid.x; mov.u32 %s, tile; mad.lo.u32 %s, %t, 4, %s;
  ld.param.u64 %b, [p]; mad.wide.u32 %a, %t, 4, %b; ld.global.b32 %x, [%a];
  BODY
  st.global.b32 [%a], %x;
}"""
_NEIGHBOUR = (
  "xor.b32 %y, %t, 1; mov.u32 %s, tile; mad.lo.u32 %s, %y, 4, %s; ld.shared.b32 %x, [%s];"
)
_LANES = np.arange(64)


def _run(body, values=_LANES, blocks=1):
  d = testing.Driver()
  module = d.load(_KERNEL.replace("BODY", body))
  return d.run(module, "k", [blocks], [len(values)], np.asarray(values).astype(np.uint32))[0]


class InstructionTest(parameterized.TestCase):
  @parameterized.parameters(
    ("mul.hi.s32 %x, -2, 3;", 0xFFFFFFFF),
    ("mul.hi.u32 %x, -2, 3;", 2),
    ("div.s32 %x, -7, 2;", 0xFFFFFFFD),
    ("rem.s32 %x, -7, 2;", 0xFFFFFFFF),
    ("shl.b32 %x, 1, 32;", 0),
    ("shr.s32 %x, -8, 100;", 0xFFFFFFFF),
    ("shr.u32 %x, -8, 1;", 0x7FFFFFFC),
    ("shf.l.wrap.b32 %x, 0x80000000, 1, 33;", 3),
    ("shf.r.clamp.b32 %x, 5, 9, 40;", 9),
    ("bfe.s32 %x, 0xF0, 4, 4;", 0xFFFFFFFF),
    ("bfe.u32 %x, 0x80000000, 28, 8;", 8),
    ("bfi.b32 %x, 0xFF, 0x1001, 4, 4;", 0x10F1),
    ("prmt.b32 %x, 0x33221180, 0x77665544, 0x8714;", 0xFF771144),
    ("bfind.s32 %x, -5;", 2),
    ("bfind.u32 %x, 0;", 0xFFFFFFFF),
    ("clz.b32 %x, 0;", 32),
    ("brev.b32 %x, 3;", 0xC0000000),
    ("lop3.b32 %x, 12, 10, 6, 0x96;", 0),
    ("szext.wrap.s32 %x, 0x18, 4;", 0xFFFFFFF8),
    ("dp4a.s32.u32 %x, 0xFF02, 0xFF03, 1000;", 751),
    ("add.cc.u32 %y, -1, 1; addc.u32 %x, 5, 0;", 6),
    ("sub.cc.u32 %y, 0, 1; subc.u32 %x, 5, 0;", 4),
    ("mov.b16 %h, 1; mov.b16 %g, 2; mov.b32 %x, {%h, %g};", 0x20001),
    ("mov.b32 {_, %h}, 0x80000; cvt.u32.u16 %x, %h;", 8),
    ("cvt.s32.s8 %x, 0x180;", 0xFFFFFF80),
    ("cvt.sat.u8.s32 %x, 300;", 255),
    ("cvt.rni.s32.f32 %x, 2.5;", 2),
    ("cvt.rmi.s32.f32 %x, -0.5;", 0xFFFFFFFF),
    ("cvt.rzi.u32.f32 %x, -3.0;", 0),
    ("cvt.rzi.s32.f32 %x, 0f7F800000;", 0x7FFFFFFF),
    ("cvt.rzi.s32.f32 %x, 0f7FC00000;", 0),
    ("cvt.rzi.s32.f64 %x, 0d7FF8000000000000;", 0x80000000),
    ("cvt.rz.f32.u32 %x, -1;", 0x4F7FFFFF),
    ("cvt.rn.f32.u64 %x, 0x8000008000000001;", 0x5F000001),
    ("cvt.rn.f16x2.f32 %x, 1.0, 2.0;", 0x3C004000),
    ("add.rp.f32 %x, 1.0, 0f00800000;", 0x3F800001),
    ("add.f32 %x, 0f00000001, 0f00000001;", 2),
    ("add.ftz.f32 %x, 0f80000001, 0f80000001;", 0x80000000),
    ("mul.f32 %x, 0fFFC00001, 1.0;", 0x7FFFFFFF),
    ("min.f32 %x, 0f7FC00000, 1.0;", 0x3F800000),
    ("min.NaN.f32 %x, 0f7FC00000, 1.0;", 0x7FFFFFFF),
    ("max.f32 %x, -0.0, 0.0;", 0),
    ("copysign.f32 %x, -1.0, 2.0;", 0xC0000000),
    ("ex2.approx.f32 %x, 3.0;", 0x41000000),
    ("rcp.approx.f32 %x, 3.0;", 0x3EAAAAAA),
    ("mov.b32 %y, 0x3C004000; fma.rn.f16x2 %x, %y, %y, %y;", 0x40004600),
    ("setp.ne.f32 %p, 0f7FC00000, 1.0; selp.b32 %x, 1, 0, %p;", 0),
    ("setp.neu.f32 %p|%q, 0f7FC00000, 1.0; selp.b32 %x, 1, 0, %q;", 0),
    ("setp.lt.u32 %p, -1, 0; setp.lt.and.s32 %q, -1, 0, !%p; selp.b32 %x, 1, 0, %q;", 1),
    ("ld.shared.b32 %x, [%s];", 0xFFFFFFFF),
  )
  def test_value(self, body, expected):
    self.assertEqual(hex(_run(body, [0])[0]), hex(expected))

  @parameterized.parameters(("f16", np.float16), ("bf16", ml_dtypes.bfloat16))
  def test_rounding_to_16_bits(self, name, dtype):
    bits = np.random.default_rng(0).integers(0, 2**32, 1024, np.uint32)
    bits[::2] &= 0xFFFFF000 if name == "f16" else 0xFFFF8000  # Many ties.
    bits[:512] = bits[:512] & 0x8FFFFFFF | 0x30000000
    actual = _run(f"cvt.rn.{name}.f32 %h, %x; cvt.f32.{name} %x, %h;", bits)
    with np.errstate(all="ignore"):
      expected = bits.view(np.float32).astype(dtype).astype(np.float32)
    np.testing.assert_array_equal(actual.view(np.float32), expected)

  @parameterized.parameters(
    ("shfl.sync.bfly.b32 %x, %x, 5, 31, -1;", _LANES ^ 5),
    ("shfl.sync.up.b32 %x, %x, 2, 0, -1;", _LANES - 2 * (_LANES % 32 >= 2)),
    ("shfl.sync.down.b32 %x, %x, 3, 0x181f, -1;", _LANES + 3 * (_LANES % 8 < 5)),
    ("shfl.sync.idx.b32 %x, %x, 1, 0x1c1f, -1;", _LANES // 4 * 4 + 1),
    ("redux.sync.max.u32 %x, %x, -1;", _LANES | 31),
    ("setp.lt.u32 %p, %t, 3; vote.sync.ballot.b32 %x, %p, -1;", 7 * (_LANES < 32)),
    ("setp.lt.u32 %p, %t, 40; bar.red.popc.u32 %x, 0, %p;", 0 * _LANES + 40),
    (f"st.shared.b32 [%s], %x; bar.sync 0; {_NEIGHBOUR}", _LANES ^ 1),
    (f"st.shared.b32 [%s], %x; bar.warp.sync -1; {_NEIGHBOUR}", _LANES ^ 1),
    (
      # The odd lanes arrive from further on, and the even ones wait.
      "and.b32 %y, %t, 1; setp.ne.u32 %p, %y, 0; @%p bra LATE;"
      "MEET: shfl.sync.bfly.b32 %x, %x, 1, 31, -1; bra END;"
      "LATE: add.s32 %x, %x, 100; bra MEET; END:",
      (_LANES ^ 1) + 100 * (1 - _LANES % 2),
    ),
    (
      "rem.u32 %y, %t, 2; T: .branchtargets A, B; brx.idx %y, T; A: add.s32 %x, %x, 1; B:",
      _LANES | 1,
    ),
  )
  def test_threads_together(self, body, expected):
    np.testing.assert_array_equal(_run(body), expected)

  def test_a_lane_that_has_left_gives_no_value(self):
    body = "setp.eq.u32 %p, %t, 1; @%p ret; shfl.sync.bfly.b32 %x, %x, 1, 31, -1;"
    np.testing.assert_array_equal(_run(body, [0, 1, 2, 3]), [0xFFFFFFFF, 1, 3, 2])

  @parameterized.parameters(
    ("frobnicate.b32 %x, %x;", "INVALID_PTX: line 9: frobnicate.b32 is an instruction"),
    ("add.sat.s32 %x, %x, 1;", "modifier"),
    ("add.s64 %x, %a, %a;", "wrong width"),
    ("mov.b32 %x, %nobody;", "%nobody is not declared"),
    ("bra NOWHERE;", "no label NOWHERE"),
    ("ld.global.b32 %x, [%a+4];", "outside an allocation of 256 bytes .*thread 63"),
    ("ld.global.b32 %x, [%b+-4];", "ILLEGAL_ADDRESS"),
    ("ld.global.b64 %d, [%a];", "MISALIGNED"),
    ("ld.shared.v2.b32 {%x, %y}, [tile];", "MISALIGNED"),
    ("st.shared.b32 [%s+4], %x;", "outside the 256 bytes of shared variable tile"),
    (f"st.shared.b32 [%s], %x; {_NEIGHBOUR}", "threads race: .* wrote"),
    ("ld.shared.b32 %x, [tile]; st.shared.b32 [tile], 1;", "threads race: .* read"),
    ("st.shared.b32 [%s], %x; bar.warp.sync -1; ld.shared.b32 %x, [tile];", "threads race"),
    ("ld.global.b32 %x, [%b+4]; add.s32 %x, %x, 7;", "threads race"),
    ("st.global.b32 [%a], 99; ld.global.nc.b32 %x, [%a];", "nc reads what the same launch wrote"),
    ("setp.lt.u32 %p, %t, 40; @%p bar.sync 0;", "divergent barrier: only 40 of 64"),
    ("setp.lt.u32 %p, %t, 9; @%p bar.warp.sync -1; bar.sync 0;", "divergent warp"),
    ("shfl.sync.bfly.b32 %x, %x, 1, 31, 0xffff;", "member mask"),
    ("trap;", "traps"),
  )
  def test_mistake(self, body, message):
    with self.assertRaisesRegex(testing.DriverError, message):
      _run(body)

  @parameterized.parameters(
    ("", "sectors", 16),  # Two warps each load and store 128 bytes.
    ("ld.global.b32 %y, [%b]; bar.sync 0;", "sectors", 18),
    ("st.shared.b32 [%s], %x;", "bank_conflicts", 0),
    ("ld.shared.b32 %y, [tile];", "bank_conflicts", 0),
    (
      "and.b32 %y, %t, 31; mov.u32 %s, tile; mad.lo.u32 %s, %y, 8, %s; ld.shared.b32 %y, [%s];",
      "bank_conflicts",
      2,
    ),
  )
  def test_traffic(self, body, counter, expected):
    before = testing.count(counter)
    _run(body)
    self.assertEqual(testing.count(counter) - before, expected)

  def test_blocks_race(self):
    with self.assertRaisesRegex(testing.DriverError, "threads race: thread .* of block 1"):
      _run("add.s32 %x, %x, 1; bar.sync 0;", blocks=2)


if __name__ == "__main__":
  absltest.main()
