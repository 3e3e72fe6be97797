"""Libraries in C programs: two at once, on small stacks, across a fork, and without leaks."""

import os
import pathlib
import platform
import subprocess
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import jax
import numpy as np
import scipy

from hlox.tests.c_library import case
from hlox.xla.c_library import library
from hlox.xla.c_library import linker

_STATIC = ("-lstdc++", "-lm", "-pthread")
_LAYER = """
#define _GNU_SOURCE
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
#include "one.h"
static float x[48 * 600], y[48 * 700];
static const void* inputs[] = {x};
static void* outputs[] = {y};
void* run(void* session) {
  x[0] = 1, y[1] = 0;
  printf("%.4f ", one_run(session, NULL, inputs, outputs) ? 9 : y[1]);
  return fflush(stdout), NULL;
}
"""


class ProgramsTest(case.LibraryTest):
  def layer(self, name):
    """Writes the library, and returns what `run` prints of it."""
    weights = self.normal(600, 700)
    library.write(case.dense_layer(weights), name, self.folder)
    return f"{np.tanh(weights[0, 1]):.4f}"

  def test_two_libraries_in_one_program(self):
    expected = [self.layer("one"), self.layer("two")]
    source = f"""{_LAYER}
      #include "two.h"
      int main(void) {{
        run(one_create(2));
        return two_run(two_create(2), NULL, inputs, outputs) || printf("%.4f", y[1]) < 0;
      }}"""
    for link in (("libone.a", "libtwo.a"), ("-lone", "-ltwo"), ("libone.a", "-ltwo")):
      self.assertEqual(self.run_c(source, *link, *_STATIC).split(), expected)

  def test_weights_are_packed_once_for_all_sessions_and_freed_with_the_last(self):
    self.layer("one")
    printed = self.run_c(
      f"""{_LAYER}
      long used(void) {{ return mallinfo2().uordblks + mallinfo2().hblkhd; }}
      void* serve(void* steps) {{
        one_session *first = one_create(1), *second = one_create(1);
        for (int i = 0; i < 4; ++i) run(i < 3 ? first : second), ((long*)steps)[i] = used();
        return one_destroy(first), one_destroy(second), NULL;
      }}
      int main(void) {{
        long steps[4], ends[3];
        pthread_t thread;
        for (int i = 0; i < 3; ++i) {{
          pthread_create(&thread, NULL, serve, steps), pthread_join(thread, NULL);
          ends[i] = used();
        }}
        printf("%ld %ld %ld", steps[1] - steps[0], steps[3] - steps[1], ends[2] - ends[1]);
      }}""",
      "-lone",
    )
    packed, later, leaked = map(int, printed.split()[-3:])
    self.assertGreaterEqual(packed, 600 * 700 * 4)
    self.assertLess(later, 300_000)
    self.assertEqual(leaked, 0)

  def test_a_forked_child_uses_and_destroys_its_parents_sessions(self):
    expected = self.layer("one")
    source = f"""{_LAYER}
      int main(void) {{
        one_session *used = one_create(3), *idle = one_create(0);
        run(used);
        int status = 0;
        if (fork()) wait(&status);
        run(used), one_destroy(used), one_destroy(idle);
        return status != 0;
      }}"""
    self.assertEqual(self.run_c(source, "-lone").split(), [expected] * 3)

  def test_a_thread_with_a_small_stack(self):
    """The rows of a softmax are kept on the stack."""
    lowered = jax.jit(jax.nn.softmax).lower(np.zeros((8, 20_000), np.float32))
    library.write(case.parse(lowered.as_text("hlo")), "soft", self.folder)
    source = """
      #include <pthread.h>
      #include <stdio.h>
      #include "soft.h"
      static float x[160000], y[160000];
      void* run(void* session) {
        return (void*)(long)soft_run(session, NULL, (const void*[]){x}, (void*[]){y});
      }
      int main(void) {
        pthread_t thread;
        pthread_attr_t small;
        pthread_attr_init(&small), pthread_attr_setstacksize(&small, 32 << 10);
        pthread_create(&thread, &small, run, soft_create(1)), pthread_join(thread, NULL);
        printf("%g", y[159999]);
      }"""
    self.assertEqual(self.run_c(source, "-lsoft"), "5e-05")

  @parameterized.parameters((False, "0"), (True, "5e-39"))
  def test_the_callers_float_mode_is_neither_used_nor_lost(self, keep, half):
    program = case.parse("x = f32[2] parameter(0) y = f32[2] parameter(1) z = f32[2] divide(x, y)")
    library.write(program, "ratio", self.folder, keep_subnormals=keep)
    source = """
      #define _GNU_SOURCE
      #include <fenv.h>
      #include <stdio.h>
      #include "ratio.h"
      int main(void) {
        float x[] = {2e-38f, 1}, y[] = {4, 0}, z[2];
        ratio_session* session = ratio_create(1);
        fesetround(FE_UPWARD), feenableexcept(FE_DIVBYZERO);
        ratio_run(session, NULL, (const void*[]){x, y}, (void*[]){z});
        volatile float tiny = x[0], one = 1;
        const int is_kept = tiny / 4 > 0 && one + tiny > 1;
        fesetenv(FE_DFL_ENV);
        printf("%.3g %g %d", z[0], z[1], is_kept);
      }"""
    self.assertEqual(self.run_c(source, "-lratio", "-lm"), f"{half} inf 1")

  def test_too_little_memory_is_an_error(self):
    program = case.parse("""
      less { a = s32[] parameter(0) b = s32[] parameter(1) c = pred[] compare(a, b), direction=LT }
      ENTRY e {
        x = s32[] parameter(0)
        huge = s32[1000,1000000] broadcast(x), dimensions={}
        sorted = s32[1000,1000000] sort(huge), dimensions={0}, to_apply=less
        ROOT one = s32[1,1] dynamic-slice(sorted, x, x), dynamic_slice_sizes={1,1}
      }""")
    library.write(program, "huge", self.folder)
    source = """
      #include <stdio.h>
      #include <sys/resource.h>
      #include "huge.h"
      int main(void) {
        int x = 0;
        huge_session* session = huge_create(1);
        setrlimit(RLIMIT_AS, &(struct rlimit){1 << 30, 1 << 30});
        if (huge_run(session, NULL, (const void*[]){&x}, (void*[]){&x})) puts(huge_error(session));
      }"""
    self.assertEqual(self.run_c(source, "-lhuge"), "out of memory\n")

  def test_the_header_is_plain_c_and_cxx_whatever_the_names(self):
    program = case.parse(
      "x = bf16[2] parameter(0) y = s4[] parameter(1) z = (bf16[2], s4[], s4[]) tuple(x, y, y)"
    )
    names = {"input_names": ["a/*b*/\n", "a_b"], "output_names": ["é??/", "", "\\"]}
    library.write(program, "model", self.folder, **names)
    for language in (["-xc", "-std=c99"], ["-xc++"]):
      command = ["cc", *language, "-Wall", "-pedantic", "-Werror", "-fsyntax-only", "model.h"]
      self.assertEqual(subprocess.call(command, cwd=self.folder), 0)


@absltest.skipUnless(platform.machine() == "x86_64", "it writes x86's assembly")
class LapackTest(case.LibraryTest):
  def test_decompositions_link_the_systems_lapack(self):
    def decompose(a):
      q, r = jax.numpy.linalg.qr(a)
      u, s, vh = jax.numpy.linalg.svd(a)
      values, vectors = jax.numpy.linalg.eigh(a)
      p, lower, upper = jax.scipy.linalg.lu(a)
      return q @ r, u * s @ vh, vectors * values @ vectors.T, p @ lower @ upper

    a = self.normal(210, 210)
    a += a.T
    program = case.parse(jax.jit(decompose).lower(a).as_text("hlo"))
    with mock.patch.dict(os.environ, LIBRARY_PATH=str(self.stand_in_for_lapack())):
      model = self.make(program)
    self.assertIn("-llapack -lblas", model.header)
    for product in model([a], [a] * 4):
      np.testing.assert_allclose(product, a, atol=1e-3)

  def stand_in_for_lapack(self):
    """SciPy's, which is an ordinary one but for a prefix to its names."""
    (openblas,) = (pathlib.Path(scipy.__file__).parents[1] / "scipy.libs").glob("*openblas*")
    archive = pathlib.Path(linker.__file__).with_name("runtime") / "libhlox_runtime.a"
    needed = subprocess.check_output(["nm", "-uj", archive], text=True).split()
    names = {name for name in needed if name[0] in "sdcz" and name.endswith("_")}
    jumps = "".join(f".globl {x}\n.type {x},@function\n{x}: jmp scipy_{x}@PLT\n" for x in names)
    path = self.folder / "liblapack.so"
    command = ["cc", "-shared", "-o", path, "-xassembler", "-", "-xnone", openblas]
    command += [f"-Wl,-z,noexecstack,-soname,{path},-rpath,{openblas.parent}"]
    subprocess.run(command, input=jumps, text=True, check=True)
    (self.folder / "libblas.so").symlink_to(path)
    return self.folder


if __name__ == "__main__":
  jax.config.update("jax_platforms", "cpu")
  absltest.main()
