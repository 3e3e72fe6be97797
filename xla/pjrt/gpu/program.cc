#include "xla/pjrt/gpu/program.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <optional>
#include <set>

#include "absl/strings/str_cat.h"
#include "xla/pjrt/gpu/driver.h"
#include "xla/pjrt/gpu/host_calls.h"

namespace xla::gpu {
namespace {

// Launching a graph costs about as much as launching two kernels.
constexpr int64_t kFewestGraphNodes = 4;
constexpr int kDeepestNesting = 1000;

absl::Status Malformed(absl::string_view detail) {
  return absl::InvalidArgumentError(absl::StrCat("The GPU program is malformed: ", detail));
}

class Reader {
 public:
  Reader(absl::string_view bytes, const ProgramInfo& info) : rest_(bytes) {
    for (const ArrayShape& shape : info.parameters) sizes_.push_back(shape.ByteSize());
    for (const ArrayShape& shape : info.outputs) sizes_.push_back(shape.ByteSize());
    sizes_.push_back(info.temp_bytes);
  }

  absl::StatusOr<Code> Read() {
    code_.ptx = Bytes();
    code_.constants = Bytes();
    sizes_.push_back(code_.constants.size());
    HLOX_ASSIGN_OR_RETURN(code_.program.steps, ReadSteps(0));
    if (truncated_ || !rest_.empty()) return Malformed("it has the wrong length");
    return std::move(code_);
  }

 private:
  int64_t Number() {
    int64_t number = 0;
    truncated_ |= rest_.size() < sizeof(number);
    if (truncated_) return 0;
    std::memcpy(&number, rest_.data(), sizeof(number));
    rest_.remove_prefix(sizeof(number));
    return number;
  }

  // Of items that each take a byte at least.
  size_t Count() {
    const size_t count = Number();
    truncated_ |= count > rest_.size();
    return truncated_ ? 0 : count;
  }

  absl::string_view Bytes() {
    const size_t size = Count();
    const absl::string_view bytes = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return bytes;
  }

  absl::StatusOr<Steps> ReadSteps(int depth) {
    if (depth > kDeepestNesting) return Malformed("its loops are nested too deeply");
    Steps steps;
    for (size_t count = Count(); count > 0; --count) {
      Step& step = steps.emplace_back();
      const uint64_t kind = Number();
      if (kind >= static_cast<uint64_t>(Step::kGraph))
        return Malformed("a step is of an unknown kind");
      step.kind = static_cast<Step::Kind>(kind);
      for (std::string* text : {&step.name, &step.symbol, &step.opaque})
        *text = std::string(Bytes());
      step.settings.resize(Count());
      for (int64_t& setting : step.settings) setting = Number();
      for (size_t slices = Count(); slices > 0; --slices) {
        const uint64_t buffer = Number();
        const int64_t offset = Number(), size = Number();
        if (buffer >= sizes_.size() || offset < 0 || size < 0 || size > sizes_[buffer] - offset) {
          return Malformed(step.name + " reaches outside a buffer");
        }
        step.slices.push_back({static_cast<int>(buffer), offset, size});
      }
      for (size_t bodies = Count(); bodies > 0; --bodies) {
        HLOX_ASSIGN_OR_RETURN(step.bodies.emplace_back(), ReadSteps(depth + 1));
      }
      if (truncated_ || !HasItsParts(step)) return Malformed(step.name + " is incomplete");
      HLOX_RETURN_IF_ERROR(Link(step));
    }
    return steps;
  }

  static bool HasItsParts(const Step& step) {
    const std::vector<Slice>& slices = step.slices;
    const size_t settings_bytes = step.settings.size() * sizeof(int64_t);
    switch (step.kind) {
      case Step::kLaunch:
        return settings_bytes == sizeof(records::Launch) &&
               std::all_of(step.settings.begin(), step.settings.end(),
                           [](int64_t size) { return size > 0 && size <= INT32_MAX; });
      case Step::kCopy:
        return slices.size() == 2 && slices[0].size == slices[1].size;
      case Step::kFill:
        return slices.size() == 1 && settings_bytes == sizeof(records::Fill);
      case Step::kWhile:
        return slices.size() == 1 && step.bodies.size() == 2 &&
               (slices[0].size == 1 || !step.settings.empty());
      case Step::kConditional:
        return slices.size() == 1 && (slices[0].size == 1 || slices[0].size == 4) &&
               !step.bodies.empty();
      default:
        return true;
    }
  }

  absl::Status Link(Step& step) {
    Program& program = code_.program;
    if (step.kind == Step::kLaunch) {
      const auto [entry, is_new] = kernels_.emplace(step.symbol, kernels_.size());
      if (is_new) program.kernels.push_back(step.symbol);
      step.index = entry->second;
    } else if (step.kind == Step::kLibraryCall) {
      HLOX_ASSIGN_OR_RETURN(step.function, FindLibraryFunction(step.symbol));
      step.index = program.call_count++;
      program.blocks |= step.function.kind == LibraryKind::kBlocking;
      if (step.symbol == kCustomCall) return CheckCustomCall(step.name, step.settings);
    }
    return absl::OkStatus();
  }

  absl::string_view rest_;
  bool truncated_ = false;
  std::vector<int64_t> sizes_;
  std::map<std::string, int> kernels_;
  Code code_;
};

// How many nodes the step would be in a graph, if a graph can hold it.
std::optional<int64_t> NodeCount(const Step& step) {
  if (step.kind == Step::kConditional) return std::nullopt;
  if (step.kind == Step::kLibraryCall && step.function.kind != LibraryKind::kCapturable) {
    return std::nullopt;
  }
  if (step.kind != Step::kWhile) return 1;
  if (step.settings.empty() || step.trips() > kMostGraphNodes) return std::nullopt;
  int64_t turn = 0;
  for (const Step& inner : step.bodies[1]) {
    const std::optional<int64_t> count = NodeCount(inner);
    if (!count) return std::nullopt;
    turn += *count;
  }
  const int64_t total = std::max<int64_t>(turn, 1) * std::max<int64_t>(step.trips(), 0);
  return total <= kMostGraphNodes ? std::optional(total) : std::nullopt;
}

void AddBuffers(const Steps& steps, std::set<int>& buffers) {
  for (const Step& step : steps) {
    for (const Slice& slice : step.slices) buffers.insert(slice.buffer);
    for (const Steps& body : step.bodies) AddBuffers(body, buffers);
  }
}

// Wraps each long enough run of steps in a kGraph step.
void FindGraphs(Steps& steps, Program& program) {
  Steps result, run;
  int64_t nodes = 0;
  const auto end_run = [&] {
    if (nodes >= kFewestGraphNodes) {
      std::set<int> buffers;
      AddBuffers(run, buffers);
      Step& graph = result.emplace_back(Step{Step::kGraph});
      graph.index = program.graph_count++;
      graph.buffers.assign(buffers.begin(), buffers.end());
      graph.bodies.push_back(std::move(run));
    } else {
      std::move(run.begin(), run.end(), std::back_inserter(result));
    }
    run.clear();
    nodes = 0;
  };
  for (Step& step : steps) {
    const std::optional<int64_t> count = NodeCount(step);
    if (!count || nodes + *count > kMostGraphNodes) end_run();
    // A short loop's body gets graphs too, for runs whose addresses are new each time.
    for (Steps& body : step.bodies) FindGraphs(body, program);
    program.needs_thread |= !count && step.kind != Step::kLibraryCall;
    nodes += count.value_or(0);
    (count ? run : result).push_back(std::move(step));
  }
  end_run();
  steps = std::move(result);
}

}  // namespace

absl::StatusOr<Code> ReadCode(absl::string_view bytes, const ProgramInfo& info) {
  HLOX_ASSIGN_OR_RETURN(Code code, Reader(bytes, info).Read());
  code.program.needs_thread = code.program.blocks;
  FindGraphs(code.program.steps, code.program);
  return code;
}

}  // namespace xla::gpu
