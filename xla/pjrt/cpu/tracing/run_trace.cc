#include "xla/pjrt/cpu/tracing/run_trace.h"

#include <pthread.h>

#include <map>
#include <mutex>

#include "profiler/lib/profiler_interface.h"
#include "xla/kernels/run_state.h"
#include "xla/kernels/threads.h"
#include "xla/pjrt/cpu/tracing/attribution.h"
#include "xla/pjrt/cpu/tracing/sparsity.h"

namespace xla::cpu {
namespace {

constexpr int64_t kMostReadings = 1 << 26;

static_assert(sizeof(RunContext) == 4 * sizeof(void*), "abi.py has the offset of `site`");

[[maybe_unused]] const bool kRegistered =
    RegisterSymbol("hlox_mark", reinterpret_cast<void*>(&hlox_mark)) &&
    RegisterSymbol("hlox_stage_slot", reinterpret_cast<void*>(&hlox_stage_slot));

}  // namespace

void hlox_mark(EntryContext* context, int32_t span) {
  if (context->trace != nullptr) context->trace->Mark(span);
}

volatile int32_t* hlox_stage_slot() {
  thread_local volatile int32_t stage = 0;
  return &stage;
}

// The runs of one profile. Those that are still going when it ends keep it alive, and add nothing.
class RunTrace::Recording {
 public:
  explicit Recording(int64_t most_runs) : runs_left(most_runs) {}

  // These guard and name the current recording. The lock guards its contents too.
  static std::mutex mutex;
  static std::shared_ptr<Recording>& Current() {
    static auto* const current = new std::shared_ptr<Recording>;
    return *current;
  }

  std::map<const Probes*, ProgramRecord> programs;
  std::map<int64_t, std::string> thread_names;
  int64_t runs_left;
  int64_t readings_left = kMostReadings;
  int64_t dropped = 0;
};

std::mutex RunTrace::Recording::mutex;
std::atomic<bool> RunTrace::enabled_{false};

class RunTrace::Tracer final : public profiler::ProfilerInterface {
 public:
  explicit Tracer(int64_t most_runs) : recording_(std::make_shared<Recording>(most_runs)) {}

  void Start() override {
    Sampler::InstallHandler();
    std::lock_guard lock(Recording::mutex);
    Recording::Current() = recording_;
    enabled_ = true;
  }

  void Stop() override {
    std::lock_guard lock(Recording::mutex);
    Recording::Current() = nullptr;
    enabled_ = false;
  }

  void CollectData(const profiler::Timebase& timebase, profiler::XSpace& space) override {
    profiler::XPlane& plane = space.Plane(profiler::kHostPlane);
    plane.CountDropped(recording_->dropped);
    plane.AddStat("threads", int64_t{DefaultThreadCount()});
    for (const auto& [thread, name] : recording_->thread_names) plane.NameLine(thread, name);
    for (const auto& [probes, program] : recording_->programs) {
      if (program.runs.empty()) continue;
      absl::StatusOr<ProgramDescription> description = probes->Describe();
      if (description.ok()) {
        space.AddProgram(program.id, program.name, description->hlo_proto);
      } else {
        space.AddWarning("The ops of " + program.name +
                         " are left out: " + std::string(description.status().message()));
        description = ProgramDescription();
      }
      AddRunEvents(program, *description, timebase, plane);
    }
  }

 private:
  static std::unique_ptr<ProfilerInterface> Make(const profiler::ProfileOptions& options) {
    return options.host_tracer_level > 0 ? std::make_unique<Tracer>(options.max_events) : nullptr;
  }

  static void ForgetAfterFork() {
    enabled_ = false;
    new (&Recording::mutex) std::mutex;
    new (&Recording::Current()) std::shared_ptr<Recording>;
  }

  static const bool kRegistered;

  const std::shared_ptr<Recording> recording_;
};

const bool RunTrace::Tracer::kRegistered = profiler::RegisterProfilerFactory(Make) &&
                                           pthread_atfork(nullptr, nullptr, ForgetAfterFork) == 0;

RunTrace::RunTrace(const ProgramInfo& info) : info_(info) {
  std::lock_guard lock(Recording::mutex);
  recording_ = Recording::Current();
  if (recording_ == nullptr) return;
  const int64_t id = profiler::NewTraceId();
  program_ =
      &recording_->programs
           .try_emplace(info.probes.get(), id, info.name, info.probes, info.parameters.size())
           .first->second;
  readings_.resize(program_->readings_per_run());
  run_ = {id, sampler_.thread().id, profiler::Ticks()};
}

RunTrace::~RunTrace() {
  if (program_ == nullptr) return;
  if (context_ == nullptr) run_.entry_ticks = run_.end_ticks = profiler::Ticks();
  std::lock_guard lock(Recording::mutex);
  if (recording_ != Recording::Current()) return;
  recording_->readings_left -= readings_.size();
  if (--recording_->runs_left < 0 || recording_->readings_left < 0) {
    ++recording_->dropped;
    return;
  }
  recording_->thread_names.try_emplace(run_.thread, sampler_.thread().name);
  program_->runs.push_back(run_);
  program_->readings.insert(program_->readings.end(), readings_.begin(), readings_.end());
}

uint64_t& RunTrace::Counter(size_t number) const {
  return *reinterpret_cast<uint64_t*>(arena_ + program_->probes->counters[number]);
}

// In runs 1, 2, 4, 8 and so on, and only at those that have been sparse so far.
void RunTrace::LookAtArguments(void* const* buffers) {
  const int64_t earlier_runs = program_->runs_entered.fetch_add(1, std::memory_order_relaxed);
  if ((earlier_runs & (earlier_runs + 1)) != 0) return;
  for (size_t i = 0; i < info_.parameters.size(); ++i) {
    std::atomic<bool>& is_dense = program_->dense_arguments[i];
    if (!is_dense && !IsSparse(buffers[i], info_.parameters[i].ByteSize())) is_dense = true;
  }
}

void RunTrace::Enter(EntryContext& context, void* arena) {
  if (program_ == nullptr) return;
  LookAtArguments(context.buffers);
  context.trace = this;
  context_ = &context;
  arena_ = static_cast<char*>(arena);
  for (size_t i = 0; i < program_->probes->counters.size(); ++i) Counter(i) = 0;
  outer_run_ = sampler_.Aim(this);
  run_.entry_ticks = span_start_ = profiler::Ticks();
}

void RunTrace::Leave(bool succeeded) {
  if (program_ == nullptr) return;
  Mark(0);
  sampler_.Aim(outer_run_);
  run_.end_ticks = span_start_;
  run_.succeeded = succeeded;
  for (size_t i = 0; i < program_->probes->counters.size(); ++i) {
    readings_[program_->spans() + i] = Counter(i);
  }
}

void RunTrace::Mark(int32_t span) {
  const uint64_t now = std::max(profiler::Ticks(), span_start_);
  if (const int64_t loops = context_->state->shared_loops(); loops != shared_loops_) {
    shared_loops_ = loops;
    program_->shared_spans[span_].store(true, std::memory_order_relaxed);
  }
  readings_[std::exchange(span_, span)] += now - std::exchange(span_start_, now);
  const bool is_sampled = program_->probes->sampled_spans[span] && Enabled();
  span_is_sampled_.store(is_sampled, std::memory_order_relaxed);
  if (is_sampled) sampler_.Arm();
}

bool RunTrace::Sample(uintptr_t program_counter) {
  if (!span_is_sampled_ || !Enabled()) return false;
  const uintptr_t offset = program_counter - program_->probes->entry;
  const size_t site = context_->site + *stage_;
  if (offset < program_->code_samples.size()) {
    ++program_->code_samples[offset];
  } else if (site < program_->site_samples.size()) {
    ++program_->site_samples[site];
  }
  return true;
}

}  // namespace xla::cpu
