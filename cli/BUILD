load("//tools:defs.bzl", "py_binary", "py_library", "py_test")

package(default_visibility = ["//tools/layers:cli"])

py_library(
    name = "archives",
    srcs = ["archives.py"],
    deps = [
        ":errors",
        ":file_kinds",
        ":files",
        "//xla/hlo:element_type",
    ],
)

py_library(
    name = "check",
    srcs = ["check.py"],
    deps = [
        ":archives",
        ":summary",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
    ],
)

py_test(
    name = "check_test",
    srcs = ["check_test.py"],
    deps = [
        ":check",
        "//xla/hlo/formats:parser",
    ],
)

py_library(
    name = "compile",
    srcs = ["compile.py"],
    deps = [
        ":compile_library",
        ":devices",
        ":environment",
        ":errors",
        ":file_kinds",
        ":files",
        ":graphs",
        ":program",
        ":progress",
        ":reading",
        ":summary",
        "//xla/backends/cpu:compiler",
        "//xla/backends/gpu:compiler",
        "//xla/hlo:ir",
        "//xla/hlo/formats:graphviz",
        "//xla/hlo/formats:printer",
        "//xla/service:donation",
        "//xla/service:gpu",
        "//xla/service:pass_options",
    ],
)

py_library(
    name = "errors",
    srcs = ["errors.py"],
)

py_library(
    name = "files",
    srcs = ["files.py"],
    deps = [
        ":errors",
        ":interrupts",
        "//xla/hlo:limits",
    ],
)

py_test(
    name = "files_test",
    srcs = ["files_test.py"],
    deps = [
        ":errors",
        ":files",
        ":interrupts",
    ],
)

py_library(
    name = "inputs",
    srcs = ["inputs.py"],
    deps = [
        ":archives",
        ":binding",
        ":errors",
        ":files",
        ":program",
        "//xla/hlo:element_type",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
        "//xla/hlo:symbolic",
    ],
)

py_library(
    name = "interrupts",
    srcs = ["interrupts.py"],
)

py_binary(
    name = "main",
    srcs = ["main.py"],
    deps = [
        ":compile",
        ":errors",
        ":explain",
        ":interrupts",
        ":profile",
        ":run",
    ],
)

py_library(
    name = "program",
    srcs = ["program.py"],
    deps = [
        ":environment",
        ":errors",
        ":file_kinds",
        ":progress",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo/formats:literal_text",
        "//xla/python:stablehlo",
        "//xla/python:xla_client",
        "//xla/python/export:reader",
        "//xla/service:request",
        "//xla/service:stored_form",
    ],
)

py_library(
    name = "run",
    srcs = ["run.py"],
    deps = [
        ":archives",
        ":check",
        ":devices",
        ":environment",
        ":errors",
        ":file_kinds",
        ":files",
        ":inputs",
        ":program",
        ":progress",
        ":reading",
        ":report",
        ":run_graph",
        ":summary",
        "//xla/hlo:symbolic",
        "//xla/python:xla_client",
    ],
)

py_library(
    name = "summary",
    srcs = ["summary.py"],
    deps = [
        ":archives",
        "//xla/hlo:element_type",
    ],
)

py_test(
    name = "summary_test",
    srcs = ["summary_test.py"],
    deps = [":summary"],
)

py_library(
    name = "graphs",
    srcs = ["graphs.py"],
    deps = [
        ":archives",
        ":binding",
        ":environment",
        ":errors",
        ":file_kinds",
        ":files",
        ":inputs",
        ":program",
        "//framework:errors",
        "//framework:init",
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//framework/importer:outlining",
        "//framework/importer:saved_model_reader",
        "//framework/importer:single_signature",
        "//jit/tf2xla:graph_module",
        "//xla/hlo:element_type",
        "//xla/hlo:errors",
        "//xla/hlo:limits",
        "//xla/hlo:shape",
        "//xla/python:xla_client",
    ],
)

py_library(
    name = "report",
    srcs = ["report.py"],
    deps = [
        ":archives",
        ":check",
        ":errors",
        ":files",
        ":summary",
    ],
)

py_library(
    name = "run_graph",
    srcs = ["run_graph.py"],
    deps = [
        ":archives",
        ":check",
        ":errors",
        ":file_kinds",
        ":graphs",
        ":progress",
        ":report",
        ":summary",
        "//framework:init",
        "//framework/api:saved_model",
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//framework/importer:saved_model_reader",
    ],
)

py_library(
    name = "explain",
    srcs = ["explain.py"],
    deps = [
        ":environment",
        ":file_kinds",
        ":files",
        ":graphs",
        ":progress",
        ":reading",
        "//framework/api:saved_model",
    ],
)

py_library(
    name = "progress",
    srcs = ["progress.py"],
)

py_library(
    name = "profile",
    srcs = ["profile.py"],
    deps = [
        ":environment",
        ":errors",
        ":files",
        ":inputs",
        ":profile_recording",
        ":profile_remote",
        ":profile_sources",
        ":progress",
        ":reading",
        ":run",
        "//profiler/convert:summary",
        "//profiler/convert:trace_json",
        "//profiler/convert:xplane_reader",
        "//profiler/convert:xprof_device",
        "//profiler/findings:kernels",
        "//profiler/report:html_page",
        "//profiler/report:peaks",
        "//profiler/report:text",
    ],
)

py_library(
    name = "profile_graph",
    srcs = ["profile_graph.py"],
    deps = [
        ":file_kinds",
        ":graphs",
        ":profile_recording",
        ":progress",
        "//framework/api:saved_model",
    ],
)

py_library(
    name = "profile_program",
    srcs = ["profile_program.py"],
    deps = [
        ":file_kinds",
        ":inputs",
        ":profile_recording",
        ":program",
        ":progress",
        ":run",
        "//xla/hlo:attributes",
    ],
)

py_library(
    name = "profile_recording",
    srcs = ["profile_recording.py"],
    deps = [
        ":errors",
        "//profiler/internal:_pywrap_profiler",
        "//profiler/internal:_pywrap_traceme",
    ],
)

py_library(
    name = "profile_remote",
    srcs = ["profile_remote.py"],
    deps = [
        ":errors",
        ":file_kinds",
        ":profile_recording",
        ":progress",
        "//profiler/rpc:capture_profile",
    ],
)

py_library(
    name = "profile_script",
    srcs = ["profile_script.py"],
    deps = [
        ":errors",
        ":file_kinds",
        ":interrupts",
        ":profile_recording",
        ":profile_sampler",
    ],
)

py_library(
    name = "profile_sources",
    srcs = ["profile_sources.py"],
    deps = [
        ":errors",
        ":file_kinds",
        ":files",
        ":profile_graph",
        ":profile_program",
        ":profile_recording",
        ":profile_remote",
        ":profile_script",
        ":reading",
        "//profiler/convert:summary",
        "//profiler/report:sources",
    ],
)

py_library(
    name = "binding",
    srcs = ["binding.py"],
    deps = [
        ":archives",
        ":errors",
    ],
)

py_library(
    name = "devices",
    srcs = ["devices.py"],
    deps = [
        ":errors",
        ":program",
        "//xla/hlo:op_table",
    ],
)

py_library(
    name = "environment",
    srcs = ["environment.py"],
    deps = [
        ":errors",
        "//xla/backends/cpu:host",
        "//xla/python:gpu_client",
        "//xla/service:cpu",
        "//xla/service:disk_cache",
        "//xla/service:flags",
    ],
)

py_library(
    name = "file_kinds",
    srcs = ["file_kinds.py"],
    deps = [
        "//framework/importer:graph_proto_py",
        "//framework/importer:model_paths",
        "//profiler/protos:raw_xplane_proto_py",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo/formats:literal_text",
        "//xla/hlo/formats:parser",
        "//xla/hlo/formats:wire",
        "//xla/python:mlir_tensors",
        "//xla/python:text_files",
        "//xla/python/export:flatbuffer",
        "//xla/service:stored_form",
    ],
)

py_test(
    name = "file_kinds_test",
    srcs = ["file_kinds_test.py"],
    deps = [
        ":file_kinds",
        "//framework/importer:graph_proto_py",
        "//profiler/protos:xplane_proto_py",
        "//xla/hlo:errors",
        "//xla/hlo/formats:parser",
        "//xla/hlo/formats:proto",
    ],
)

py_library(
    name = "profile_sampler",
    srcs = ["profile_sampler.py"],
    deps = [
        "//profiler/internal:_pywrap_traceme",
        "//xla/service:user_code",
    ],
)

py_library(
    name = "compile_library",
    srcs = ["compile_library.py"],
    deps = [
        ":environment",
        ":errors",
        ":files",
        ":interrupts",
        ":program",
        ":progress",
        ":summary",
        "//xla/c_library:library",
        "//xla/c_library:refusals",
    ],
)

py_library(
    name = "reading",
    srcs = ["reading.py"],
    deps = [
        ":archives",
        ":errors",
        ":file_kinds",
        ":files",
        ":inputs",
        ":program",
        "//framework:errors",
        "//framework/importer:model_paths",
        "//xla/hlo:shape",
        "//xla/hlo/formats:literal_text",
    ],
)
