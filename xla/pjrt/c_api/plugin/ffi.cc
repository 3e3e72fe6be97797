// The extension through which a host registers FFI handlers, and passes data to them.

#include "xla/pjrt/c/pjrt_c_api_ffi_extension.h"
#include "xla/pjrt/c_api/plugin/handles.h"
#include "xla/pjrt/c_api/plugin/slots.h"
#include "xla/pjrt/ffi/registry.h"

namespace xla::c_api {
namespace {

PJRT_Error* RegisterType(PJRT_FFI_Type_Register_Args* args) {
  args->type_id = ffi::RegisterType({args->type_name, args->type_name_size}, args->type_id,
                                    args->type_info ? args->type_info->deleter : nullptr);
  return nullptr;
}

PJRT_Error* AddUserData(PJRT_FFI_UserData_Add_Args* args) {
  (*args->context->user_data)[args->user_data.type_id] = args->user_data.data;
  return nullptr;
}

PJRT_Error* RegisterHandler(PJRT_FFI_Register_Handler_Args* args) {
  ffi::RegisterHandlers(
      {args->platform_name, args->platform_name_size}, {args->target_name, args->target_name_size},
      {nullptr, nullptr, nullptr, reinterpret_cast<XLA_FFI_Handler*>(args->handler)});
  return nullptr;
}

}  // namespace

void AddFfiExtension(PJRT_Api& api) {
  HLOX_SLOT(api, PJRT_ExecuteContext_Create) = [](auto* args) -> PJRT_Error* {
    args->context = new PJRT_ExecuteContext;
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_ExecuteContext_Destroy) = [](auto* args) -> PJRT_Error* {
    delete args->context;
    return nullptr;
  };
  static PJRT_FFI_Extension extension{
      {PJRT_FFI_Extension_STRUCT_SIZE, PJRT_Extension_Type_FFI, api.extension_start},
      RegisterType,
      AddUserData,
      RegisterHandler};
  api.extension_start = &extension.base;
}

}  // namespace xla::c_api
