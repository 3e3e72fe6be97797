exports_files(["python_stub.sh"])

filegroup(
    name = "old_libstdcxx",
    srcs = ["old_libstdcxx.cc"],
    visibility = ["//visibility:public"],
)
