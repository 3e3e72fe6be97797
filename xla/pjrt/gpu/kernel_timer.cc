#include "xla/pjrt/gpu/kernel_timer.h"

#include <atomic>

#include "absl/strings/str_cat.h"
#include "profiler/lib/traceme.h"
#include "xla/pjrt/gpu/driver.h"
#include "xla/service/probes.h"

namespace xla::gpu {
namespace {

constexpr size_t kHarvestPeriod = 256;
constexpr std::chrono::seconds kPatience{10};
constexpr int kComputeLine = 1;

std::atomic<bool> is_active{false};
std::shared_ptr<KernelTimer>& ActiveTimer() {
  static auto* timer = new std::shared_ptr<KernelTimer>;
  return *timer;
}

class DeviceTracer final : public profiler::ProfilerInterface {
 public:
  explicit DeviceTracer(int64_t max_events) : timer_(std::make_shared<KernelTimer>(max_events)) {}

  void Start() override { Publish(timer_); }
  void Stop() override { Publish(nullptr); }
  void CollectData(const profiler::Timebase& timebase, profiler::XSpace& space) override {
    timer_->Write(timebase, space);
  }

 private:
  static void Publish(const std::shared_ptr<KernelTimer>& timer) {
    std::atomic_store(&ActiveTimer(), timer);
    is_active = timer != nullptr;
  }

  const std::shared_ptr<KernelTimer> timer_;
};

[[maybe_unused]] const bool kRegistered = profiler::RegisterProfilerFactory(
    [](const profiler::ProfileOptions& options) -> std::unique_ptr<profiler::ProfilerInterface> {
      if (options.device_tracer_level == 0) return nullptr;
      return std::make_unique<DeviceTracer>(options.max_events);
    });

// The driver's function, or the library's.
std::string_view CallName(const Step& step) {
  if (step.kind == Step::kLibraryCall) return step.symbol;
  return step.kind == Step::kLaunch ? "cuLaunchKernel"
         : step.kind == Step::kCopy ? "cuMemcpyDtoDAsync"
                                    : "cuMemsetD8Async";
}

std::string LaunchDetails(const Step& step) {
  const auto& [grid, block] = step.launch();
  return absl::StrCat("grid:", grid[0], ",", grid[1], ",", grid[2], " block:", block[0], ",",
                      block[1], ",", block[2]);
}

using Sites = std::map<std::string, ProgramDescription::Site>;

// Adds the program to the profile, and gives what is known of its instructions.
Sites Describe(const SharedProgram& program, profiler::XSpace& space) {
  const ProgramInfo& info = program.info();
  if (info.probes == nullptr) return {};
  const absl::StatusOr<ProgramDescription> description = info.probes->Describe();
  if (!description.ok()) {
    space.AddWarning(
        absl::StrCat("Cannot describe ", info.name, ": ", description.status().message()));
    return {};
  }
  space.AddProgram(program.id, info.name, description->hlo_proto);
  Sites sites;
  for (const ProgramDescription::Site& site : description->sites) sites[site.name] = site;
  return sites;
}

void AddSiteStats(const ProgramDescription::Site& site, profiler::Metadata& stats) {
  for (const auto& [key, text] :
       {std::pair("hlo_category", &site.category), std::pair("tf_op", &site.framework_op),
        std::pair("source", &site.source)}) {
    if (!text->empty()) stats.emplace_back(key, std::string_view(*text));
  }
  stats.emplace_back("flops", static_cast<int64_t>(site.flops));
  stats.emplace_back("bytes_accessed", static_cast<int64_t>(site.bytes));
}

}  // namespace

std::shared_ptr<KernelTimer> KernelTimer::Active() {
  return is_active.load(std::memory_order_relaxed) ? std::atomic_load(&ActiveTimer()) : nullptr;
}

KernelTimer::~KernelTimer() {
  for (const auto& [card, lane] : lanes_) {
    ScopedContext context(card->context);
    for (CUevent event : lane.all) Driver().EventDestroy(event);
  }
}

absl::StatusOr<CUevent> KernelTimer::Lane::Mark(CUstream stream) {
  if (spare.empty()) {
    CUevent made = nullptr;
    HLOX_RETURN_IF_ERROR(HLOX_CUDA(EventCreate, &made, kEventDefault));
    spare.push_back(all.emplace_back(made));
  }
  const CUevent event = spare.back();
  HLOX_RETURN_IF_ERROR(HLOX_CUDA(EventRecord, event, stream));
  spare.pop_back();
  return event;
}

// Ties the device's clock to the host's, through the stream that never waits for a kernel.
absl::Status KernelTimer::Lane::Synchronize(Card& card) {
  HLOX_ASSIGN_OR_RETURN(const CUevent event, Mark(card.download));
  HLOX_RETURN_IF_ERROR(HLOX_CUDA(EventSynchronize, event));
  known = event;
  known_ns = profiler::NowNs();
  return absl::OkStatus();
}

void KernelTimer::Lane::Harvest() {
  while (!running.empty() && Driver().EventQuery(running.front().end) != kErrorNotReady) {
    Record record = running.front();
    running.pop_front();
    float offset_ms = 0, duration_ms = 0;
    if (Driver().EventElapsedTime(&offset_ms, known, record.start) != kSuccess ||
        Driver().EventElapsedTime(&duration_ms, record.start, record.end) != kSuccess) {
      ++dropped;
      continue;
    }
    record.start_ns = known_ns + offset_ms * 1e6;
    record.duration_ns = duration_ms * 1e6;
    spare.insert(spare.end(), {std::exchange(known, record.end), record.start});
    known_ns = record.start_ns + record.duration_ns;
    finished.push_back(record);
  }
}

absl::Status KernelTimer::Time(Card& card, const std::shared_ptr<const SharedProgram>& program,
                               const Step& step, absl::FunctionRef<absl::Status()> issue) {
  std::unique_lock lock(mutex_);
  Lane& lane = lanes_[&card];
  if (static_cast<int64_t>(lane.finished.size() + lane.running.size()) >= max_events_) {
    ++lane.dropped;
    lock.unlock();
    return issue();
  }
  if (lane.known == nullptr) HLOX_RETURN_IF_ERROR(lane.Synchronize(card));
  if (lane.running.size() % kHarvestPeriod == kHarvestPeriod - 1) lane.Harvest();
  programs_.try_emplace(program.get(), program);
  Record record{program.get(), &step, profiler::NewTraceId()};
  profiler::TraceMe trace(CallName(step));
  trace.AddMetadata("correlation_id", record.correlation_id);
  trace.AddMetadata("device_id", card.ordinal);
  HLOX_ASSIGN_OR_RETURN(record.start, lane.Mark(card.compute));
  lock.unlock();
  HLOX_RETURN_IF_ERROR(issue());
  lock.lock();
  HLOX_ASSIGN_OR_RETURN(record.end, lane.Mark(card.compute));
  lane.running.push_back(record);
  return absl::OkStatus();
}

void KernelTimer::Write(const profiler::Timebase& timebase, profiler::XSpace& space) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  std::unique_lock lock(mutex_);
  max_events_ = 0;  // A run that began during the profile may still be going on.
  const auto programs = programs_;
  lock.unlock();  // Describing takes Python's lock.
  std::map<const SharedProgram*, Sites> sites;
  for (const auto& [program, held] : programs) sites[program] = Describe(*program, space);
  lock.lock();
  for (auto& [card, lane] : lanes_) {
    ScopedContext context(card->context);
    for (Backoff backoff; !lane.running.empty() && std::chrono::steady_clock::now() < deadline;
         backoff.Pause()) {
      lane.Harvest();
    }
    profiler::XPlane& plane = space.Plane(absl::StrCat("/device:GPU:", card->ordinal));
    plane.NameLine(kComputeLine, "Stream #1(Compute)");
    plane.AddStat("gpu_device_name", std::string_view(card->name));
    plane.CountDropped(lane.dropped + lane.running.size());
    for (const Record& record : lane.finished) {
      const Step& step = *record.step;
      profiler::Metadata stats = {{"correlation_id", record.correlation_id},
                                  {"hlo_op", std::string_view(step.name)},
                                  {"hlo_module", std::string_view(record.program->info().name)},
                                  {"program_id", record.program->id}};
      const std::string details = step.kind == Step::kLaunch ? LaunchDetails(step) : "";
      if (!details.empty()) stats.emplace_back("kernel_details", std::string_view(details));
      const Sites& known = sites[record.program];
      if (const auto site = known.find(step.name); site != known.end()) {
        AddSiteStats(site->second, stats);
      }
      plane.AddEvent(kComputeLine, step.name, timebase.FromNs(record.start_ns),
                     record.duration_ns * 1000, stats);
    }
  }
}

}  // namespace xla::gpu
