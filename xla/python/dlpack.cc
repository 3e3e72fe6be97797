#include "xla/python/dlpack.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "xla/pjrt/common/strided_copy.h"
#include "xla/python/gil.h"
#include "xla/python/interruption.h"

namespace xla::python {
namespace {

// The structures of the DLPack standard.

constexpr int32_t kCpu = 1, kCuda = 2;
constexpr uint64_t kReadOnly = 1;

struct Tensor {
  void* data;
  int32_t device_type, device_id;
  int32_t rank;
  uint8_t type_code, bits;
  uint16_t lanes;
  int64_t* shape;
  int64_t* strides;  // In elements. Null for row-major.
  uint64_t byte_offset;
};

struct Managed {
  static constexpr char kName[] = "dltensor", kUsedName[] = "used_dltensor";
  Tensor tensor;
  void* context;
  void (*deleter)(Managed*);
};

struct Versioned {
  static constexpr char kName[] = "dltensor_versioned", kUsedName[] = "used_dltensor_versioned";
  uint32_t major = 1, minor = 0;
  void* context;
  void (*deleter)(Versioned*);
  uint64_t flags;
  Tensor tensor;
};

struct TypeCode {
  PrimitiveType type;
  uint8_t code;
};

constexpr TypeCode kTypeCodes[] = {
    {S8, 0},      {S16, 0},         {S32, 0},           {S64, 0},       {U8, 1},
    {U16, 1},     {U32, 1},         {U64, 1},           {F16, 2},       {F32, 2},
    {F64, 2},     {BF16, 4},        {C64, 5},           {C128, 5},      {PRED, 6},
    {F8E3M4, 7},  {F8E4M3, 8},      {F8E4M3B11FNUZ, 9}, {F8E4M3FN, 10}, {F8E4M3FNUZ, 11},
    {F8E5M2, 12}, {F8E5M2FNUZ, 13}, {F8E8M0FNU, 14}};

struct Exported {
  std::shared_ptr<void> contents;
  Dimensions shape, strides;
};

template <typename Header>
PyObject* MakeCapsule(Header header, const Tensor& tensor, std::unique_ptr<Exported> exported) {
  header.tensor = tensor;
  header.context = exported.release();
  header.deleter = [](Header* self) {
    delete static_cast<Exported*>(self->context);
    delete self;
  };
  return PyCapsule_New(new Header(header), Header::kName, [](PyObject* capsule) {
    if (!PyCapsule_IsValid(capsule, Header::kName)) return;  // Its consumer calls the deleter.
    auto* self = static_cast<Header*>(PyCapsule_GetPointer(capsule, Header::kName));
    self->deleter(self);
  });
}

absl::StatusOr<PrimitiveType> TypeOf(const Tensor& tensor) {
  for (const auto [type, code] : kTypeCodes) {
    if (code == tensor.type_code && ByteWidth(type) * 8 == tensor.bits && tensor.lanes == 1) {
      return type;
    }
  }
  return absl::UnimplementedError(absl::StrCat("No element type matches DLPack's type code ",
                                               +tensor.type_code, " with ", +tensor.bits,
                                               " bits and ", tensor.lanes, " lanes"));
}

// Null for a tensor in the host's memory.
absl::StatusOr<gpu::Device*> GpuOf(const Tensor& tensor, const PjRtClient& client) {
  if (tensor.device_type == kCpu) return nullptr;
  for (PjRtDevice* device : client.local_devices()) {
    gpu::Device* card = gpu::AsGpu(device);
    if (card && tensor.device_type == kCuda && tensor.device_id == card->ordinal()) return card;
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "The DLPack tensor is on a device of type ", tensor.device_type, " and number ",
      tensor.device_id, ", not the CPU or a device of the ", client.platform_name(), " client"));
}

// Gives `shape` the layout that the strides describe. Only the host can gather other strides.
absl::Status FindLayout(const Dimensions& strides, ArrayShape& shape) {
  if (shape.ByteSize() == 0 || HasLayoutOf(strides, shape)) return absl::OkStatus();
  Dimensions& order = shape.minor_to_major;
  for (int axis = strides.size(); axis-- > 0;) order.push_back(axis);
  std::stable_sort(order.begin(), order.end(),
                   [&](int a, int b) { return strides[a] < strides[b]; });
  if (HasLayoutOf(strides, shape)) return absl::OkStatus();
  return absl::UnimplementedError("A DLPack tensor on a GPU must be dense: make it contiguous");
}

template <typename Header>
absl::StatusOr<std::unique_ptr<PjRtBuffer>> Consume(PyObject* capsule, PjRtDevice* device) {
  auto* header = static_cast<Header*>(PyCapsule_GetPointer(capsule, Header::kName));
  if constexpr (std::is_same_v<Header, Versioned>) {
    if (header->major != 1) {
      return absl::UnimplementedError(absl::StrCat("DLPack ", header->major, " is not supported"));
    }
  }
  const Tensor& tensor = header->tensor;
  HLOX_ASSIGN_OR_RETURN(gpu::Device* const card, GpuOf(tensor, *device->client()));
  HLOX_ASSIGN_OR_RETURN(const PrimitiveType type, TypeOf(tensor));
  ArrayShape shape{type, Dimensions(tensor.shape, tensor.shape + tensor.rank), {}};
  Dimensions strides = shape.ByteStrides();
  for (int i = 0; tensor.strides != nullptr && i < tensor.rank; ++i) {
    strides[i] = tensor.strides[i] * ByteWidth(shape.type);
  }
  if (card != nullptr) {
    HLOX_RETURN_IF_ERROR(FindLayout(strides, shape));
  }
  // The producer's deleter may need the GIL, so it is left to a capsule of our own.
  PyObject* keeper = PyCapsule_New(header, nullptr, [](PyObject* self) {
    auto* header = static_cast<Header*>(PyCapsule_GetPointer(self, nullptr));
    if (header->deleter != nullptr) header->deleter(header);
  });
  if (keeper == nullptr) return absl::ResourceExhaustedError("Out of memory");
  PyCapsule_SetName(capsule, Header::kUsedName);
  const std::shared_ptr<void> owner = ShareAcrossThreads(keeper);
  Py_DECREF(keeper);
  char* const data = static_cast<char*>(tensor.data) + tensor.byte_offset;
  if (card != nullptr) return WithoutGil([&] { return card->Import(shape, data, owner); });
  return device->client()->BufferFromHostBuffer(data, shape.type, shape.dimensions, strides, owner,
                                                device);
}

}  // namespace

absl::StatusOr<PyObject*> ToDlpack(PjRtBuffer& buffer, bool take_ownership, bool versioned,
                                   gpu::ForeignStream stream) {
  const ArrayShape& shape = buffer.shape();
  const TypeCode* found = std::find_if(std::begin(kTypeCodes), std::end(kTypeCodes),
                                       [&](TypeCode row) { return row.type == shape.type; });
  if (found == std::end(kTypeCodes)) {
    return absl::UnimplementedError("DLPack has no type for " + shape.ToString());
  }
  if (buffer.IsDeleted()) {
    return absl::InvalidArgumentError("Cannot convert deleted/invalid buffer to DLPack tensor.");
  }
  const gpu::Device* card = gpu::AsGpu(buffer.device());
  auto contents = WithoutGil([&] {
    if (card != nullptr) return gpu::AsGpu(&buffer)->Export(stream, take_ownership, Signals());
    return take_ownership ? buffer.ReleaseOwnership(Signals())
                          : buffer.AcquireExternalReference(Signals());
  });
  if (!contents.ok()) return contents.status();

  auto exported = std::make_unique<Exported>(
      Exported{*std::move(contents), shape.dimensions, shape.ByteStrides()});
  for (int64_t& stride : exported->strides) stride /= ByteWidth(shape.type);
  const Tensor tensor = {exported->contents.get(),
                         card != nullptr ? kCuda : kCpu,
                         card != nullptr ? card->ordinal() : 0,
                         static_cast<int32_t>(shape.dimensions.size()),
                         found->code,
                         static_cast<uint8_t>(ByteWidth(shape.type) * 8),
                         1,
                         exported->shape.data(),
                         exported->strides.data(),
                         0};
  if (!versioned) return MakeCapsule(Managed{}, tensor, std::move(exported));
  Versioned header{};
  header.flags = take_ownership ? 0 : kReadOnly;
  return MakeCapsule(header, tensor, std::move(exported));
}

absl::StatusOr<std::unique_ptr<PjRtBuffer>> FromDlpack(PyObject* capsule, PjRtDevice* device) {
  if (PyCapsule_IsValid(capsule, Managed::kName)) return Consume<Managed>(capsule, device);
  if (PyCapsule_IsValid(capsule, Versioned::kName)) return Consume<Versioned>(capsule, device);
  const char* name = PyCapsule_GetName(capsule);
  return absl::InvalidArgumentError(
      absl::StrCat("Expected a capsule named \"dltensor\", but got \"", name ? name : "",
                   "\": a DLPack tensor may be consumed at most once."));
}

}  // namespace xla::python
