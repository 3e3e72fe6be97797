"""jaxlib reads the text and protos that hlox writes, and the reverse."""

import os

from absl.testing import absltest
from absl.testing import parameterized
import jax
from jax import lax
import jax.numpy as jnp
from jax.sharding import PartitionSpec
from jaxlib import xla_client as peer
import numpy as np

from hlox.xla.hlo import cost
from hlox.xla.hlo import verifier
from hlox.xla.hlo.formats import parser
from hlox.xla.hlo.formats import printer
from hlox.xla.hlo.formats import proto
from hlox.xla.hlo.testdata import samples

os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=4"
jax.config.update("jax_platforms", "cpu")

SAMPLES = [samples.every_op] + [samples.newest_ops] * (jax.__version_info__ >= (0, 12, 2))


def peer_text(module, base=peer.hlo.HloPrintOptions):
  options = base()
  options.print_large_constants = options.print_backend_config = True
  return module.to_string(options)


def peer_meaning(module):
  """jaxlib's own account of a module, without names."""
  return peer_text(module, peer.hlo.HloPrintOptions.canonical).partition("\nENTRY")[2]


def contents(module):
  """Each instruction's text, by name: XLA is free to reorder them."""
  lines = printer.print_module(module).splitlines()
  return sorted(line for line in lines if " = " in line and line.startswith("  "))


def sharded(x):
  mesh = jax.sharding.Mesh(np.array(jax.devices()).reshape(2, 2), ("a", "b"))
  rows = PartitionSpec("a")
  x = lax.with_sharding_constraint(x, jax.NamedSharding(mesh, PartitionSpec("b", "a"))) @ x.T
  exchange = lambda y: lax.psum(y, "b") + lax.all_to_all(y, "a", 0, 0, tiled=True)  # noqa: E731
  return jax.shard_map(exchange, mesh=mesh, in_specs=rows, out_specs=rows, check_vma=False)(x)


PROGRAMS = {
  "linear_algebra": lambda x: (jnp.linalg.eigh(x), jnp.linalg.solve(x, x), jnp.fft.fft2(x)),
  "indexing": lambda x: (jnp.cumsum(x, 0), lax.top_k(x, 2), jnp.argsort(x), x.at[1::3].add(1)),
  "narrow_types": lambda x: (x.astype(jnp.float8_e4m3fn), x.astype(jnp.int4), jnp.sinh(x)),
  "control_flow": lambda x: lax.scan(lambda c, r: (lax.cond(r[0] > 0, jnp.sin, abs, c), c), x, x),
  "callback": lambda x: jax.debug.print("{}", x, ordered=True),
  "composite": lambda x: lax.composite(lambda y, k: y * k, "test.scale")(x, k=2.0),
  "sharded": sharded,
}


class JaxlibTest(parameterized.TestCase):
  @parameterized.parameters(SAMPLES)
  def test_jaxlib_reads_every_op(self, sample):
    module = parser.parse_module(sample())
    expected = peer_meaning(peer.hlo.hlo_module_from_text(sample()))
    from_text = peer.hlo.hlo_module_from_text(printer.print_module(module))
    from_proto = peer.hlo.HloModule.from_serialized_hlo_module_proto(proto.to_proto_bytes(module))
    self.assertEqual(peer_meaning(from_text), expected)
    self.assertEqual(peer_meaning(from_proto), expected)

  @parameterized.parameters(SAMPLES)
  def test_hlox_reads_every_op(self, sample):
    module = parser.parse_module(sample())
    theirs = peer.hlo.hlo_module_from_text(printer.print_module(module))
    from_proto = proto.from_proto_bytes(theirs.as_serialized_hlo_module_proto())
    for read in (parser.parse_module(peer_text(theirs)), from_proto):
      self.assertEqual(contents(read), contents(module))
      self.assertEqual((read.aliases, read.donors), (module.aliases, module.donors))

  def test_hlox_reads_the_canonical_form(self):
    theirs = peer.hlo.hlo_module_from_text(samples.every_op())
    read = parser.parse_module(peer_text(theirs, peer.hlo.HloPrintOptions.canonical))
    opcodes = lambda m: {i.opcode for c in m.computations() for i in c.instructions}  # noqa: E731
    self.assertEqual(opcodes(read), opcodes(parser.parse_module(samples.every_op())))

  @parameterized.parameters(*PROGRAMS)
  def test_programs_from_jax_before_and_after_optimisation(self, name):
    lowered = jax.jit(PROGRAMS[name]).lower(np.ones((8, 8), np.float32))
    optimised = lowered.compile().runtime_executable().hlo_modules()[0]
    for theirs in (lowered.compiler_ir("hlo").get_hlo_module(), optimised):
      from_text = parser.parse_module(peer_text(theirs))
      from_proto = proto.from_proto_bytes(theirs.as_serialized_hlo_module_proto())
      verifier.verify(from_text)
      self.assertEqual(contents(from_proto), contents(from_text))
      written = peer.hlo.HloModule.from_serialized_hlo_module_proto(proto.to_proto_bytes(from_text))
      self.assertEqual(contents(parser.parse_module(peer_text(written))), contents(from_text))

  def test_source_lines_survive(self):
    program = lambda x: lax.neg(x)  # noqa: E731
    theirs = jax.jit(program).lower(1.0).compiler_ir("hlo").get_hlo_module()
    root = parser.parse_module(peer_text(theirs)).entry.root
    self.assertEndsWith(root.metadata.source_file, "jaxlib_test.py")
    self.assertEqual(root.metadata.source_line, program.__code__.co_firstlineno)

  @parameterized.named_parameters(
    ("dense", lambda x: jnp.tanh(x @ x.T + 1).sum(0)),
    ("loop", lambda x: lax.fori_loop(0, 9, lambda _, y: jnp.exp(y) * y, x)),
    ("indexing", lambda x: x[jnp.array([1, 5])].T[::2]),
    (
      "convolution",
      lambda x: lax.conv_general_dilated(
        x[None, None], x[None, None, :3, :2], (2, 3), ((2, 1), (-1, 4)), (3, 2), (2, 1)
      ),
    ),
  )
  def test_cost_analysis_agrees(self, program):
    theirs = jax.jit(program).lower(np.ones((8, 6), np.float32)).compiler_ir("hlo").get_hlo_module()
    expected = peer._xla.hlo_module_cost_analysis(jax.devices()[0].client, theirs)
    module = parser.parse_module(peer_text(theirs))
    if jax.__version_info__ >= (
      0,
      12,
    ):  # It counts one pointer for a tuple, not one for each element.
      tuples = [i for c in module.computations() for i in c.instructions if i.opcode == "tuple"]
      expected["bytes accessed"] += sum(8 * (len(i.operands) - 1) for i in tuples)
    actual = cost.of_module(module)
    names = ("flops", "transcendentals", "bytes accessed")
    self.assertEqual(actual, tuple(expected.get(name, 0) for name in names))


if __name__ == "__main__":
  absltest.main()
