"""The files in which the recorders keep models, graphs and TensorFlow's results for them."""

import functools
import json
import lzma
import pathlib

import ml_dtypes  # noqa: F401  It names bfloat16 for NumPy.
import numpy as np

MODELS = pathlib.Path(__file__).with_name("saved_models.json.xz")
OPS = pathlib.Path(__file__).with_name("host_ops.json.xz")


def _encode(value):
  if isinstance(value, bytes):
    return {"bytes": value.decode("latin-1")}
  items = value.ravel().tolist() if value.dtype == object else value.tobytes()
  return {"array": items, "dtype": value.dtype.name, "shape": value.shape}


def _decode(entry):
  if entry.keys() == {"bytes"}:
    return entry["bytes"].encode("latin-1")
  if "array" not in entry:
    return entry
  read = np.array if entry["dtype"] == "object" else np.frombuffer
  return read(entry["array"], entry["dtype"]).reshape(entry["shape"])


def save(path, cases):
  path.write_bytes(lzma.compress(json.dumps(cases, default=_encode).encode()))


@functools.cache
def load(path):
  return json.loads(lzma.decompress(path.read_bytes()), object_hook=_decode)


def as_array(value):
  """Strings become objects that are bytes, as a session gives them."""
  objects = np.array(value, object)
  if not any(isinstance(x, str | bytes) for x in objects.flat):
    return np.asarray(value)
  encoded = [x.encode() if isinstance(x, str) else x for x in objects.flat]
  return np.array(encoded, object).reshape(objects.shape)


def write_model(name, folder):
  """Makes `folder` the stored SavedModel of that name."""
  return write_files(load(MODELS)[name]["files"], folder)


def write_files(files, folder):
  for name, data in files.items():
    path = pathlib.Path(folder, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
  return pathlib.Path(folder)


def assert_same(got, want):
  if "float" in want.dtype.name:
    assert got.dtype == want.dtype, (got.dtype, want.dtype)
    np.testing.assert_allclose(np.float64(got), np.float64(want), 1e-5, 1e-6, strict=True)
  else:
    np.testing.assert_array_equal(got, want, strict=True)
