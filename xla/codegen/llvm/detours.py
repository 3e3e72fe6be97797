"""Control flow inside elementwise code: shared functions, and branches for rare inputs."""

from collections.abc import Callable

from hlox.xla.codegen.llvm import builder as llvm
from hlox.xla.codegen.llvm.expression import Expr
from hlox.xla.hlo import element_type as et

# A formula written out saves a call, but takes LLVM about a millisecond, and more in a long
# function. Each function may write out a few, and a module so many more.
_FORMULAS_PER_FUNCTION = 4
_MORE_FORMULAS_PER_MODULE = 64


def inline_or_call(name: str, body: Callable[[Expr], Expr], x: Expr) -> Expr:
  """Writes a formula out, unless the code has too many already."""
  builder = x.builder
  builder.formulas += 1
  if builder.formulas > _FORMULAS_PER_FUNCTION and not builder.machine.is_gpu:
    if builder.module.more_formulas >= _MORE_FORMULAS_PER_MODULE:
      return call_shared(f"whole_{name}", body, x)
    builder.module.more_formulas += 1
  return body(x)


def call_shared(name: str, body: Callable[..., Expr], *arguments: Expr) -> Expr:
  """Calls `body` as a function that the module defines once for each type and width.

  The arguments and the result all have one type.
  """
  first = arguments[0]
  module = first.builder.module
  name = f"hlox.{name}.{first.type.name}x{first.lanes}"
  if name not in module.globals:
    inner = llvm.Builder(module)
    parameters = [Expr(inner, first.type, first.lanes, f"%x{i}") for i in range(len(arguments))]
    inner.statement(f"ret {body(*parameters)}")
    inner.define(name, llvm.type_text(first.type, first.lanes), [str(p) for p in parameters])
  return _call(name, *arguments)


def _call(name: str, *arguments: Expr) -> Expr:
  first = arguments[0]
  values = [argument.value for argument in arguments]
  return Expr(first.builder, *first.builder.call(name, first.type, first.lanes, values))


def any_lane(mask: Expr) -> str:
  """The name of an i1 that is true if any lane is. It is safe to branch on."""
  mask = mask.freeze()
  if mask.lanes == 1:
    return mask.ref
  packed = mask.builder.assign(f"bitcast {mask} to i{mask.lanes}")
  return mask.builder.assign(f"icmp ne i{mask.lanes} {packed}, 0")


def start_block(builder: llvm.Builder) -> str:
  """Falls through into a new block, and returns its name, which a phi can then refer to."""
  name = builder.fresh()
  builder.statement(f"br label %{name}")
  builder.statement(f"{name}:")
  return name


def unless_any(is_rare: Expr, usual: Expr, general: Callable[[], Expr]) -> Expr:
  """`usual`, or `general()` from a cold block if any lane is rare. It may not open blocks."""
  builder = usual.builder
  head, cold, done = start_block(builder), builder.fresh(), builder.fresh()
  weights = '!prof !{!"branch_weights", i32 1, i32 100000}'
  builder.statement(f"br i1 {any_lane(is_rare)}, label %{cold}, label %{done}, {weights}")
  builder.statement(f"{cold}:")
  result = general()
  builder.statement(f"br label %{done}")
  builder.statement(f"{done}:")
  text = llvm.type_text(usual.type, usual.lanes)
  return usual.derive(f"phi {text} [{usual.ref}, %{head}], [{result.ref}, %{cold}]")


def call_c_library(name: str, *arguments: Expr) -> Expr:
  """Calls a function of math.h, such as "fmod", on one lane after another."""
  symbol = f"{name}f" if arguments[0].type is et.F32 else name
  if arguments[0].lanes == 1:
    return _call(symbol, *arguments)
  return call_shared(f"each_{name}", lambda *vectors: _each_lane(symbol, vectors), *arguments)


def _each_lane(symbol: str, vectors: tuple[Expr, ...]) -> Expr:
  first = vectors[0]
  builder, scalar = first.builder, llvm.type_text(first.type)
  slots = [builder.alloca(first.lanes * first.type.bytes) for _ in vectors]
  for vector, slot in zip(vectors, slots):
    builder.statement(f"store {vector}, ptr {slot}, align 16")
  head, loop = start_block(builder), start_block(builder)
  builder.statement(f"%lane = phi i64 [0, %{head}], [%next, %{loop}]")
  places = [builder.assign(f"getelementptr {scalar}, ptr {slot}, i64 %lane") for slot in slots]
  loads = [builder.assign(f"load {scalar}, ptr {place}") for place in places]
  result = _call(symbol, *[Expr(builder, first.type, 1, load) for load in loads])
  builder.statement(f"store {result}, ptr {places[0]}")
  builder.statement("%next = add i64 %lane, 1")
  more = builder.assign(f"icmp ult i64 %next, {first.lanes}")
  builder.statement(f"br i1 {more}, label %{loop}, label %done")
  builder.statement("done:")
  return first.derive(f"load {llvm.type_text(first.type, first.lanes)}, ptr {slots[0]}, align 16")
