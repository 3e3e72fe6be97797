"""Starts a function in several processes, with the `mpiexec` of the `mpi` extra, on loopback.

Tests that use this run outside Bazel's sandbox. Process ids repeat from one sandbox to the next,
and so do the names of MPICH's shared memory: a job would start on what an aborted one left behind.
"""

import dataclasses
import importlib.metadata
import os
import pathlib
import re
import subprocess
import sys
import tempfile

_ON_ONE_MACHINE = {"MPIR_CVAR_CH4_NETMOD": "ucx", "UCX_TLS": "self,sm"}
# As if each process had a machine of its own.
OVER_TCP = {
  "MPIR_CVAR_NOLOCAL": "1",
  "MPIR_CVAR_CH4_NETMOD": "ofi",
  "FI_PROVIDER": "tcp",
  "FI_TCP_IFACE": "lo",
}


@dataclasses.dataclass
class Job:
  status: int
  lines: list[list[str]]  # What each process printed.
  errors: str


def _installed(name):
  (path,) = (file for file in importlib.metadata.files("mpich") if file.name == name)
  return str(path.locate())


def run(function, *arguments, processes=2, **variables):
  """Calls `function(rank, *arguments)` in each process, which imports it from its file."""
  path = sys.modules[function.__module__].__file__
  call = (
    f"runpy.run_path({path!r})[{function.__name__!r}](int(os.environ['PMI_RANK']), *{arguments})"
  )
  return run_python(["-u", "-c", f"import os, runpy; {call}"], processes, **variables)


def run_python(arguments, processes=2, **variables):
  variables = _ON_ONE_MACHINE | {"MPI4PY_LIBMPI": _installed("libmpi.so.12")} | variables
  with tempfile.TemporaryDirectory() as folder:
    # MPICH's launcher for one machine. The usual one listens on every interface.
    command = [_installed("mpiexec.gforker"), "-n", str(processes)]
    redirect = ["/bin/sh", "-c", f'exec "$0" "$@" > {folder}/$PMI_RANK']
    result = subprocess.run(
      [*command, *redirect, sys.executable, *arguments],
      env=os.environ | {"MPIEXEC_TIMEOUT": "200"} | variables,
      stdin=subprocess.DEVNULL,
      capture_output=True,
      text=True,
    )
    errors = result.stdout + result.stderr
    assert not re.search("Timeout of .* expired", errors), errors
    paths = [pathlib.Path(folder, str(rank)) for rank in range(processes)]
    lines = [path.read_text().splitlines() if path.exists() else [] for path in paths]
  return Job(result.returncode, lines, errors)


def succeed(function, *arguments, **options):
  return check(run(function, *arguments, **options))


def check(job):
  """What each process printed, if all succeeded."""
  # This launcher's status is 0 even if a signal ended a process, but it says so.
  assert job.status == 0 and "signaled" not in job.errors, f"{job.lines}\n{job.errors}"
  return job.lines
