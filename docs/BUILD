package(default_visibility = ["//tools/layers:top"])

exports_files(glob(["*.md"]))
