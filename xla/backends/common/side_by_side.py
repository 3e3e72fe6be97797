"""Runs a few long calls on threads of their own. It pays only for calls that release the GIL."""

import collections
from collections.abc import Callable, Sequence
import contextlib
import os
import threading
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_MOST_THREADS = 8  # Each keeps a heap of its own.


def apply(function: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
  """`function` of each item. The caller works too, and alone if no thread can be started.

  `concurrent.futures` would refuse to work once the main thread has ended.
  """
  waiting = collections.deque(enumerate(items))
  results: dict[int, _Result] = {}
  errors: list[Exception] = []

  def work() -> None:
    while not errors:
      try:
        number, item = waiting.popleft()
      except IndexError:
        return
      try:
        results[number] = function(item)
      except Exception as error:
        errors.append(error)

  helpers = []
  try:
    with contextlib.suppress(RuntimeError):
      for _ in range(min(len(items), _allowed_threads()) - 1):
        helper = threading.Thread(target=work, name="hlox-compile")
        helper.start()
        helpers.append(helper)
    work()
  finally:
    waiting.clear()  # After Ctrl-C, only the calls that have begun are waited for.
    for helper in helpers:
      helper.join()
  if errors:
    raise errors[0]
  return [results[number] for number in range(len(items))]


def _allowed_threads() -> int:
  asked = os.environ.get("HLOX_THREADS", "")
  return min(int(asked) if asked.isdecimal() else len(os.sched_getaffinity(0)), _MOST_THREADS)
