package(default_visibility = ["//tools/layers:top"])

# What jaxlib 0.10.2 dumps for a small JAX program, before and after XLA's CPU passes.
filegroup(
    name = "dumps",
    srcs = glob(["*.hlo"]),
)
