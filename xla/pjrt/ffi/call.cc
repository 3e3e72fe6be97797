#include "xla/pjrt/ffi/call.h"

#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"
#include "xla/kernels/records/host_calls.h"
#include "xla/pjrt/ffi/api.h"
#include "xla/pjrt/ffi/registry.h"

const int64_t* xla::records::End(const Attribute& attribute) {
  if (attribute.kind() == AttributeKind::kString) return End(attribute.value<Bytes>());
  if (attribute.kind() == AttributeKind::kDictionary) return End(attribute.value<Dictionary>());
  return End(attribute.value<Numbers>());
}

namespace xla::ffi {
namespace {

XLA_FFI_ByteSpan ReadBytes(const records::Bytes& bytes) {
  return {reinterpret_cast<const char*>(bytes.words().data()), static_cast<size_t>(bytes.size)};
}

std::string ReadText(const records::Bytes& bytes) {
  return std::string(ReadBytes(bytes).ptr, bytes.size);
}

// Attributes as a handler takes them. It points into the settings.
class Dictionary {
 public:
  explicit Dictionary(const records::Dictionary& record) {
    for (const records::Attribute& attribute : record.attributes()) {
      names_.push_back(Keep(ReadBytes(attribute.name())));
      types_.push_back(static_cast<XLA_FFI_AttrType>(attribute.kind()));
      values_.push_back(ReadValue(types_.back(), attribute));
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
  void* ReadValue(XLA_FFI_AttrType type, const records::Attribute& attribute) {
    if (type == XLA_FFI_AttrType_STRING) return Keep(ReadBytes(attribute.value<records::Bytes>()));
    if (type == XLA_FFI_AttrType_DICTIONARY) {
      return &Keep(Dictionary(attribute.value<records::Dictionary>()))->attributes_;
    }
    const auto& numbers = attribute.value<records::Numbers>();
    const auto element = static_cast<XLA_FFI_DataType>(numbers.type);
    const size_t size = numbers.size;
    void* const data = const_cast<char*>(ReadBytes(numbers.data()).ptr);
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

std::vector<XLA_FFI_Buffer> ReadArrays(records::List<records::Array> list) {
  std::vector<XLA_FFI_Buffer> arrays;
  for (const records::Array& record : list) {
    XLA_FFI_Buffer& array = arrays.emplace_back();
    array.struct_size = XLA_FFI_Buffer_STRUCT_SIZE;
    array.dtype = static_cast<XLA_FFI_DataType>(record.type);
    array.rank = record.dims().size();
    array.dims = const_cast<int64_t*>(record.dims().data());
  }
  return arrays;
}

}  // namespace

// One call in a program. The settings must outlive it.
class Site {
 public:
  explicit Site(const records::FfiSite& record)
      : platform_(ReadText(record.platform())),
        target_(ReadText(record.target())),
        operands_(record.operands()),
        arrays_(ReadArrays(record.arrays())),
        dictionary_(record.dictionary()) {}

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
  const auto& call = records::As<records::FfiCall>(settings);
  std::unique_lock lock(sites.mutex);
  std::shared_ptr<Site>& site = sites.by_digest[call.digest];
  if (site == nullptr) site = std::make_shared<Site>(call.site());
  lock.unlock();
  return site->Call(buffers, platform);
}

}  // namespace xla::ffi
