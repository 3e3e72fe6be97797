"""The service answers requests of any size, several at once, and outlives bad ones."""

import concurrent.futures
import http.client
import io
import pathlib
import socket
import subprocess

from absl.testing import absltest
import numpy as np

_SERVICE = pathlib.Path(__file__).with_name("service")


@absltest.skipUnless(_SERVICE.exists(), "it needs the program from Bazel")
class ServiceTest(absltest.TestCase):
  def setUp(self):
    super().setUp()
    process = self.enter_context(subprocess.Popen([_SERVICE, "0"], stdout=subprocess.PIPE, env={}))
    self.addCleanup(process.kill)
    self.port = int(process.stdout.readline().rpartition(b":")[2])

  def post(self, body):
    connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
    self.addCleanup(connection.close)
    connection.request("POST", "/", body)
    reply = connection.getresponse()
    return reply.status, reply.read().decode()

  def check(self, batch):
    points = np.random.default_rng(batch).standard_normal((batch, 2))
    status, text = self.post(", ".join(map(str, points.ravel())))
    odds = np.exp(points @ [[1, -1, -1, 1], [1, 1, -1, -1]])
    self.assertEqual(status, 200)
    got = np.loadtxt(io.StringIO(text), ndmin=2)
    np.testing.assert_allclose(got, odds / odds.sum(1, keepdims=True), atol=1e-5)

  def test_requests_of_many_sizes_at_once(self):
    with concurrent.futures.ThreadPoolExecutor(6) as pool:
      list(pool.map(self.check, [*range(1, 30), 20_000]))

  def test_bad_requests(self):
    for body in ("1 2 3", "one two"):
      self.assertEqual(self.post(body), (400, "the body must be whole rows of numbers\n"))
    self.assertEqual(
      self.post(""), (400, "the model cannot run with batch = 0: it needs batch >= 1\n")
    )
    for request in (b"", b"POST / HTTP/1.0\r\nContent-Length: 99\r\n\r\n1"):
      with socket.create_connection(("127.0.0.1", self.port)) as client:
        client.sendall(request)
    self.check(3)


if __name__ == "__main__":
  absltest.main()
