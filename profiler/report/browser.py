"""Drives a headless Chromium for tests, through the DevTools protocol on a pair of pipes."""

import base64
import json
import os
import pathlib
import select
import shutil
import signal
import subprocess
import tempfile
from typing import Any

SETTING = "HLOX_BROWSER"
_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_PATIENCE_SECONDS = 120
_FLAGS = (
  "--headless",
  "--remote-debugging-pipe",
  "--disable-gpu",
  "--disable-dev-shm-usage",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-quic",
  "--disable-sync",
  "--no-proxy-server",
  "--host-resolver-rules=MAP * ~NOTFOUND",
)
_TWO_FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def find() -> str | None:
  return os.environ.get(SETTING) or next(filter(None, map(shutil.which, _NAMES)), None)


class Browser:
  """One tab. `events` has what it has reported since its page was opened."""

  def __init__(self, program: str) -> None:
    self.events: list[Any] = []
    self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    flags = [*_FLAGS, f"--user-data-dir={self._folder.name}"]
    if os.geteuid() == 0:
      flags.append("--no-sandbox")  # It won't start as root otherwise.
    self._process = subprocess.Popen(
      ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program, *flags],
      stdin=subprocess.PIPE,
      stdout=subprocess.PIPE,
      env={**os.environ, "HOME": self._folder.name},
      start_new_session=True,
    )
    self._received = bytearray()
    self._calls = 0
    self._session: dict[str, str] = {}
    try:
      target = self.call("Target.createTarget", url="about:blank")
      self._session = self.call("Target.attachToTarget", flatten=True, **target)
      for domain in ("Page", "Runtime", "Log", "Network"):
        self.call(f"{domain}.enable")
    except BaseException:
      self.close()
      raise

  def close(self) -> None:
    os.killpg(self._process.pid, signal.SIGKILL)
    self._process.communicate()
    self._folder.cleanup()

  def call(self, method: str, **parameters: Any) -> Any:
    self._calls += 1
    request = {"id": self._calls, "method": method, "params": parameters, **self._session}
    assert self._process.stdin
    self._process.stdin.write(json.dumps(request).encode() + b"\0")
    self._process.stdin.flush()
    while (reply := self._receive()).get("id") != self._calls:
      self.events.append(reply)
    if "error" in reply:
      raise RuntimeError(f"{method}: {reply['error']}")
    return reply["result"]

  def open(self, path: pathlib.Path, width: int = 1300, height: int = 1500) -> None:
    size = {"width": width, "height": height}
    self.call("Emulation.setDeviceMetricsOverride", deviceScaleFactor=1, mobile=False, **size)
    self.events.clear()
    self.call("Page.navigate", url=path.absolute().as_uri())
    while not any(event.get("method") == "Page.loadEventFired" for event in self.events):
      self.events.append(self._receive())

  def prefer(self, colour_scheme: str) -> None:
    features = [{"name": "prefers-color-scheme", "value": colour_scheme}]
    self.call("Emulation.setEmulatedMedia", features=features)

  def evaluate(self, expression: str) -> Any:
    """Once the page has drawn what it was about to."""
    reply = self.call(
      "Runtime.evaluate",
      expression=f"{_TWO_FRAMES}.then(() => ({expression}))",
      awaitPromise=True,
      returnByValue=True,
    )
    if "exceptionDetails" in reply:
      raise RuntimeError(f"{expression}: {reply['result'].get('description')}")
    return reply["result"].get("value")

  def mouse(self, action: str, x: float, y: float, **details: Any) -> None:
    """`action` is "Moved", "Pressed", "Released" or "Wheel"."""
    self.call("Input.dispatchMouseEvent", type=f"mouse{action}", x=x, y=y, **details)

  def click(self, x: float, y: float, count: int = 1) -> None:
    for action in ("Pressed", "Released"):
      self.mouse(action, x, y, button="left", clickCount=count)

  def screenshot(self) -> bytes:
    """As a PNG."""
    self.evaluate("0")
    return base64.b64decode(self.call("Page.captureScreenshot")["data"])

  def _receive(self) -> Any:
    assert self._process.stdout
    pipe = self._process.stdout.fileno()
    while (end := self._received.find(0)) < 0:
      if not select.select([pipe], [], [], _PATIENCE_SECONDS)[0]:
        raise TimeoutError("the browser has stopped answering")
      if not (data := os.read(pipe, 1 << 20)):
        raise RuntimeError("the browser has exited")
      self._received += data
    text = self._received[:end]
    del self._received[: end + 1]
    return json.loads(text)
