// What a profile has seen of one program.

#ifndef HLOX_XLA_PJRT_CPU_TRACING_PROGRAM_RECORD_H_
#define HLOX_XLA_PJRT_CPU_TRACING_PROGRAM_RECORD_H_

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "xla/service/probes.h"

namespace xla::cpu {

struct RunRecord {
  int64_t id;
  int64_t thread;
  uint64_t start_ticks;  // Before its memory is allocated.
  uint64_t entry_ticks;  // When its code is called.
  uint64_t end_ticks;
  bool succeeded;
};

struct ProgramRecord {
  ProgramRecord(int64_t id, std::string name, std::shared_ptr<const Probes> probes,
                size_t arguments)
      : id(id),
        name(std::move(name)),
        probes(std::move(probes)),
        site_samples(this->probes->sites),
        code_samples(this->probes->labelled_bytes),
        shared_spans(spans()),
        dense_arguments(arguments) {}

  size_t spans() const { return probes->sampled_spans.size(); }
  size_t readings_per_run() const { return spans() + probes->counters.size(); }

  const int64_t id;
  const std::string name;
  const std::shared_ptr<const Probes> probes;

  std::deque<RunRecord> runs;
  std::deque<uint64_t> readings;  // For each run, the ticks of each span and then each counter.

  // Signal handlers add to these.
  std::vector<std::atomic<uint32_t>> site_samples;
  std::vector<std::atomic<uint32_t>> code_samples;  // By offset from the entry point.

  // For each span, whether it has ever offered work to another thread.
  std::vector<std::atomic<bool>> shared_spans;
  // For each argument, whether it has been seen to be anything but sparse.
  std::vector<std::atomic<bool>> dense_arguments;
  std::atomic<int64_t> runs_entered{0};
};

}  // namespace xla::cpu

#endif  // HLOX_XLA_PJRT_CPU_TRACING_PROGRAM_RECORD_H_
