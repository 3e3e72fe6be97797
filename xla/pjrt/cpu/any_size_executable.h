#ifndef HLOX_XLA_PJRT_CPU_ANY_SIZE_EXECUTABLE_H_
#define HLOX_XLA_PJRT_CPU_ANY_SIZE_EXECUTABLE_H_

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "xla/pjrt/common/compiled_executable.h"

namespace xla::cpu {

// Has symbolic sizes. It reads them off each run's arguments, and hands the run to the ordinary
// executable for those sizes.
class AnySizeExecutable final : public CompiledExecutable {
 public:
  using Loaded = absl::StatusOr<std::shared_ptr<PjRtLoadedExecutable>>;
  using Load = std::function<Loaded(std::shared_ptr<Executable>)>;

  AnySizeExecutable(std::shared_ptr<Executable> executable, std::vector<PjRtDevice*> devices,
                    Load load);

  absl::StatusOr<PjRtBuffers> Execute(Arguments arguments,
                                      const ExecutableRunOptions& options) override;

 private:
  absl::Status Start(absl::Span<const Arguments> arguments, const ExecutableRunOptions& options,
                     PjRtBuffers* outputs) override;
  absl::StatusOr<Dimensions> SizesOf(Arguments arguments) const;
  Loaded For(Arguments arguments);

  const std::shared_ptr<Executable> general_;
  const Load load_;
  std::mutex mutex_;
  std::map<Dimensions, std::shared_ptr<PjRtLoadedExecutable>> recent_;
};

}  // namespace xla::cpu

#endif  // HLOX_XLA_PJRT_CPU_ANY_SIZE_EXECUTABLE_H_
