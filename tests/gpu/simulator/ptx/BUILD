load("//tools:defs.bzl", "cc_library")

package(
    default_testonly = True,
    default_visibility = ["//tests/gpu/simulator:__subpackages__"],
)

cc_library(
    name = "ptx",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    copts = [
        "-fvisibility=hidden",
        # Instructions choose their rounding, and each rounds once.
        "-frounding-math",
        "-ffp-contract=off",
        "-fno-math-errno",
    ],
    deps = ["//tests/gpu/simulator:memory"],
)
