// The runtime's interface, which each platform implements. Any thread may call any method. A client
// must outlive its buffers and executables. An Interruption may always be null.

#ifndef HLOX_XLA_PJRT_PJRT_CLIENT_H_
#define HLOX_XLA_PJRT_PJRT_CLIENT_H_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "xla/pjrt/executable_run_options.h"
#include "xla/pjrt/pjrt_executable.h"
#include "xla/service/array_shape.h"
#include "xla/service/compiler.h"

namespace xla {

class PjRtClient;

// An array in the host's memory, row-major.
struct HostArray {
  ArrayShape shape;
  std::string bytes;
};

class PjRtDevice {
 public:
  virtual ~PjRtDevice() = default;

  virtual PjRtClient* client() const = 0;
  virtual int id() const = 0;
  virtual std::string device_kind() const = 0;
  // The process that has it. Only that one can give it buffers and feed it.
  virtual int host_id() const { return 0; }
  bool is_local() const;

  // A value is the list of its array leaves.
  virtual absl::Status TransferToInfeed(std::vector<HostArray> value) = 0;
  virtual absl::StatusOr<std::vector<HostArray>> TransferFromOutfeed(
      absl::Span<const ArrayShape> shapes, Interruption* interruption) = 0;
};

// An immutable array on a device. It may not have been computed yet.
class PjRtBuffer {
 public:
  virtual ~PjRtBuffer() = default;

  virtual const ArrayShape& shape() const = 0;
  virtual PjRtDevice* device() const = 0;

  // The memory is freed once no run or external reference uses it.
  virtual void Delete() = 0;
  virtual bool IsDeleted() const = 0;

  // Whether BlockHostUntilReady would return at once.
  virtual bool IsReady() const = 0;
  // Returns the error of the run that computes the buffer, if it fails.
  virtual absl::Status BlockHostUntilReady(Interruption* interruption) = 0;
  // Passes that status to `callback`, now or on another thread. It must not wait for the device.
  virtual void OnReady(std::function<void(absl::Status)> callback) = 0;
  // Says that the caller wants such a callback soon. If it `may_block` for it, a brief run that has
  // not started is done on this thread, and a wait that could never end is an error.
  virtual absl::Status PrepareToWait(bool may_block) { return absl::OkStatus(); }

  // Waits for the contents, which stay valid and unchanged for as long as the pointer is held.
  virtual absl::StatusOr<std::shared_ptr<void>> AcquireExternalReference(
      Interruption* interruption) = 0;
  // Gives such a pointer at once. The contents are there when the buffer is ready.
  virtual absl::StatusOr<std::shared_ptr<void>> AcquireEarlyReference() {
    return AcquireExternalReference(nullptr);
  }
  // Passes such a pointer to `callback`, as OnReady passes the status.
  virtual void OnContents(std::function<void(absl::StatusOr<std::shared_ptr<void>>)> callback) {
    callback(AcquireExternalReference(nullptr));
  }
  // For a buffer that shares the host's memory: the host has promised never to write there.
  virtual void NoteMemoryIsConstant() {}
  // Like AcquireExternalReference, but it also waits for the runs that read the buffer, and deletes
  // it.
  virtual absl::StatusOr<std::shared_ptr<void>> ReleaseOwnership(Interruption* interruption) = 0;

  // The device may be another client's. The copy may be made after this returns.
  virtual absl::StatusOr<std::unique_ptr<PjRtBuffer>> CopyToDevice(PjRtDevice* device,
                                                                   Interruption* interruption) = 0;
};

using PjRtBuffers = std::vector<std::unique_ptr<PjRtBuffer>>;

// A program that is ready to run on some of a client's devices. Arguments and outputs are the
// leaves of its parameters and result. An argument that an output aliases is deleted by the call.
class PjRtLoadedExecutable : public PjRtExecutable {
 public:
  // At replica * num_partitions() + partition.
  virtual absl::Span<PjRtDevice* const> devices() const = 0;
  // The places in devices() of this process's.
  std::vector<int> local_participants() const;

  // Both may return before the run ends. The first is for a program with one device in this
  // process, and the second is indexed as local_participants() is.
  virtual absl::StatusOr<PjRtBuffers> Execute(absl::Span<PjRtBuffer* const> arguments,
                                              const ExecutableRunOptions& options) = 0;
  virtual absl::StatusOr<std::vector<PjRtBuffers>> ExecuteOnLocalDevices(
      absl::Span<const std::vector<PjRtBuffer*>> arguments,
      const ExecutableRunOptions& options) = 0;
};

class PjRtClient {
 public:
  virtual ~PjRtClient() = default;

  virtual const std::string& platform_name() const = 0;
  // Those of all processes.
  virtual absl::Span<PjRtDevice* const> devices() const = 0;
  std::vector<PjRtDevice*> local_devices() const;
  virtual int host_id() const { return 0; }

  // Makes a row-major buffer from host memory, in which elements are `byte_strides` apart.
  // If `owner` isn't null, the buffer may keep it and use that memory, which must then not change.
  virtual absl::StatusOr<std::unique_ptr<PjRtBuffer>> BufferFromHostBuffer(
      const void* data, PrimitiveType type, const Dimensions& dimensions,
      const Dimensions& byte_strides, std::shared_ptr<void> owner, PjRtDevice* device) = 0;

  // The same for memory that is already in the layout of `shape`, which the buffer keeps.
  virtual absl::StatusOr<std::unique_ptr<PjRtBuffer>> BufferInLayout(const void* data,
                                                                     const ArrayShape& shape,
                                                                     std::shared_ptr<void> owner,
                                                                     PjRtDevice* device);

  virtual absl::StatusOr<std::unique_ptr<PjRtLoadedExecutable>> Load(
      std::shared_ptr<Executable> executable) = 0;

  // By default, these go through the Compiler that is registered for the platform.
  virtual absl::StatusOr<std::unique_ptr<PjRtLoadedExecutable>> Compile(
      const HloModule& module, const CompileOptions& options);
  virtual absl::StatusOr<std::unique_ptr<PjRtLoadedExecutable>> DeserializeExecutable(
      absl::string_view stored);

  // The devices that `options` asks for, at replica * num_partitions + partition. If it names none,
  // a program that would fit in any process stays in this one.
  absl::StatusOr<std::vector<PjRtDevice*>> AssignDevices(const CompileOptions& options) const;
};

}  // namespace xla

#endif  // HLOX_XLA_PJRT_PJRT_CLIENT_H_
