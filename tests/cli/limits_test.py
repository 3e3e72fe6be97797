"""Small files that stand for vast programs are refused, in a process with little memory."""

import resource
import subprocess
import sys

from absl.testing import absltest
from absl.testing import parameterized

from hlox.tests.cli import case

MEMORY = 1 << 30
SECONDS = 20  # Of processor time. A refusal takes under one; what is refused would take years.


def calls(depth, each):
  """Every computation calls the one before it `each` times."""
  text = "c0 { x0 = f32[] parameter(0) ROOT y = f32[] sine(x0) }\n"
  for level in range(1, depth):
    steps = (f"x{n + 1} = f32[] call(x{n}), to_apply=c{level - 1}" for n in range(each))
    text += f"c{level} {{ x0 = f32[] parameter(0) {' '.join(steps)} }}\n"
  return text


def graph_calls(depth, each):
  def call(number, level):
    return f'{{ name: "x{number + 1}" op: "f{level}" input: "x{number}" }}'

  def function(level, body, last):
    return f"""function {{
      signature {{
        name: "f{level}" input_arg {{ name: "x0" type: 1 }} output_arg {{ name: "y" type: 1 }}
      }}
      {body} ret {{ key: "y" value: "x{last}" }}
    }}"""

  functions = [function(0, "", 0)] + [
    function(level, " ".join(f"node_def {call(n, level - 1)}" for n in range(each)), each)
    for level in range(1, depth)
  ]
  return f"{constant('x0', 1)} node {call(0, depth - 1)} library {{ {' '.join(functions)} }}"


def constant(name, size):
  tensor = f"tensor {{ dtype: 1 tensor_shape {{ dim {{ size: {size} }} }} float_val: 1 }}"
  return f"""node {{
    name: "{name}" op: "Const"
    attr {{ key: "dtype" value {{ type: 1 }} }} attr {{ key: "value" value {{ {tensor} }} }}
  }}"""


def placeholder(*dims):
  shape = " ".join(f"dim {{ size: {size} }}" for size in dims)
  return f"""node {{
    name: "x" op: "Placeholder"
    attr {{ key: "dtype" value {{ type: 1 }} }}
    attr {{ key: "shape" value {{ shape {{ {shape} }} }} }}
  }}
  node {{ name: "y" op: "Neg" input: "x" attr {{ key: "T" value {{ type: 1 }} }} }}"""


def entry(instruction):
  return f"ENTRY e {{ x = {instruction} }}"


class LimitsTest(case.CommandTest):
  def assert_refused_quickly(self, path, pattern):
    def cap():
      resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
      resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))

    command = [sys.executable, "-m", "hlox.cli.main", "run", path]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap)
    self.assertEqual((done.returncode, len(done.stderr.splitlines())), (2, 1), done.stderr)
    self.assertRegex(done.stderr, f"^{path}.*{pattern}")

  @parameterized.named_parameters(
    ("deep_calls", calls(200, 1), "nest more than 128 deep"),
    ("doubling_calls", calls(100, 2), "over the limit of 10,000,000 instructions"),
    ("deep_tuples", entry("(" * 1_000_000), "tuples nest more than 64 deep"),
    ("deep_braces", entry(f"f32[1] constant({'{' * 1_000_000})"), "braces"),
    ("rank", entry(f"f32[{','.join('1' * 65)}] parameter(0)"), "rank 65 is over the limit of 64"),
    ("array_bytes", entry(f"f32[{2**50}] parameter(0)"), "may take 64 TiB at most"),
    ("large_input", entry("f32[900000000] parameter(0)"), "its inputs take"),
    ("large_result", entry(f"f32[{10**12}] iota(), iota_dimension=0"), "4000000000000 bytes"),
    ("deep_graph_calls", graph_calls(500, 1), "nest more than 100 deep"),
    ("doubling_graph_calls", graph_calls(60, 2), "over the limit of 10,000,000 nodes"),
    ("vast_empty_placeholder", placeholder(0, 2**63 - 1), "may take 64 TiB at most"),
    ("placeholder_rank", placeholder(*[1] * 65), "rank 65 is over the limit of 64"),
    ("repeated_values", "".join(constant(n, 10**8) for n in range(99)), "they may take 4 GiB"),
  )
  def test_program(self, text, pattern):
    self.write("program", text)
    self.assert_refused_quickly("program", pattern)

  def test_large_file(self):
    with open("sparse", "wb") as file:
      file.truncate(5 << 30)
    self.assert_refused_quickly("sparse", "over the limit of 4 GiB for a file")

  def test_endless_file(self):
    self.assert_refused_quickly("/dev/zero", "too little memory")


if __name__ == "__main__":
  absltest.main()
