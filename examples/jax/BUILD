load("//tools:defs.bzl", "py_binary")

package(default_visibility = ["//tools/layers:top"])

py_binary(
    name = "compare",
    srcs = ["compare.py"],
)

py_binary(
    name = "diffrax_ode",
    srcs = ["diffrax_ode.py"],
)

py_binary(
    name = "distilgpt2",
    srcs = ["distilgpt2.py"],
)

py_binary(
    name = "flax_cnn",
    srcs = ["flax_cnn.py"],
)

py_binary(
    name = "numpyro_nuts",
    srcs = ["numpyro_nuts.py"],
)

py_binary(
    name = "profile_me",
    srcs = ["profile_me.py"],
)
