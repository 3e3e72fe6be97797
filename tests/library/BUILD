load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:top"])

py_test(
    name = "fft_test",
    srcs = ["fft_test.py"],
    deps = [":running"],
)

py_test(
    name = "fft_avx2_test",
    srcs = ["fft_test.py"],
    env = {"HLOX_CPU": "avx2"},
    main = "fft_test.py",
    deps = [":running"],
)

py_test(
    name = "fft_baseline_test",
    srcs = ["fft_test.py"],
    env = {"HLOX_CPU": "x86-64"},
    main = "fft_test.py",
    deps = [":running"],
)

py_test(
    name = "lapack_test",
    srcs = ["lapack_test.py"],
    deps = [
        ":running",
        "//xla/hlo:linear_algebra",
        "//xla/python:xla_client",
    ],
)

py_library(
    name = "running",
    srcs = ["running.py"],
    deps = [
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:linear_algebra",
        "//xla/hlo:shape",
        "//xla/hlo/formats:printer",
        "//xla/python:xla_client",
    ],
)

py_test(
    name = "jaxlib_calls_test",
    srcs = ["jaxlib_calls_test.py"],
    deps = [
        ":lowered",
        "//xla/passes/expand:custom_calls",
        "//xla/python:xla_client",
    ],
)

py_library(
    name = "lowered",
    srcs = ["lowered.py"],
    deps = [
        "//xla/python:stablehlo",
        "//xla/python:xla_client",
    ],
)

py_test(
    name = "lowerings_test",
    srcs = ["lowerings_test.py"],
    deps = [
        ":lowered",
        "//xla/python:stablehlo",
        "//xla/python:xla_client",
    ],
)

py_test(
    name = "lapack_threads_test",
    srcs = ["lapack_threads_test.py"],
    deps = [
        ":running",
        "//xla/hlo:linear_algebra",
        "//xla/python:xla_client",
    ],
)

py_test(
    name = "decomposition_passes_test",
    srcs = ["decomposition_passes_test.py"],
    deps = [
        ":lowered",
        ":running",
        "//xla/python:xla_client",
    ],
)

py_test(
    name = "lapack_lanes_test",
    srcs = ["lapack_lanes_test.py"],
    deps = [
        ":running",
        "//xla/hlo:linear_algebra",
    ],
)
