"""A global array, as the shards in which it has been made so far. It is resharded on demand."""

from collections.abc import Callable

from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.shape import Shape
from hlox.xla.spmd import resharding
from hlox.xla.spmd import routes
from hlox.xla.spmd import splits
from hlox.xla.spmd import tiling as tilings
from hlox.xla.spmd.device_emitter import DeviceEmitter
from hlox.xla.spmd.ops import reducers
from hlox.xla.spmd.routes import Route
from hlox.xla.spmd.routes import State
from hlox.xla.spmd.splits import Groups
from hlox.xla.spmd.splits import Split
from hlox.xla.spmd.tiling import Tiling


class Value:
  """Attributes:
  shape: That of the whole array.
  tiling: The tiling that it is best had in.
  manual: Devices in different parts of this hold unrelated arrays.
  """

  def __init__(self, shape: Shape, tiling: Tiling, manual: Split) -> None:
    self.shape, self.tiling, self.manual = shape, tiling, manual

  def cost(self, tiling: Tiling) -> float:
    """What `shard` would have to send."""
    raise NotImplementedError

  def shard(self, e: DeviceEmitter, tiling: Tiling) -> Instruction:
    """This device's shard."""
    raise NotImplementedError

  def term(self, e: DeviceEmitter, state: State) -> Instruction:
    """This device's term of a sum that gives the array, in the array's type."""
    x = self.shard(e, state.tiling)
    if state.terms.parts == 1:
      return x
    return e.convert(reducers.only_where(e, e.is_first(state.terms), x), self.shape.type)


class Stored(Value):
  """An array that the devices hold. Each shard that is made is kept for later users."""

  def __init__(self, shape: Shape, tiling: Tiling, manual: Split, x: Instruction) -> None:
    super().__init__(shape, tiling, manual)
    self._shards = {State(tiling): x}
    self._reducer = ""

  def cost(self, tiling: Tiling) -> float:
    return 0 if State(tiling) in self._shards else self._route(tiling)[0].cost

  def shard(self, e: DeviceEmitter, tiling: Tiling) -> Instruction:
    if State(tiling) not in self._shards:
      if not self.shape.size:
        return e.full(self.shape.with_dims(tilings.local_dims(self.shape.dims, tiling)), 0)
      route, state = self._route(tiling)
      for step in route.steps:
        x = self._shards[state]
        x = resharding.take_step(e, x, self.shape.dims, state, step, self.manual, self._reducer)
        state = step.state
        self._shards[state] = e.convert(x, self.shape.type) if state.terms.parts == 1 else x
    return self._shards[State(tiling)]

  def _route(self, tiling: Tiling) -> tuple[Route, State]:
    dims, size = self.shape.dims, self.shape.type.bytes
    if splits.independent(*tiling, self.manual):
      return min((routes.find(s, tiling, dims, size, self.manual), s) for s in self._shards)
    # An array that is manual in more ways than its user thinks is taken to agree in those.
    there, start = self._route(whole := tilings.whole(len(dims)))
    back = routes.find(State(whole), tiling, dims, size, splits.WHOLE)
    return Route(there.cost, there.steps + back.steps), start


class Unreduced(Stored):
  """An array of which devices hold terms, perhaps in a wider type, that `reducer` must combine.

  Attributes:
    terms: This device's term.
    state: How the terms are spread.
    reducer: The binary op.
  """

  def __init__(
    self,
    shape: Shape,
    tiling: Tiling,
    manual: Split,
    terms: Instruction,
    state: State,
    reducer: str,
  ) -> None:
    super().__init__(shape, tiling, manual, terms)
    self.terms, self.state, self.reducer = terms, state, reducer
    self._shards, self._reducer = {state: terms}, reducer

  def shard(self, e: DeviceEmitter, tiling: Tiling) -> Instruction:
    """Reports and profiles charge the collective to the op that made the terms."""
    user, e.metadata = e.metadata, self.terms.metadata or e.metadata
    x = super().shard(e, tiling)
    e.metadata = user
    return x

  def term(self, e: DeviceEmitter, state: State) -> Instruction:
    if (state, "add") == (self.state, self.reducer):
      return e.convert(self.terms, self.shape.type)
    return super().term(e, state)

  def settled(self, e: DeviceEmitter) -> Stored:
    """For several users, each of which might otherwise combine the terms in its own way."""
    return Stored(self.shape, self.tiling, self.manual, self.shard(e, self.tiling))


class Led(Stored):
  """An array that only the first device of each of `groups` has. The rest get it on demand.

  Attributes:
    own: The shard, which is right on those first devices.
    groups: The devices that are to hold the same.
  """

  def __init__(
    self, shape: Shape, tiling: Tiling, manual: Split, own: Instruction, groups: Groups
  ) -> None:
    super().__init__(shape, tiling, manual, own)
    self.own, self.groups = own, groups
    self._is_shared = not shape.is_array or not shape.size or len(groups[0]) == 1

  def shard(self, e: DeviceEmitter, tiling: Tiling) -> Instruction:
    if not self._is_shared:
      self._shards[State(self.tiling)] = e.collective("collective-broadcast", self.own, self.groups)
      self._is_shared = True
    return super().shard(e, tiling)


class Generated(Value):
  """An array that is cheaper to make again in each tiling than to send: an iota or a broadcast."""

  def __init__(
    self,
    shape: Shape,
    tiling: Tiling,
    manual: Split,
    make: Callable[[Tiling], Instruction],
    cost: Callable[[Tiling], float],
  ) -> None:
    super().__init__(shape, tiling, manual)
    self._make, self._cost = make, cost
    self._shards: dict[Tiling, Instruction] = {}

  def cost(self, tiling: Tiling) -> float:
    return self._cost(tiling)

  def shard(self, e: DeviceEmitter, tiling: Tiling) -> Instruction:
    if tiling not in self._shards:
      self._shards[tiling] = self._make(tiling)
    return self._shards[tiling]

  def preferring(self, tiling: Tiling) -> "Generated":
    return Generated(self.shape, tiling, self.manual, self._make, self._cost)
