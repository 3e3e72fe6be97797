#!/bin/sh
# The launcher of every py_binary and py_test. Bazel fills in the words between percent signs.
if [ -d "$0.runfiles" ]; then
  RUNFILES_DIR=$(cd "$0.runfiles" && pwd)
fi
export RUNFILES_DIR="${RUNFILES_DIR:?cannot find the runfiles of $0}"
# tools/newest_jax puts its packages ahead of the locked ones.
export PYTHONPATH="$RUNFILES_DIR${HLOX_PACKAGES:+:$HLOX_PACKAGES}"
# Otherwise the main file's folder is searched first, where a types.py hides the standard module.
export PYTHONSAFEPATH=1

# Under `bazel run`, relative paths mean what they meant where the user typed them.
if [ -n "$BUILD_WORKING_DIRECTORY" ] && [ -z "$TEST_TMPDIR" ]; then
  cd "$BUILD_WORKING_DIRECTORY" || exit
  unset BUILD_WORKING_DIRECTORY
fi
exec "%python_binary%" "$RUNFILES_DIR/%main%" "$@"
