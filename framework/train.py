"""Optimizers: `hlox.framework.train`."""

import abc
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from hlox.framework.api import array_ops
from hlox.framework.api import control_flow
from hlox.framework.api import dtypes
from hlox.framework.api import graph
from hlox.framework.api import math_ops
from hlox.framework.api.graph import Operation
from hlox.framework.api.graph import Tensor
from hlox.framework.gradients import backprop
from hlox.framework.gradients import differentiation
from hlox.framework.variables import Variable


class Optimizer(abc.ABC):
  """Updates variables from gradients. Its own variables, the slots, need initializing too."""

  def __init__(self, learning_rate: Any, name: str) -> None:
    self.learning_rate = learning_rate
    self.name = name
    self._slots: dict[tuple[Variable, str], Variable] = {}

  def minimize(
    self,
    loss: Any,
    global_step: Variable | None = None,
    var_list: Sequence[Variable] | None = None,
    name: str | None = None,
  ) -> Operation:
    """An op that takes one step, and adds one to `global_step`."""
    return self.apply_gradients(self.compute_gradients(loss, var_list), global_step, name)

  def compute_gradients(
    self, loss: Any, var_list: Sequence[Variable] | None = None
  ) -> list[tuple[Tensor | None, Variable]]:
    """Pairs each variable, by default each trainable one, with its gradient or None."""
    if var_list is None:
      var_list = [v for v in graph.graph_of(loss).root.variables if v.trainable]
    return list(zip(differentiation.gradients(loss, list(var_list)), var_list))

  def apply_gradients(
    self,
    grads_and_vars: Iterable[tuple[Any, Variable]],
    global_step: Variable | None = None,
    name: str | None = None,
  ) -> Operation:
    pairs = [(grad, variable) for grad, variable in grads_and_vars if grad is not None]
    if not pairs:
      raise ValueError(f"{self.name}: no variable has a gradient")
    with (
      graph.graph_of(pairs).as_default() as target,
      target.name_scope(name or self.name) as scope,
    ):
      grads = [self._check(grad, variable) for grad, variable in pairs]
      updates = [self._update(grad, variable) for grad, (_, variable) in zip(grads, pairs)]
      if global_step is not None:
        updates.append(global_step.assign_add(1, read_value=False))
      return control_flow.group(updates, name=scope)

  def get_slot(self, var: Variable, name: str) -> Variable | None:
    return self._slots.get((var, name))

  def get_slot_names(self) -> list[str]:
    return sorted({name for _, name in self._slots})

  def variables(self) -> list[Variable]:
    return list(self._slots.values())

  def _check(self, grad: Any, variable: Variable) -> Tensor:
    if not isinstance(variable, Variable):
      raise TypeError(f"{self.name}: {variable!r:.60} is not a variable")
    tensor = graph.operand(self.name, grad, dtype=variable.dtype)
    if not variable.shape.is_compatible_with(tensor.shape):
      raise ValueError(
        f"{self.name}: a gradient of shape {tensor.shape} was given for {variable!r}"
      )
    return tensor

  def _rate(self, variable: Variable) -> Any:
    rate = self.learning_rate
    return math_ops.cast(rate, variable.dtype) if hasattr(rate, "as_tensor") else rate

  def _slot(self, variable: Variable, name: str, initial: Callable[[], Tensor]) -> Variable:
    """Makes a slot on first use. It takes its variable's sharding."""
    if (variable, name) not in self._slots:
      with variable.graph.as_default(), variable.graph.name_scope(variable.op.name + "/"):
        slot = self._slots[variable, name] = Variable(initial, trainable=False, name=self.name)
      if "_XlaSharding" in variable.op.attrs:
        slot.op.set_attr("_XlaSharding", variable.op.attrs["_XlaSharding"])
    return self._slots[variable, name]

  @abc.abstractmethod
  def _update(self, grad: Tensor, variable: Variable) -> Operation:
    """Adds the op that updates one variable."""


class GradientDescent(Optimizer):
  """`variable -= learning_rate * gradient`."""

  def __init__(self, learning_rate: Any, name: str = "GradientDescent") -> None:
    super().__init__(learning_rate, name)

  def _update(self, grad: Tensor, variable: Variable) -> Operation:
    inputs = [variable.handle, self._rate(variable), grad]
    return graph.add_op("ResourceApplyGradientDescent", inputs)


class Adagrad(Optimizer):
  """Divides each step by the root of the slot "accumulator", which sums squared gradients."""

  def __init__(
    self, learning_rate: Any, initial_accumulator_value: float = 0.1, name: str = "Adagrad"
  ) -> None:
    if not initial_accumulator_value > 0:
      raise ValueError(f"{name}: initial_accumulator_value must be positive")
    super().__init__(learning_rate, name)
    self._initial_value = initial_accumulator_value

  def _update(self, grad: Tensor, variable: Variable) -> Operation:
    def initial() -> Tensor:
      value = dtypes.to_array(self._initial_value, variable.dtype)
      return array_ops.fill(backprop.shape_of(variable.initial_value), value)

    accumulator = self._slot(variable, "accumulator", initial)
    inputs = [variable.handle, accumulator.handle, self._rate(variable), grad]
    return graph.add_op("ResourceApplyAdagrad", inputs)
