load("//tools:defs.bzl", "py_binary", "py_library", "py_test")

package(default_visibility = ["//tools:__subpackages__"])

exports_files(["pjrt_headers.py"])

py_binary(
    name = "bazel",
    srcs = ["bazel.py"],
    deps = [
        ":cache",
        ":conda",
    ],
)

py_library(
    name = "cache",
    srcs = ["cache.py"],
)

py_library(
    name = "conda",
    srcs = ["conda.py"],
    deps = [
        ":cache",
        ":interpreter",
    ],
)

py_binary(
    name = "dev",
    srcs = ["dev.py"],
    deps = [
        ":cache",
        ":environment",
        ":in_place",
        "//tools/wheel:metadata",
    ],
)

py_binary(
    name = "environment",
    srcs = ["environment.py"],
    deps = [
        ":cache",
        ":conda",
        ":interpreter",
    ],
)

py_library(
    name = "in_place",
    srcs = ["in_place.py"],
    deps = [
        ":bazel",
        ":cache",
    ],
)

py_library(
    name = "interpreter",
    srcs = ["interpreter.py"],
    deps = [":cache"],
)

py_binary(
    name = "lock",
    srcs = ["lock.py"],
    deps = [
        ":cache",
        ":environment",
        ":interpreter",
    ],
)

py_binary(
    name = "rattler_install",
    srcs = ["rattler_install.py"],
)

py_test(
    name = "in_place_test",
    srcs = ["in_place_test.py"],
    deps = [":in_place"],
)

py_binary(
    name = "pjrt_headers",
    srcs = ["pjrt_headers.py"],
    deps = [
        ":cache",
        ":environment",
    ],
)
