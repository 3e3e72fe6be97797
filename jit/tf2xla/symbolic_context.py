"""A context in which sizes are symbolic, and an example run answers what they leave open."""

from collections.abc import Callable, Sequence
from typing import Any

from hlox.framework.core import defs
from hlox.framework.core.defs import NodeDef
from hlox.jit.tf2xla import checks
from hlox.jit.tf2xla import context
from hlox.jit.tf2xla import functions
from hlox.jit.tf2xla import known_values
from hlox.jit.tf2xla import matching
from hlox.jit.tf2xla import values
from hlox.jit.tf2xla.context import LOWERINGS
from hlox.jit.tf2xla.context import NotConstantError
from hlox.jit.tf2xla.example_run import ExampleRun
from hlox.jit.tf2xla.example_run import MustBeKnownError
from hlox.jit.tf2xla.values import Value
from hlox.xla.hlo import sizes
from hlox.xla.hlo.ir import Instruction


class SymbolicContext(context.Context):
  """For use under `sizes.assuming(run)`. A node that needs a number raises MustBeKnownError."""

  def __init__(self, name: str, library: functions.Library, run: ExampleRun) -> None:
    super().__init__(name, library, has_sizes=True)
    self._run = run

  def refuse(self, wrong: Instruction, message: str, shown: Instruction | None = None) -> None:
    super().refuse(wrong, checks.with_blanks(message, self._run.example), shown)

  def _blank(self, name: str) -> context.Context:
    return SymbolicContext(name, self.library, self._run)

  def _emit(self, node: NodeDef, inputs: Sequence[Value]) -> list[Value]:
    """Tries the inputs as they are, and then with each guess of `matching`."""
    emit, run = super()._emit, self._run
    if node.op in functions.CALLS or node.op not in LOWERINGS:
      return emit(node, inputs)
    restore = self._snapshot(inputs)

    def attempt(guess: matching.Guess) -> list[Value]:
      outputs = emit(node, self._respelt(node, inputs, guess) if guess else inputs)
      for size in values.symbolic_dims(outputs):
        # A lowering takes a symbolic size for one that isn't 0.
        if known_values.is_unwieldy(size) or not sizes.may_ascend(1, size):
          raise MustBeKnownError([size])
      return outputs

    try:
      return attempt({})
    except context.BAD_NODE as error:
      restore()
      shapes = [x.shape.dims for x in map(values.array_of, inputs) if x is not None]
      shapes += [x.ravel().tolist() for x in self._told_sizes(node, inputs).values()]
      shapes += [(x.length,) for x in inputs if isinstance(x, values.TensorList)]
      if isinstance(error, NotConstantError) or not any(map(sizes.any_symbolic, shapes)):
        raise
    for guess in matching.guesses(shapes, run):
      try:
        return attempt(guess)
      except context.BAD_NODE:
        restore()
    raise MustBeKnownError(matching.least_to_know(shapes, run))

  def _snapshot(self, inputs: Sequence[Value]) -> Callable[[], None]:
    """A function that undoes what lowering the current node has done by then."""
    requirements = self._run.requirements
    fields, count, required = vars(self).copy(), len(self.instructions), len(requirements)
    status = self.checks.status if self.checks else None
    variables = {x: x.value for x in inputs if isinstance(x, values.Variable)}

    def restore() -> None:
      vars(self).update(fields)
      del self.instructions[count:]
      while len(requirements) > required:
        requirements.popitem()
      if self.checks:
        self.checks.status = status
      for variable, value in variables.items():
        variable.value = value

    return restore

  def _told_sizes(self, node: NodeDef, inputs: Sequence[Value]) -> dict[int, Any]:
    """By position, the inputs that list sizes."""
    told = {
      i: self.known_sizes(x)
      for i, x in enumerate(inputs)
      if isinstance(x, Instruction) and x.shape.type.is_integer
      if LOWERINGS[node.op].takes_sizes
    }
    return {i: value for i, value in told.items() if known_values.has_sizes(value)}

  def _respelt(self, node: NodeDef, inputs: Sequence[Value], guess: matching.Guess) -> list[Value]:
    def respelt(dims: Sequence[int]) -> list[int]:
      return [guess.get(size, size) for size in dims]

    for old, new in guess.items():
      sizes.may_equal(old, new)
    told, changed = self._told_sizes(node, inputs), list(inputs)
    for i, x in enumerate(inputs):
      if isinstance(x, values.TensorList):
        stack = x.stack and self.with_dims(x.stack, respelt(x.stack.shape.dims))
        dims = x.declared and x.declared.dims
        declared = defs.StaticShape(tuple(respelt(dims))) if dims else x.declared
        changed[i] = values.TensorList(x.type, guess.get(x.length, x.length), stack, declared)
      elif isinstance(x, Instruction) and i in told:
        changed[i] = self.reshape(self.constant(respelt(told[i].flat), x.shape.type), x.shape.dims)
      elif isinstance(x, Instruction):
        changed[i] = self.with_dims(x, respelt(x.shape.dims))
    return changed
