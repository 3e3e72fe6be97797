// What one node has seen of its arguments' sizes: which of them vary, and which are hot.

#ifndef HLOX_JIT_SIZE_HISTORY_H_
#define HLOX_JIT_SIZE_HISTORY_H_

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "jit/tf2xla/xla_compiler.h"

namespace jit {

// Which of the sizes that vary a program leaves symbolic.
enum class Generality { kNone, kFirstDimensions, kAll };

// Any thread may use it. A size is a dimension of an array, or an element of a short constant.
class SizeHistory {
 public:
  // `expected` has a mask for each argument, of the dimensions that are to vary from the start.
  SizeHistory(std::vector<uint64_t> expected, int64_t max_hot)
      : expected_(std::move(expected)), max_hot_(max_hot) {}

  // Notes a request's sizes, and marks those that vary as symbolic. Returns whether any is.
  bool Generalize(std::vector<XlaArgument>& arguments, Generality generality);

  // Counts a request. It is true once for a signature that most requests have.
  bool TurnsHot(const std::string& signature);
  // Lets a signature turn hot again.
  void Forget(const std::string& signature);

 private:
  struct Seen {
    std::optional<hlox::Dims> first;
    uint64_t varying = 0;
  };

  const std::vector<uint64_t> expected_;
  const int64_t max_hot_;
  std::mutex mutex_;
  std::vector<Seen> seen_;
  // Signatures go by their hashes. The leader's lead is over all the others together.
  std::vector<size_t> hot_;
  size_t leader_ = 0;
  int lead_ = 0;
  bool has_varied_ = false;
};

}  // namespace jit

#endif  // HLOX_JIT_SIZE_HISTORY_H_
