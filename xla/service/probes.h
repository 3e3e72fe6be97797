// What the profiler needs to know of a compiled program. xla/backends/cpu/probes.py explains sites
// and spans, and makes all of this.

#ifndef HLOX_XLA_SERVICE_PROBES_H_
#define HLOX_XLA_SERVICE_PROBES_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

namespace xla {

struct ProgramDescription {
  // Sites are in the order of the program, and the first stands for the run itself.
  struct Site {
    std::string name, category, framework_op, source;
    int parent = -1;
    int span = 0;
    int counter = -1;
    double repeats = 0;
    double cycles = 0;
    double flops = 0;  // Of one execution, like `cycles` and `bytes`.
    double bytes = 0;
  };

  std::string hlo_proto;  // A serialized HloProto.
  std::vector<Site> sites;
  // In order: an offset from the entry point, and the site whose code starts there.
  std::vector<std::pair<int64_t, int>> addresses;
};

class Probes {
 public:
  virtual ~Probes() = default;

  // Slow, and so asked only once a profile has ended.
  virtual absl::StatusOr<ProgramDescription> Describe() const = 0;
  // For the runs of a program with symbolic sizes in which those have these values.
  virtual std::shared_ptr<const Probes> WithSizes(std::vector<int64_t>) const { return nullptr; }

  int sites = 1;
  std::vector<bool> sampled_spans = {false};
  std::vector<int64_t> counters;  // The offset in the arena of each int64.
  uintptr_t entry = 0;
  int64_t labelled_bytes = 0;  // How much code, from the entry on, `addresses` covers.
};

}  // namespace xla

#endif  // HLOX_XLA_SERVICE_PROBES_H_
