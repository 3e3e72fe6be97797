load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:top"])

py_library(
    name = "cases",
    srcs = ["cases.py"],
)

py_test(
    name = "emitters_test",
    srcs = ["emitters_test.py"],
    deps = [
        ":cases",
        ":programs",
        "//tests:comparison",
        "//tests:engines",
        "//xla/python:xla_client",
    ],
)

py_test(
    name = "emitters_avx2_test",
    srcs = ["emitters_test.py"],
    env = {"HLOX_CPU": "avx2"},
    main = "emitters_test.py",
    deps = [
        ":cases",
        ":programs",
        "//tests:comparison",
        "//tests:engines",
        "//xla/python:xla_client",
    ],
)

py_test(
    name = "emitters_baseline_test",
    srcs = ["emitters_test.py"],
    env = {"HLOX_CPU": "x86-64"},
    main = "emitters_test.py",
    deps = [
        ":cases",
        ":programs",
        "//tests:comparison",
        "//tests:engines",
        "//xla/python:xla_client",
    ],
)

py_library(
    name = "programs",
    srcs = ["programs.py"],
    deps = [
        "//xla/backends/cpu:compiler",
        "//xla/backends/cpu:host",
        "//xla/backends/cpu:pipeline",
        "//xla/hlo/formats:parser",
        "//xla/passes:options",
    ],
)

py_test(
    name = "structure_test",
    srcs = ["structure_test.py"],
    deps = [
        ":cases",
        ":programs",
        "//xla/backends/cpu:compiler",
        "//xla/backends/cpu:epilogues",
        "//xla/backends/cpu:host",
        "//xla/passes:options",
    ],
)

py_test(
    name = "threads_test",
    srcs = ["threads_test.py"],
    deps = [
        ":programs",
        "//tests:engines",  # keep
    ],
)

py_test(
    name = "accuracy_test",
    srcs = ["accuracy_test.py"],
    deps = [
        ":programs",
        "//tests:engines",
    ],
)

py_test(
    name = "constants_test",
    srcs = ["constants_test.py"],
    deps = [
        "//xla/backends/cpu:compiler",
        "//xla/python:xla_client",
    ],
)

py_test(
    name = "growth_test",
    srcs = ["growth_test.py"],
    deps = [
        ":loop_cases",
        ":programs",
        "//tests:comparison",
        "//tests:engines",
        "//xla/backends/cpu:compiler",
        "//xla/codegen:kernel",
    ],
)

py_library(
    name = "loop_cases",
    srcs = ["loop_cases.py"],
)

py_test(
    name = "scatters_avx2_test",
    srcs = ["scatters_test.py"],
    env = {"HLOX_CPU": "avx2"},
    main = "scatters_test.py",
    deps = [
        ":programs",
        "//tests:engines",
    ],
)

py_test(
    name = "scatters_baseline_test",
    srcs = ["scatters_test.py"],
    env = {"HLOX_CPU": "x86-64"},
    main = "scatters_test.py",
    deps = [
        ":programs",
        "//tests:engines",
    ],
)

py_test(
    name = "scatters_test",
    srcs = ["scatters_test.py"],
    deps = [
        ":programs",
        "//tests:engines",
    ],
)

py_test(
    name = "sharing_test",
    srcs = ["sharing_test.py"],
    deps = [
        ":programs",
        "//tests:engines",
        "//xla/hlo/ops:records",
    ],
)

py_test(
    name = "attention_test",
    srcs = ["attention_test.py"],
    deps = [
        ":attention_cases",
        ":programs",
        ":random_attention",
        "//tests:comparison",
        "//tests:engines",
        "//xla/backends/cpu:host",
        "//xla/backends/cpu:pipeline",
        "//xla/hlo/formats:parser",
        "//xla/interpreter:evaluator",
        "//xla/machine/tuning:attention",
        "//xla/passes:options",
        "//xla/passes:pipeline",
        "//xla/passes/attention",
        "//xla/passes/attention:body",
    ],
)

py_test(
    name = "attention_avx2_test",
    srcs = ["attention_test.py"],
    env = {"HLOX_CPU": "avx2"},
    main = "attention_test.py",
    deps = [
        ":attention_cases",
        ":programs",
        ":random_attention",
        "//tests:comparison",
        "//tests:engines",
        "//xla/backends/cpu:host",
        "//xla/backends/cpu:pipeline",
        "//xla/hlo/formats:parser",
        "//xla/interpreter:evaluator",
        "//xla/machine/tuning:attention",
        "//xla/passes:options",
        "//xla/passes:pipeline",
        "//xla/passes/attention",
        "//xla/passes/attention:body",
    ],
)

py_test(
    name = "attention_baseline_test",
    srcs = ["attention_test.py"],
    env = {"HLOX_CPU": "x86-64"},
    main = "attention_test.py",
    deps = [
        ":attention_cases",
        ":programs",
        ":random_attention",
        "//tests:comparison",
        "//tests:engines",
        "//xla/backends/cpu:host",
        "//xla/backends/cpu:pipeline",
        "//xla/hlo/formats:parser",
        "//xla/interpreter:evaluator",
        "//xla/machine/tuning:attention",
        "//xla/passes:options",
        "//xla/passes:pipeline",
        "//xla/passes/attention",
        "//xla/passes/attention:body",
    ],
)

py_library(
    name = "attention_cases",
    srcs = ["attention_cases.py"],
)

py_library(
    name = "random_attention",
    srcs = ["random_attention.py"],
    deps = [":attention_cases"],
)

py_test(
    name = "symbolic_sizes_test",
    srcs = ["symbolic_sizes_test.py"],
    deps = [
        "//xla/backends/cpu:compiler",
        "//xla/backends/cpu:host",
        "//xla/backends/cpu:pipeline",
        "//xla/hlo:sizes",
        "//xla/hlo:symbolic",
        "//xla/interpreter:evaluator",
        "//xla/passes:options",
        "//xla/passes/attention:body",
        "//xla/python:xla_client",
    ],
)
