load("//tools:defs.bzl", "py_binary", "py_library")

package(default_visibility = ["//tools:__subpackages__"])

py_library(
    name = "build_file",
    srcs = ["build_file.py"],
)

py_binary(
    name = "fix_deps",
    srcs = ["fix_deps.py"],
    deps = [
        ":build_file",
        ":source_tree",
        ":strict_deps",
        "//tools/env:cache",
        "//tools/env:environment",
    ],
)

py_binary(
    name = "lint",
    srcs = ["lint.py"],
    deps = [
        ":linters",
        ":source_tree",
        "//tools/env:cache",
        "//tools/env:environment",
    ],
)

py_library(
    name = "linters",
    srcs = ["linters.py"],
    deps = [
        ":fix_deps",
        ":source_tree",
        ":strict_deps",
        "//tools/env:cache",
    ],
)

py_library(
    name = "source_tree",
    srcs = ["source_tree.py"],
)

py_library(
    name = "strict_deps",
    srcs = ["strict_deps.py"],
    deps = [
        ":build_file",
        ":source_tree",
    ],
)
