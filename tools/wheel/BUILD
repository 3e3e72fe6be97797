load("//tools:defs.bzl", "py_binary", "py_library", "py_test")

package(default_visibility = [
    "//:__pkg__",
    "//tools:__subpackages__",
])

py_test(
    name = "requirements_test",
    srcs = ["requirements_test.py"],
    data = ["//:pyproject.toml"],
)

py_library(
    name = "backend",
    srcs = ["backend.py"],
    deps = [":hooks"],
)

py_library(
    name = "hooks",
    srcs = ["hooks.py"],
    deps = [
        ":metadata",
        ":pack",
        "//tools/checks:source_tree",
        "//tools/env:bazel",
        "//tools/env:cache",
        "//tools/env:dev",
        "//tools/env:in_place",
    ],
)

py_library(
    name = "metadata",
    srcs = ["metadata.py"],
)

py_binary(
    name = "pack",
    srcs = ["pack.py"],
    deps = [":metadata"],
)

py_test(
    name = "pack_test",
    srcs = ["pack_test.py"],
    deps = [
        ":metadata",
        ":pack",
    ],
)

py_binary(
    name = "discovery",
    srcs = ["discovery.py"],
    deps = [":metadata"],
)
