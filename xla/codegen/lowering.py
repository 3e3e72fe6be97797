"""Turns a loop fusion into a nest of loops."""

from collections.abc import Generator, Sequence
import dataclasses
from typing import Any, TypeVar

from hlox.xla.codegen import expression as ex
from hlox.xla.codegen import index as ix
from hlox.xla.codegen import index_maps
from hlox.xla.codegen import nest as nests
from hlox.xla.codegen.index_maps import Position
from hlox.xla.codegen.nest import Kind
from hlox.xla.codegen.nest import Nest
from hlox.xla.hlo import ir
from hlox.xla.hlo.ops.records import Scatter
from hlox.xla.passes.fusion import roles
from hlox.xla.passes.fusion.combiner import Combiner

T = TypeVar("T")


def lower(fused: ir.Computation, inputs: Sequence[ex.Buffer], outputs: Sequence[ex.Buffer]) -> Nest:
  """The loops that fill `outputs`. An update in place finds its operand there already."""
  lowering = _Lowering(dict(zip(fused.parameters, inputs, strict=True)), outputs)
  root = fused.root
  if roles.role(root) is not roles.Role.LOOP:
    nest = lowering.map(root.operands if root.opcode == "tuple" else (root,))
  elif root.opcode == "dynamic-update-slice":
    nest = lowering.update_slice(root)
  elif root.opcode == "scatter":
    nest = lowering.scatter(root)
  elif scan := roles.scan_axis(root):
    nest = lowering.scan(root, *scan)
  else:
    nest = lowering.reduction(root)
  loops, steps, window = map(_looping, (nest.loops, nest.steps, nest.window))
  return nests.simplify_loops(dataclasses.replace(nest, loops=loops, steps=steps, window=window))


def _looping(variables: Sequence[ix.Var]) -> tuple[ix.Var, ...]:
  return tuple(var for var in variables if var.usual > 1)


def _loops_over(dims: Sequence[int]) -> tuple[tuple[ix.Var, ...], list[ix.Index]]:
  variables = tuple(map(ix.Var, dims))
  return variables, list(map(ix.of, variables))


class _Lowering:
  def __init__(self, inputs: dict[ir.Instruction, ex.Buffer], outputs: Sequence[ex.Buffer]) -> None:
    self._graph = ex.Graph()
    self._inputs, self._outputs = inputs, outputs
    self._positions: dict[tuple[ix.Index, ...], Position] = {}
    self._elements: dict[tuple[ir.Instruction, int], ex.Node] = {}

  def map(self, results: Sequence[ir.Instruction]) -> Nest:
    dims = max((result.shape.dims for result in results), key=len)
    loops, at = _loops_over(dims)
    values = [
      self._run(index_maps.elements_at([r], index_maps.reshaped(at, dims, r.shape.dims)))[0]
      for r in results
    ]
    return Nest(self._graph, Kind.MAP, loops, self._targets(at, dims), tuple(values))

  def update_slice(self, op: ir.Instruction) -> Nest:
    _, update, *starts = op.operands
    loops, at = _loops_over(update.shape.dims)
    corner = self._run(
      index_maps.dynamic_starts(self._graph, starts, op.shape.dims, update.shape.dims)
    )
    targets = self._targets([a + b for a, b in zip(corner, at, strict=True)], op.shape.dims)
    return Nest(self._graph, Kind.MAP, loops, targets, self._values([update], at))

  def scatter(self, op: ir.Instruction) -> Nest:
    scatter, updates = Scatter.of(op), op.operands[len(op.operands) // 2 + 1 :]
    variables, at = _loops_over(updates[0].shape.dims)
    position, fits = self._run(index_maps.window_position(self._graph, op, at))
    has_elements = self._graph.not_negative(ix.constant(op.operands[0].shape.size - 1))
    window = tuple(variables[axis] for axis in scatter.update_window_dims)
    vectors = [var for var in variables if var not in window]
    # Different batches go to different parts of the operand, so they are independent.
    batches = [a - (a > scatter.index_vector_dim) for a in scatter.scatter_indices_batching_dims]
    steps = tuple(var for axis, var in enumerate(vectors) if axis not in batches)
    # So do the places along a window's axis that no index moves. Leading ones stay outermost.
    leading = variables[: variables.index(steps[0])] if steps else ()
    fixed = [var for var in leading if ix.of(var) in position]
    return Nest(
      self._graph,
      Kind.SCATTER,
      loops=tuple(v for v in variables if v in fixed or (v not in window and v not in steps)),
      steps=steps,
      window=tuple(var for var in window if var not in fixed),
      targets=self._targets(position, op.operands[0].shape.dims),
      values=self._values(updates, at),
      combiners=(Combiner(scatter.to_apply),),
      guards=(self._graph.all_of([fits, has_elements]),),
      expects_runs=scatter.indices_are_sorted,
    )

  def scan(self, op: ir.Instruction, axis: int, backwards: bool) -> Nest:
    arrays = op.operands[: len(op.operands) // 2]
    dims = arrays[0].shape.dims
    variables, at = _loops_over(dims)
    if backwards:
      at[axis] = at[axis] * -1 + (dims[axis] - 1)
    loops, steps = variables[:axis] + variables[axis + 1 :], variables[axis : axis + 1]
    return self._folding(
      op, Kind.SCAN, loops, steps, self._targets(at, dims), self._values(arrays, at)
    )

  def reduction(self, op: ir.Instruction) -> Nest:
    dims = op.shape.leaves()[0].dims
    loops, at = _loops_over(dims)
    steps, step = _loops_over(index_maps.reduction_extents(op))
    values, guards = self._run(index_maps.reduction_inputs(self._graph, op, at, step))
    nest = self._folding(op, Kind.REDUCE, loops, steps, self._targets(at, dims), tuple(values))
    return dataclasses.replace(nest, guards=tuple(guards))

  def _folding(
    self,
    op: ir.Instruction,
    kind: Kind,
    loops: tuple[ix.Var, ...],
    steps: tuple[ix.Var, ...],
    targets: tuple[ex.Node, ...],
    values: tuple[ex.Node, ...],
  ) -> Nest:
    inits = tuple(self._run(index_maps.reduction_inits(self._graph, op)))
    combiners = (index_maps.reduction_combiner(op),)
    return Nest(self._graph, kind, loops, targets, values, steps, (), inits, combiners)

  def _targets(self, at: Position, dims: Sequence[int]) -> tuple[ex.Node, ...]:
    offset = ix.flatten(at, dims)
    return tuple(self._graph.load(buffer, offset) for buffer in self._outputs)

  def _values(self, arrays: Sequence[ir.Instruction], at: Position) -> tuple[ex.Node, ...]:
    return tuple(self._run(index_maps.elements_at(arrays, at)))

  def _run(self, rule: Generator[index_maps.Request, ex.Node, T]) -> T:
    """Answers a rule's requests, and those of the rules that answer them, without recursion."""
    stack: list[tuple[Generator[Any, Any, Any], Any, Position | None]] = [(rule, None, None)]
    answer: Any = None
    while stack:
      current, key, own_position = stack[-1]
      try:
        instruction, at = current.send(answer)
      except StopIteration as finished:
        answer = self._elements[key] = finished.value
        stack.pop()
        continue
      if at is not own_position:
        at = self._positions.setdefault(tuple(at), at)
      key = (instruction, id(at))
      answer = self._elements.get(key)
      if answer is None and instruction.opcode == "parameter":
        offset = ix.flatten(at, instruction.shape.dims)
        answer = self._elements[key] = self._graph.load(self._inputs[instruction], offset)
      elif answer is None:
        stack.append((index_maps.RULES[instruction.opcode](self._graph, instruction, at), key, at))
    return answer  # type: ignore[no-any-return]
