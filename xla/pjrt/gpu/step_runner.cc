#include "xla/pjrt/gpu/step_runner.h"

#include <cstring>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"
#include "xla/pjrt/gpu/driver.h"
#include "xla/pjrt/gpu/kernel_timer.h"

namespace xla::gpu {
namespace {

// A counted loop stays between one and two of these ahead of the device, so it can be cancelled.
constexpr int64_t kTurnsAhead = 64;

class Runner {
 public:
  Runner(LoadedProgram& program, Replica& replica, absl::Span<const CUdeviceptr> addresses,
         const std::atomic<int32_t>& cancelled)
      : program_(program),
        replica_(replica),
        device_(*program.device),
        card_(device_.card),
        addresses_(addresses),
        cancelled_(cancelled) {}

  absl::Status Run(const Steps& steps, CUstream stream) {
    for (const Step& step : steps) HLOX_RETURN_IF_ERROR(Run(step, stream));
    return absl::OkStatus();
  }

 private:
  CUdeviceptr Address(const Slice& slice) const { return addresses_[slice.buffer] + slice.offset; }
  bool IsRecording(CUstream stream) const { return stream != card_.compute; }

  absl::Status Run(const Step& step, CUstream stream) {
    if (step.kind == Step::kGraph) return RunGraph(step, stream);
    if (step.kind == Step::kConditional) return RunBranch(step);
    if (step.kind == Step::kWhile) {
      return step.settings.empty() ? RunLoop(step) : RunCountedLoop(step, stream);
    }
    const auto issue = [&] { return Issue(step, stream); };
    const absl::Status status =
        timer_ ? timer_->Time(card_, program_.shared, step, issue) : issue();
    if (status.ok() || absl::IsCancelled(status)) return status;
    return absl::Status(status.code(), absl::StrCat(step.name, ": ", status.message()));
  }

  absl::Status Issue(const Step& step, CUstream stream) {
    if (step.kind == Step::kLaunch) return Launch(step, stream);
    if (step.kind == Step::kLibraryCall) return Call(step, stream);
    const CUdeviceptr source = Address(step.slices.front()), target = Address(step.slices.back());
    const int64_t size = step.slices[0].size;
    if (size == 0 || (step.kind == Step::kCopy && source == target)) return absl::OkStatus();
    return step.kind == Step::kCopy
               ? HLOX_CUDA(MemcpyDtoDAsync, target, source, size, stream)
               : HLOX_CUDA(MemsetD8Async, target, step.fill_byte(), size, stream);
  }

  absl::Status Launch(const Step& step, CUstream stream) {
    absl::InlinedVector<CUdeviceptr, 32> values;
    absl::InlinedVector<void*, 32> parameters;
    for (const Slice& slice : step.slices) values.push_back(Address(slice));
    for (CUdeviceptr& value : values) parameters.push_back(&value);
    const auto& [grid, block] = step.launch();
    return HLOX_CUDA(LaunchKernel, program_.kernels[step.index], grid[0], grid[1], grid[2],
                     block[0], block[1], block[2], 0, stream, parameters.data(), nullptr);
  }

  absl::Status Call(const Step& step, CUstream stream) {
    absl::InlinedVector<DeviceSlice, 8> buffers;
    for (const Slice& slice : step.slices) buffers.push_back({Address(slice), slice.size});
    return step.function.call({step.symbol, stream, buffers, step.settings, step.opaque, replica_,
                               program_.shared->device_ids, *device_.resources, *device_.exchange,
                               cancelled_, &device_, program_.plans[step.index]});
  }

  absl::Status RunGraph(const Step& step, CUstream stream) {
    const auto issue = [&](CUstream target) { return Run(step.bodies[0], target); };
    if (device_.graph_stream == nullptr || timer_ || IsRecording(stream)) return issue(stream);
    absl::InlinedVector<CUdeviceptr, 32> used;
    for (int buffer : step.buffers) used.push_back(addresses_[buffer]);
    return program_.graphs[step.index].Run(used, stream, device_.graph_stream, issue);
  }

  absl::Status CheckNotCancelled() const {
    return cancelled_ == 0 ? absl::OkStatus() : absl::CancelledError();
  }

  // Waits for a pred or an s32.
  absl::StatusOr<int32_t> Read(const Slice& slice) {
    HLOX_RETURN_IF_ERROR(CheckNotCancelled());
    void* const scalar = device_.scalar.get();
    HLOX_RETURN_IF_ERROR(
        HLOX_CUDA(MemcpyDtoHAsync, scalar, Address(slice), slice.size, card_.compute));
    HLOX_ASSIGN_OR_RETURN(const auto copied, card_.events.Record(card_.compute));
    HLOX_RETURN_IF_ERROR(copied->Await(cancelled_));
    int32_t value = 0;
    std::memcpy(&value, scalar, slice.size);
    return value;
  }

  absl::Status RunBranch(const Step& step) {
    HLOX_ASSIGN_OR_RETURN(const int32_t value, Read(step.slices[0]));
    const size_t index = step.slices[0].size == 1 ? value == 0 : static_cast<uint32_t>(value);
    return Run(step.bodies[std::min(index, step.bodies.size() - 1)], card_.compute);
  }

  absl::Status RunLoop(const Step& step) {
    while (true) {
      HLOX_RETURN_IF_ERROR(Run(step.bodies[0], card_.compute));
      HLOX_ASSIGN_OR_RETURN(const int32_t goes_on, Read(step.slices[0]));
      if (goes_on == 0) return absl::OkStatus();
      HLOX_RETURN_IF_ERROR(Run(step.bodies[1], card_.compute));
    }
  }

  absl::Status RunCountedLoop(const Step& step, CUstream stream) {
    std::shared_ptr<Event> earlier;
    for (int64_t turn = 0; turn < step.trips() && !step.bodies[1].empty(); ++turn) {
      if (!IsRecording(stream)) HLOX_RETURN_IF_ERROR(CheckNotCancelled());
      // A short loop may be on a caller's thread, which must not wait.
      if (step.trips() > kMostGraphNodes && turn % kTurnsAhead == 0) {
        if (earlier != nullptr) HLOX_RETURN_IF_ERROR(earlier->Await(cancelled_));
        HLOX_ASSIGN_OR_RETURN(earlier, card_.events.Record(stream));
      }
      HLOX_RETURN_IF_ERROR(Run(step.bodies[1], stream));
    }
    return absl::OkStatus();
  }

  LoadedProgram& program_;
  Replica& replica_;
  DeviceState& device_;
  Card& card_;
  const absl::Span<const CUdeviceptr> addresses_;
  const std::atomic<int32_t>& cancelled_;
  const std::shared_ptr<KernelTimer> timer_ = KernelTimer::Active();
};

}  // namespace

absl::Status RunSteps(LoadedProgram& program, Replica& replica,
                      absl::Span<const CUdeviceptr> addresses,
                      const std::atomic<int32_t>& cancelled) {
  return Runner(program, replica, addresses, cancelled)
      .Run(program.shared->program.steps, program.device->card.compute);
}

}  // namespace xla::gpu
