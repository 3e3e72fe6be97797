"""Native kernels that a library registers through `jax.ffi`."""

import ctypes
import gc

from absl.testing import absltest
import jax
from jax import lax
from jax.experimental.buffer_callback import buffer_callback
import jax.numpy as jnp
import numpy as np

from hlox.tests.jax import both
from hlox.tests.jax import ffi_library

_X = np.arange(6, dtype=np.float32).reshape(2, 3)
_SCALAR = jax.ShapeDtypeStruct((), np.int32)


def _capsule(address):
  return jax.ffi.pycapsule(ctypes.cast(address, ctypes.CFUNCTYPE(None)))


def setUpModule():
  global _library
  _library = ffi_library.build()
  _library.counter_id.restype = _library.counter_info.restype = ctypes.c_void_p
  # As a library does on import, before JAX has a back end.
  counter = {
    "type_id": _capsule(_library.counter_id()),
    "type_info": _capsule(_library.counter_info()),
  }
  jax.ffi.register_ffi_type("counter", counter)
  stages = {"instantiate": _capsule(_library.make_counter), "execute": _capsule(_library.count)}
  jax.ffi.register_ffi_target("count", stages)
  jax.devices()
  for name in ("scale", "add_places", "describe", "square", "whereabouts"):
    jax.ffi.register_ffi_target(name, _capsule(getattr(_library, name)))


def _scale(x, by):
  return jax.ffi.ffi_call("scale", x, vmap_method="broadcast_all")(x, by=np.float32(by))


def _count(first):
  return jax.ffi.ffi_call("count", _SCALAR, has_side_effect=True)(first=np.int32(first))


class FfiTest(absltest.TestCase):
  def test_a_call_among_fused_ops_and_in_a_loop(self):
    def function(x):
      return lax.fori_loop(0, 5, lambda _, v: _scale(v + 1, 2), jax.vmap(_scale, (0, None))(x.T, 3))

    both.assert_agree(jax.jit(function), _X, tolerance=0)

  def test_attributes_of_every_kind(self):
    attributes = {
      "name": 'hé "}\n',
      "x": -1.5,
      "inner": {"big": np.uint64(2**62)},
      "numbers": np.arange(300, dtype=np.int32),
      "none": np.zeros(0, np.float32),
    }
    call = jax.ffi.ffi_call("describe", jax.ShapeDtypeStruct((80,), np.uint8))
    text = np.asarray(call(_X, np.int8(1), **attributes)).tobytes().rstrip(b"\0").decode()
    self.assertEqual(text, f'11/2 2/0 hé "}}\n -1.5 {2**62} 300:299 0')

  def test_layouts_and_aliases(self):
    for layout, places in (((0, 1), [[0, 1, 2], [3, 4, 5]]), ((1, 0), [[0, 2, 4], [1, 3, 5]])):
      call = jax.ffi.ffi_call(
        "add_places", _X, input_layouts=[layout], output_layouts=layout, input_output_aliases={0: 0}
      )
      x = jnp.asarray(_X)
      result = np.asarray(call(x))
      np.testing.assert_array_equal(result, _X + places)
      self.assertTrue(result.flags.c_contiguous)
      np.testing.assert_array_equal(x, _X)

  def test_errors_keep_their_code_and_message(self):
    for by, message in ((-1, "INVALID_ARGUMENT.*a negative scale"), (0, "a scale of zero")):
      with self.assertRaisesRegex(jax.errors.JaxRuntimeError, message):
        _scale(_X, by).block_until_ready()
    with self.assertRaisesRegex(jax.errors.JaxRuntimeError, "(?s)scale.*dtype"):
      _scale(_X.astype(np.int32), 1).block_until_ready()
    np.testing.assert_array_equal(_scale(_X, 2), 2 * _X)

  def test_packed_types_are_refused(self):
    with self.assertRaisesRegex(jax.errors.JaxRuntimeError, r"cannot be given s4\[2\]"):
      _scale(jnp.ones(2, jnp.int4), 1)

  def test_each_call_has_state_that_lives_with_its_executable(self):
    def function():
      looped = lax.scan(lambda _, __: (None, _count(10)), None, length=3)[1]
      return jnp.stack([_count(0), _count(0), *looped])

    live = ctypes.c_int.in_dll(_library, "live_counters")
    compiled = jax.jit(function).lower().compile()
    self.assertEqual(compiled().tolist(), [0, 0, 10, 11, 12])
    self.assertEqual(compiled().tolist(), [1, 1, 13, 14, 15])
    self.assertEqual(live.value, 3)
    jax.effects_barrier()
    del compiled, function
    jax.clear_caches()
    gc.collect()
    self.assertEqual(live.value, 0)

  def test_tasks_on_the_pool_end_before_the_call_does(self):
    square = jax.jit(lambda x: jax.ffi.ffi_call("square", x)(x) + 1)
    x = np.arange(1000, dtype=np.int32)
    np.testing.assert_array_equal(square(x), x * x + 1)
    with self.assertRaisesRegex(jax.errors.JaxRuntimeError, "a negative element"):
      square(x - 1).block_until_ready()

  def test_devices_know_themselves_and_share_a_run_id(self):
    call = jax.ffi.ffi_call("whereabouts", jax.ShapeDtypeStruct((2,), np.int32))
    ask = jax.pmap(lambda x: call() + x)
    first, second = (np.asarray(ask(np.zeros(both.DEVICES, np.int32))) for _ in range(2))
    self.assertEqual(first[:, 0].tolist(), list(range(both.DEVICES)))
    self.assertLen(set(first[:, 1]), 1)
    self.assertNotEqual(first[0, 1], second[0, 1])

  def test_buffer_callback(self):
    def double(context, out, x):
      np.asarray(out)[...] = 2 * np.asarray(x)

    both.assert_agree(jax.jit(lambda x: buffer_callback(double, x)(x + 1)), _X, tolerance=0)


if __name__ == "__main__":
  absltest.main()
