load("//tools:defs.bzl", "py_binary", "py_library", "py_test")

package(default_visibility = ["//tools/layers:cli"])

py_library(
    name = "archives",
    srcs = ["archives.py"],
    deps = [
        ":errors",
        ":files",
        "//xla/hlo:element_type",
    ],
)

py_library(
    name = "check",
    srcs = ["check.py"],
    deps = [
        ":archives",
        ":summary",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
    ],
)

py_test(
    name = "check_test",
    srcs = ["check_test.py"],
    deps = [
        ":check",
        "//xla/hlo:parser",
    ],
)

py_library(
    name = "compile",
    srcs = ["compile.py"],
    deps = [
        ":errors",
        ":files",
        ":program",
        ":progress",
        ":summary",
        "//xla/backends/cpu:compiler",
        "//xla/hlo:graphviz",
        "//xla/hlo:printer",
        "//xla/service:donation",
        "//xla/service:pass_options",
    ],
)

py_library(
    name = "errors",
    srcs = ["errors.py"],
)

py_library(
    name = "files",
    srcs = ["files.py"],
    deps = [
        ":errors",
        ":interrupts",
        "//xla/hlo:limits",
    ],
)

py_test(
    name = "files_test",
    srcs = ["files_test.py"],
    deps = [
        ":errors",
        ":files",
        ":interrupts",
    ],
)

py_library(
    name = "inputs",
    srcs = ["inputs.py"],
    deps = [
        ":archives",
        ":errors",
        ":files",
        ":program",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
    ],
)

py_library(
    name = "interrupts",
    srcs = ["interrupts.py"],
)

py_binary(
    name = "main",
    srcs = ["main.py"],
    deps = [
        ":compile",
        ":errors",
        ":explain",
        ":interrupts",
        ":run",
    ],
)

py_library(
    name = "program",
    srcs = ["program.py"],
    deps = [
        ":archives",
        ":errors",
        ":files",
        ":graph_files",
        ":text_files",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/python:stablehlo",
        "//xla/python:xla_client",
        "//xla/service:cpu",
        "//xla/service:flags",
        "//xla/service:request",
        "//xla/service:stored_form",
    ],
)

py_library(
    name = "run",
    srcs = ["run.py"],
    deps = [
        ":archives",
        ":check",
        ":errors",
        ":files",
        ":graph_files",
        ":inputs",
        ":program",
        ":progress",
        ":report",
        ":run_graph",
        ":summary",
        "//xla/python:xla_client",
    ],
)

py_library(
    name = "summary",
    srcs = ["summary.py"],
    deps = [
        ":archives",
        "//xla/hlo:element_type",
    ],
)

py_test(
    name = "summary_test",
    srcs = ["summary_test.py"],
    deps = [":summary"],
)

py_library(
    name = "graph_files",
    srcs = ["graph_files.py"],
    deps = [":text_files"],
)

py_library(
    name = "graphs",
    srcs = ["graphs.py"],
    deps = [
        ":archives",
        ":errors",
        ":files",
        ":inputs",
        ":text_files",
        "//framework:defs",
        "//framework:errors",
        "//framework:init",
        "//framework:op_defs",
        "//xla/hlo:shape",
    ],
)

py_library(
    name = "report",
    srcs = ["report.py"],
    deps = [
        ":archives",
        ":check",
        ":errors",
        ":files",
        ":summary",
    ],
)

py_library(
    name = "run_graph",
    srcs = ["run_graph.py"],
    deps = [
        ":archives",
        ":check",
        ":errors",
        ":graphs",
        ":progress",
        ":report",
        ":summary",
        "//framework:defs",
        "//framework:init",
        "//framework:op_defs",
    ],
)

py_library(
    name = "explain",
    srcs = ["explain.py"],
    deps = [
        ":files",
        ":graphs",
        ":progress",
        "//framework:init",
    ],
)

py_library(
    name = "text_files",
    srcs = ["text_files.py"],
)

py_library(
    name = "progress",
    srcs = ["progress.py"],
)
