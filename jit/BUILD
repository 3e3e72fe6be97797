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
    deps = [
        "//base:status_macros",
        "//third_party:absl",
    ],
)

cc_library(
    name = "xla_activity_listener",
    srcs = ["xla_activity_listener.cc"],
    hdrs = ["xla_activity_listener.h"],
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
        "//base:status_macros",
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
        "//xla/pjrt/cpu:client",
    ],
)

cc_library(
    name = "xla_compilation_cache",
    srcs = ["xla_compilation_cache.cc"],
    hdrs = ["xla_compilation_cache.h"],
    deps = [
        ":xla_activity_listener",
        ":xla_launch_util",
        "//jit/kernels:background_compiler",
        "//third_party:absl",
    ],
)

cc_library(
    name = "size_history",
    srcs = ["size_history.cc"],
    hdrs = ["size_history.h"],
    deps = [
        "//jit/tf2xla:xla_compiler",
        "//third_party:absl",
    ],
)

cc_library(
    name = "jit_state",
    srcs = ["jit_state.cc"],
    hdrs = ["jit_state.h"],
    deps = [
        ":flags",
        ":xla_cluster_util",
        "//framework/core:executor",
        "//jit/kernels:xla_function",
    ],
)

# The kernel of each op that has none in C++.
cc_library(
    name = "xla_device_no_jit_rewrite_registration",
    srcs = ["//jit/kernels:xla_compile_on_demand_op.cc"],
    deps = [
        ":jit_state",
        ":xla_cluster_util",
        "//framework/core:framework",
        "//jit/clustering:analyses",
        "//third_party:absl",
    ],
)

cc_library(
    name = "compilation_passes",
    srcs = [
        "//jit/clustering:build_xla_ops_pass.cc",
        "//jit/clustering:encapsulate_clusters_pass.cc",
        "//jit/clustering:mark_for_compilation_pass.cc",
    ],
    hdrs = ["compilation_passes.h"],
    deps = [
        ":common",
        ":jit_state",
        ":xla_activity_listener",
        ":xla_cluster_util",
        "//base:status_macros",
        "//framework/core:executor",
        "//framework/core:framework",
        "//jit/clustering:analyses",
        "//jit/clustering:graph_cycles",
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
        ":jit_state",
        ":xla_activity_listener",
        "//jit/kernels:background_compiler",
        "//jit/kernels:xla_ops",
        "//jit/tf2xla:python_bridge",
        "//xla/python:gil",
    ],
)

py_library(
    name = "auto_clustering",
    srcs = ["auto_clustering.py"],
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

cc_test(
    name = "flags_test",
    deps = [":flags"],
)

cc_test(
    name = "xla_compilation_cache_test",
    deps = [
        ":xla_compilation_cache",
        "//jit/kernels:background_compiler",
    ],
)

py_library(
    name = "xla_sharding",
    srcs = ["xla_sharding.py"],
    deps = [
        "//framework:variables",
        "//framework/api:graph",
        "//framework/api:tensor_shape",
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
