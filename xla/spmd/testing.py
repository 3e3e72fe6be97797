"""What the partitioner's tests share: terse HLO text with shardings, for four devices."""

import re

from hlox.xla.hlo import ir
from hlox.xla.hlo import sharding as shardings
from hlox.xla.passes import testing
from hlox.xla.passes.options import Options
from hlox.xla.spmd import pipeline

DEVICES = 4

# In a text, `@rows` stands for that sharding attribute. `a` and `b` are the axes of a 2 x 2 mesh.
SHARDINGS = {
  "whole": "{replicated}",
  "manual": "{manual}",
  "second": "{maximal device=1}",
  "line": "{devices=[4]0,1,2,3}",
  "rows": "{devices=[4,1]0,1,2,3}",
  "rows_reversed": "{devices=[4,1]3,2,1,0}",
  "columns": "{devices=[1,4]0,1,2,3}",
  "a_b": "{devices=[2,2]0,1,2,3}",
  "b_a": "{devices=[2,2]0,2,1,3}",
  "a_": "{devices=[2,1,2]0,1,2,3 last_tile_dim_replicate}",
  "b_": "{devices=[2,1,2]0,2,1,3 last_tile_dim_replicate}",
  "_b": "{devices=[1,2,2]0,2,1,3 last_tile_dim_replicate}",
  "first": "{devices=[4,1,1]0,1,2,3}",
  "middle": "{devices=[1,4,1]0,1,2,3}",
  "last": "{devices=[1,1,4]0,1,2,3}",
}


def parse(text: str) -> ir.Module:
  return testing.parse(re.sub(r" @(\w+)", lambda name: f", sharding={SHARDINGS[name[1]]}", text))


def partition(text: str, *, for_jax: bool = False) -> pipeline.Partitioned:
  return pipeline.partition(parse(text), DEVICES, Options(verify=True), for_jax=for_jax)


def name_of(sharding: shardings.Sharding) -> str:
  text = shardings.to_text(sharding)
  return next((name for name, known in SHARDINGS.items() if known == text), text)
