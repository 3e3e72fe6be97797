"""The open loops of a nest, the values computed in each, and the arithmetic of indices."""

from collections.abc import Iterator, Mapping, Sequence
import contextlib
from typing import Any, NamedTuple

from hlox.xla.codegen import expression as ex
from hlox.xla.codegen import index as ix
from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm import control
from hlox.xla.codegen.llvm import memory
from hlox.xla.codegen.llvm import vectors
from hlox.xla.codegen.llvm.builder import Builder
from hlox.xla.codegen.llvm.builder import Value
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import sizes


class Binding(NamedTuple):
  """The memory behind a buffer: `size` of its elements, from the one at `origin`."""

  pointer: str
  size: int
  origin: ix.Index = ix.ZERO


class _Scope:
  """A loop's body. As a context manager, it directs new code to the end of that body."""

  def __init__(self, owner: "Scopes") -> None:
    self._builder, self._known = owner.builder, owner.known
    self._lines = owner.builder.lines
    self._interrupted: list[list[str]] = []
    self.keys: list[Any] = []

  def __enter__(self) -> "_Scope":
    self._interrupted.append(self._builder.lines)
    self._builder.lines = self._lines
    return self

  def __exit__(self, *_: object) -> None:
    self._builder.lines = self._interrupted.pop()

  def __call__(self, key: Any, value: Any) -> None:
    """Remembers a value until the loop closes."""
    self._known[key] = value
    self.keys.append(key)


class Scopes:
  """Lets code be added to any open loop, and remembers what has been computed there.

  Attributes:
    known: What is available here, by node or by some other key.
  """

  def __init__(
    self, b: Builder, bindings: Mapping[ex.Buffer, Binding], given: Mapping[ix.Var, Value]
  ) -> None:
    """`given` has the values of variables whose loops are outside. Nothing is hoisted past here."""
    self.builder, self.bindings = b, bindings
    self.known: dict[Any, Any] = {}
    self._counters = dict(given)
    self._depths: dict[ix.Var, int] = {}
    self._open = [_Scope(self)]
    self._outermost = 0  # The depth that nothing is hoisted past.

  @contextlib.contextmanager
  def loop(
    self, var: ix.Var, initial: Sequence[Value], span: tuple[Value, Value] | None = None
  ) -> Iterator[control.Loop]:
    """A loop over all values of `var`, or over those from the first of `span` up to the second."""
    begin, end = span or self.whole_span(var)
    with control.counted_loop(self.builder, begin, end, initial) as loop, self.nested():
      self.bind(var, loop.counter)
      yield loop

  def whole_span(self, var: ix.Var) -> tuple[Value, Value]:
    kind = self.index_type(ix.constant(var.extent), None)
    return ll.constant(kind, 0), self.size(var.extent, kind)

  def size(self, size: int, kind: et.ElementType = et.S64) -> Value:
    """An integer or a symbolic size."""
    if not sizes.is_symbolic(size):
      return ll.constant(kind, size)
    if (size, kind) not in self.known:
      with self.hoisted(ix.NO_VARS) as remember:
        remember((size, kind), self._cast(self.builder.size(size), kind))
    return self.known[size, kind]  # type: ignore[no-any-return]

  @contextlib.contextmanager
  def nested(self, *, hoists: bool = True) -> Iterator[None]:
    """Opens a scope for the body of a loop or a branch that has just begun."""
    outermost = self._outermost
    self._outermost = outermost if hoists else len(self._open)
    self._open.append(_Scope(self))
    yield
    self._outermost = outermost
    for key in self._open.pop().keys:
      self.known.pop(key, None)

  def bind(self, var: ix.Var, value: Value, like: frozenset[ix.Var] | None = None) -> None:
    """Gives a variable a value in the innermost scope, or in that of the variables it is `like`."""
    self._counters[var] = value
    self._depths[var] = len(self._open) - 1 if like is None else self._depth(like)

  def remember(self, key: Any, value: Any) -> None:
    """Makes a value known until the innermost scope closes."""
    self._open[-1](key, value)

  def hoisted(self, variables: frozenset[ix.Var]) -> _Scope:
    """The outermost scope in which all of `variables` have values."""
    return self._open[self._depth(variables)]

  def _depth(self, variables: frozenset[ix.Var]) -> int:
    depth = self._outermost
    for var in variables:
      if (own := self._depths.get(var, 0)) > depth:
        depth = own
    return depth

  def _by_depth(self, terms: Sequence[ix.Term]) -> list[tuple[ix.Term, ...]]:
    groups: dict[int, tuple[ix.Term, ...]] = {}
    for term in terms:
      depth = self._depth(term[0].vars)
      groups[depth] = (*groups.get(depth, ()), term)
    return [groups[depth] for depth in sorted(groups)]

  def pointer(self, buffer: ex.Buffer, offset: ix.Index) -> str:
    """The address at a scalar offset from the start of a buffer's memory."""
    pointer = self.bindings[buffer].pointer
    for terms in self._by_depth(offset.terms):
      key = (pointer, buffer.type, *[(atom.key, weight) for atom, weight in terms])
      if key not in self.known:
        step = ix.Index(terms, 0)
        distance = self.index(step, self.index_type(step, None), None)
        with self.hoisted(step.vars) as remember:
          remember(key, memory.offset(self.builder, pointer, buffer.type, distance))
      pointer = self.known[key]
    return memory.offset(self.builder, pointer, buffer.type, offset.offset)

  def index_type(self, index: ix.Index, lane: ix.Var | None) -> et.ElementType:
    """In vectors and on a GPU, indices are half the size and much quicker in 32 bits."""
    prefers_narrow = lane in index.vars or self.builder.machine.is_gpu
    if prefers_narrow and max(sizes.highest(-index.low), sizes.highest(index.high)) < 1 << 31:
      return et.S32
    return et.S64

  def index(self, index: ix.Index, kind: et.ElementType, lane: ix.Var | None) -> Value:
    """The value of an index, which is a vector if it depends on `lane`."""
    key = (index.key, kind)
    if key not in self.known:
      with self.hoisted(index.vars) as remember:
        remember(key, self._sum(index, kind, lane))
    return self.known[key]  # type: ignore[no-any-return]

  def _sum(self, index: ix.Index, kind: et.ElementType, lane: ix.Var | None) -> Value:
    if not index.terms:
      return ll.constant(kind, index.offset)
    if not index.vars and all(isinstance(atom, ix.Amount) for atom, _ in index.terms):
      return self.size(index.low, kind)
    if lane and index.vars == lane.vars and (pattern := lane_pattern(index, lane)):
      padding = [pattern[-1]] * (vectors.lanes_for(lane.extent) - lane.extent)
      return ll.constant_vector(kind, pattern + padding)
    # The term that changes fastest comes last, so that the sum of the others is hoisted.
    *others, (atom, weight) = sorted(
      index.terms, key=lambda term: (self._depth(term[0].vars), lane in term[0].vars)
    )
    if not others and not index.offset:
      value = self._atom(atom, kind, lane)
      return value if weight == 1 else self._binary("mul", value, ll.constant(kind, weight))
    rest = ix.Index(tuple(term for term in index.terms if term[0] is not atom), index.offset)
    last = self.index(ix.Index(((atom, weight),), 0), kind, lane)
    return self._binary("add", last, self.index(rest, kind, lane))

  def _atom(self, atom: ix.Atom, kind: et.ElementType, lane: ix.Var | None) -> Value:
    if isinstance(atom, ix.Division):
      value = self._division(atom, lane)
    elif isinstance(atom, ix.Scaled):
      inner = self.index(ix.Index(((atom.atom, 1),), 0), kind, lane)
      value = self._binary("mul", inner, self.size(atom.factor, kind))
    elif isinstance(atom, ix.Runtime):
      value = self.known[atom.node]
    else:
      assert isinstance(atom, ix.Var)
      value = self._counters[atom]
    return self._cast(value, kind, is_signed=not sizes.at_most(0, atom.low))

  def _division(self, atom: ix.Division, lane: ix.Var | None) -> Value:
    b, kind = self.builder, self.index_type(atom.dividend, lane)
    kind = et.S64 if sizes.highest(atom.divisor) >= 1 << 31 else kind
    dividend = self.index(atom.dividend, kind, lane)
    divisor = self.size(sizes.maximum(atom.divisor, 1), kind)
    if sizes.at_most(0, atom.dividend.low):
      return self._binary("urem" if atom.is_remainder else "udiv", dividend, divisor)
    # To round down, a negative dividend is divided with its bits inverted.
    sign = self._binary("ashr", dividend, ll.constant(kind, kind.bits - 1))
    magnitude = self._binary("udiv", self._binary("xor", dividend, sign), divisor)
    quotient = self._binary("xor", magnitude, sign)
    if not atom.is_remainder:
      return quotient
    return b.value(
      kind, dividend.lanes, f"sub {dividend}, {self._binary('mul', quotient, divisor).ref}"
    )

  def _cast(self, value: Value, kind: et.ElementType, *, is_signed: bool = False) -> Value:
    if value.type.bits == kind.bits:
      return value._replace(type=kind)
    cast = "trunc" if value.type.bits > kind.bits else "sext" if is_signed else "zext"
    return self.builder.value(
      kind, value.lanes, f"{cast} {value} to {ll.type_text(kind, value.lanes)}"
    )

  def _binary(self, operation: str, left: Value, right: Value) -> Value:
    b, lanes = self.builder, max(left.lanes, right.lanes)
    left, right = vectors.splat(b, left, lanes), vectors.splat(b, right, lanes)
    return b.value(left.type, lanes, f"{operation} {left}, {right.ref}")


def _is_fixed(atom: ix.Atom) -> bool:
  return isinstance(atom, ix.Var) or (isinstance(atom, ix.Division) and type(atom.divisor) is int)


def lane_pattern(index: ix.Index, lane: ix.Var) -> list[int] | None:
  """The value in each lane of an index that depends on nothing else, or None if it does."""
  if index.vars != lane.vars or not all(map(_is_fixed, index.atoms())):
    return None
  if stride := index.stride(lane):
    return list(range(index.offset, index.offset + stride * lane.extent, stride))
  return [index.substitute({lane: ix.constant(n)}).offset for n in range(lane.extent)]
