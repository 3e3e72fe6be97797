load("//tools:defs.bzl", "py_binary", "py_test")

package(default_visibility = ["//tools/layers:top"])

py_test(
    name = "examples_test",
    srcs = ["examples_test.py"],
    data = [
        "//:entry_points",
        "//docs:pages",
        "//examples:files",
    ],
    deps = [
        ":page",
        "//:installed",  # keep
    ],
)

py_binary(
    name = "page",
    srcs = ["page.py"],
    deps = ["//cli:main"],
)
