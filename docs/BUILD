package(default_visibility = ["//tools/layers:top"])

exports_files(glob(["*.md"]))

filegroup(
    name = "pages",
    srcs = glob(["*.md"]),
)
