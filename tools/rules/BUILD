exports_files([
    "old_libstdcxx.cc",
    "python_stub.sh",
])
