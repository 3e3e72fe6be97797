// The extensions for layouts and shardings. Without them, JAX would learn both by having every
// optimised module written out and parsed, which takes longer than a small compilation.

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/wire.h"
#include "xla/pjrt/c/pjrt_c_api_layouts_extension.h"
#include "xla/pjrt/c/pjrt_c_api_shardings_extension.h"
#include "xla/pjrt/c_api/plugin/errors.h"
#include "xla/pjrt/c_api/plugin/handles.h"
#include "xla/pjrt/c_api/plugin/slots.h"

struct PJRT_Layouts_MemoryLayout {
  std::string text;  // Such as "{1,0}".
};

namespace xla::c_api {
namespace {

using Layout = PJRT_Layouts_MemoryLayout;

// The numbers of fields in HloModuleProto and OpSharding.
constexpr int kOutputSharding = 12;
constexpr int kParameterShardings = 14;
constexpr int kTupleShardings = 5;

Layout MakeLayout(size_t rank, Dimensions minor_to_major = {}) {
  while (minor_to_major.size() < rank) minor_to_major.push_back(rank - 1 - minor_to_major.size());
  return {absl::StrCat("{", absl::StrJoin(minor_to_major, ","), "}")};
}

PJRT_Error* ListLayouts(PJRT_Executable& executable, const std::vector<ArrayShape>& shapes,
                        Layout**& layouts, size_t& count) {
  std::vector<Layout*> list;
  for (const ArrayShape& shape : shapes) {
    list.push_back(&executable.Keep(MakeLayout(shape.dimensions.size(), shape.minor_to_major)));
  }
  count = list.size();
  layouts = executable.Keep(std::move(list)).data();
  return nullptr;
}

PJRT_Layouts_Extension MakeLayoutsExtension() {
  PJRT_Layouts_Extension api{
      {PJRT_Layouts_Extension_STRUCT_SIZE, PJRT_Extension_Type_Layouts, nullptr}};
  HLOX_SLOT(api, PJRT_Layouts_MemoryLayout_Destroy) = [](auto* args) -> PJRT_Error* {
    delete args->layout;
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Layouts_MemoryLayout_Serialize) = [](auto* args) -> PJRT_Error* {
    HandOver(args->layout->text, args->serialized_bytes, args->serialized_bytes_size,
             args->serialized_layout, args->serialized_layout_deleter);
    return nullptr;
  };
  const auto default_layout = [](auto* args) -> PJRT_Error* {
    args->layout = new Layout(MakeLayout(args->num_dims));
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Layouts_PJRT_Client_GetDefaultLayout) = default_layout;
  HLOX_SLOT(api, PJRT_Layouts_PJRT_Topology_GetDefaultLayout) = default_layout;
  HLOX_SLOT(api, PJRT_Layouts_PJRT_Buffer_MemoryLayout) = [](auto* args) -> PJRT_Error* {
    const ArrayShape& shape = args->buffer->buffer->shape();
    args->layout = new Layout(MakeLayout(shape.dimensions.size(), shape.minor_to_major));
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Layouts_PJRT_Executable_GetOutputLayouts) = [](auto* args) {
    return ListLayouts(*args->executable, args->executable->compiled->info().outputs, args->layouts,
                       args->num_outputs);
  };
  HLOX_SLOT(api, PJRT_Layouts_PJRT_Executable_GetParameterLayouts) = [](auto* args) {
    return ListLayouts(*args->executable, args->executable->compiled->info().parameters,
                       args->layouts, args->num_parameters);
  };
  return api;
}

// Lists a field of the optimised module. A program of one partition has no shardings.
template <typename Args>
PJRT_Error* ListShardings(Args& args, int field, size_t& count) {
  args.shardings = nullptr;
  args.sharding_sizes = nullptr;
  count = 0;
  if (args.executable->loaded->num_partitions() == 1) return nullptr;
  const auto module = args.executable->compiled->OptimizedModule();
  if (!module.ok()) return ToError(module.status());
  auto fields = wire::Message::Parse((*module)->serialized_proto());
  if (fields && field == kOutputSharding) {
    fields = wire::Message::Parse(fields->Bytes(field));
    field = kTupleShardings;
  }
  if (!fields) return ToError(absl::InternalError("The optimised module is malformed"));
  StringList& list = args.executable->Keep(StringList());
  for (absl::string_view sharding : fields->RepeatedBytes(field)) list.Add(sharding);
  args.shardings = list.data.data();
  args.sharding_sizes = list.sizes.data();
  count = list.data.size();
  return nullptr;
}

}  // namespace

void AddExtensions(PJRT_Api& api) {
  static PJRT_Layouts_Extension layouts = MakeLayoutsExtension();
  static PJRT_Shardings_Extension shardings{
      {PJRT_Shardings_Extension_STRUCT_SIZE, PJRT_Extension_Type_Shardings, &layouts.base},
      [](auto* args) { return ListShardings(*args, kParameterShardings, args->num_parameters); },
      [](auto* args) { return ListShardings(*args, kOutputSharding, args->num_outputs); }};
  api.extension_start = &shardings.base;
}

}  // namespace xla::c_api
