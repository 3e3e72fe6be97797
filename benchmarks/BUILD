load("//tools:defs.bzl", "cc_shared_object", "py_binary", "py_library", "py_test")

package(default_visibility = ["//tools/layers:top"])

py_binary(
    name = "accuracy",
    srcs = ["accuracy.py"],
    deps = [
        "//cli:progress",
        "//tests/codegen:sweeps",
        "//xla/backends/cpu:host",
        "//xla/hlo:element_type",
        "//xla/machine:description",
    ],
)

py_library(
    name = "chart",
    srcs = ["chart.py"],
    deps = [
        ":measurement",
        ":ratios",
        ":report",
    ],
)

py_binary(
    name = "dispatch",
    srcs = ["dispatch.py"],
    deps = [
        ":machine",
        ":measurement",
        ":timing",
        "//xla/python:xla_client",
    ],
)

py_library(
    name = "machine",
    srcs = ["machine.py"],
)

py_library(
    name = "measurement",
    srcs = ["measurement.py"],
    data = ["//:entry_points"],
    deps = [
        ":timing",
        "//benchmarks/programs:program",
        "//xla/python:xla_client",
    ],
)

py_library(
    name = "ratios",
    srcs = ["ratios.py"],
    deps = [":measurement"],
)

py_library(
    name = "report",
    srcs = ["report.py"],
    deps = [
        ":measurement",
        ":ratios",
        "//benchmarks/programs:scaling",
    ],
)

py_binary(
    name = "speed",
    srcs = ["speed.py"],
    deps = [
        ":chart",
        ":data_file",
        ":machine",
        ":measurement",
        ":report",
        ":timing",
        "//benchmarks/programs:program",
        "//benchmarks/programs:sets",
        "//cli:progress",
    ],
)

py_test(
    name = "speed_test",
    srcs = ["speed_test.py"],
    deps = [
        ":chart",
        ":code_hashes",
        ":data_file",
        ":dispatch",
        ":measurement",
        ":ratios",
        ":report",
        ":speed",
        "//benchmarks/programs:program",
        "//benchmarks/programs:sets",
        "//benchmarks/programs:transformers",
    ],
)

py_binary(
    name = "jax_dispatch",
    srcs = ["jax_dispatch.py"],
    data = ["//:entry_points"],
    deps = [
        ":machine",
        ":timing",
    ],
)

py_binary(
    name = "graphs",
    srcs = ["graphs.py"],
    deps = [
        "//framework:init",
        "//framework/core:defs",
        "//framework/python:_host",
    ],
)

py_binary(
    name = "all_reduce",
    srcs = ["all_reduce.py"],
    deps = ["//xla/python:xla_client"],
)

py_binary(
    name = "profiling",
    srcs = ["profiling.py"],
    data = [":libtraceme_loop.so"],
    deps = [
        ":machine",
        "//benchmarks/programs:program",
        "//benchmarks/programs:sets",
        "//cli:progress",
        "//profiler:init",
        "//profiler/convert:summary",
        "//profiler/convert:xplane_reader",
        "//profiler/internal:_pywrap_profiler",
        "//xla/python:xla_client",
    ],
)

cc_shared_object(
    name = "libtraceme_loop.so",
    srcs = ["traceme_loop.cc"],
    deps = ["//profiler/lib:traceme"],
)

py_binary(
    name = "gpu_bandwidth",
    srcs = ["gpu_bandwidth.py"],
    deps = ["//xla/python:xla_client"],
)

py_binary(
    name = "code_hashes",
    srcs = ["code_hashes.py"],
    deps = [
        ":measurement",
        "//benchmarks/programs:sets",
        "//xla/backends/cpu:compiler",
        "//xla/backends/cpu:host",
        "//xla/backends/gpu:compiler",
        "//xla/backends/gpu:target",
        "//xla/hlo:ir",
        "//xla/hlo/formats:parser",
        "//xla/passes:options",
    ],
)

py_library(
    name = "data_file",
    srcs = ["data_file.py"],
    deps = [
        ":measurement",
        ":report",
    ],
)

py_library(
    name = "frozen_graphs",
    srcs = ["frozen_graphs.py"],
)

py_binary(
    name = "long_sums",
    srcs = ["long_sums.py"],
    deps = [":machine"],
)

py_binary(
    name = "tensorflow_race",
    srcs = ["tensorflow_race.py"],
    deps = [
        ":frozen_graphs",
        ":machine",
        ":timing",
        "//framework:init",
    ],
)

py_library(
    name = "timing",
    srcs = ["timing.py"],
)

cc_shared_object(
    name = "libtask_recorder.so",
    srcs = ["task_recorder.cc"],
    deps = ["//xla/kernels:abi"],
)

py_library(
    name = "pool_model",
    srcs = ["pool_model.py"],
    deps = [":task_recorder"],
)

py_binary(
    name = "replay",
    srcs = ["replay.py"],
    deps = [
        ":machine",
        ":measurement",
        ":pool_model",
        ":report",
        ":task_recorder",
        "//benchmarks/programs:program",
        "//benchmarks/programs:sets",
        "//xla/python:xla_client",
        "//xla/service:cpu",
        "//xla/service:stored_form",
    ],
)

py_library(
    name = "task_recorder",
    srcs = ["task_recorder.py"],
    data = [":libtask_recorder.so"],
)

py_test(
    name = "replay_test",
    srcs = ["replay_test.py"],
    deps = [
        ":pool_model",
        ":replay",
        ":task_recorder",
        "//benchmarks/programs:program",
    ],
)

py_binary(
    name = "serving",
    srcs = ["serving.py"],
    deps = [
        ":machine",
        "//benchmarks/programs:models",
        "//xla/python:stablehlo",
        "//xla/python:xla_client",
    ],
)

py_binary(
    name = "symbolic_batches",
    srcs = ["symbolic_batches.py"],
    deps = [
        ":frozen_graphs",
        ":machine",
        ":timing",
        "//framework:init",
    ],
)

py_library(
    name = "keras_models",
    srcs = ["keras_models.py"],
)

py_binary(
    name = "serving_race",
    srcs = ["serving_race.py"],
    deps = [
        ":keras_models",
        ":machine",
        ":timing",
        "//framework:init",
    ],
)
