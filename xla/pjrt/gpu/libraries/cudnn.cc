// Runs the graphs that the compiler writes for cuDNN: convolutions and attention.

#include "xla/kernels/records/cudnn.h"

#include <algorithm>
#include <vector>

#include "xla/pjrt/gpu/algorithms.h"
#include "xla/pjrt/gpu/libraries/loading.h"

namespace xla::gpu {
namespace {

using cudnn::Kind;
using cudnn::Name;
using cudnn::Option;
using cudnn::Type;

constexpr int64_t kMostNotes = 64;

struct Session : Cudnn {
  absl::Status Open() {
    // It loads these by name, and some versions abort if they don't find the first.
    HLOX_RETURN_IF_ERROR(OpenLibrary(CublasLt::kFile).status());
    OpenLibrary("libnvrtc.so.13").IgnoreError();
    return HLOX_CREATE(handle, *this, cudnnCreate, cudnnDestroy);
  }

  Owned<cudnnContext*> handle;
};

// After a failure, setting and finalizing do nothing, and `status` has the first.
class Descriptor {
 public:
  Descriptor(const Session& dnn, Kind kind) : dnn_(dnn) {
    const auto create = [&](void** made) {
      return dnn.cudnnBackendCreateDescriptor(int(kind), made);
    };
    status_ =
        handle_.Adopt(create, dnn.cudnnBackendDestroyDescriptor, "cudnnBackendCreateDescriptor");
  }

  const absl::Status& status() const { return status_; }
  void* handle() const { return handle_; }

  Descriptor& Set(Name name, Type type, const void* values, int64_t count = 1) {
    if (!status_.ok()) return *this;
    status_ =
        HLOX_CALL(dnn_, cudnnBackendSetAttribute, handle_, int(name), int(type), count, values);
    return *this;
  }
  Descriptor& Set(Name name, const Descriptor& other) {
    void* const value = other.handle();
    return Set(name, Type::kBackendDescriptor, &value);
  }
  Descriptor& SetHandle(Name name) {
    cudnnContext* const value = dnn_.handle;
    return Set(name, Type::kHandle, &value);
  }

  absl::Status Finalize() {
    if (status_.ok()) status_ = HLOX_CALL(dnn_, cudnnBackendFinalize, handle_);
    return status_;
  }

  // How many values it wrote, or with room for none, how many there are.
  absl::StatusOr<int64_t> Get(Name name, Type type, void* values, int64_t most = 1) const {
    int64_t count = 0;
    HLOX_RETURN_IF_ERROR(HLOX_CALL(dnn_, cudnnBackendGetAttribute, handle_, int(name), int(type),
                                   most, &count, values));
    return count;
  }

  // A bit for each of an engine's notes.
  absl::StatusOr<uint64_t> Notes(Name name, Type type) const {
    int notes[kMostNotes];
    HLOX_ASSIGN_OR_RETURN(const int64_t count, Get(name, type, notes, kMostNotes));
    uint64_t bits = 0;
    for (int64_t i = 0; i < count; ++i) bits |= uint64_t{1} << notes[i];
    return bits;
  }

 private:
  const Session& dnn_;
  Owned<void*> handle_;
  absl::Status status_;
};

using Descriptors = std::vector<std::unique_ptr<Descriptor>>;

class Plan final : public Algorithm {
 public:
  Plan(const Session& dnn, const cudnn::Graph& graph)
      : descriptor(dnn, Kind::kExecutionPlan),
        dnn_(dnn),
        bindings_(graph.bindings().begin(), graph.bindings().end()) {
    descriptor.SetHandle(Name::kExecutionPlanHandle);
  }

  absl::Status Finalize() {
    HLOX_RETURN_IF_ERROR(descriptor.Finalize());
    return descriptor.Get(Name::kExecutionPlanWorkspaceSize, Type::kINT64, &workspace_bytes)
        .status();
  }

  absl::Status Run(CUstream stream, absl::Span<const DeviceSlice> buffers) override {
    std::vector<int64_t> tensors;
    std::vector<const void*> pointers;
    for (const cudnn::Binding& binding : bindings_) {
      tensors.push_back(binding.tensor);
      pointers.push_back(binding.buffer == cudnn::kByValue
                             ? static_cast<const void*>(&binding.value)
                             : buffers[binding.buffer].At<char>(binding.value));
    }
    void* const workspace = buffers.back().pointer();
    Descriptor pack(dnn_, Kind::kVariantPack);
    pack.Set(Name::kVariantPackUniqueIds, Type::kINT64, tensors.data(), tensors.size());
    pack.Set(Name::kVariantPackDataPointers, Type::kVoidPtr, pointers.data(), pointers.size());
    pack.Set(Name::kVariantPackWorkspace, Type::kVoidPtr, &workspace);
    HLOX_RETURN_IF_ERROR(pack.Finalize());
    HLOX_RETURN_IF_ERROR(HLOX_CALL(dnn_, cudnnSetStream, dnn_.handle, stream));
    return HLOX_CALL(dnn_, cudnnBackendExecute, dnn_.handle, descriptor.handle(), pack.handle());
  }

  // It holds any kernel that the library had to compile.
  absl::StatusOr<std::string> Store() const override {
    constexpr Name kJson = Name::kExecutionPlanJsonRepresentation;
    HLOX_ASSIGN_OR_RETURN(const int64_t size, descriptor.Get(kJson, Type::kChar, nullptr, 0));
    std::string json(size, '\0');
    HLOX_RETURN_IF_ERROR(descriptor.Get(kJson, Type::kChar, json.data(), size).status());
    return json;
  }

  std::vector<std::shared_ptr<const Descriptors>> made_from;  // These outlive it.
  Descriptor descriptor;

 private:
  const Session& dnn_;
  const std::vector<cudnn::Binding> bindings_;
};

// Null if the library refuses one, as an older version does with what it lacks.
std::shared_ptr<Descriptors> Describe(const Session& dnn, const cudnn::Graph& graph) {
  const auto made = std::make_shared<Descriptors>();
  for (const cudnn::Descriptor& record : graph.descriptors()) {
    Descriptor& descriptor = *made->emplace_back(std::make_unique<Descriptor>(dnn, record.kind));
    for (const cudnn::Attribute& attribute : record.attributes()) {
      std::vector<int64_t> values(attribute.values().begin(), attribute.values().end());
      if (attribute.type == Type::kBackendDescriptor) {
        for (int64_t& value : values) value = reinterpret_cast<int64_t>(made->at(value)->handle());
      }
      descriptor.Set(attribute.name, attribute.type, values.data(), values.size());
    }
    if (record.kind == Kind::kOperationgraph) descriptor.SetHandle(Name::kOperationgraphHandle);
    if (!descriptor.Finalize().ok()) return nullptr;
  }
  return made;
}

// The configurations of engines that one of the library's heuristics proposes, in its order.
std::shared_ptr<Descriptors> Propose(const Session& dnn, const Descriptor& graph, Option mode) {
  const auto found = std::make_shared<Descriptors>();
  Descriptor heuristic(dnn, Kind::kEngineheur);
  heuristic.Set(Name::kEngineheurOperationGraph, graph);
  if (!heuristic.Set(Name::kEngineheurMode, Type::kHeurMode, &mode).Finalize().ok()) return found;
  const auto get = [&](void** handles, int64_t most) {
    return heuristic.Get(Name::kEngineheurResults, Type::kBackendDescriptor, handles, most)
        .value_or(0);
  };
  std::vector<void*> handles(get(nullptr, 0));
  for (void*& handle : handles) {
    handle = found->emplace_back(std::make_unique<Descriptor>(dnn, Kind::kEnginecfg))->handle();
  }
  if (!handles.empty()) found->resize(get(handles.data(), handles.size()));
  return found;
}

struct EngineNotes {
  uint64_t numerical;
  bool compiles;
};

absl::StatusOr<EngineNotes> NotesOn(const Session& dnn, const Descriptor& configuration) {
  const Descriptor engine(dnn, Kind::kEngine);
  void* handle = engine.handle();
  HLOX_RETURN_IF_ERROR(
      configuration.Get(Name::kEnginecfgEngine, Type::kBackendDescriptor, &handle).status());
  HLOX_ASSIGN_OR_RETURN(const uint64_t numerical,
                        engine.Notes(Name::kEngineNumericalNote, Type::kNumericalNote));
  HLOX_ASSIGN_OR_RETURN(const uint64_t behavior,
                        engine.Notes(Name::kEngineBehaviorNote, Type::kBehaviorNote));
  return EngineNotes{numerical,
                     (behavior >> int(Option::kBehaviorNoteRuntimeCompilation) & 1) != 0};
}

absl::StatusOr<Algorithms> List(DeviceResources& resources, const int64_t* settings, size_t most,
                                int64_t max_workspace_bytes) {
  HLOX_ASSIGN_OR_RETURN(const Session* const dnn, OpenSession<Session>(resources));
  const auto& graph = records::As<cudnn::Graph>(settings);
  const auto described = Describe(*dnn, graph);
  Algorithms found;
  for (const Option mode : {Option::kHeurModeA, Option::kHeurModeFallback}) {
    if (described == nullptr || !found.empty()) break;
    const auto proposed = Propose(*dnn, *described->back(), mode);
    for (const auto& configuration : *proposed) {
      if (found.size() == most) break;
      HLOX_ASSIGN_OR_RETURN(const EngineNotes notes, NotesOn(*dnn, *configuration));
      if ((notes.numerical & graph.unwanted_notes) != 0) continue;
      // Compiling a kernel takes half a second, so only the likeliest candidate may need that.
      if (notes.compiles && !found.empty()) continue;
      auto plan = std::make_unique<Plan>(*dnn, graph);
      plan->made_from = {described, proposed};
      plan->descriptor.Set(Name::kExecutionPlanEngineConfig, *configuration);
      if (!plan->Finalize().ok() || plan->workspace_bytes > max_workspace_bytes) continue;
      found.push_back(std::move(plan));
    }
  }
  return found;
}

absl::StatusOr<std::unique_ptr<Algorithm>> Restore(DeviceResources& resources,
                                                   const int64_t* settings,
                                                   absl::string_view stored) {
  HLOX_ASSIGN_OR_RETURN(const Session* const dnn, OpenSession<Session>(resources));
  auto plan = std::make_unique<Plan>(*dnn, records::As<cudnn::Graph>(settings));
  plan->descriptor.Set(Name::kExecutionPlanJsonRepresentation, Type::kChar, stored.data(),
                       stored.size());
  HLOX_RETURN_IF_ERROR(plan->Finalize());
  return plan;
}

[[maybe_unused]] const bool kRegistered[] = {
    RegisterTunedFunction("cudnn_convolution", {List, Restore}),
    RegisterTunedFunction("cudnn_attention", {List, Restore}),
};

}  // namespace
}  // namespace xla::gpu
