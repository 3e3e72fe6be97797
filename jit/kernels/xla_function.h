// A function of a graph that is compiled for the sizes that its callers bring, and the story of its
// compilations.

#ifndef HLOX_JIT_KERNELS_XLA_FUNCTION_H_
#define HLOX_JIT_KERNELS_XLA_FUNCTION_H_

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "jit/flags.h"
#include "jit/size_history.h"
#include "jit/xla_compilation_cache.h"

namespace jit {

// An argument that differs from that of the compilation before.
struct ArgumentChange {
  std::string name;
  std::string before;
  std::string after;
};

struct CompilationRecord {
  int number = 0;  // From 1.
  int64_t microseconds = 0;
  std::vector<ArgumentChange> changes;  // None for the first, or for one that was evicted.
  std::string failure;
  std::string partitioning;
  std::string symbolic_sizes;
  bool hot = false;  // Whether it was for sizes that a symbolic program already served.
};

// What a function stands for.
enum class Origin { kCall, kSingleOp };

class XlaFunction : public std::enable_shared_from_this<XlaFunction> {
 public:
  static constexpr size_t kMaxRecords = 32;

  // The first of `functions` is the one to compile. `is_constant` has an entry for each argument.
  XlaFunction(FunctionClosure functions, std::vector<bool> is_constant, Rules rules, Origin origin,
              const Flags& flags, std::shared_ptr<XlaCompilationCache> cache);

  const std::string& name() const { return functions_[0].name; }

  // The program for the kernel's inputs, or null if the kernel is to fall back. Unless the mode is
  // strict, that includes a failure to compile. A sharded function is always compiled strictly,
  // since its fallback would run on one device.
  absl::StatusOr<std::shared_ptr<BoundFunction>> Resolve(const hlox::OpKernelContext& context,
                                                         CompileMode mode, SizeHistory& history);

  void AddCaller() { profile_->AddCaller(); }
  FunctionStats stats() const { return cache_->stats(*profile_); }
  // The first compilation, and the latest ones.
  std::vector<CompilationRecord> records();

 private:
  using Result = XlaCompilationCache::Result;
  using Arguments = std::vector<XlaArgument>;

  enum class Purpose { kOneSize, kAllSizes, kHotSize };

  std::string KeyOf(const Arguments& arguments) const;
  Result ProgramFor(Arguments& arguments, CompileMode mode, SizeHistory& history);
  // Nothing if these arguments need a program of their own.
  std::optional<Result> SymbolicProgramFor(Arguments& arguments, CompileMode mode,
                                           SizeHistory& history);
  bool CompileHotSize(Arguments arguments, const std::string& key);
  XlaCompilationCache::Job JobFor(Arguments arguments, CompileMode mode, Purpose purpose);
  Result CompileAndReport(Arguments arguments, Purpose purpose);
  Result Compile(const Arguments& arguments, LoweredFunction lowered, bool& was_stored);
  void Narrow(const Arguments& failed);
  bool WarnsOfFailure(CompileMode mode) const;
  std::vector<ArgumentChange> ChangesSinceLast(const std::vector<XlaArgument>& arguments) const;
  void WarnOfFallback(const absl::Status& failure);

  const FunctionClosure functions_;
  const std::vector<bool> is_constant_;
  const Rules rules_;
  const Origin origin_;
  const bool has_shardings_;
  const std::string cache_directory_;
  const std::shared_ptr<XlaCompilationCache> cache_;
  const std::shared_ptr<XlaCompilationCache::Profile> profile_;
  std::atomic<bool> warned_{false};
  std::atomic<Generality> generality_{Generality::kAll};  // It falls when the compiler gives up.

  std::mutex mutex_;
  std::vector<XlaArgument> last_arguments_;
  std::vector<CompilationRecord> records_;
  int64_t total_microseconds_ = 0;
};

}  // namespace jit

#endif  // HLOX_JIT_KERNELS_XLA_FUNCTION_H_
