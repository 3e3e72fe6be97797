#include "xla/pjrt/cpu/any_size_executable.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "xla/service/sized_executable.h"

namespace xla::cpu {
namespace {

constexpr size_t kMostRecent = 256;

}  // namespace

AnySizeExecutable::AnySizeExecutable(std::shared_ptr<Executable> executable,
                                     std::vector<PjRtDevice*> devices, Load load)
    : CompiledExecutable(*executable, std::move(devices)),
      general_(std::move(executable)),
      load_(std::move(load)) {}

// Whether all the other dimensions fit is for the ordinary executable to check.
absl::StatusOr<Dimensions> AnySizeExecutable::SizesOf(Arguments arguments) const {
  HLOX_RETURN_IF_ERROR(CheckArgumentCount(arguments.size()));
  Dimensions values;
  for (const SymbolicSizes::Symbol& symbol : info().sizes->symbols) {
    const ArrayShape& given = arguments[symbol.parameter]->shape();
    const size_t rank = info().parameters[symbol.parameter].dimensions.size();
    if (given.dimensions.size() != rank) {
      return absl::InvalidArgumentError(absl::StrCat("Parameter ", symbol.parameter, " of ", name(),
                                                     " has rank ", rank, ", but got ",
                                                     given.ToString()));
    }
    values.push_back((given.dimensions[symbol.axis] - symbol.offset) / symbol.scale);
  }
  return values;
}

AnySizeExecutable::Loaded AnySizeExecutable::For(Arguments arguments) {
  HLOX_ASSIGN_OR_RETURN(const Dimensions values, SizesOf(arguments));
  {
    std::lock_guard lock(mutex_);
    if (const auto found = recent_.find(values); found != recent_.end()) return found->second;
  }
  HLOX_ASSIGN_OR_RETURN(auto sized, WithSizes(general_, values));
  HLOX_ASSIGN_OR_RETURN(auto loaded, load_(std::move(sized)));
  decltype(recent_) dropped;
  std::lock_guard lock(mutex_);
  if (recent_.size() >= kMostRecent) dropped.swap(recent_);
  recent_.emplace(values, loaded);
  return loaded;
}

absl::StatusOr<PjRtBuffers> AnySizeExecutable::Execute(Arguments arguments,
                                                       const ExecutableRunOptions& options) {
  HLOX_ASSIGN_OR_RETURN(const auto sized, For(arguments));
  return sized->Execute(arguments, options);
}

absl::Status AnySizeExecutable::Start(absl::Span<const Arguments> arguments,
                                      const ExecutableRunOptions& options, PjRtBuffers* outputs) {
  if (arguments.empty()) return absl::OkStatus();
  HLOX_ASSIGN_OR_RETURN(const auto sized, For(arguments[0]));
  std::vector<std::vector<PjRtBuffer*>> lists;
  for (Arguments list : arguments) lists.emplace_back(list.begin(), list.end());
  HLOX_ASSIGN_OR_RETURN(auto results, sized->ExecuteOnLocalDevices(lists, options));
  std::move(results.begin(), results.end(), outputs);
  return absl::OkStatus();
}

}  // namespace xla::cpu
