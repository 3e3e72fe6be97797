// Decides which signatures are worth compiling, and keeps the most recently used programs.

#ifndef HLOX_JIT_XLA_COMPILATION_CACHE_H_
#define HLOX_JIT_XLA_COMPILATION_CACHE_H_

#include <atomic>
#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "absl/functional/function_ref.h"
#include "jit/xla_launch_util.h"

namespace jit {

enum class CompileMode {
  kStrict,   // Now, and the caller has no fallback.
  kEager,    // Now, and for one size at a time.
  kLazy,     // Now, unless the function is megamorphic.
  kAsync,    // When kLazy would, but on another thread.
  kWhenHot,  // On a signature's third request.
  kNever,
};

struct FunctionStats {
  int64_t runs = 0;
  int64_t fallbacks = 0;
  int64_t compiles = 0;  // Those that failed or haven't ended count too.
  int64_t evictions = 0;

  // Whether compiling has ever failed to pay. From then on, only a hot signature is compiled.
  bool megamorphic = false;
};

class XlaCompilationCache : public std::enable_shared_from_this<XlaCompilationCache> {
 public:
  using Result = absl::StatusOr<std::shared_ptr<CompiledFunction>>;
  using Job = std::function<Result()>;

  // What the cache knows of one function.
  class Profile {
   public:
    // Each node that shares the function is expected to bring signatures of its own.
    void AddCaller() { ++other_callers_; }
    void CountRun() { runs_.fetch_add(1, std::memory_order_relaxed); }
    void CountFallback() { fallbacks_.fetch_add(1, std::memory_order_relaxed); }

   private:
    friend class XlaCompilationCache;

    FunctionStats stats_;
    std::unordered_map<size_t, int> requests_;  // By the hash of a key that isn't compiled.
    std::atomic<int64_t> other_callers_{0}, runs_{0}, fallbacks_{0};
  };

  XlaCompilationCache(int64_t max_entries, int64_t max_bytes)
      : max_entries_(max_entries), max_bytes_(max_bytes) {}

  // Returns the program, or why it failed to compile, or null if the caller is to fall back. `key`
  // identifies the function and the signature. The job runs under no lock, and its result is kept
  // unless it was cancelled or aborted.
  Result Lookup(const std::string& name, const std::shared_ptr<Profile>& profile,
                const std::string& key, CompileMode mode, absl::FunctionRef<Job()> make_job);

  // What Lookup would return at once, if the key's compilation is over.
  std::optional<Result> Find(const std::string& key);

  FunctionStats stats(const Profile& profile);
  int64_t size();
  int64_t bytes();

 private:
  struct Entry {
    std::string key;
    std::shared_ptr<Profile> profile;
    bool in_background = false;
    bool ready = false;
    Result result = nullptr;
    int64_t bytes = 0;
  };
  using Entries = std::list<Entry>;

  static bool TurnsMegamorphic(Profile& profile);
  static bool ShouldCompile(Profile& profile, const std::string& key, CompileMode mode);
  void Finish(Entries::iterator entry, const Result& result);
  void Remove(Entries::iterator entry, Entries& removed);

  const int64_t max_entries_;
  const int64_t max_bytes_;
  std::mutex mutex_;
  std::condition_variable finished_;
  Entries entries_;  // The most recently used first.
  std::unordered_map<std::string_view, Entries::iterator> by_key_;
  int64_t bytes_ = 0;
};

}  // namespace jit

#endif  // HLOX_JIT_XLA_COMPILATION_CACHE_H_
