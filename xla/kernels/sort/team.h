// The threads that one piece of work may use.

#ifndef HLOX_XLA_KERNELS_SORT_TEAM_H_
#define HLOX_XLA_KERNELS_SORT_TEAM_H_

#include <algorithm>
#include <cstdint>

#include "xla/kernels/abi.h"

namespace xla::sort {

class Team {
 public:
  static constexpr int kMostShares = 256;

  Team() = default;  // The calling thread alone.
  explicit Team(RunContext* context) : context_(context), size_(ThreadCount(context)) {}

  int size() const { return size_; }

  // How many shares to make of the work on `elements` elements.
  int Shares(int64_t elements) const {
    constexpr int64_t kLeastShare = 2048;
    if (size_ == 1) return 1;
    return std::clamp<int64_t>(elements / kLeastShare, 1, std::min(4 * size_, kMostShares));
  }

  // Calls `task(i)` for each i in [0, count).
  template <typename Task>
  void ForEach(int64_t count, Task task) const {
    const auto run = [&task](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) task(i);
    };
    if (size_ == 1 || count == 1) return run(0, count);
    ParallelFor(context_, count, run);
  }

  // Calls `task(share, begin, end)` on `shares` even ranges that cover [0, count).
  template <typename Task>
  void Split(int64_t count, int shares, const Task& task) const {
    if (shares == 1) return task(0, 0, count);
    ForEach(shares, [&](int64_t i) { task(i, i * count / shares, (i + 1) * count / shares); });
  }

 private:
  RunContext* context_ = nullptr;
  int size_ = 1;
};

}  // namespace xla::sort

#endif  // HLOX_XLA_KERNELS_SORT_TEAM_H_
