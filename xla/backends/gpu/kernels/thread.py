"""What one thread computes. Arithmetic is scalar; only neighbouring loads and stores are joined."""

from collections.abc import Iterator, Mapping, Sequence
import contextlib

from hlox.xla.backends.gpu.kernels.function import Function
from hlox.xla.backends.gpu.target import VECTOR_BYTES
from hlox.xla.codegen import expression as ex
from hlox.xla.codegen import index as ix
from hlox.xla.codegen.llvm import control
from hlox.xla.codegen.llvm import evaluator
from hlox.xla.codegen.llvm import memory
from hlox.xla.codegen.llvm.builder import Value
from hlox.xla.codegen.llvm.expression import Expr
from hlox.xla.codegen.llvm.scopes import Binding
from hlox.xla.codegen.llvm.scopes import Scopes
from hlox.xla.codegen.nest import Nest

_Run = tuple[ix.Index, int]  # The index of a vector's first element, and its length.


def position(variables: Sequence[ix.Var], place: ix.Index) -> dict[ix.Var, ix.Index]:
  """The values of some loops' variables in one of their iterations, counted row-major."""
  return dict(zip(variables, ix.unflatten(place, [var.extent for var in variables]), strict=True))


def at(nest: Nest, variables: Sequence[ix.Var], place: ix.Index) -> Nest:
  return nest.substitute(position(variables, place)) if variables else nest


class Thread(Scopes):
  """Evaluates expressions. An element that it has loaded or stored stays in its register.

  Attributes:
    rank: Its number in its block.
    block: The number of its block, among the `blocks` that share the work.
    fetched: The buffers that it has had to read from memory.
    unstored: The buffers whose elements it keeps only in registers.
  """

  def __init__(
    self,
    function: Function,
    bindings: Mapping[ex.Buffer, Binding],
    part: tuple[Value, int] | None = None,
  ) -> None:
    """`part` has `block` and `blocks`, where those are only some of the grid's."""
    number, self.blocks = part or (function.block, function.blocks)
    rank, block = ix.Var(function.threads), ix.Var(self.blocks)
    super().__init__(function.builder, bindings, {rank: function.thread, block: number})
    self.function, self.rank, self.block = function, ix.of(rank), ix.of(block)
    self.fetched: set[ex.Buffer] = set()
    self.unstored: set[ex.Buffer] = set()

  def number(self, index: ix.Index) -> Expr:
    return Expr(self.builder, *self.index(index, self.index_type(index, None), None))

  def below(self, index: ix.Index, limit: int) -> Value | None:
    """Whether an index is less than `limit`, or None if it always is."""
    return None if index.high < limit else (self.number(index) < limit).value

  def clamped(self, index: ix.Index, extent: int) -> ix.Index:
    """The index, or `extent - 1` if that is less."""
    if index.high < extent:
      return index
    if (key := ("clamped", index.key, extent)) not in self.known:
      with self.hoisted(index.vars) as remember:
        var = ix.Var(extent)
        self.bind(var, self.number(index).intrinsic("umin", extent - 1).value, like=index.vars)
        remember(key, ix.of(var))
    return self.known[key]  # type: ignore[no-any-return]

  @contextlib.contextmanager
  def only_if(self, *conditions: Value | None) -> Iterator[None]:
    tests = [Expr(self.builder, *c) for c in conditions if c and not c.known]
    if not tests:
      yield
      return
    for test in tests[1:]:
      tests[0] &= test
    with control.only_if(self.builder, tests[0].value), self.nested(hoists=False):
      yield

  @contextlib.contextmanager
  def only_below(self, index: ix.Index, extent: int) -> Iterator[ix.Index]:
    """Yields the index with its range narrowed, in a branch that skips it if it is too great."""
    if index.high < extent:
      yield index
      return
    value, var = self.number(index), ix.Var(extent)
    with self.only_if((value < extent).value):
      self.bind(var, value.value)
      yield ix.of(var)

  def evaluate(self, roots: Sequence[ex.Node]) -> list[Value]:
    known = self.known
    nodes = evaluator.unknown_nodes(self, roots)
    runs = self._runs([node for node in nodes if node.op is ex.LOAD], whole=False)
    for node in nodes:
      if node.op is ex.LOAD and (held := known.get((node.data, node.index))):
        self.remember(node, held)
        continue
      with self.hoisted(node.vars | self._origin_vars(node)) as remember:
        if node.op is ex.LOAD:
          start, count = runs[node]
          for n, value in enumerate(self._load(node.data, start, count)):
            remember((node.data, start + n), value)
          remember(node, known[node.data, node.index])
        else:
          remember(node, evaluator.calculate(self, node, None))
    return [known[root] for root in roots]

  def _origin_vars(self, node: ex.Node) -> frozenset[ix.Var]:
    return self.bindings[node.data].origin.vars if node.op is ex.LOAD else ix.NO_VARS

  def _load(self, buffer: ex.Buffer, start: ix.Index, count: int) -> list[Value]:
    """What a pad or a concatenate discards may lie outside the buffer, and is moved inside."""
    b, binding = self.builder, self.bindings[buffer]
    self.fetched.add(buffer)
    offset, last = start - binding.origin, binding.size - count
    if offset.low >= 0 and offset.high <= last:
      pointer = self.pointer(buffer, offset)
    else:
      kind = self.index_type(ix.constant(max(-offset.low, offset.high, last)), None)
      inside = Expr(b, *self.index(offset, kind, None)).intrinsic("umin", last)
      pointer = memory.offset(b, binding.pointer, buffer.type, inside.value)
    return memory.load_aligned(b, buffer.type, pointer, count)

  def address(self, target: ex.Node) -> str:
    self.evaluate(target.args)
    return self.pointer(target.data, target.index - self.bindings[target.data].origin)

  def store(
    self, targets: Sequence[ex.Node], values: Sequence[Value], *conditions: Value | None
  ) -> None:
    elements = {(t.data, t.index): value for t, value in zip(targets, values, strict=True)}
    stored = [target for target in targets if target.data not in self.unstored]
    if not stored:
      return
    self.evaluate([arg for target in stored for arg in target.args])
    runs = self._runs(stored, whole=True)
    with self.only_if(*conditions):
      for target in stored:
        start, count = runs[target]
        if start == target.index:
          scalars = [elements[target.data, start + n] for n in range(count)]
          memory.store_aligned(self.builder, scalars, self.address(target))

  def keep(self, targets: Sequence[ex.Node], values: Sequence[Value]) -> None:
    """Has later loads of `targets` give `values`, without going to memory."""
    for target, value in zip(targets, values, strict=True):
      self.remember((target.data, target.index), value)

  def _runs(self, accesses: Sequence[ex.Node], *, whole: bool) -> dict[ex.Node, _Run]:
    """The widest aligned vector for each access, of which all, or else half, must be wanted."""
    families: dict[object, dict[int, ex.Node]] = {}
    for node in accesses:
      families.setdefault((node.data, node.index.key[0]), {})[node.index.offset] = node
    runs = {}
    for family in families.values():
      for offset, node in family.items():
        binding = self.bindings[node.data]
        weights = [w for _, w in (*node.index.terms, *binding.origin.terms)]
        count = VECTOR_BYTES // node.type.bytes if len(family) > 1 else 1
        while count > 1:
          start = node.index - offset % count
          wanted = sum(start.offset + n in family for n in range(count))
          fits = binding.size % count == 0 or (
            binding.origin is ix.ZERO and start.low >= 0 and start.high + count <= binding.size
          )
          is_aligned = not any(w % count for w in (*weights, binding.origin.offset))
          if fits and is_aligned and (wanted == count or (not whole and wanted > count // 2)):
            break
          count //= 2
        runs[node] = (node.index - offset % count, count)
    return runs
