load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:c_library"])

py_library(
    name = "linker",
    srcs = ["linker.py"],
    data = [
        "//xla/c_library/runtime:libhlox_runtime.a",
        "//xla/c_library/runtime:model.h",
    ],
    deps = ["//xla/backends/common/library:lapack"],
)

py_library(
    name = "glue",
    srcs = ["glue.py"],
    deps = [
        ":signature",
        "//xla/backends/cpu:program",
        "//xla/machine:description",
        "//xla/service:shared_literals",
    ],
)

py_library(
    name = "header",
    srcs = ["header.py"],
    deps = [
        ":signature",
        "//xla/hlo:element_type",
    ],
)

py_library(
    name = "library",
    srcs = ["library.py"],
    deps = [
        ":glue",
        ":header",
        ":linker",
        ":refusals",
        ":signature",
        "//xla/backends/cpu:compiler",
        "//xla/backends/cpu:host",
        "//xla/client:computation",
        "//xla/hlo:ir",
        "//xla/machine:description",
        "//xla/service:layouts",
        "//xla/service:pass_options",
        "//xla/service:request",
    ],
)

py_library(
    name = "refusals",
    srcs = ["refusals.py"],
    deps = [
        ":glue",
        "//xla/backends/common/library:ffi",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/passes/expand:custom_calls",
    ],
)

py_library(
    name = "signature",
    srcs = ["signature.py"],
    deps = [
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
        "//xla/hlo:symbolic",
    ],
)
