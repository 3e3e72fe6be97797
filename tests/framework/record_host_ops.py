"""Stores small graphs of the ops on strings, tables, ragged tensors and TensorFlow 1's arrays.

In an environment with tensorflow-cpu 2.22 and this checkout:

  python tests/framework/record_host_ops.py
"""

import functools

import numpy as np
import tensorflow as tf

from hlox.tests.framework import recordings

raw, strings, v1 = tf.raw_ops, tf.strings, tf.compat.v1
TEXTS = ["", " ", "a b", "  Two,  Words \t\n", ",a,,b,", "Ǆİß ΣΑΣ é€😀", "a\0b"]
BROKEN = [b"a\xff", b"\xe2\x82", b"\xed\xa0\x80x", b"\xf0\x9f\x98a", b"\xc0\x80\x01", b"\x80a"]
GRID = [["a", "bc", ""], ["d", "é", "f"]]
LENGTHS = [bytes((7 * i + n) % 256 for i in range(n)) for n in (*range(70), 127, 128, 129, 300)]
REALS = np.float32([0, -0.0, 1 / 3, -2.5e10, 1e-5, np.inf, np.nan])
NESTED = (
  np.int64([0, 2, 2, 3]),
  np.int64([0, 1, 4, 5]),
  np.arange(10, dtype=np.float32).reshape(5, 2),
)
SPARSE = np.int64([[0, 1], [0, 2], [2, 0]]), np.int64([4, 1, 4]), np.int64([4, 3])
X = np.float32([[0.5, -1], [2, 0.25], [1, 1.5]])


def ragged(outer, inner, values):
  return tf.RaggedTensor.from_nested_row_splits(values, [outer, inner], validate=False)


def by_row_ids(outer, inner, values):
  for splits in inner, outer:
    ids = tf.ragged.row_splits_to_segment_ids(splits)
    values = tf.RaggedTensor.from_value_rowids(values, ids, tf.size(splits, tf.int64) - 1)
  return values


def with_options(function, inputs, *options):
  return [(functools.partial(function, **each), *inputs) for each in options]


def grams(words, splits, widths, padding=0, preserve=False):
  return raw.StringNGrams(
    data=words,
    data_splits=splits,
    separator="|",
    ngram_widths=widths,
    left_pad="<",
    right_pad=">",
    pad_width=padding,
    preserve_short_sequences=preserve,
  )


def tables(keys, values):
  fixed = v1.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), -1)
  table = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, [7, 8])
  with tf.control_dependencies(
    [fixed.initializer, table.insert(keys, tf.stack([values, -values], 1))]
  ):
    removal = table.remove(keys[1:])
  with tf.control_dependencies([removal]):
    asked = tf.constant([["a", "b"], ["z", ""]])
    return fixed.lookup(asked), fixed.size(), table.lookup(asked), table.size(), table.export()


def gradient(function):
  return lambda x: [y := function(x), *tf.gradients(y * y, x)]


def recurrence(x):
  return tf.scan(lambda h, row: tf.tanh(h * row + x[0]), x)


def nested_loops(x):
  return tf.map_fn(lambda row: tf.foldl(lambda a, b: tf.sin(a) * b, row), x)


def branch_in_loop(x):
  def step(i, y):
    return i + 1, tf.cond(i > 0, lambda: y * x, lambda: tf.cos(y))

  return tf.while_loop(lambda i, _: i < 3, step, [0, x])[1]


def pieces(x):
  array = tf.TensorArray(tf.float32, 3, infer_shape=False)
  return tf.while_loop(
    lambda i, _: i < 3, lambda i, a: (i + 1, a.write(i, x[: i + 1])), [0, array]
  )[1].concat()


def cut(x):
  array = tf.TensorArray(tf.float32, 2, infer_shape=False, clear_after_read=False).split(x, [1, 2])
  return array.read(1) * array.read(0) * array.read(1)


def closed(x):
  array = tf.TensorArray(tf.float32, 0, dynamic_size=True).unstack(x).write(3, x[0])
  with tf.control_dependencies(found := [array.size(), array.gather([3, 1])]):
    closing = array.close()
  with tf.control_dependencies([closing]):
    return tf.identity_n(found)


def stack(x, capacity, pops):
  handle = raw.StackV2(max_size=capacity, elem_type=tf.float32)
  last, found = raw.StackPushV2(handle=handle, elem=x), []
  with tf.control_dependencies([last]):
    last = raw.StackPushV2(handle=handle, elem=x[0])
  for _ in range(pops):
    with tf.control_dependencies([last]):
      found.append(last := raw.StackPopV2(handle=handle, elem_type=tf.float32))
  with tf.control_dependencies([last]):
    closing = raw.StackCloseV2(handle=handle)
  with tf.control_dependencies([closing]):
    return tf.identity_n(found)


def references(x):
  variable = raw.VariableV2(shape=[3, 2], dtype=tf.float32)
  before = raw.IsVariableInitialized(ref=variable)
  with tf.control_dependencies([before]):
    changed = raw.AssignSub(ref=raw.Assign(ref=variable, value=x * 3), value=x)
  changed = raw.ScatterAdd(ref=changed, indices=[2, 2], updates=x[:2])
  return before, raw.ApplyGradientDescent(var=changed, alpha=0.5, delta=x) + 1


def each(function, *inputs):
  return [(function, *inputs)]


REPLACEMENTS = [
  (r"[[:punct:]]", ""), (r"\pL+", r"<\0>"), (r"x*", "-"), (r"(a)|(b)", r"\2\\\1"), (r"\b", "|"),
  (r"^\s+|\s+$", ""), (r"a", r"\1"), ("(?i)\u03c3", "s"), (r"(", ""), (r"b*", "é"),
]  # fmt: skip
SPLITS = [{"sep": sep, "maxsplit": most} for sep in ("", ",", "  ") for most in (-1, 0, 1, 2)]
ERRORS = [{"errors": policy} for policy in ("replace", "ignore", "strict")]
UNITS = [{"unit": "BYTE"}, {"unit": "UTF8_CHAR"}]
WORDS = ["a", "b", "c", "d"], np.int32([0, 3, 3, 4])

CASES = {
  "case": [
    (functools.partial(f, encoding=e), TEXTS)
    for f in (strings.lower, strings.upper)
    for e in ("", "utf-8")
  ],
  "strip": each(strings.strip, TEXTS),
  "length": with_options(strings.length, [TEXTS + BROKEN], *UNITS),
  "substring": [
    (functools.partial(strings.substr, **unit), ["añb€", "xyz"], np.int32(at), np.int32(size))
    for unit in UNITS
    for at, size in [(1, 2), (-2, 9), (3, 1), (9, 1), (1, -1), ([[0], [2]], [[1], [2]])]
  ],
  "number": [
    (functools.partial(strings.to_number, out_type=dtype), texts)
    for dtype in (tf.float32, tf.float64, tf.int32, tf.int64)
    for texts in ([" 12 ", "-3", "+4"], ["1e3", "-inf", ".5"], ["4000000000"], ["x"], [""])
  ],
  "split": with_options(lambda x, **k: raw.StringSplitV2(input=x, **k), [TEXTS], *SPLITS)
  + [
    (lambda x, d=d, s=s: raw.StringSplit(input=x, delimiter=d, skip_empty=s), TEXTS)
    for d in ("", ", ")
    for s in (False, True)
  ]
  + each(lambda x: strings.split(x).to_tensor(), GRID),
  "join": each(lambda x: strings.join([x, "-", x], "/"), GRID)
  + with_options(
    lambda x, **k: raw.ReduceJoin(inputs=x, separator=",", **k),
    [GRID],
    *({"reduction_indices": a, "keep_dims": a == -1} for a in (0, -1, [0, 1], [1, 0], [0, 0])),
  ),
  "grams": with_options(
    grams,
    WORDS,
    {"widths": [1, 2]},
    {"widths": [3], "padding": -1},
    {"widths": [4, 2], "padding": 1},
    {"widths": [6], "padding": 1, "preserve": True},
    {"widths": [2], "preserve": True},
  ),
  "replace": [
    (functools.partial(strings.regex_replace, pattern=p, rewrite=r), TEXTS + BROKEN)
    for p, r in REPLACEMENTS
  ]
  + each(lambda x, p: strings.regex_replace(x, p, "_", replace_global=False), TEXTS, "[ ,]"),
  "match": each(lambda x: strings.regex_full_match(x, r"\w.\w"), TEXTS)
  + each(strings.regex_full_match, TEXTS, r".*,.*"),
  "decode": with_options(
    lambda x, **k: raw.UnicodeDecodeWithOffsets(input=x, input_encoding="UTF-8", **k),
    [TEXTS + BROKEN],
    *ERRORS,
    {"replace_control_characters": True, "replacement_char": 63},
    {"replace_control_characters": True, "errors": "ignore"},
  )
  + each(lambda x: strings.unicode_split(x, "UTF-8").to_tensor(), TEXTS),
  "encode": with_options(
    lambda x, **k: raw.UnicodeEncode(
      input_values=x, input_splits=[0, 4, 4, 8], output_encoding="UTF-8", **k
    ),
    [np.int32([65, 0xE9, 0x20AC, 0x1F600, 0xD800, 0xFFFF, 0x110000, 66])],
    *ERRORS,
  ),
  "hash": each(lambda x: strings.to_hash_bucket_fast(x, 2**63 - 1), LENGTHS)
  + each(lambda x: strings.to_hash_bucket_strong(x, 2**63 - 1, [-5, 2**40]), LENGTHS),
  "cross": [
    (lambda i, v, s, d, f=f: f([tf.SparseTensor(i, v, s), d]), *SPARSE, [["a", "b"]] * 4)
    for f in (tf.sparse.cross, tf.sparse.cross_hashed)
  ],
  "as_string": with_options(
    tf.as_string,
    [REALS],
    {},
    {"precision": 2, "scientific": True},
    {"shortest": True, "width": 9, "fill": "0"},
  )
  + [(tf.as_string, x) for x in (np.int8([-3]), np.uint64([2**64 - 1]), [True], np.float16([0.1]))]
  + each(tf.as_string, np.complex64([1 - 2j]))
  + with_options(tf.as_string, [np.int32([7, -12])], {"width": 4, "fill": "-"}, {"precision": 1}),
  "format": [
    (lambda x, n=n: strings.format("<{}>", [x], summarize=n), x)
    for n in (1, -1)
    for x in (REALS, np.arange(36).reshape(3, 3, 4), TEXTS, "a", [True], np.zeros([0]), 0.1)
  ],
  "moving": each(
    lambda x: [
      x[::-1, 1:],
      tf.transpose(x),
      tf.concat([x, x], 1),
      tf.stack([x, x]),
      tf.tile(x, [1, 2]),
      tf.gather(x, [2, 0], axis=1),
      tf.gather_nd(x, [[1, 1]]),
      tf.pad(x, [[1, 0], [0, 1]]),
      tf.where(tf.equal(x, ""), "none", x),
      tf.fill([2], x[0, 0]),
      tf.zeros_like(x),
      x + x[0],
      tf.unstack(x, 2),
      tf.split(x, [1, 2], 1),
      tf.not_equal(x, x[:, :1]),
      tf.reverse(x, [1]),
      tf.boolean_mask(x[0], [True, False, True]),
      tf.broadcast_to(x, [2, 2, 3]),
      tf.map_fn(lambda row: row[::-1], x),
    ],
    GRID,
  )
  + each(lambda x, i: tf.gather(x, i), GRID, np.int32(2)),
  "tables": [(tables, keys, np.int64([1, 2])) for keys in (["a", "b"], ["a", "a"])],
  "dense_of_ragged": [
    (lambda *xs, f=f, k=k: f(*xs).to_tensor(**k), *NESTED)
    for f in (ragged, by_row_ids)
    for k in ({}, {"default_value": [7.0, 8.0], "shape": [4, 1, None, 2]}, {"shape": [2, 3, 2, 2]})
  ],
  "ragged": each(lambda *xs: ragged(*xs).to_sparse(), *NESTED)
  + [(lambda *xs, i=i: tf.gather(ragged(*xs), i), *NESTED) for i in ([2, 0], [[1, 0], [0, 2]], [3])]
  + each(tf.ragged.range, np.int32([0, 5, 9]), np.int32([3, 5, 0]), np.int32([2, 1, -4]))
  + each(tf.ragged.range, np.float32([0, 2]), np.float32(1), np.float32(0.3)),
  "counts": [
    (
      lambda i, v, s, k=k: raw.SparseBincount(
        indices=i, values=v, dense_shape=s, size=tf.constant(5, tf.int64), **k
      ),
      *SPARSE,
    )
    for k in ({"weights": [0.5, 1, 2]}, {"weights": np.int32([]), "binary_output": True})
  ]
  + [
    (
      lambda s, v: raw.RaggedBincount(splits=s, values=v, size=3, weights=np.float64([])),
      NESTED[0],
      x,
    )
    for x in (np.int32([1, 1, 7]), np.int32([1, -1, 0]))
  ],
  "sparse": each(lambda *xs: tf.sparse.reshape(tf.SparseTensor(*xs), [2, -1, 3]), *SPARSE)
  + each(
    lambda i, v, s: raw.SparseFillEmptyRows(indices=i, values=v, dense_shape=s, default_value=v[1]),
    *SPARSE,
  )
  + each(lambda i, v, s: tf.sparse.to_dense(tf.SparseTensor(i, tf.as_string(v), s)), *SPARSE),
  "arrays": [(gradient(f), X) for f in (recurrence, nested_loops, branch_in_loop, pieces, cut)]
  + [(pieces, X), (closed, X)],
  "stacks": with_options(
    stack, [X], {"capacity": -1, "pops": 2}, {"capacity": 1, "pops": 1}, {"capacity": 2, "pops": 3}
  ),
  "references": each(references, X),
}


def record(function, *inputs):
  """The outputs are None if TensorFlow refuses the inputs."""
  arrays = list(map(recordings.as_array, inputs))
  with tf.Graph().as_default() as graph, v1.Session() as session:
    # With no sizes known, it is the kernels that refuse what is wrong.
    xs = [v1.placeholder(tf.as_dtype(x.dtype), [None] * x.ndim) for x in arrays]
    feeds = {x.name: array for x, array in zip(xs, arrays)}
    fetches = [y.name for y in tf.nest.flatten(function(*xs), expand_composites=True)]
    try:
      outputs = list(map(recordings.as_array, session.run(fetches, feeds)))
    except tf.errors.OpError:
      outputs = None
    return graph.as_graph_def().SerializeToString(), feeds, fetches, outputs


def main():
  v1.disable_control_flow_v2()
  cases = {name: [record(*case) for case in group] for name, group in CASES.items()}
  recordings.save(recordings.OPS, cases)


if __name__ == "__main__":
  main()
