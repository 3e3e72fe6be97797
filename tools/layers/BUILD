load(":layers.bzl", "layers")

# A layer may depend only on the layers listed before it. A package declares its layer with
#   package(default_visibility = ["//tools/layers:LAYER"])
# Visibility goes by package, so one with targets in two layers is listed in both, and its lower
# targets name their layer in their own `visibility`.
layers(
    name = "top",
    rows = [
        ("protos", ["//xla"]),
        ("tracing", ["//profiler/lib/...", "//profiler/internal/..."]),
        ("interfaces", ["//xla/service"]),
        ("runtime", ["//xla/pjrt", "//xla/pjrt/cpu/...", "//xla/pjrt/gpu/..."]),
        ("hlo", ["//xla/hlo/..."]),
        ("client", ["//xla/client/..."]),
        ("interpreter", ["//xla/interpreter/..."]),
        ("passes", ["//xla/passes/...", "//xla/spmd/..."]),
        ("codegen", ["//xla/codegen/..."]),
        ("backends", ["//xla/backends/..."]),
        ("service", ["//xla/service/..."]),
        ("c_api", ["//xla/pjrt/c_api/..."]),
        ("python", ["//xla/python/..."]),
        ("framework", ["//framework/..."]),
        ("jit", ["//jit/..."]),
        ("profiler", ["//profiler/..."]),
        ("cli", ["//cli/..."]),
    ],
)
