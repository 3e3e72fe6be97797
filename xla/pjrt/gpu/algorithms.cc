#include "xla/pjrt/gpu/algorithms.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <set>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "xla/pjrt/gpu/device.h"
#include "xla/pjrt/gpu/driver.h"
#include "xla/pjrt/gpu/transfers.h"

namespace xla::gpu {
namespace {

constexpr int kTimings = 3;
// A later candidate must take less than this share of the best time, so that noise seldom decides.
constexpr float kClearGain = 0.97;
constexpr float kHopeless = 1.5;
constexpr unsigned char kNanByte = 0xff;  // In every type of float that the libraries take.

std::map<std::string, TunedFunction, std::less<>>& Functions() {
  static auto* functions = new std::map<std::string, TunedFunction, std::less<>>;
  return *functions;
}

// `opaque` has a line for each model of card.
std::string LineStart(const CardFigures& card) { return card.name + "\t"; }

absl::StatusOr<std::shared_ptr<void>> Restore(const LibraryCall& call) {
  for (absl::string_view line : absl::StrSplit(call.opaque, '\n')) {
    std::string stored;
    if (absl::ConsumePrefix(&line, LineStart(call.device->card)) &&
        absl::Base64Unescape(line, &stored)) {
      const TunedFunction& function = Functions().at(std::string(call.function));
      HLOX_ASSIGN_OR_RETURN(auto made,
                            function.restore(call.resources, call.settings.data(), stored));
      return std::shared_ptr<Algorithm>(std::move(made));
    }
  }
  return absl::FailedPreconditionError(
      absl::StrCat("it was not compiled for a card like ", call.device->card.name));
}

absl::Status RunChosen(const LibraryCall& call) {
  HLOX_ASSIGN_OR_RETURN(Algorithm* const chosen,
                        call.Plan<Algorithm>([&] { return Restore(call); }));
  return chosen->Run(call.stream, call.buffers);
}

// Where one card's candidates are tried. It has its own stream, so it never waits for a program.
class Bench {
 public:
  static absl::StatusOr<std::unique_ptr<Bench>> Make(Card& card) {
    std::unique_ptr<Bench> bench(new Bench(card));
    HLOX_RETURN_IF_ERROR(HLOX_CUDA(StreamCreate, &bench->stream_, kStreamNonBlocking));
    HLOX_RETURN_IF_ERROR(HLOX_CUDA(EventCreate, &bench->start_, kEventDefault));
    HLOX_RETURN_IF_ERROR(HLOX_CUDA(EventCreate, &bench->end_, kEventDefault));
    return bench;
  }

  // Null if there is none.
  absl::StatusOr<std::unique_ptr<Algorithm>> Quickest(const TunedFunction& function,
                                                      const Trial& trial) {
    HLOX_ASSIGN_OR_RETURN(Algorithms candidates,
                          function.list(resources_, trial.settings.data(), trial.most_candidates,
                                        trial.max_workspace_bytes));
    if (candidates.empty()) return nullptr;
    if (trial.most_candidates == 1 && !trial.must_keep_nan) return std::move(candidates[0]);
    std::vector<int64_t> sizes = trial.sizes;
    int64_t& workspace_bytes = sizes.emplace_back(0);
    for (const auto& each : candidates)
      workspace_bytes = std::max(workspace_bytes, each->workspace_bytes);
    HLOX_ASSIGN_OR_RETURN(const std::shared_ptr<void> memory, Furnish(sizes));
    if (memory == nullptr) return trial.must_keep_nan ? nullptr : std::move(candidates[0]);
    std::unique_ptr<Algorithm> best;
    float best_time = INFINITY;
    for (auto& candidate : candidates) {
      HLOX_ASSIGN_OR_RETURN(const float time, Try(*candidate, trial.must_keep_nan, best_time));
      if (!(time < kClearGain * best_time)) continue;
      best = std::move(candidate);
      best_time = time;
      if (trial.most_candidates > 1) best->seconds = time / 1e3;
    }
    return best;
  }

 private:
  explicit Bench(Card& card) : card_(card) {}

  // Makes `buffers_`, full of NaN. Null if the programs have left the card too little memory.
  absl::StatusOr<std::shared_ptr<void>> Furnish(const std::vector<int64_t>& sizes) {
    constexpr int64_t kAlignment = BfcAllocator::kAlignment;
    int64_t bytes = 0;
    buffers_.clear();
    for (int64_t size : sizes) {
      if (size < 0 || size > INT64_MAX / 2 - bytes) return nullptr;
      buffers_.push_back({static_cast<CUdeviceptr>(bytes), size});
      bytes += (size / kAlignment + 1) * kAlignment;
    }
    const std::shared_ptr<void> memory = card_.AllocateFromDriver(bytes);
    if (memory == nullptr) return nullptr;
    for (DeviceSlice& buffer : buffers_) buffer.address += AddressOf(memory);
    HLOX_RETURN_IF_ERROR(HLOX_CUDA(MemsetD8Async, AddressOf(memory), kNanByte, bytes, stream_));
    return memory;
  }

  // Its time, or infinity if it is unfit. The first run, which loads its kernels, is not timed.
  absl::StatusOr<float> Try(Algorithm& candidate, bool must_keep_nan, float to_beat) {
    const bool runs = candidate.Run(stream_, buffers_).ok();
    HLOX_RETURN_IF_ERROR(HLOX_CUDA(StreamSynchronize, stream_));
    if (!runs) return INFINITY;
    if (must_keep_nan) {
      const DeviceSlice& result = buffers_.end()[-2];
      uint64_t first = 0;
      HLOX_RETURN_IF_ERROR(
          Download(card_, result.address, &first, std::min<int64_t>(result.size, 8)));
      if (first == 0) return INFINITY;
    }
    float least = INFINITY;
    for (int count = 0; count < kTimings && (count == 0 || least < kHopeless * to_beat); ++count) {
      HLOX_RETURN_IF_ERROR(HLOX_CUDA(EventRecord, start_, stream_));
      HLOX_RETURN_IF_ERROR(candidate.Run(stream_, buffers_));
      HLOX_RETURN_IF_ERROR(HLOX_CUDA(EventRecord, end_, stream_));
      HLOX_RETURN_IF_ERROR(HLOX_CUDA(EventSynchronize, end_));
      float milliseconds = 0;
      HLOX_RETURN_IF_ERROR(HLOX_CUDA(EventElapsedTime, &milliseconds, start_, end_));
      least = std::min(least, milliseconds);
    }
    return least;
  }

  Card& card_;
  DeviceResources resources_;
  CUstream stream_ = nullptr;
  CUevent start_ = nullptr, end_ = nullptr;
  std::vector<DeviceSlice> buffers_;
};

}  // namespace

bool RegisterTunedFunction(const std::string& name, TunedFunction function) {
  Functions()[name] = function;
  return RegisterLibraryFunction(name, {RunChosen, LibraryKind::kCapturable});
}

absl::StatusOr<std::optional<Choice>> Choose(const Trial& trial) {
  static auto& mutex = *new std::mutex;
  static auto& benches = *new std::map<int, std::unique_ptr<Bench>>;
  const auto function = Functions().find(trial.function);
  if (function == Functions().end()) {
    return absl::InvalidArgumentError(trial.function + " has no algorithms to choose from");
  }
  HLOX_ASSIGN_OR_RETURN(const std::vector<CardFigures> cards, Card::InUse());
  std::lock_guard lock(mutex);
  Choice choice;
  std::set<std::string> models;
  for (const CardFigures& model : cards) {
    if (!models.insert(model.name).second) continue;
    HLOX_ASSIGN_OR_RETURN(Card* const card, Card::Open(model.ordinal));
    ScopedContext context(card->context);
    std::unique_ptr<Bench>& bench = benches[model.ordinal];
    if (bench == nullptr) {
      HLOX_ASSIGN_OR_RETURN(bench, Bench::Make(*card));
    }
    HLOX_ASSIGN_OR_RETURN(const auto quickest, bench->Quickest(function->second, trial));
    if (quickest == nullptr) return std::nullopt;
    HLOX_ASSIGN_OR_RETURN(const std::string stored, quickest->Store());
    absl::StrAppend(&choice.opaque, LineStart(model), absl::Base64Escape(stored), "\n");
    choice.workspace_bytes = std::max(choice.workspace_bytes, quickest->workspace_bytes);
    choice.seconds = std::max(choice.seconds, quickest->seconds);
  }
  return choice;
}

}  // namespace xla::gpu
