package(default_visibility = ["//tools/layers:top"])

# Profiles that earlier releases wrote, which every later one must open. Never write one again.
filegroup(
    name = "profiles",
    srcs = glob(["*.xplane.pb"]),
)
