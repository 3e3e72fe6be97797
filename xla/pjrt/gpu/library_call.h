// How the runtime calls the function that a LibraryCall of xla/backends/gpu/program.py names.

#ifndef HLOX_XLA_PJRT_GPU_LIBRARY_CALL_H_
#define HLOX_XLA_PJRT_GPU_LIBRARY_CALL_H_

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "base/status_macros.h"
#include "xla/kernels/records/gpu.h"
#include "xla/pjrt/common/replica.h"
#include "xla/pjrt/gpu/driver_api.h"

namespace xla::gpu {

struct DeviceSlice {
  CUdeviceptr address;
  int64_t size;

  void* pointer() const { return reinterpret_cast<void*>(address); }
  template <typename T>
  T* At(int64_t index) const {
    return reinterpret_cast<T*>(address + index * sizeof(T));
  }
};

// What the libraries keep for one device. Only one thread at a time calls library functions for a
// device, so it needs no lock. Handles and communicators are destroyed with the client, newest
// first, with the device's context current and its streams idle.
class DeviceResources {
 public:
  ~DeviceResources() {
    while (!owned_.empty()) owned_.pop_back();
  }

  // `make` returns absl::StatusOr<std::unique_ptr<T>>. A failure isn't remembered.
  template <typename T, typename Make>
  absl::StatusOr<T*> GetOrCreate(const std::string& key, Make make) {
    if (const auto found = by_key_.find(key); found != by_key_.end()) {
      return static_cast<T*>(found->second);
    }
    absl::StatusOr<std::unique_ptr<T>> made = make();
    if (!made.ok()) return made.status();
    by_key_[key] = made->get();
    return static_cast<T*>(owned_.emplace_back(*std::move(made)).get());
  }

  // A plan lasts only as long as the programs that use it, so there is no cache to grow.
  using MakePlan = absl::FunctionRef<absl::StatusOr<std::shared_ptr<void>>()>;
  absl::StatusOr<std::shared_ptr<void>> SharePlan(const std::string& key, MakePlan make);

 private:
  std::map<std::string, std::weak_ptr<void>> plans_;
  std::map<std::string, void*> by_key_;
  std::vector<std::shared_ptr<void>> owned_;
};

// Gives several devices of a client one small value, such as NCCL's unique id, in whichever
// processes they are.
class Exchange {
 public:
  virtual ~Exchange() = default;

  // Each of the devices calls this, with the same key and ids. `make` is called once for a key.
  virtual absl::StatusOr<std::string> Share(const std::string& key,
                                            absl::Span<const int> device_ids,
                                            absl::FunctionRef<absl::StatusOr<std::string>()> make,
                                            const std::atomic<int32_t>& cancelled) = 0;
};

struct DeviceState;

struct LibraryCall {
  template <typename Record>
  const Record& As() const {
    return records::As<Record>(settings.data());
  }

  // What `make` gave on the first run of this step, or of another that is just like it.
  template <typename T>
  absl::StatusOr<T*> Plan(DeviceResources::MakePlan make) const {
    if (plan == nullptr) {
      HLOX_ASSIGN_OR_RETURN(plan, resources.SharePlan(PlanKey(), make));
    }
    return static_cast<T*>(plan.get());
  }
  std::string PlanKey() const;

  absl::string_view function;
  // All work goes here, and the device's context is current. It differs between calls.
  CUstream stream;
  absl::Span<const DeviceSlice> buffers;  // The operands' leaves, and then the result's.
  absl::Span<const int64_t> settings;
  absl::string_view opaque;
  Replica& replica;  // It has a rendezvous if the program blocks, and is all in this process.
  absl::Span<const int> device_ids;  // Of all participants. They are unique across processes.
  DeviceResources& resources;
  Exchange& exchange;
  const std::atomic<int32_t>& cancelled;  // A function that waits gives up once it isn't zero.
  DeviceState* device;
  std::shared_ptr<void>& plan;  // The loaded program keeps one for each step.
};

enum class LibraryKind {
  // It only puts work on the stream, the same for the same addresses, so a CUDA graph may record
  // it. Each call is made once outside a graph first, which is when to create handles and plans.
  kCapturable,
  // It returns soon, but must really be called each time.
  kEager,
  // It may wait for the stream, the host or another device. Its program runs on the device's own
  // thread, so each participant of a collective has one.
  kBlocking,
};

struct LibraryFunction {
  absl::Status (*call)(const LibraryCall&);
  LibraryKind kind;
};

// Returns true, so that a static variable can be initialised with it.
bool RegisterLibraryFunction(const std::string& name, LibraryFunction function);
absl::StatusOr<LibraryFunction> FindLibraryFunction(const std::string& name);

}  // namespace xla::gpu

#endif  // HLOX_XLA_PJRT_GPU_LIBRARY_CALL_H_
