load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:top"])

py_library(
    name = "core",
    srcs = ["core.py"],
    deps = [":program"],
)

py_library(
    name = "dense_variants",
    srcs = ["dense_variants.py"],
    deps = [":program"],
)

py_library(
    name = "fusion_variants",
    srcs = ["fusion_variants.py"],
    deps = [":program"],
)

py_library(
    name = "held_out",
    srcs = ["held_out.py"],
    deps = [":program"],
)

py_library(
    name = "indexing_variants",
    srcs = ["indexing_variants.py"],
    deps = [":program"],
)

py_library(
    name = "loop_variants",
    srcs = ["loop_variants.py"],
    deps = [":program"],
)

py_library(
    name = "program",
    srcs = ["program.py"],
)

py_library(
    name = "scaling",
    srcs = ["scaling.py"],
    deps = [":program"],
)

py_library(
    name = "sets",
    srcs = ["sets.py"],
    deps = [
        ":core",
        ":dense_variants",
        ":fusion_variants",
        ":held_out",
        ":held_out_models",
        ":indexing_variants",
        ":loop_variants",
        ":models",
        ":program",
        ":scaling",
    ],
)

py_library(
    name = "image_networks",
    srcs = ["image_networks.py"],
    deps = [":program"],
)

py_library(
    name = "models",
    srcs = ["models.py"],
    deps = [
        ":image_networks",
        ":program",
        ":transformers",
    ],
)

py_library(
    name = "transformers",
    srcs = ["transformers.py"],
    deps = [":program"],
)

py_library(
    name = "held_out_models",
    srcs = ["held_out_models.py"],
    deps = [":program"],
)
