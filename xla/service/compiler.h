// What the runtime asks of a compiler. The compiler is Python, and registers itself here.

#ifndef HLOX_XLA_SERVICE_COMPILER_H_
#define HLOX_XLA_SERVICE_COMPILER_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "xla/service/array_shape.h"
#include "xla/service/hlo_module.h"

namespace xla {

class Probes;

// Layouts are not among the options: the module's entry computation declares them.
struct CompileOptions {
  int num_replicas = 1;
  int num_partitions = 1;
  // At replica * num_partitions + partition. Empty for the client's first devices.
  std::vector<int> device_ids;
  int optimization_level = 3;
  bool keep_subnormals = false;
  // XLA's own options, by name, with their values as text.
  std::map<std::string, std::string> overrides = {};
};

// How the sizes of a run follow from its arguments, for a program that takes any.
struct SymbolicSizes {
  // A dimension of a parameter's leaf is `scale` times the symbol, plus `offset`.
  struct Symbol {
    std::string name;
    int parameter, axis;
    int64_t scale, offset;
  };

  std::vector<Symbol> symbols;
  int32_t (*measure)(int64_t* table);  // A MeasureFunction of xla/kernels/abi.h.
  int64_t table_length;
  std::vector<std::string> faults;
};

// What it takes to run a compiled program.
struct ProgramInfo {
  // An output that takes over the memory of a donated parameter. Both are numbers of leaves.
  struct Alias {
    int output;
    int parameter;
  };

  std::string name;
  CompileOptions options;
  std::vector<ArrayShape> parameters;  // The leaves of all parameters, in order.
  std::vector<ArrayShape> outputs;     // The leaves of the result.
  std::vector<Alias> aliases;
  // The kind of memory that the host has asked for, such as "pinned_host", for each of the leaves
  // above. These are empty if all are in the device's own.
  std::vector<std::string> parameter_memories;
  std::vector<std::string> output_memories;
  // The address and size of each large constant that is in the host's memory.
  std::vector<std::pair<const void*, int64_t>> constants;
  int64_t temp_bytes = 0;
  int64_t code_bytes = 0;       // Constants included.
  bool blocks = false;          // Whether it may wait for another device or for the host.
  std::optional<int64_t> cost;  // Roughly the cycles of a run, unless that depends on the data.
  std::shared_ptr<const Probes> probes;  // Null if its runs are not to be profiled.
  // Unless this is null, the program cannot run as it is: see sized_executable.h.
  std::shared_ptr<const SymbolicSizes> sizes;
};

// A compiled program that belongs to no client yet. Any thread may call it.
class Executable {
 public:
  using Costs = std::map<std::string, double>;  // By XLA's names, such as "flops".

  explicit Executable(ProgramInfo info) : info_(std::move(info)) {}
  virtual ~Executable() = default;

  const ProgramInfo& info() const { return info_; }

  // Calls the entry point. The platform defines the context and the status that it returns.
  virtual int32_t Run(void* context) const = 0;

  // These are computed on demand, since most executables are never asked.
  virtual absl::StatusOr<std::shared_ptr<HloModule>> OptimizedModule() const = 0;
  virtual absl::StatusOr<std::string> Serialize() const = 0;
  virtual absl::StatusOr<std::string> Fingerprint() const = 0;
  virtual absl::StatusOr<Costs> CostAnalysis() const { return Costs(); }

  // What a platform without an entry point loads, in a form that is its own.
  virtual absl::StatusOr<std::string> DeviceCode() const { return std::string(); }

 private:
  const ProgramInfo info_;
};

class Compiler {
 public:
  virtual ~Compiler() = default;

  virtual absl::StatusOr<std::shared_ptr<Executable>> Compile(const HloModule& module,
                                                              const CompileOptions& options) = 0;
  virtual absl::StatusOr<std::shared_ptr<Executable>> Deserialize(absl::string_view stored) = 0;

  // Replaces any earlier compiler of the platform.
  static void Register(const std::string& platform, std::shared_ptr<Compiler> compiler);
  static absl::StatusOr<std::shared_ptr<Compiler>> GetForPlatform(const std::string& platform);
};

}  // namespace xla

#endif  // HLOX_XLA_SERVICE_COMPILER_H_
