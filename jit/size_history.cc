#include "jit/size_history.h"

#include "absl/algorithm/container.h"

namespace jit {
namespace {

// A compilation slows the requests beside it, and gains little where sizes vary.
constexpr int kHotLeadAlone = 16;
constexpr int kHotLeadAmongOthers = 512;

}  // namespace

bool SizeHistory::Generalize(std::vector<XlaArgument>& arguments, Generality generality) {
  std::lock_guard lock(mutex_);
  seen_.resize(arguments.size());
  bool any = false;
  for (size_t i = 0; i < arguments.size(); ++i) {
    XlaArgument& argument = arguments[i];
    const hlox::Dims sizes = argument.Sizes();
    const bool is_constant = argument.kind == XlaKind::kConstant;
    auto& [first, varying] = seen_[i];
    if (!first) {
      first = sizes;
      varying = i < expected_.size() && !is_constant ? expected_[i] : 0;
    }
    argument.symbolic = 0;
    for (size_t j = 0; j < sizes.size(); ++j) {
      const uint64_t bit = uint64_t{1} << j;
      if (sizes.size() != first->size() || sizes[j] != (*first)[j]) varying |= bit;
      const bool is_allowed =
          generality == Generality::kAll || (generality == Generality::kFirstDimensions && j == 0);
      if (is_allowed && sizes[j] > 0 && sizes[j] <= INT32_MAX) argument.symbolic |= varying & bit;
    }
    any |= argument.symbolic != 0;
  }
  return any;
}

bool SizeHistory::TurnsHot(const std::string& signature) {
  const size_t hash = std::hash<std::string>()(signature);
  std::lock_guard lock(mutex_);
  if (static_cast<int64_t>(hot_.size()) >= max_hot_ || absl::c_linear_search(hot_, hash)) {
    return false;
  }
  if (lead_ == 0) leader_ = hash;
  has_varied_ |= hash != leader_;
  lead_ += hash == leader_ ? 1 : -1;
  if (lead_ < (has_varied_ || !hot_.empty() ? kHotLeadAmongOthers : kHotLeadAlone)) return false;
  lead_ = 0;
  hot_.push_back(hash);
  return true;
}

void SizeHistory::Forget(const std::string& signature) {
  const size_t hash = std::hash<std::string>()(signature);
  std::lock_guard lock(mutex_);
  hot_.erase(std::remove(hot_.begin(), hot_.end(), hash), hot_.end());
}

}  // namespace jit
