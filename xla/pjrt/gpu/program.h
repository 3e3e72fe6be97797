// The steps of xla/backends/gpu/program.py, read from what xla/service/gpu_code.py writes.

#ifndef HLOX_XLA_PJRT_GPU_PROGRAM_H_
#define HLOX_XLA_PJRT_GPU_PROGRAM_H_

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "xla/pjrt/gpu/library_call.h"
#include "xla/service/compiler.h"

namespace xla::gpu {

inline constexpr int64_t kMostGraphNodes = 2048;

struct Slice {
  int buffer;
  int64_t offset;
  int64_t size;
};

struct Step;
using Steps = std::vector<Step>;

struct Step {
  using Kind = records::StepKind;
  static constexpr Kind kLaunch = Kind::kLaunch, kCopy = Kind::kCopy, kFill = Kind::kFill,
                        kLibraryCall = Kind::kLibraryCall, kWhile = Kind::kWhile,
                        kConditional = Kind::kConditional, kGraph = Kind::kGraph;

  const records::Launch& launch() const { return records::As<records::Launch>(settings.data()); }
  int64_t fill_byte() const { return records::As<records::Fill>(settings.data()).byte; }
  int64_t trips() const { return records::As<records::CountedLoop>(settings.data()).trips; }

  Kind kind;
  std::string name;
  std::string symbol;             // The kernel or the library function.
  std::vector<Slice> slices;      // A copy's source comes before its target.
  std::vector<int64_t> settings;  // The record of its kind, or of its function.
  std::string opaque;
  std::vector<Steps> bodies;  // A condition and a body, the branches, or a graph's steps.

  int index = 0;  // Among the program's kernels, its library calls, or its graphs.
  LibraryFunction function = {};
  std::vector<int> buffers;  // Those whose addresses a graph records.
};

struct Program {
  Steps steps;
  std::vector<std::string> kernels;
  int call_count = 0;
  int graph_count = 0;
  // Whether putting its steps on a stream may take long, or wait for something.
  bool needs_thread = false;
  // Whether it calls a function that may wait for other devices or for the host.
  bool blocks = false;
};

struct Code {
  Program program;
  absl::string_view ptx;
  absl::string_view constants;
};

// Checks that each slice lies inside its buffer, and that each function is known.
absl::StatusOr<Code> ReadCode(absl::string_view bytes, const ProgramInfo& info);

}  // namespace xla::gpu

#endif  // HLOX_XLA_PJRT_GPU_PROGRAM_H_
