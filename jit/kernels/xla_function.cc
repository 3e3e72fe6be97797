#include "jit/kernels/xla_function.h"

#include <chrono>
#include <map>

#include "absl/algorithm/container.h"
#include "jit/kernels/background_compiler.h"
#include "jit/xla_activity_listener.h"
#include "jit/xla_cluster_util.h"
#include "profiler/lib/traceme.h"
#include "xla/pjrt/cpu/client.h"
#include "xla/service/compiler.h"

namespace jit {
namespace {

using Result = XlaCompilationCache::Result;

// How many programs, each with other requirements, may have one symbolic signature.
constexpr char kMaxVariants = 8;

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

void MakeStatic(std::vector<XlaArgument>& arguments) {
  for (XlaArgument& argument : arguments) argument.symbolic = 0;
}

std::string SignatureOf(const XlaArgument& argument) {
  std::string key;
  AppendSignature({argument}, key);
  return key;
}

}  // namespace

XlaFunction::XlaFunction(FunctionClosure functions, std::vector<bool> is_constant, Rules rules,
                         Origin origin, const Flags& flags,
                         std::shared_ptr<XlaCompilationCache> cache)
    : functions_(std::move(functions)),
      is_constant_(std::move(is_constant)),
      rules_(rules),
      origin_(origin),
      has_shardings_(absl::c_any_of(functions_, HasShardings)),
      cache_directory_(flags.persistent_cache_directory),
      cache_(std::move(cache)),
      profile_(std::make_shared<XlaCompilationCache::Profile>()) {}

absl::StatusOr<std::shared_ptr<BoundFunction>> XlaFunction::Resolve(
    const hlox::OpKernelContext& context, CompileMode mode, SizeHistory& history) {
  profile_->CountRun();
  Arguments arguments;
  const absl::Status described = DescribeArguments(context, is_constant_, arguments);
  const bool is_sharded =
      origin_ == Origin::kCall && (has_shardings_ || absl::c_any_of(arguments, IsSharded));
  if (is_sharded) generality_ = Generality::kNone;
  if (is_sharded && mode != CompileMode::kNever) mode = CompileMode::kStrict;
  if (!described.ok() && WarnsOfFailure(mode)) WarnOfFallback(described);
  Result result = described.ok() ? ProgramFor(arguments, mode, history) : described;
  if (result.ok() && *result != nullptr) {
    return std::make_shared<BoundFunction>(*std::move(result), arguments);
  }
  profile_->CountFallback();
  if (mode == CompileMode::kStrict || absl::IsCancelled(result.status())) return result.status();
  return nullptr;
}

std::string XlaFunction::KeyOf(const Arguments& arguments) const {
  const void* const identity = profile_.get();  // Each entry keeps its profile alive.
  std::string key;
  key.reserve(sizeof identity + 52 * arguments.size());
  key.append(reinterpret_cast<const char*>(&identity), sizeof identity);
  AppendSignature(arguments, key);
  return key;
}

Result XlaFunction::ProgramFor(Arguments& arguments, CompileMode mode, SizeHistory& history) {
  const std::string key = KeyOf(arguments);
  if (std::optional<Result> found = cache_->Find(key)) return *std::move(found);
  std::optional<Result> symbolic = SymbolicProgramFor(arguments, mode, history);
  MakeStatic(arguments);
  if (!symbolic) {
    return cache_->Lookup(name(), profile_, key, mode,
                          [&] { return JobFor(arguments, mode, Purpose::kOneSize); });
  }
  const bool may_gain = symbolic->ok() && **symbolic && !(**symbolic)->convention.symbols.empty();
  if (may_gain && history.TurnsHot(key) && !CompileHotSize(arguments, key)) history.Forget(key);
  return *std::move(symbolic);
}

std::optional<Result> XlaFunction::SymbolicProgramFor(Arguments& arguments, CompileMode mode,
                                                      SizeHistory& history) {
  const Generality generality = generality_;
  if (mode == CompileMode::kEager || !history.Generalize(arguments, generality)) return {};
  for (std::string key = KeyOf(arguments) + '\0'; key.back() < kMaxVariants; ++key.back()) {
    Result result = cache_->Lookup(name(), profile_, key, mode,
                                   [&] { return JobFor(arguments, mode, Purpose::kAllSizes); });
    if (absl::IsAborted(result.status())) {
      if (generality_ == generality) break;  // The fault is in this request's sizes.
      return SymbolicProgramFor(arguments, mode, history);
    }
    if (!result.ok() || *result == nullptr || Fits(**result, arguments)) return result;
  }
  return {};
}

bool XlaFunction::CompileHotSize(Arguments arguments, const std::string& key) {
  const XlaCompilationCache::Job job =
      JobFor(std::move(arguments), CompileMode::kStrict, Purpose::kHotSize);
  return CompileInBackground([self = shared_from_this(), key, job] {
    const auto compiler = XlaCompiler::Get();
    if (!compiler.ok()) return;
    const auto make_job = [&] { return job; };
    (*compiler)->SetInBackground(true);
    self->cache_->Lookup(self->name(), self->profile_, key, CompileMode::kStrict, make_job)
        .IgnoreError();
    (*compiler)->SetInBackground(false);
  });
}

XlaCompilationCache::Job XlaFunction::JobFor(Arguments arguments, CompileMode mode,
                                             Purpose purpose) {
  for (XlaArgument& argument : arguments) {  // A feed's memory may change after this step.
    if (!argument.value.has_value()) continue;
    absl::StatusOr<hlox::Tensor> copy = argument.value.Copy();
    if (!copy.ok()) return [status = copy.status()] { return status; };
    argument.value = *std::move(copy);
  }
  return [self = shared_from_this(), arguments, mode, purpose]() -> Result {
    Result result = self->CompileAndReport(arguments, purpose);
    if (result.ok() || absl::IsCancelled(result.status())) return result;
    // Another program can serve instead, so the cache must not keep the failure.
    if (purpose != Purpose::kOneSize) return absl::AbortedError(result.status().message());
    if (self->WarnsOfFailure(mode)) self->WarnOfFallback(result.status());
    return result;
  };
}

Result XlaFunction::CompileAndReport(Arguments arguments, Purpose purpose) {
  profiler::TraceMe trace([&] { return "Compile " + name(); });
  trace.AddMetadata("hlo_compile", 1);
  const auto start = std::chrono::steady_clock::now();
  HLOX_ASSIGN_OR_RETURN(const std::shared_ptr<XlaCompiler> compiler, XlaCompiler::Get());
  // An op acts the same whether it is compiled or interpreted.
  const bool may_partition = origin_ == Origin::kCall;
  absl::StatusOr<LoweredFunction> lowered =
      compiler->Lower(functions_, arguments, rules_, may_partition);
  if (!lowered.ok() && purpose == Purpose::kAllSizes) return lowered.status();
  XlaJitCompilationActivity activity{name()};
  CompilationRecord record;
  record.hot = purpose == Purpose::kHotSize;
  if (lowered.ok()) {
    record.partitioning = lowered->partitioning;
    record.symbolic_sizes = activity.symbolic_sizes = lowered->sizes;
  }
  Result result = lowered.ok()
                      ? Compile(arguments, *std::move(lowered), activity.used_persistent_cache)
                      : lowered.status();
  if (absl::IsCancelled(result.status())) return result;
  if (purpose == Purpose::kAllSizes) {
    if (result.ok() && !Fits(**result, arguments)) {
      result = absl::UnimplementedError("these sizes don't meet the program's requirements");
    }
    if (!result.ok()) Narrow(arguments);
    MakeStatic(arguments);
  }
  record.failure = std::string(result.status().message());
  record.microseconds = activity.compile_time_us =
      (std::chrono::steady_clock::now() - start) / std::chrono::microseconds(1);
  {
    std::lock_guard lock(mutex_);
    record.number = activity.compile_count = records_.empty() ? 1 : records_.back().number + 1;
    record.changes = ChangesSinceLast(arguments);
    activity.cumulative_compile_time_us = total_microseconds_ += activity.compile_time_us;
    if (records_.size() == kMaxRecords) records_.erase(records_.begin() + 1);
    records_.push_back(std::move(record));
    last_arguments_ = std::move(arguments);
  }
  if (result.ok()) BroadcastXlaActivity(activity);
  return result;
}

void XlaFunction::Narrow(const Arguments& failed) {
  const bool had_others =
      absl::c_any_of(failed, [](const XlaArgument& argument) { return argument.symbolic > 1; });
  generality_ = had_others ? Generality::kFirstDimensions : Generality::kNone;
}

Result XlaFunction::Compile(const Arguments& arguments, LoweredFunction lowered, bool& was_stored) {
  HLOX_ASSIGN_OR_RETURN(const std::shared_ptr<XlaCompiler> compiler, XlaCompiler::Get());
  const xla::HloModule module(name(), std::move(lowered.module_proto));
  auto compiled = std::make_shared<CompiledFunction>();
  compiled->name = name();
  compiled->convention = std::move(lowered.convention);
  compiled->num_arguments = arguments.size();
  compiled->num_constants = std::count(is_constant_.begin(), is_constant_.end(), true);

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

// A strict failure is an error instead, and the fallback of a single op reports its own.
bool XlaFunction::WarnsOfFailure(CompileMode mode) const {
  return mode != CompileMode::kStrict && origin_ == Origin::kCall;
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
