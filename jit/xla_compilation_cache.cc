#include "jit/xla_compilation_cache.h"

#include "jit/kernels/background_compiler.h"
#include "jit/xla_activity_listener.h"

namespace jit {
namespace {

constexpr int kMegamorphicCompiles = 10;
constexpr int kCompilesOfACaller = 3;  // Its first sizes, any sizes, and its hot sizes.
constexpr int kRunsToRepayACompile = 50;
constexpr int kHotRequests = 3;
constexpr size_t kMaxCountedSignatures = 4096;

// Halves the counts until there is room, which forgets rare signatures and keeps frequent ones.
void MakeRoom(std::unordered_map<size_t, int>& requests) {
  if (requests.size() < kMaxCountedSignatures) return;
  while (requests.size() > kMaxCountedSignatures / 2) {
    for (auto it = requests.begin(); it != requests.end();) {
      it = (it->second /= 2) == 0 ? requests.erase(it) : std::next(it);
    }
  }
}

}  // namespace

bool XlaCompilationCache::TurnsMegamorphic(Profile& profile) {
  FunctionStats& stats = profile.stats_;
  return stats.compiles > kMegamorphicCompiles + kCompilesOfACaller * profile.other_callers_ &&
         profile.runs_ < kRunsToRepayACompile * stats.compiles &&
         !std::exchange(stats.megamorphic, true);
}

bool XlaCompilationCache::ShouldCompile(Profile& profile, const std::string& key,
                                        CompileMode mode) {
  if (mode == CompileMode::kNever) return false;
  if (!profile.stats_.megamorphic && mode != CompileMode::kWhenHot) return true;
  const int needed = profile.stats_.megamorphic ? kRunsToRepayACompile : kHotRequests;
  MakeRoom(profile.requests_);
  const size_t hash = std::hash<std::string>()(key);
  if (++profile.requests_[hash] < needed) return false;
  profile.requests_.erase(hash);
  return true;
}

XlaCompilationCache::Result XlaCompilationCache::Lookup(const std::string& name,
                                                        const std::shared_ptr<Profile>& profile,
                                                        const std::string& key, CompileMode mode,
                                                        absl::FunctionRef<Job()> make_job) {
  std::unique_lock lock(mutex_);
  for (auto found = by_key_.find(key); found != by_key_.end(); found = by_key_.find(key)) {
    const Entries::iterator entry = found->second;
    if (entry->ready || (entry->in_background && mode != CompileMode::kStrict)) {
      entries_.splice(entries_.begin(), entries_, entry);
      return entry->result;
    }
    finished_.wait(lock);
  }

  const bool at_once = mode == CompileMode::kStrict || mode == CompileMode::kEager;
  const bool turned_megamorphic = !at_once && TurnsMegamorphic(*profile);
  if (!at_once && !ShouldCompile(*profile, key, mode)) {
    if (turned_megamorphic) {
      lock.unlock();
      BroadcastXlaActivity(
          XlaOptimizationRemark{XlaOptimizationRemark::kMegamorphicFunction, name});
    }
    return nullptr;
  }

  ++profile->stats_.compiles;
  const Entries::iterator entry =
      entries_.insert(entries_.begin(), {key, profile, mode == CompileMode::kAsync});
  by_key_.emplace(entry->key, entry);
  lock.unlock();

  const Job job = make_job();
  if (mode == CompileMode::kAsync) {
    if (!CompileInBackground(
            [self = shared_from_this(), entry, job] { self->Finish(entry, job()); })) {
      Finish(entry, absl::CancelledError());
    }
    return nullptr;
  }
  Result result = job();
  Finish(entry, result);
  return result;
}

std::optional<XlaCompilationCache::Result> XlaCompilationCache::Find(const std::string& key) {
  std::lock_guard lock(mutex_);
  const auto found = by_key_.find(key);
  if (found == by_key_.end() || !found->second->ready) return std::nullopt;
  entries_.splice(entries_.begin(), entries_, found->second);
  return found->second->result;
}

void XlaCompilationCache::Finish(Entries::iterator entry, const Result& result) {
  Entries removed;  // Destroyed outside the lock.
  std::lock_guard lock(mutex_);
  finished_.notify_all();
  if (absl::IsCancelled(result.status()) || absl::IsAborted(result.status())) {
    --entry->profile->stats_.compiles;
    return Remove(entry, removed);
  }
  entry->ready = true;
  entry->result = result;
  entry->bytes = entry->key.size();
  if (result.ok() && (*result)->executable != nullptr) {
    entry->bytes += (*result)->executable->SizeOfGeneratedCodeInBytes();
  }
  bytes_ += entry->bytes;

  for (auto kept = entries_.end(); kept != entries_.begin();) {
    if (static_cast<int64_t>(entries_.size()) <= max_entries_ && bytes_ <= max_bytes_) break;
    const Entries::iterator oldest = std::prev(kept);
    if (oldest->ready && oldest != entry) {
      ++oldest->profile->stats_.evictions;
      Remove(oldest, removed);
    } else {
      kept = oldest;
    }
  }
}

void XlaCompilationCache::Remove(Entries::iterator entry, Entries& removed) {
  bytes_ -= entry->bytes;
  by_key_.erase(entry->key);
  removed.splice(removed.end(), entries_, entry);
}

FunctionStats XlaCompilationCache::stats(const Profile& profile) {
  std::lock_guard lock(mutex_);
  FunctionStats stats = profile.stats_;
  stats.runs = profile.runs_;
  stats.fallbacks = profile.fallbacks_;
  return stats;
}

int64_t XlaCompilationCache::size() {
  std::lock_guard lock(mutex_);
  return entries_.size();
}

int64_t XlaCompilationCache::bytes() {
  std::lock_guard lock(mutex_);
  return bytes_;
}

}  // namespace jit
