load("//tools:defs.bzl", "py_binary", "py_library", "py_test")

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
        ":links",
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

# It reads the whole checkout, which Bazel doesn't track: `external` keeps it from being cached.
py_test(
    name = "lint_test",
    size = "large",
    srcs = ["lint_test.py"],
    tags = [
        "external",
        "local",
    ],
    deps = [
        ":linters",
        "//tools/env:cache",
    ],
)

py_test(
    name = "linters_test",
    srcs = ["linters_test.py"],
    data = ["//:pyproject.toml"],
    deps = [":linters"],
)

py_binary(
    name = "ci",
    srcs = ["ci.py"],
    deps = [
        ":jax_versions",
        "//tools/env:cache",
    ],
)

py_test(
    name = "ci_test",
    srcs = ["ci_test.py"],
    deps = [":ci"],
)

py_test(
    name = "fix_deps_test",
    srcs = ["fix_deps_test.py"],
    deps = [
        ":build_file",
        ":fix_deps",
        ":strict_deps",
    ],
)

py_library(
    name = "links",
    srcs = ["links.py"],
    deps = [":source_tree"],
)

py_binary(
    name = "jax_versions",
    srcs = ["jax_versions.py"],
    deps = [
        "//tools/env:cache",
        "//tools/env:conda",
        "//tools/env:interpreter",
    ],
)
