load("//tools:defs.bzl", "py_library", "py_test")

package(
    default_testonly = True,
    default_visibility = ["//tools/layers:top"],
)

py_test(
    name = "execution_test",
    srcs = ["execution_test.py"],
    deps = [
        ":support",
        "//tests/runtime:support",
        "//xla/backends/gpu:compiler",
        "//xla/backends/gpu:program",
        "//xla/python:xla_client",
        "//xla/python:xla_extension",
        "//xla/service:stored_form",
    ],
)

py_test(
    name = "interop_test",
    srcs = ["interop_test.py"],
    deps = [
        ":support",
        "//tests/runtime:support",
        "//xla/hlo:element_type",
        "//xla/python:xla_client",
        "//xla/python:xla_extension",
    ],
)

py_test(
    name = "memory_test",
    srcs = ["memory_test.py"],
    deps = [
        ":support",
        "//tests/runtime:support",
        "//xla/hlo:element_type",
        "//xla/python:_runtime",
        "//xla/python:xla_client",
        "//xla/python:xla_extension",
    ],
)

py_library(
    name = "support",
    srcs = ["support.py"],
    deps = [
        "//tests/gpu/simulator:testing",
        "//tests/runtime:support",
        "//xla/python:xla_client",
        "//xla/python:xla_extension",
    ],
)

py_test(
    name = "benchmarks_test",
    srcs = ["benchmarks_test.py"],
    deps = [
        ":compiled",
        ":support",
        "//benchmarks:measurement",
        "//benchmarks/programs:sets",
        "//tests:engines",
    ],
)

py_test(
    name = "collectives_test",
    srcs = ["collectives_test.py"],
    deps = [
        ":support",
        "//tests/runtime:support",
        "//xla/python:xla_client",
    ],
)

py_library(
    name = "compiled",
    srcs = ["compiled.py"],
    deps = [
        ":support",
        "//benchmarks:measurement",
        "//tests:comparison",
        "//tests:engines",
        "//xla/backends/gpu:compiler",
        "//xla/backends/gpu:program",
        "//xla/backends/gpu:target",
        "//xla/hlo/formats:parser",
        "//xla/passes:options",
    ],
)

py_test(
    name = "jax_test",
    srcs = ["jax_test.py"],
    data = ["//:entry_points"],
    deps = [
        ":support",
        "//tests/jax:ffi_library",
        "//tests/runtime:support",
    ],
)

py_test(
    name = "libraries_test",
    srcs = ["libraries_test.py"],
    deps = [
        ":support",
        "//xla/hlo:linear_algebra",
        "//xla/python:xla_client",
    ],
)

py_test(
    name = "processes_test",
    srcs = ["processes_test.py"],
    tags = ["no-sandbox"],  # launch.py says why.
    deps = [
        ":support",
        "//tests/distributed:launch",
        "//tests/runtime:support",
        "//xla/python:xla_client",
    ],
)

py_test(
    name = "shapes_test",
    srcs = ["shapes_test.py"],
    deps = [":compiled"],
)

py_test(
    name = "kernels_test",
    srcs = ["kernels_test.py"],
    deps = [
        ":compiled",
        ":support",
        "//benchmarks/programs:program",
        "//tests:engines",
        "//xla/backends/gpu:program",
        "//xla/backends/gpu:target",
    ],
)

py_test(
    name = "ops_test",
    srcs = ["ops_test.py"],
    deps = [
        ":support",
        "//tests:engines",
        "//tests/fuzz:checker",
        "//tests/fuzz:generator",
        "//tests/ops:groups",
        "//tests/ops:harness",
    ],
)

py_test(
    name = "profile_test",
    srcs = ["profile_test.py"],
    deps = [
        ":support",
        "//benchmarks:gpu_bandwidth",
        "//profiler:init",
        "//profiler/convert:summary",
        "//profiler/convert:xplane_reader",
        "//tests/profiler:support",
    ],
)

py_test(
    name = "shared_passes_test",
    srcs = ["shared_passes_test.py"],
    deps = [
        ":support",
        "//tests:comparison",
        "//tests:engines",
        "//tests/backend:cases",
        "//tests/backend:loop_cases",
        "//tests/backend:programs",
    ],
)

py_test(
    name = "attention_test",
    srcs = ["attention_test.py"],
    deps = [
        ":compiled",
        ":network_cases",
        ":support",
        "//xla/backends/gpu:program",
    ],
)

py_test(
    name = "convolutions_test",
    srcs = ["convolutions_test.py"],
    deps = [
        ":compiled",
        ":network_cases",
        ":support",
        "//xla/backends/gpu/library:convolution_forms",
    ],
)

py_library(
    name = "network_cases",
    srcs = ["network_cases.py"],
    deps = [":compiled"],
)

py_test(
    name = "products_test",
    srcs = ["products_test.py"],
    deps = [
        ":compiled",
        ":support",
        "//tests:engines",
    ],
)

py_test(
    name = "radix_test",
    srcs = ["radix_test.py"],
    deps = [":compiled"],
)

py_test(
    name = "small_matrices_test",
    srcs = ["small_matrices_test.py"],
    deps = [":compiled"],
)

py_test(
    name = "cudnn_engines_test",
    srcs = ["cudnn_engines_test.py"],
    deps = [
        ":compiled",
        ":network_cases",
        "//xla/backends/gpu:compiler",
        "//xla/backends/gpu:program",
        "//xla/backends/gpu:target",
        "//xla/backends/gpu/library:algorithms",
        "//xla/hlo/formats:parser",
        "//xla/kernels/records:cudnn",
        "//xla/kernels/records:packing",
        "//xla/passes:options",
        "//xla/pjrt/gpu:nvidia_libraries",
    ],
)

py_test(
    name = "attention_spellings_test",
    srcs = ["attention_spellings_test.py"],
    deps = [
        ":compiled",
        ":network_cases",
    ],
)

py_test(
    name = "traffic_test",
    srcs = ["traffic_test.py"],
    deps = [
        ":compiled",
        "//xla/backends/gpu:compiler",
        "//xla/backends/gpu:program",
        "//xla/backends/gpu:target",
        "//xla/hlo/formats:parser",
        "//xla/passes:options",
    ],
)

py_test(
    name = "forks_test",
    srcs = ["forks_test.py"],
    deps = [
        ":compiled",
        ":support",
    ],
)
