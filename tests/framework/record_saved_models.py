"""Saves small models in each of TensorFlow's ways, and stores them with what it computes.

In an environment with tensorflow-cpu 2.22 and this checkout:

  python tests/framework/record_saved_models.py
"""

import contextlib
import pathlib
import tempfile

import numpy as np
import tensorflow as tf

from hlox.tests.framework import recordings

keras, layers, v1 = tf.keras, tf.keras.layers, tf.compat.v1
FOLDER, WORDS_FILE = "model", "words.txt"
WORDS = ["red", "green", "café", "red green"]
SENTENCES = [["Red, green!", "a café\tRED", ""], ["  green red green blue red red "], ["é€", "re"]]
PAIRS = [[["red", ""], ["blue", "café"], ["x" * 70, "red green"]], [["green", "green"]]]
NUMBERS = [np.int64([[3, 8], [7, 7], [0, 5]]), np.int64([[3, 7]])]
SERVING = "serving_default"


def normal(*dims):
  return np.random.default_rng(dims).standard_normal(dims, np.float32)


def exported(layer, batches, dtype="float32", shape=None):
  """What `model.export` writes."""
  batches = list(map(recordings.as_array, batches))
  x = keras.Input(shape or batches[0].shape[1:], dtype=dtype, name="x")
  model = keras.Model(x, layer(x))
  for weight in model.weights:
    if weight.dtype == "float32" and not isinstance(layer, layers.Normalization):
      weight.assign(abs(normal(*weight.shape)) / 2)
  model.export(FOLDER, verbose=False)
  return [(SERVING, {"x": batch}) for batch in batches]


def adapted(layer, data):
  layer.adapt(data)
  return layer


def vectorized(**options):
  data = options.pop("adapt", None)
  layer = layers.TextVectorization(**options)
  return exported(adapted(layer, data) if data else layer, SENTENCES, "string")


def image():
  stack = [layers.Conv2D(3, 3), layers.BatchNormalization(), layers.ReLU(), layers.Dropout(0.5)]
  stack += [layers.GlobalAveragePooling2D(), layers.Dense(2)]
  return exported(keras.Sequential(stack), [normal(1, 5, 5, 2), normal(3, 5, 5, 2)])


def recurrent():
  stack = [layers.Embedding(9, 2, mask_zero=True), layers.LSTM(2)]
  return exported(
    keras.Sequential(stack), [np.int32([[1, 8, 0]]), np.int32([[2], [3]])], "int32", [None]
  )


def text():
  tokens = layers.TextVectorization(output_sequence_length=3, vocabulary=WORDS_FILE)
  stack = [tokens, layers.Embedding(5, 2), layers.GlobalAveragePooling1D()]
  return exported(keras.Sequential(stack), SENTENCES, "string")


def keras_model_as_an_object():
  """Its saver restores other copies of the variables than those that its signature reads."""
  model = keras.Sequential([keras.Input((2,)), layers.Dense(2), layers.Dense(1)])
  tf.saved_model.save(model, FOLDER)
  return [(SERVING, {"inputs": normal(3, 2)})]


def crossing():
  x = [keras.Input((1,), dtype="string", name="a"), keras.Input((1,), dtype="int64", name="b")]
  keras.Model(x, layers.HashedCrossing(1000)(x)).export(FOLDER, verbose=False)
  return [(SERVING, {"a": [["red"], ["café"]], "b": np.int64([[3], [-1]])})]


class Counter(tf.Module):
  def __init__(self):
    self.total = tf.Variable([1.0, 2.0])
    self.scale = tf.Variable(tf.constant([2.0, 0.5], tf.bfloat16))
    self.rows = tf.Variable(normal(3, 2))
    self.names = tf.Variable(["zero", "", "twö" * 50])
    self.is_on = tf.Variable(True)
    self.unused = tf.Variable(normal(4))
    self.seen = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, -1)
    self.seen.insert(["a", "b"], tf.constant([5, 6], tf.int64))
    self.dense = tf.lookup.experimental.DenseHashTable(tf.int64, tf.float32, [0.0, 0.0], -1, -2, 4)
    self.dense.insert(tf.constant([1], tf.int64), [[3.0, 4.0]])

  @tf.function(input_signature=[tf.TensorSpec([2], name="x")])
  def add(self, x):
    self.total.assign_add(x * tf.cast(self.scale, tf.float32))
    return {"x": x}

  @tf.function(input_signature=[tf.TensorSpec([], tf.int32, name="n")])
  def read(self, n):
    y = self.total.read_value()
    for i in tf.range(n):
      y += tf.gather(self.rows, i) if self.is_on else self.rows[0]
    return {"y": y, "name": tf.gather(self.names, n), "scale": self.scale.read_value()}

  @tf.function(input_signature=[tf.TensorSpec([None], tf.string, name="words")])
  def note(self, words):
    counts = self.seen.lookup(words)
    self.seen.insert(words, counts + 1)
    return {"counts": counts, "rows": self.dense.lookup(counts + 2)}


def stateful():
  module = Counter()
  signatures = {"add": module.add, "read": module.read, "note": module.note}
  tf.saved_model.save(module, FOLDER, signatures)
  add, note = ("add", {"x": normal(2)}), ("note", {"words": ["a", "c"]})
  return [("read", {"n": np.int32(2)}), add, add, ("read", {"n": np.int32(1)}), note, note, note]


def sharded():
  module = tf.Module()
  module.w, module.b = tf.Variable(normal(70, 2)), tf.Variable(normal(2))
  function = tf.function(lambda x: x @ module.w + module.b, [tf.TensorSpec([None, 70], name="x")])
  policy = tf.train.experimental.MaxShardSizePolicy(max_shard_size=528)
  options = tf.saved_model.SaveOptions(experimental_sharding_callback=policy)
  tf.saved_model.save(module, FOLDER, function, options)
  return [(SERVING, {"x": normal(2, 70)})]


def compiled_function():
  module = tf.Module()
  module.w = tf.Variable(normal(2, 2))
  inner = tf.function(lambda x: tf.tanh(x @ module.w), jit_compile=True)
  tf.saved_model.save(module, FOLDER, tf.function(inner, [tf.TensorSpec([None, 2], name="x")]))
  return [(SERVING, {"x": normal(3, 2)})]


def sparse_signature():
  module = tf.Module()
  spec = tf.SparseTensorSpec([None, 2])
  function = tf.function(lambda x: tf.sparse.to_dense(x)).get_concrete_function(spec)
  tf.saved_model.save(module, FOLDER, function)
  return [(SERVING, {"x": np.int64([[1, 0]]), "x_1": normal(1), "x_2": np.int64([2, 2])})]


@contextlib.contextmanager
def first_version():
  v1.disable_control_flow_v2()
  with tf.Graph().as_default(), v1.Session() as session:
    yield session
  v1.enable_control_flow_v2()


def variable(name, value, **options):
  return v1.get_variable(name, initializer=value, **{"use_resource": False} | options)


def old_simple_save():
  with first_version() as session:
    x = v1.placeholder(tf.float32, [None, 2], "x")
    parts = v1.fixed_size_partitioner(2)
    table = variable("table", v1.ones_initializer(), shape=[131, 2], partitioner=parts)
    w, b = variable("w", normal(2, 2)), variable("b", normal(2), use_resource=True)
    y = tf.tanh(x @ w + b) + tf.reduce_sum(tf.nn.embedding_lookup(table, [1, 130]), 0)
    step = v1.train.AdamOptimizer(0.1).minimize(tf.reduce_sum(y * y))
    session.run(v1.global_variables_initializer())
    session.run(step, {x: normal(3, 2)})
    v1.saved_model.simple_save(session, FOLDER, {"images": x}, {"scores": y})
  return [(SERVING, {"images": normal(4, 2)})]


def old_builder(as_text=False):
  """It has two graphs, a table from an asset, and a reference variable that a signature writes."""
  with first_version() as session:
    words, calls = v1.placeholder(tf.string, [None]), variable("calls", np.int64(10))
    source = tf.lookup.TextFileInitializer(WORDS_FILE, tf.string, -2, tf.int64, -1)
    ids = v1.lookup.StaticVocabularyTable(source, 3).lookup(words)
    step = tf.cond(tf.size(words) > 1, lambda: v1.assign_add(calls, 1), lambda: tf.identity(calls))
    with tf.control_dependencies([step]):
      after = tf.identity(calls)
    signature = v1.saved_model.predict_signature_def({"words": words}, {"ids": ids, "calls": after})
    session.run(v1.global_variables_initializer())
    builder = v1.saved_model.Builder(FOLDER)
    builder.add_meta_graph_and_variables(session, ["train"])
    assets, main = v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS), v1.tables_initializer()
    builder.add_meta_graph(["serve"], {SERVING: signature}, assets, main_op=main)
    builder.save(as_text)
  return [(SERVING, {"words": x}) for x in (["green", "blue", "café"], ["red"], ["a", "b"])]


MODELS = {
  "image": image,
  "recurrent": recurrent,
  "text": text,
  "keras_model_as_an_object": keras_model_as_an_object,
  "stateful": stateful,
  "sharded": sharded,
  "compiled_function": compiled_function,
  "sparse_signature": sparse_signature,
  "old_simple_save": old_simple_save,
  "old_builder": old_builder,
  "old_builder_as_text": lambda: old_builder(as_text=True),
  "bigrams": lambda: vectorized(vocabulary=WORDS, ngrams=2),
  "characters": lambda: vectorized(vocabulary=list("ré€"), split="character", standardize=None),
  "multi_hot_text": lambda: vectorized(vocabulary=WORDS, ngrams=(1, 3), output_mode="multi_hot"),
  "tf_idf": lambda: vectorized(adapt=WORDS, output_mode="tf_idf"),
  "string_lookup": lambda: exported(
    layers.StringLookup(vocabulary=WORDS, num_oov_indices=3, mask_token=""), PAIRS, "string"
  ),
  "strict_lookup": lambda: exported(
    layers.StringLookup(vocabulary=WORDS, num_oov_indices=0), PAIRS, "string"
  ),
  "inverse_lookup": lambda: exported(
    layers.StringLookup(vocabulary=WORDS, invert=True), NUMBERS, "int64"
  ),
  "integer_counts": lambda: exported(
    layers.IntegerLookup(vocabulary=[3, 7], num_oov_indices=2, output_mode="count"),
    NUMBERS,
    "int64",
  ),
  "hashing": lambda: exported(layers.Hashing(1000, mask_value=""), PAIRS, "string"),
  "salted_hashing": lambda: exported(layers.Hashing(1000, salt=[1, 2]), NUMBERS, "int64"),
  "crossing": crossing,
  "categories": lambda: exported(layers.CategoryEncoding(9, "count"), NUMBERS, "int64"),
  "bins": lambda: exported(
    layers.Discretization([0.0, 1.0], output_mode="one_hot"), [normal(3, 2)]
  ),
  "normalization": lambda: exported(adapted(layers.Normalization(), normal(5, 2)), [normal(3, 2)]),
}


def outputs_of(calls, is_old):
  """TensorFlow 1's models run in a session, as they did. None stands for an error."""
  with contextlib.ExitStack() as stack:
    if is_old:
      session = stack.enter_context(first_version())
      signatures = v1.saved_model.load(session, ["serve"], FOLDER).signature_def
    else:
      model = tf.saved_model.load(FOLDER)
    for name, inputs in calls:
      try:
        if is_old:
          feeds = {signatures[name].inputs[key].name: x for key, x in inputs.items()}
          found = session.run({key: x.name for key, x in signatures[name].outputs.items()}, feeds)
        else:
          found = model.signatures[name](**{key: tf.constant(x) for key, x in inputs.items()})
          found = {key: x.numpy() for key, x in found.items()}
        yield {key: recordings.as_array(x) for key, x in found.items()}
      except tf.errors.InvalidArgumentError:
        yield None


def record(name):
  pathlib.Path(WORDS_FILE).write_text("\n".join(WORDS[:3]))
  calls = [(f, {key: recordings.as_array(x) for key, x in xs.items()}) for f, xs in MODELS[name]()]
  outputs = list(outputs_of(calls, name.startswith("old_")))
  paths = [path for path in sorted(pathlib.Path(FOLDER).rglob("*")) if path.is_file()]
  return {
    "files": {str(path.relative_to(FOLDER)): path.read_bytes() for path in paths},
    "calls": [(*call, found) for call, found in zip(calls, outputs, strict=True)],
  }


def main():
  cases = {}
  for name in MODELS:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
      cases[name] = record(name)
  recordings.save(recordings.MODELS, cases)


if __name__ == "__main__":
  main()
