load("//tools:defs.bzl", "cc_library")
load("//tools/rules:archive.bzl", "cc_archive")

package(default_visibility = ["//tools/layers:c_library"])

exports_files(["model.h"])

cc_library(
    name = "session",
    srcs = [
        "api.cc",
        "memory.cc",
        "memory.h",
        "processor.cc",
        "processor.h",
        "session.cc",
        "session.h",
        "shared.cc",
        "shared.h",
        "size_table.cc",
        "size_table.h",
        "stack.cc",
        "stack.h",
    ],
    hdrs = ["model.h"],
    copts = ["-fno-gnu-unique"],  # A library cannot hide such symbols.
    deps = [
        "//xla/kernels:abi",
        "//xla/kernels:float_mode",
        "//xla/kernels:kept_forms",
        "//xla/kernels:threads",
    ],
)

# Each model's library takes from this the parts that it calls.
cc_archive(
    name = "libhlox_runtime.a",
    deps = [
        ":session",
        "//xla/kernels",
        "//xla/kernels/lapack:small",
        "//xla/kernels/lapack:with_system_routines",
        "//xla/kernels/lapack/lanes",
    ],
)
