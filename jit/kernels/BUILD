load("//tools:defs.bzl", "cc_library")

package(default_visibility = ["//tools/layers:jit"])

cc_library(
    name = "check_numerics",
    srcs = ["check_numerics.cc"],
    hdrs = ["check_numerics.h"],
    deps = [
        "//base:status_macros",
        "//framework/core:framework",
    ],
)

# The kernels, and no rewrite of graphs: only an explicit XlaLaunch compiles a function.
cc_library(
    name = "xla_ops_no_jit_rewrite_registration",
    srcs = ["xla_ops.cc"],
    deps = [
        ":check_numerics",
        "//framework/core:framework",
        "//framework/core:standard_ops",
        "//framework/core:state_ops",
        "//jit:common",
        "//jit:compilation_passes",
        "//jit:jit_state",
        "//jit:xla_cluster_util",
        "//jit:xla_device_no_jit_rewrite_registration",
        "//profiler/lib:traceme",
    ],
)

# The same, with auto-clustering.
cc_library(
    name = "xla_ops",
    deps = [
        ":xla_ops_no_jit_rewrite_registration",
        "//jit:jit_compilation_passes",
    ],
)

cc_library(
    name = "background_compiler",
    srcs = ["background_compiler.cc"],
    hdrs = ["background_compiler.h"],
)

cc_library(
    name = "xla_function",
    srcs = ["xla_function.cc"],
    hdrs = ["xla_function.h"],
    deps = [
        ":background_compiler",
        "//jit:flags",
        "//jit:size_history",
        "//jit:xla_activity_listener",
        "//jit:xla_cluster_util",
        "//jit:xla_compilation_cache",
        "//profiler/lib:traceme",
        "//xla/pjrt/cpu:client",
        "//xla/service:compiler",
    ],
)

# The source of //jit:xla_device_no_jit_rewrite_registration.
exports_files(
    ["xla_compile_on_demand_op.cc"],
    visibility = ["//jit:__pkg__"],
)
