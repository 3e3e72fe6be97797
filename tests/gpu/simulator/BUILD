load("//tools:defs.bzl", "cc_binary", "cc_library", "py_library", "py_test")

package(
    default_testonly = True,
    default_visibility = ["//tools/layers:top"],
)

cc_library(
    name = "memory",
    srcs = [
        "error.cc",
        "floats.cc",
        "memory.cc",
    ],
    hdrs = [
        "error.h",
        "floats.h",
        "memory.h",
    ],
    copts = ["-fvisibility=hidden"],
)

cc_library(
    name = "machine",
    srcs = [
        "machine.cc",
        "stream.cc",
    ],
    hdrs = [
        "machine.h",
        "stream.h",
    ],
    copts = ["-fvisibility=hidden"],
    deps = [":memory"],
)

# Like a real driver, it knows nothing of the core library.
cc_binary(
    name = "libsimulator.so",
    srcs = [
        "device_api.cc",
        "exports.h",
        "memory_api.cc",
        "module_api.cc",
        "stream_api.cc",
    ],
    copts = ["-fvisibility=hidden"],
    linkopts = [
        "-pthread",
        "-Wl,-z,defs",
    ],
    linkshared = True,
    tags = ["in_place"],
    deps = [
        ":machine",
        "//tests/gpu/simulator/libraries",
        "//tests/gpu/simulator/ptx",
        "//xla/pjrt/gpu:driver_api",
    ],
)

py_library(
    name = "testing",
    srcs = ["testing.py"],
    data = [":libsimulator.so"],
)

py_test(
    name = "nvcc_test",
    srcs = ["nvcc_test.py"],
    data = ["cross_check.cu"],
    deps = [":testing"],
)

py_test(
    name = "driver_test",
    srcs = ["driver_test.py"],
    deps = [":testing"],
)

py_test(
    name = "ptx_test",
    srcs = ["ptx_test.py"],
    deps = [":testing"],
)
