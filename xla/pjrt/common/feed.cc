#include "xla/pjrt/common/feed.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "xla/kernels/threads.h"

namespace xla {
namespace {

std::string Describe(absl::Span<const ArrayShape> shapes) {
  std::string text;
  for (const ArrayShape& shape : shapes) {
    absl::StrAppend(&text, text.empty() ? "" : ", ", shape.ToString());
  }
  return shapes.size() == 1 ? text : "(" + text + ")";
}

}  // namespace

void Feed::Push(std::vector<HostArray> value) {
  {
    std::lock_guard lock(mutex_);
    values_.push_back(std::move(value));
    ++pushes_;
  }
  FutexWakeAll(pushes_);
}

absl::StatusOr<std::vector<HostArray>> Feed::Pop(absl::Span<const ArrayShape> shapes,
                                                 absl::FunctionRef<bool()> give_up) {
  std::unique_lock lock(mutex_);
  while (values_.empty()) {
    const uint32_t seen = pushes_;
    lock.unlock();
    FutexWait(pushes_, seen, Interruption::kPollPeriod);
    if (give_up()) return absl::CancelledError(absl::StrCat("Stopped waiting for the ", name_));
    lock.lock();
  }
  std::vector<HostArray> value = std::move(values_.front());
  values_.pop_front();
  lock.unlock();

  std::vector<ArrayShape> got;
  for (const HostArray& leaf : value) got.push_back(leaf.shape);
  if (!std::equal(got.begin(), got.end(), shapes.begin(), shapes.end(),
                  std::mem_fn(&ArrayShape::EqualsIgnoringLayout))) {
    return absl::InvalidArgumentError(absl::StrCat("The ", name_,
                                                   " holds a value of another shape: want ",
                                                   Describe(shapes), ", got ", Describe(got)));
  }
  return value;
}

}  // namespace xla
