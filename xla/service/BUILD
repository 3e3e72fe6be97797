load("//tools:defs.bzl", "cc_library", "py_library", "py_test")

package(default_visibility = ["//tools/layers:service"])

cc_library(
    name = "array_shape",
    srcs = ["array_shape.cc"],
    hdrs = ["array_shape.h"],
    visibility = ["//tools/layers:interfaces"],
    deps = ["//third_party:absl"],
)

cc_library(
    name = "custom_call_status",
    srcs = ["custom_call_status.cc"],
    hdrs = ["custom_call_status.h"],
    visibility = ["//tools/layers:interfaces"],
)

cc_library(
    name = "hlo_module",
    hdrs = ["hlo_module.h"],
    visibility = ["//tools/layers:interfaces"],
    deps = ["//third_party:absl"],
)

cc_library(
    name = "probes",
    hdrs = ["probes.h"],
    visibility = ["//tools/layers:interfaces"],
    deps = ["//third_party:absl"],
)

cc_library(
    name = "compiler",
    srcs = ["compiler.cc"],
    hdrs = ["compiler.h"],
    visibility = ["//tools/layers:interfaces"],
    deps = [
        ":array_shape",
        ":hlo_module",
        "//third_party:absl",
    ],
)

cc_library(
    name = "sized_executable",
    srcs = ["sized_executable.cc"],
    hdrs = ["sized_executable.h"],
    visibility = ["//tools/layers:interfaces"],
    deps = [
        ":compiler",
        ":probes",
        "//third_party:absl",
        "//xla/kernels:abi",
    ],
)

py_library(
    name = "cpu",
    srcs = ["cpu.py"],
    deps = [
        ":cpu_description",
        ":executable",
        ":native",
        ":presentation",
        ":request",
        ":shared_literals",
        ":stored_form",
        ":stored_literals",
        "//xla/backends/common/library:lapack",
        "//xla/backends/common/library:runtime_calls",
        "//xla/backends/cpu:compiler",
        "//xla/backends/cpu:host",
        "//xla/backends/cpu:jit",
        "//xla/backends/cpu:program",
        "//xla/hlo:ir",
        "//xla/hlo:symbolic",
        "//xla/passes:options",
        "//xla/pjrt/common:_symbols",
    ],
)

py_library(
    name = "disk_cache",
    srcs = ["disk_cache.py"],
)

py_library(
    name = "executable",
    srcs = ["executable.py"],
    deps = [
        ":request",
        ":stored_form",
        "//xla/hlo:cost",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
        "//xla/hlo:symbolic",
        "//xla/hlo/formats:printer",
        "//xla/hlo/formats:proto",
    ],
)

py_library(
    name = "flags",
    srcs = ["flags.py"],
)

py_library(
    name = "interpreter",
    srcs = ["interpreter.py"],
    deps = [
        ":donation",
        ":executable",
        ":request",
        ":stored_form",
        "//xla/backends/common/library:call",
        "//xla/backends/common/library:ffi",
        "//xla/backends/common/library:runtime_calls",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
        "//xla/hlo:tuples",
        "//xla/interpreter:custom_calls",
        "//xla/interpreter:evaluator",
        "//xla/passes/expand:flatten",
        "//xla/pjrt/common:_symbols",
    ],
)

py_library(
    name = "layouts",
    srcs = ["layouts.py"],
    deps = [
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/passes:rewrite",
    ],
)

py_library(
    name = "request",
    srcs = ["request.py"],
)

py_library(
    name = "stored_form",
    srcs = ["stored_form.py"],
    deps = [":request"],
)

py_test(
    name = "disk_cache_test",
    srcs = ["disk_cache_test.py"],
    deps = [":disk_cache"],
)

py_test(
    name = "flags_test",
    srcs = ["flags_test.py"],
    deps = [":flags"],
)

py_library(
    name = "donation",
    srcs = ["donation.py"],
    deps = [
        "//xla/hlo:attributes",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
    ],
)

py_library(
    name = "pass_options",
    srcs = ["pass_options.py"],
    deps = [
        ":flags",
        ":request",
        "//xla/passes:options",
    ],
)

py_library(
    name = "presentation",
    srcs = ["presentation.py"],
    deps = [
        "//xla/backends/cpu/library:dispatch",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo:tuples",
        "//xla/hlo/ops:records",
        "//xla/passes:rewrite",
        "//xla/passes/fusion:grouping",
        "//xla/passes/fusion:nesting",
        "//xla/passes/fusion:roles",
        "//xla/passes/simplify:dead_code",
    ],
)

py_library(
    name = "buffer_assignment",
    srcs = ["buffer_assignment.py"],
    deps = [
        "//xla:hlo_proto_py",
        "//xla/codegen:buffer_plan",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "cpu_description",
    srcs = ["cpu_description.py"],
    deps = [
        ":buffer_assignment",
        ":op_descriptions",
        "//xla:hlo_proto_py",
        "//xla/backends/cpu:compiler",
        "//xla/backends/cpu:line_table",
        "//xla/backends/cpu:probes",
        "//xla/backends/cpu:program",
        "//xla/hlo:ir",
        "//xla/hlo:symbolic",
    ],
)

py_library(
    name = "gpu",
    srcs = ["gpu.py"],
    deps = [
        ":executable",
        ":gpu_code",
        ":gpu_description",
        ":native",
        ":presentation",
        ":request",
        ":stored_form",
        ":stored_literals",
        "//xla/backends/common/library:lapack",
        "//xla/backends/gpu:compiler",
        "//xla/backends/gpu:target",
        "//xla/backends/gpu/library:on_host",
        "//xla/hlo:ir",
        "//xla/passes:options",
        "//xla/pjrt/gpu:nvidia_libraries",
    ],
)

py_library(
    name = "gpu_code",
    srcs = ["gpu_code.py"],
    deps = [
        "//xla/backends/gpu:program",
        "//xla/kernels/records:gpu",
        "//xla/kernels/records:packing",
    ],
)

py_library(
    name = "gpu_description",
    srcs = ["gpu_description.py"],
    deps = [
        ":op_descriptions",
        "//xla:hlo_proto_py",
        "//xla/backends/gpu/library:call",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "native",
    srcs = ["native.py"],
    deps = [
        ":cache_entries",
        ":disk_cache",
        ":donation",
        ":executable",
        ":pass_options",
        ":request",
        ":shared_literals",
        ":stored_form",
        "//xla/hlo:ir",
        "//xla/passes:options",
    ],
)

py_library(
    name = "op_descriptions",
    srcs = ["op_descriptions.py"],
    deps = [
        ":sparse_operands",
        ":user_code",
        "//xla/hlo:attributes",
        "//xla/hlo:cost",
        "//xla/hlo:ir",
        "//xla/hlo/formats:proto_writer",
        "//xla/hlo/ops:records",
        "//xla/passes/fusion:loop_fusion",
        "//xla/passes/fusion:nesting",
        "//xla/passes/fusion:roles",
        "//xla/passes/fusion:tile_fusion",
    ],
)

py_library(
    name = "memories",
    srcs = ["memories.py"],
    deps = ["//xla/hlo:ir"],
)

py_library(
    name = "overrides",
    srcs = ["overrides.py"],
    deps = [
        ":request",
        ":xla_option_names",
        "//xla/hlo:errors",
    ],
)

py_library(
    name = "xla_option_names",
    srcs = ["xla_option_names.py"],
)

py_library(
    name = "stored_literals",
    srcs = ["stored_literals.py"],
    deps = [
        ":executable",
        ":shared_literals",
        ":stored_form",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "compile_history",
    srcs = ["compile_history.py"],
    deps = [
        ":request",
        ":user_code",
        "//xla/hlo:attributes",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
    ],
)

py_library(
    name = "sparse_operands",
    srcs = ["sparse_operands.py"],
    deps = [
        "//xla/codegen:buffer_plan",
        "//xla/hlo:ir",
        "//xla/hlo/ops:records",
    ],
)

py_library(
    name = "user_code",
    srcs = ["user_code.py"],
    deps = ["//xla/hlo:attributes"],
)

py_test(
    name = "user_code_test",
    srcs = ["user_code_test.py"],
    deps = [
        ":user_code",
        "//xla/hlo:attributes",
    ],
)

py_test(
    name = "sparse_operands_test",
    srcs = ["sparse_operands_test.py"],
    deps = [
        ":sparse_operands",
        "//xla/hlo/formats:parser",
    ],
)

py_library(
    name = "cache_entries",
    srcs = ["cache_entries.py"],
    deps = [
        ":disk_cache",
        ":stored_form",
        ":stored_literals",
    ],
)

py_library(
    name = "shared_literals",
    srcs = ["shared_literals.py"],
    deps = [
        "//xla/hlo:aligned",
        "//xla/hlo:ir",
        "//xla/passes:rewrite",
    ],
)
