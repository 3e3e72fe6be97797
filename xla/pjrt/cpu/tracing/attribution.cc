#include "xla/pjrt/cpu/tracing/attribution.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace xla::cpu {
namespace {

using Site = ProgramDescription::Site;
using Numbers = std::vector<double>;  // One for each site, or for each span.

// The compiler's estimates weigh as much as this many samples of a span.
constexpr double kEstimateSamples = 8;
// After this many events of a program's ops, several runs share one set of them.
constexpr size_t kDetailedEvents = 50'000;

int64_t Rounded(double number) { return std::llround(std::min(number, 9e18)); }

// Runs of one thread whose ops are laid out together, over the time of one run after another.
struct Batch {
  std::vector<size_t> runs;
  bool succeeded = true;
};

class Attribution {
 public:
  Attribution(const ProgramRecord& program, const ProgramDescription& description,
              const profiler::Timebase& timebase, profiler::XPlane& plane)
      : program_(program), sites_(description.sites), timebase_(timebase), plane_(plane) {
    FindCosts(CountSamples(description));
  }

  void AddOps(const Batch& batch) const {
    const Numbers executions = Executions(batch.runs), own = OwnTicks(batch.runs, executions);
    // Each site's own time comes first, and then its children's.
    Numbers starts(sites_.size() + 1), ends(sites_.size());
    for (size_t i = 0; i < sites_.size(); ++i) ends[i] = starts[i + 1] = starts[i] + own[i];
    for (size_t i = sites_.size() - 1; i > 0; --i) {
      ends[sites_[i].parent] = std::max(ends[sites_[i].parent], ends[i]);
    }
    Numbers run_starts = {0};
    for (size_t run : batch.runs) {
      const RunRecord& record = program_.runs[run];
      run_starts.push_back(run_starts.back() + (record.end_ticks - record.entry_ticks));
    }
    for (size_t i = 1; i < sites_.size(); ++i) {
      if (ends[i] > starts[i] || (executions[i] > 0 && batch.succeeded)) {
        AddOp(sites_[i], starts[i], ends[i], executions[i], batch, run_starts);
      }
    }
  }

 private:
  Numbers CountSamples(const ProgramDescription& description) const {
    Numbers samples(program_.site_samples.begin(), program_.site_samples.end());
    auto row = description.addresses.begin();
    for (int64_t offset = 0, site = 0; offset < program_.probes->labelled_bytes; ++offset) {
      for (; row != description.addresses.end() && row->first <= offset; ++row) site = row->second;
      samples[site] += program_.code_samples[offset];
    }
    return samples;
  }

  // Gives each site the relative cost of one execution, as seen over the whole profile.
  void FindCosts(const Numbers& samples) {
    std::vector<size_t> runs(program_.runs.size());
    for (size_t run = 0; run < runs.size(); ++run) runs[run] = run;
    const Numbers executions = Executions(runs);
    Numbers span_cycles(program_.spans());
    sharers_.resize(program_.spans());
    for (size_t i = 0; i < sites_.size(); ++i) {
      span_cycles[sites_[i].span] += sites_[i].cycles * executions[i];
      sharers_[sites_[i].span] += sites_[i].cycles > 0;
    }
    costs_.resize(sites_.size());
    for (size_t i = 0; i < sites_.size(); ++i) {
      if (sites_[i].cycles * executions[i] == 0) continue;
      const double estimate = kEstimateSamples * sites_[i].cycles / span_cycles[sites_[i].span];
      costs_[i] = samples[i] / executions[i] + estimate;
    }
  }

  double Total(const std::vector<size_t>& runs, size_t reading) const {
    double total = 0;
    for (size_t run : runs) total += program_.readings[run * program_.readings_per_run() + reading];
    return total;
  }

  Numbers Executions(const std::vector<size_t>& runs) const {
    Numbers counters(program_.probes->counters.size());
    for (size_t i = 0; i < counters.size(); ++i) counters[i] = Total(runs, program_.spans() + i);
    Numbers executions(sites_.size(), runs.size());
    for (size_t i = 1; i < sites_.size(); ++i) {
      const Site& site = sites_[i];
      const double counted = site.counter < 0 ? 0 : counters[site.counter];
      executions[i] = std::min(counted + site.repeats * executions[site.parent], 1e19);
    }
    return executions;
  }

  // Shares each span's time out among its sites. What none of them takes is the run's own.
  Numbers OwnTicks(const std::vector<size_t>& runs, const Numbers& executions) const {
    Numbers own(sites_.size()), span_costs(program_.spans()), span_ticks(program_.spans());
    for (size_t i = 0; i < sites_.size(); ++i)
      span_costs[sites_[i].span] += costs_[i] * executions[i];
    for (size_t span = 0; span < program_.spans(); ++span) {
      span_ticks[span] = Total(runs, span);
      if (span_costs[span] == 0) own[0] += span_ticks[span];
    }
    for (size_t i = 1; i < sites_.size(); ++i) {
      const int span = sites_[i].span;
      const double cost = costs_[i] * executions[i];
      if (cost > 0) own[i] = span_ticks[span] * cost / span_costs[span];
    }
    return own;
  }

  // Adds an event in each run that the op's time overlaps, with that part of its totals.
  void AddOp(const Site& site, double start, double end, double executions, const Batch& batch,
             const Numbers& run_starts) const {
    const size_t last = batch.runs.size() - 1;
    size_t i = std::upper_bound(run_starts.begin() + 1, run_starts.end() - 1, start) -
               (run_starts.begin() + 1);
    const bool is_estimate = last > 0 || (site.cycles > 0 && sharers_[site.span] > 1);
    for (double from = start, done = 0; done < 1; ++i) {
      const bool is_final = i == last || end <= run_starts[i + 1];
      const double to = is_final ? end : run_starts[i + 1];
      const double before = std::exchange(done, is_final ? 1 : (to - start) / (end - start));
      const auto part = [&](double each) {
        return Rounded(each * executions * done) - Rounded(each * executions * before);
      };
      profiler::Metadata stats = {{"hlo_op", site.name},
                                  {"hlo_module", program_.name},
                                  {"program_id", program_.id},
                                  {"hlo_category", site.category},
                                  {"tf_op", site.framework_op}};
      if (!site.source.empty()) stats.emplace_back("source", site.source);
      if (batch.succeeded) {  // Or else nothing says how far it got.
        stats.emplace_back("flops", part(site.flops));
        stats.emplace_back("bytes_accessed", part(site.bytes));
        if (part(1) != 1) stats.emplace_back("occurrences", part(1));
      }
      if (is_estimate) stats.emplace_back("sampled", int64_t{1});
      if (!program_.shared_spans[site.span]) stats.emplace_back("one_thread", int64_t{1});
      const RunRecord& run = program_.runs[batch.runs[i]];
      const int64_t begin_ps = TimeInRun(run, from - run_starts[i]);
      plane_.AddEvent(run.thread, site.name, begin_ps,
                      TimeInRun(run, to - run_starts[i]) - begin_ps, stats);
      from = to;
    }
  }

  int64_t TimeInRun(const RunRecord& run, double ticks) const {
    const int64_t since_entry = Rounded(ticks * timebase_.picoseconds_per_tick());
    return std::min(timebase_.FromTicks(run.entry_ticks) + since_entry,
                    timebase_.FromTicks(run.end_ticks));
  }

  const ProgramRecord& program_;
  const std::vector<Site>& sites_;
  const profiler::Timebase& timebase_;
  profiler::XPlane& plane_;
  Numbers costs_;
  std::vector<int> sharers_;  // How many sites have a share of each span.
};

// Their numbers, with a space after each.
std::string SparseArguments(const ProgramRecord& program) {
  std::string numbers;
  for (size_t i = 0; i < program.dense_arguments.size() && program.runs_entered > 0; ++i) {
    if (!program.dense_arguments[i]) numbers += std::to_string(i) + " ";
  }
  return numbers;
}

}  // namespace

void AddRunEvents(const ProgramRecord& program, const ProgramDescription& description,
                  const profiler::Timebase& timebase, profiler::XPlane& plane) {
  const std::string sparse = SparseArguments(program);
  for (const RunRecord& run : program.runs) {
    const int64_t start = timebase.FromTicks(run.start_ticks);
    profiler::Metadata stats = {{"_r", int64_t{1}},
                                {"hlo_module", program.name},
                                {"program_id", program.id},
                                {"run_id", run.id}};
    if (!sparse.empty()) stats.emplace_back("sparse_arguments", sparse);
    if (!run.succeeded) stats.emplace_back("failed", int64_t{1});
    plane.AddEvent(run.thread, program.name, start, timebase.FromTicks(run.end_ticks) - start,
                   stats);
  }
  const size_t sites = description.sites.size();
  if (sites <= 1) return;
  const Attribution attribution(program, description, timebase, plane);
  std::map<int64_t, Batch> open;  // By thread.
  for (size_t i = 0; i < program.runs.size(); ++i) {
    const RunRecord& run = program.runs[i];
    if (!run.succeeded) {
      attribution.AddOps({{i}, false});
      continue;
    }
    Batch& batch = open[run.thread];
    batch.runs.push_back(i);
    if (i * sites < kDetailedEvents || batch.runs.size() >= sites - 1) {
      attribution.AddOps(std::exchange(batch, {}));
    }
  }
  for (const auto& [thread, batch] : open) {
    if (!batch.runs.empty()) attribution.AddOps(batch);
  }
}

}  // namespace xla::cpu
