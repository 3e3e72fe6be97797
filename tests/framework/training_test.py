"""The optimizers against their formulas, and small models that learn."""

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox import framework as hf
from hlox.tests.framework import graph_testing


def weights(*shape):
  return hf.Variable(graph_testing.normal(*shape, dtype=np.float32) * 0.3)


class TrainingTest(graph_testing.GraphTest):
  @parameterized.parameters(False, True)
  def test_gradient_descent_updates_all_variables_at_once(self, auto_jit):
    a, b, frozen = hf.Variable(2.0), hf.Variable(3.0), hf.Variable(1.0, trainable=False)
    steps, rate = hf.Variable(0, trainable=False), hf.placeholder(hf.float64, [])
    train = hf.train.GradientDescent(rate).minimize(a * b * frozen, steps)
    session = self.start(auto_jit)
    for _ in range(2):
      session.run(train, {rate: 0.5})
    self.assertEqual(session.run([a, b, frozen, steps]), [-0.5, 1.75, 1, 2])

  @parameterized.parameters(None, True)
  def test_adagrad(self, jit_compile):
    value, total = np.array([1.0, -2.0]), 0.1
    v, optimizer = hf.Variable(value), hf.train.Adagrad(0.5)
    v.op.set_attr("_XlaSharding", b"")
    train = hf.function(lambda: optimizer.minimize(hf.nn.l2_loss(v)), jit_compile=jit_compile)()
    session = self.start()
    for _ in range(3):
      session.run(train)
      total = total + value**2
      value = value - 0.5 * value / np.sqrt(total)
    slot = optimizer.get_slot(v, "accumulator")
    self.assertClose(session.run([v, slot]), [value, total])
    self.assertEqual(slot.op.get_attr("_XlaSharding"), b"")
    self.assertEqual((optimizer.variables(), hf.trainable_variables()), ([slot], [v]))

  def test_a_loss_without_variables_is_an_error(self):
    hf.Variable(1.0)
    with self.assertRaisesRegex(ValueError, "no variable has a gradient"):
      hf.train.GradientDescent(0.1).minimize(hf.constant(1.0))

  def check_learning(self, optimizer, logits, labels, feeds):
    """Trains with clustering, whose first steps must match those without."""
    loss = hf.reduce_mean(hf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
    step = [loss, optimizer.minimize(loss)]
    plain, clustered = self.start(auto_jit=False), self.start(auto_jit=True)
    losses = [clustered.run(step, feeds)[0] for _ in range(150)]
    self.assertClose([plain.run(step, feeds)[0] for _ in range(2)], losses[:2], 1e-5)
    self.assertLess(losses[-1], losses[0] / 10)
    np.testing.assert_array_equal(clustered.run(logits, feeds).argmax(1), labels)

  def test_a_cnn_tells_rows_from_columns(self):
    rng = np.random.default_rng(0)
    images, labels = rng.normal(0, 0.1, [16, 6, 6, 1]), np.arange(16) % 2
    for image, label in zip(images, labels):
      (image.swapaxes(0, 1) if label else image)[rng.integers(6)] += 1
    x = hf.placeholder(hf.float32, [None, 6, 6, 1])
    h = hf.nn.relu(hf.nn.bias_add(hf.nn.conv2d(x, weights(3, 3, 1, 4), 1, "SAME"), weights(4)))
    logits = hf.reshape(hf.nn.max_pool(h, 2, 2, "VALID"), [-1, 36]) @ weights(36, 2)
    self.check_learning(hf.train.GradientDescent(0.3), logits, labels, {x: images})

  def test_an_rnn_recalls_its_first_token(self):
    sequences = np.random.default_rng(0).integers(3, size=[4, 24])
    tokens = hf.placeholder(hf.int32, [None, None])
    embedding, recurrent = weights(3, 12), weights(12, 12)

    def step(t, h):
      return t + 1, hf.tanh(h @ recurrent + hf.nn.embedding_lookup(embedding, tokens[t]))

    length, batch = hf.unstack(hf.shape(tokens))
    _, h = hf.while_loop(lambda t, _: t < length, step, [0, hf.zeros([batch, 12])])
    logits = h @ weights(12, 3)
    self.check_learning(hf.train.Adagrad(0.2), logits, sequences[0], {tokens: sequences})


if __name__ == "__main__":
  absltest.main()
