"""Compiles ffi_handlers.cc as a library's author would, against the installed jaxlib."""

import ctypes
import pathlib
import subprocess
import tempfile

import jax


def build():
  source = pathlib.Path(__file__).with_name("ffi_handlers.cc")
  options = ["-std=c++17", "-w", "-shared", "-fPIC", "-I", jax.ffi.include_dir()]
  with tempfile.TemporaryDirectory() as folder:
    path = pathlib.Path(folder, "handlers.so")
    subprocess.run(["g++", *options, source, "-o", path], check=True)
    return ctypes.CDLL(path)
