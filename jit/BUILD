load("//tools:defs.bzl", "cc_library", "cc_test", "py_library", "py_test", "pybind_extension")

package(default_visibility = ["//tools/layers:jit"])

cc_library(
    name = "common",
    hdrs = ["common.h"],
)

cc_library(
    name = "flags",
    srcs = ["flags.cc"],
    hdrs = ["flags.h"],
    deps = ["//third_party:absl"],
)

cc_library(
    name = "graph_cycles",
    srcs = ["graph_cycles.cc"],
    hdrs = ["graph_cycles.h"],
)

cc_library(
    name = "xla_activity_listener",
    srcs = ["xla_activity_listener.cc"],
    hdrs = ["xla_activity_listener.h"],
)

cc_library(
    name = "background_compiler",
    srcs = ["background_compiler.cc"],
    hdrs = ["background_compiler.h"],
)

cc_library(
    name = "xla_cluster_util",
    srcs = ["xla_cluster_util.cc"],
    hdrs = ["xla_cluster_util.h"],
    deps = [
        ":common",
        "//framework/core:framework",
    ],
)

cc_library(
    name = "tf_allocator_adapter",
    srcs = ["tf_allocator_adapter.cc"],
    hdrs = ["tf_allocator_adapter.h"],
    deps = [
        "//framework/core:framework",
        "//xla/pjrt:pjrt_client",
    ],
)

cc_library(
    name = "xla_launch_util",
    srcs = [
        "program_call.cc",
        "program_call.h",
        "xla_launch_util.cc",
    ],
    hdrs = ["xla_launch_util.h"],
    deps = [
        ":tf_allocator_adapter",
        "//framework/core:framework",
        "//jit/tf2xla:xla_compiler",
        "//third_party:absl",
        "//xla/pjrt:executable_run_options",
        "//xla/pjrt:pjrt_client",
        "//xla/pjrt:pjrt_executable",
    ],
)

cc_library(
    name = "xla_compilation_cache",
    srcs = ["xla_compilation_cache.cc"],
    hdrs = ["xla_compilation_cache.h"],
    deps = [
        ":background_compiler",
        ":xla_activity_listener",
        ":xla_launch_util",
        "//third_party:absl",
    ],
)

cc_library(
    name = "xla_function",
    srcs = ["xla_function.cc"],
    hdrs = ["xla_function.h"],
    deps = [
        ":flags",
        ":xla_activity_listener",
        ":xla_cluster_util",
        ":xla_compilation_cache",
        "//profiler/lib:traceme",
        "//xla/pjrt/cpu:client",
        "//xla/service:compiler",
    ],
)

cc_library(
    name = "jit_state",
    srcs = ["jit_state.cc"],
    hdrs = ["jit_state.h"],
    deps = [
        ":flags",
        ":xla_cluster_util",
        ":xla_function",
        "//framework/core:executor",
    ],
)

# The kernel of each op that has none in C++.
cc_library(
    name = "xla_device_no_jit_rewrite_registration",
    srcs = ["xla_compile_on_demand_op.cc"],
    deps = [
        ":jit_state",
        "//framework/core:framework",
        "//third_party:absl",
    ],
)

cc_library(
    name = "compilation_passes",
    srcs = [
        "build_xla_ops_pass.cc",
        "compilability_check.cc",
        "compilability_check.h",
        "const_analysis.cc",
        "const_analysis.h",
        "deadness_analysis.cc",
        "deadness_analysis.h",
        "encapsulate_clusters_pass.cc",
        "mark_for_compilation_pass.cc",
        "resource_order.cc",
        "resource_order.h",
    ],
    hdrs = ["compilation_passes.h"],
    deps = [
        ":common",
        ":graph_cycles",
        ":jit_state",
        ":xla_activity_listener",
        ":xla_cluster_util",
        "//framework/core:executor",
        "//framework/core:framework",
        "//jit/tf2xla:xla_compiler",
        "//profiler/lib:traceme",
        "//third_party:absl",
    ],
)

cc_library(
    name = "jit_compilation_passes",
    srcs = ["jit_compilation_pass_registration.cc"],
    deps = [
        ":compilation_passes",
        "//framework/core:framework",
    ],
)

pybind_extension(
    name = "_jit",
    srcs = ["_jit.cc"],
    deps = [
        ":background_compiler",
        ":jit_state",
        ":xla_activity_listener",
        "//jit/kernels:xla_ops",
        "//jit/tf2xla:python_bridge",
        "//xla/python:gil",
    ],
)

cc_test(
    name = "graph_cycles_test",
    deps = [":graph_cycles"],
)

py_library(
    name = "auto_clustering",
    srcs = ["auto_clustering.py"],
    visibility = [
        "//framework:__pkg__",  # For its facade.
        "//tools/layers:jit",
    ],
    deps = [
        ":_jit",
        "//jit/tf2xla:bridge",
    ],
)

py_library(
    name = "activity",
    srcs = ["activity.py"],
    deps = [":_jit"],
)

py_library(
    name = "explain",
    srcs = ["explain.py"],
    visibility = [
        "//framework:__pkg__",  # For its facade.
        "//tools/layers:jit",
    ],
    deps = [
        ":picture",
        ":report",
        ":wording",
        "//framework:session",
    ],
)

py_library(
    name = "picture",
    srcs = ["picture.py"],
    deps = [
        ":report",
        ":wording",
    ],
)

py_library(
    name = "report",
    srcs = ["report.py"],
    deps = [":_jit"],
)

py_library(
    name = "wording",
    srcs = ["wording.py"],
    deps = [":report"],
)

cc_test(
    name = "flags_test",
    deps = [":flags"],
)

cc_test(
    name = "xla_compilation_cache_test",
    deps = [
        ":background_compiler",
        ":xla_compilation_cache",
    ],
)

py_library(
    name = "xla_sharding",
    srcs = ["xla_sharding.py"],
    deps = [
        "//framework:graph",
        "//framework:tensor_shape",
        "//framework:variables",
        "//jit/tf2xla:ops",
        "//jit/tf2xla:shardings",
        "//xla:xla_data_proto_py",
    ],
)

py_test(
    name = "resource_variable_xla_sharding_test",
    srcs = ["resource_variable_xla_sharding_test.py"],
    deps = [
        ":xla_sharding",
        "//framework:init",
        "//framework:train",
    ],
)

py_test(
    name = "xla_sharding_test",
    srcs = ["xla_sharding_test.py"],
    deps = [
        ":xla_sharding",
        "//framework:init",
        "//xla:xla_data_proto_py",
    ],
)
