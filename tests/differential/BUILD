load("//tools:defs.bzl", "py_binary", "py_library")

package(default_visibility = ["//tools/layers:top"])

py_library(
    name = "comparison",
    srcs = ["comparison.py"],
    deps = [
        "//jit/tf2xla/lowerings:arithmetic",
        "//jit/tf2xla/testing:case",
    ],
)

py_library(
    name = "peer",
    srcs = ["peer.py"],
    deps = [
        "//jit/tf2xla/testing:case",
        "//jit/tf2xla/testing:record",
    ],
)

py_binary(
    name = "run",
    srcs = ["run.py"],
    deps = [
        ":comparison",
        ":peer",
        ":subject",
        ":templates",
        ":undefined",
        ":variation",
        "//framework:init",
        "//framework/core:op_defs",
        "//jit/tf2xla/lowerings:arithmetic",
        "//jit/tf2xla/testing:case",
        "//jit/tf2xla/testing:static_shapes",
    ],
)

py_library(
    name = "subject",
    srcs = ["subject.py"],
    deps = [
        "//framework:init",
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//jit/tf2xla/testing:case",
    ],
)

py_library(
    name = "templates",
    srcs = ["templates.py"],
    deps = [
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//jit/tf2xla/testing:case",
        "//jit/tf2xla/testing:cases",
    ],
)

py_library(
    name = "undefined",
    srcs = ["undefined.py"],
    deps = [
        ":comparison",
        "//framework/core:op_defs",
        "//jit/tf2xla/testing:case",
    ],
)

py_library(
    name = "variation",
    srcs = ["variation.py"],
    deps = [
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//jit/tf2xla:analysis",
        "//jit/tf2xla/testing:case",
    ],
)
