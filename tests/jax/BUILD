load("//tools:defs.bzl", "cc_library", "py_binary", "py_library", "py_test")

package(default_visibility = ["//tools/layers:top"])

py_library(
    name = "both",
    srcs = ["both.py"],
    data = ["//:entry_points"],
)

py_test(
    name = "callbacks_test",
    srcs = ["callbacks_test.py"],
    deps = [":both"],
)

py_test(
    name = "devices_test",
    srcs = ["devices_test.py"],
    deps = [":both"],
)

py_library(
    name = "harness_cases",
    srcs = ["harness_cases.py"],
)

py_binary(
    name = "harnesses",
    srcs = [
        "harness_worker.py",
        "harnesses.py",
    ],
    data = ["//:entry_points"],
    deps = [":harness_cases"],
)

py_test(
    name = "linalg_test",
    srcs = ["linalg_test.py"],
    deps = [
        ":both",
        "//xla/python:xla_client",
    ],
)

py_test(
    name = "programs_test",
    srcs = ["programs_test.py"],
    deps = [":both"],
)

py_test(
    name = "harnesses_test",
    srcs = ["harnesses_test.py"],
    deps = [
        ":both",
        ":harness_cases",
    ],
)

py_test(
    name = "process_test",
    srcs = ["process_test.py"],
    data = ["//:entry_points"],
)

py_test(
    name = "as_cpu_test",
    srcs = ["as_cpu_test.py"],
    data = ["//:entry_points"],
)

py_test(
    name = "ffi_test",
    srcs = ["ffi_test.py"],
    deps = [
        ":both",
        ":ffi_library",
    ],
)

py_library(
    name = "ffi_library",
    srcs = ["ffi_library.py"],
    data = ["ffi_handlers.cc"],
)

# Only ffi_library compiles it, with the installed jaxlib's headers.
cc_library(
    name = "ffi_handlers",
    textual_hdrs = ["ffi_handlers.cc"],
)

py_test(
    name = "newest_test",
    srcs = ["newest_test.py"],
    deps = [
        ":both",
        "//xla/hlo:element_type",
        "//xla/python:xla_client",
    ],
)

py_test(
    name = "large_constants_test",
    srcs = ["large_constants_test.py"],
    deps = [
        "//xla/interpreter:evaluator",
        "//xla/python:mlir_tensors",
        "//xla/python:stablehlo",
    ],
)

py_library(
    name = "export_programs",
    srcs = ["export_programs.py"],
)

py_test(
    name = "export_test",
    srcs = ["export_test.py"],
    deps = [
        ":both",
        ":export_programs",
        "//xla/hlo:errors",
        "//xla/hlo:sizes",
        "//xla/hlo:symbolic",
        "//xla/hlo/formats:size_text",
        "//xla/python:xla_client",
        "//xla/python/export:reader",
    ],
)
