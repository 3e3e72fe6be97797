#include "xla/pjrt/ffi/call.h"

#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"
#include "xla/pjrt/common/settings.h"
#include "xla/pjrt/ffi/api.h"
#include "xla/pjrt/ffi/registry.h"

namespace xla::ffi {
namespace {

// A length in bytes, and then a list of the words that hold them.
XLA_FFI_ByteSpan ReadBytes(cpu::Settings& settings) {
  const size_t size = settings.Next();
  return {reinterpret_cast<const char*>(settings.List().data()), size};
}

std::string ReadText(cpu::Settings& settings) {
  const XLA_FFI_ByteSpan bytes = ReadBytes(settings);
  return {bytes.ptr, bytes.len};
}

// A count, and then for each attribute its name, its XLA_FFI_AttrType and its value. A number or an
// array is its element type, its length and its bytes. It points into the settings.
class Dictionary {
 public:
  explicit Dictionary(cpu::Settings& settings) {
    for (int64_t count = settings.Next(); count > 0; --count) {
      names_.push_back(Keep(ReadBytes(settings)));
      types_.push_back(static_cast<XLA_FFI_AttrType>(settings.Next()));
      values_.push_back(ReadValue(types_.back(), settings));
    }
    attributes_ = {XLA_FFI_Attrs_STRUCT_SIZE,
                   nullptr,
                   static_cast<int64_t>(names_.size()),
                   types_.data(),
                   names_.data(),
                   values_.data()};
  }

  const XLA_FFI_Attrs& attributes() const { return attributes_; }

 private:
  void* ReadValue(XLA_FFI_AttrType type, cpu::Settings& settings) {
    if (type == XLA_FFI_AttrType_STRING) return Keep(ReadBytes(settings));
    if (type == XLA_FFI_AttrType_DICTIONARY) return &Keep(Dictionary(settings))->attributes_;
    const auto element = static_cast<XLA_FFI_DataType>(settings.Next());
    const size_t size = settings.Next();
    void* const data = const_cast<char*>(ReadBytes(settings).ptr);
    if (type == XLA_FFI_AttrType_SCALAR) return Keep(XLA_FFI_Scalar{element, data});
    return Keep(XLA_FFI_Array{element, size, data});
  }

  template <typename T>
  T* Keep(T value) {
    return static_cast<T*>(kept_.emplace_back(std::make_shared<T>(std::move(value))).get());
  }

  std::vector<XLA_FFI_ByteSpan*> names_;
  std::vector<XLA_FFI_AttrType> types_;
  std::vector<void*> values_;
  std::vector<std::shared_ptr<void>> kept_;
  XLA_FFI_Attrs attributes_;
};

// A count, and then for each array its element type and a list of its dimensions.
std::vector<XLA_FFI_Buffer> ReadArrays(cpu::Settings& settings) {
  std::vector<XLA_FFI_Buffer> arrays(settings.Next());
  for (XLA_FFI_Buffer& array : arrays) {
    array.struct_size = XLA_FFI_Buffer_STRUCT_SIZE;
    array.dtype = static_cast<XLA_FFI_DataType>(settings.Next());
    const absl::Span<const int64_t> dimensions = settings.List();
    array.rank = dimensions.size();
    array.dims = const_cast<int64_t*>(dimensions.data());
  }
  return arrays;
}

}  // namespace

// One call in a program. Its members are read in the order of the settings, which must outlive it.
class Site {
 public:
  explicit Site(cpu::Settings settings)
      : platform_(ReadText(settings)),
        target_(ReadText(settings)),
        operands_(settings.Next()),
        arrays_(ReadArrays(settings)),
        dictionary_(settings) {}

  absl::Status Call(void* const* buffers, const Platform& platform) {
    State prepared, initialized;
    XLA_FFI_InvokeContext context{platform, {&instance_, &prepared, &initialized}};
    absl::Status status = Instantiate(context);
    for (const auto stage : {XLA_FFI_ExecutionStage_PREPARE, XLA_FFI_ExecutionStage_INITIALIZE,
                             XLA_FFI_ExecutionStage_EXECUTE}) {
      if (status.ok()) status = RunStage(stage, buffers, context);
    }
    if (status.ok()) return status;
    return absl::Status(status.code(), absl::StrCat(target_, ": ", status.message()));
  }

 private:
  // It is tried again after a failure.
  absl::Status Instantiate(XLA_FFI_InvokeContext& context) {
    std::lock_guard lock(mutex_);
    if (is_instantiated_) return absl::OkStatus();
    const std::optional<Handlers> found = FindHandlers(platform_, target_);
    if (!found) {
      return absl::NotFoundError("no FFI handler is registered for it on the platform " +
                                 platform_);
    }
    handlers_ = *found;
    instance_ = {};
    const absl::Status status = RunStage(XLA_FFI_ExecutionStage_INSTANTIATE, nullptr, context);
    is_instantiated_ = status.ok();
    return status;
  }

  absl::Status RunStage(XLA_FFI_ExecutionStage stage, void* const* buffers,
                        XLA_FFI_InvokeContext& context) const {
    if (handlers_[stage] == nullptr) return absl::OkStatus();
    absl::InlinedVector<XLA_FFI_Buffer, 8> arrays(arrays_.begin(), arrays_.end());
    absl::InlinedVector<void*, 8> pointers;
    for (XLA_FFI_Buffer& array : arrays) {
      if (buffers != nullptr) array.data = buffers[pointers.size()];
      pointers.push_back(&array);
    }
    const int64_t results = arrays.size() - operands_;
    absl::InlinedVector<XLA_FFI_ArgType, 8> operand_types(operands_, XLA_FFI_ArgType_BUFFER);
    absl::InlinedVector<XLA_FFI_RetType, 8> result_types(results, XLA_FFI_RetType_BUFFER);
    const XLA_FFI_Args args{XLA_FFI_Args_STRUCT_SIZE, nullptr, operands_, operand_types.data(),
                            pointers.data()};
    const XLA_FFI_Rets rets{XLA_FFI_Rets_STRUCT_SIZE, nullptr, results, result_types.data(),
                            pointers.data() + operands_};
    return Invoke(handlers_[stage], {XLA_FFI_CallFrame_STRUCT_SIZE, nullptr, Api(), &context, stage,
                                     args, rets, dictionary_.attributes()});
  }

  const std::string platform_;
  const std::string target_;
  const int64_t operands_;
  const std::vector<XLA_FFI_Buffer> arrays_;
  const Dictionary dictionary_;

  std::mutex mutex_;
  bool is_instantiated_ = false;
  Handlers handlers_{};
  State instance_;
};

absl::Status Call(const int64_t* settings, void* const* buffers, const Platform& platform) {
  Sites& sites = *platform.replica.ffi.sites;
  cpu::Settings reader(settings);
  std::unique_lock lock(sites.mutex);
  std::shared_ptr<Site>& site = sites.by_digest[reader.Next()];
  if (site == nullptr) site = std::make_shared<Site>(reader);
  lock.unlock();
  return site->Call(buffers, platform);
}

}  // namespace xla::ffi
