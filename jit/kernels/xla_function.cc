#include "jit/kernels/xla_function.h"

#include <chrono>
#include <map>

#include "absl/algorithm/container.h"
#include "jit/xla_activity_listener.h"
#include "jit/xla_cluster_util.h"
#include "profiler/lib/traceme.h"
#include "xla/pjrt/cpu/client.h"
#include "xla/service/compiler.h"

namespace jit {
namespace {

using Result = XlaCompilationCache::Result;

// Never destroyed, since tensors may hold its buffers' memory until the process ends.
xla::PjRtClient& ClientWith(int num_devices) {
  static std::mutex mutex;
  static auto* const clients = new std::map<int, std::unique_ptr<xla::PjRtClient>>;
  std::lock_guard lock(mutex);
  std::unique_ptr<xla::PjRtClient>& client = (*clients)[num_devices];
  if (client == nullptr) {
    xla::cpu::ClientOptions options;
    options.device_count = num_devices;
    client = xla::cpu::MakeClient(std::move(options));
  }
  return *client;
}

bool HasShardings(const hlox::Function& function) {
  return absl::c_any_of(function.graph.nodes, HasSharding);
}

bool IsSharded(const XlaArgument& argument) { return !argument.sharding.empty(); }

// A strict failure is an error instead, and the fallback of a single op reports its own.
bool WarnsOfFailure(CompileMode mode) {
  return mode != CompileMode::kStrict && mode != CompileMode::kWhenHot;
}

std::string SignatureOf(const XlaArgument& argument) {
  std::string key;
  AppendSignature({argument}, key);
  return key;
}

}  // namespace

XlaFunction::XlaFunction(FunctionClosure functions, std::vector<bool> is_constant, Rules rules,
                         const Flags& flags, std::shared_ptr<XlaCompilationCache> cache)
    : functions_(std::move(functions)),
      is_constant_(std::move(is_constant)),
      rules_(rules),
      has_shardings_(absl::c_any_of(functions_, HasShardings)),
      cache_directory_(flags.persistent_cache_directory),
      cache_(std::move(cache)),
      profile_(std::make_shared<XlaCompilationCache::Profile>()) {}

Result XlaFunction::Resolve(const hlox::OpKernelContext& context, CompileMode mode) {
  std::vector<XlaArgument> arguments;
  Result result = nullptr;
  const absl::Status described = DescribeArguments(context, is_constant_, arguments);
  if (mode != CompileMode::kWhenHot && mode != CompileMode::kNever &&
      (has_shardings_ || absl::c_any_of(arguments, IsSharded))) {
    mode = CompileMode::kStrict;
  }
  if (described.ok()) {
    const void* const identity = profile_.get();  // Each entry keeps its profile alive.
    std::string key;
    key.reserve(sizeof identity + 48 * arguments.size());
    key.append(reinterpret_cast<const char*>(&identity), sizeof identity);
    AppendSignature(arguments, key);
    result = cache_->Lookup(name(), profile_, key, mode, [&]() -> XlaCompilationCache::Job {
      for (XlaArgument& argument : arguments) {  // A feed's memory may change after this step.
        if (!argument.value.has_value()) continue;
        absl::StatusOr<hlox::Tensor> copy = argument.value.Copy();
        if (!copy.ok()) return [status = copy.status()] { return status; };
        argument.value = *std::move(copy);
      }
      return [self = shared_from_this(), arguments, mode] {
        return self->CompileAndReport(arguments, mode);
      };
    });
  } else {
    result = described;
    if (WarnsOfFailure(mode)) WarnOfFallback(described);
  }
  if (result.ok() || mode == CompileMode::kStrict || absl::IsCancelled(result.status())) {
    return result;
  }
  return nullptr;
}

Result XlaFunction::CompileAndReport(std::vector<XlaArgument> arguments, CompileMode mode) {
  profiler::TraceMe trace([&] { return "Compile " + name(); });
  trace.AddMetadata("hlo_compile", 1);
  XlaJitCompilationActivity activity{name()};
  const auto start = std::chrono::steady_clock::now();
  std::string partitioning;
  const Result result = Compile(arguments, mode, activity.used_persistent_cache, partitioning);
  if (absl::IsCancelled(result.status())) return result;
  activity.compile_time_us =
      (std::chrono::steady_clock::now() - start) / std::chrono::microseconds(1);
  {
    std::lock_guard lock(mutex_);
    activity.compile_count = records_.empty() ? 1 : records_.back().number + 1;
    activity.cumulative_compile_time_us = total_microseconds_ += activity.compile_time_us;
    if (records_.size() == kMaxRecords) records_.erase(records_.begin() + 1);
    records_.push_back({activity.compile_count, activity.compile_time_us,
                        ChangesSinceLast(arguments), std::string(result.status().message()),
                        std::move(partitioning)});
    last_arguments_ = std::move(arguments);
  }
  if (result.ok()) {
    BroadcastXlaActivity(activity);
  } else if (WarnsOfFailure(mode)) {
    WarnOfFallback(result.status());
  }
  return result;
}

Result XlaFunction::Compile(const std::vector<XlaArgument>& arguments, CompileMode mode,
                            bool& was_stored, std::string& partitioning) {
  HLOX_ASSIGN_OR_RETURN(const std::shared_ptr<XlaCompiler> compiler, XlaCompiler::Get());
  const bool may_partition = mode != CompileMode::kWhenHot;  // An op acts the same once it is hot.
  HLOX_ASSIGN_OR_RETURN(LoweredFunction lowered,
                        compiler->Lower(functions_, arguments, rules_, may_partition));
  const xla::HloModule module(name(), std::move(lowered.module_proto));
  auto compiled = std::make_shared<CompiledFunction>();
  compiled->name = name();
  compiled->convention = std::move(lowered.convention);
  compiled->num_arguments = arguments.size();
  compiled->num_constants = std::count(is_constant_.begin(), is_constant_.end(), true);
  partitioning = std::move(lowered.partitioning);

  xla::CompileOptions options;
  options.num_partitions = compiled->convention.num_devices;
  xla::PjRtClient& client = ClientWith(options.num_partitions);
  if (!cache_directory_.empty()) {
    const std::string stored =
        compiler->ReadStored(cache_directory_, std::string(module.serialized_proto()));
    if (auto loaded = client.DeserializeExecutable(stored);
        loaded.ok() && (*loaded)->num_partitions() == options.num_partitions) {
      was_stored = true;
      compiled->executable = *std::move(loaded);
      return compiled;
    }
  }
  HLOX_ASSIGN_OR_RETURN(compiled->executable, client.Compile(module, options));
  if (!cache_directory_.empty()) {
    HLOX_ASSIGN_OR_RETURN(const std::string stored, compiled->executable->SerializeExecutable());
    compiler->WriteStored(cache_directory_, std::string(module.serialized_proto()), stored);
  }
  return compiled;
}

std::vector<ArgumentChange> XlaFunction::ChangesSinceLast(
    const std::vector<XlaArgument>& arguments) const {
  std::vector<ArgumentChange> changes;
  for (const hlox::Node& node : functions_[0].graph.nodes) {
    const size_t i = node.op == "_Arg" ? node.AttrOr<int64_t>("index", -1) : -1;
    if (i < last_arguments_.size() &&
        SignatureOf(last_arguments_[i]) != SignatureOf(arguments[i])) {
      changes.push_back({node.name, last_arguments_[i].ToString(), arguments[i].ToString()});
    }
  }
  return changes;
}

void XlaFunction::WarnOfFallback(const absl::Status& failure) {
  if (warned_.exchange(true)) return;
  const std::string message =
      absl::StrCat(name(), " failed to compile, and runs op by op: ", failure.message());
  BroadcastXlaActivity(
      XlaOptimizationRemark{XlaOptimizationRemark::kUnimplementedOperation, message});
  if (auto compiler = XlaCompiler::Get(); compiler.ok()) (*compiler)->Warn(message);
}

std::vector<CompilationRecord> XlaFunction::records() {
  std::lock_guard lock(mutex_);
  return records_;
}

}  // namespace jit
