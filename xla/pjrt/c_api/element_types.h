// Element types, between their numbers in the protos and in the C API.

#ifndef HLOX_XLA_PJRT_C_API_ELEMENT_TYPES_H_
#define HLOX_XLA_PJRT_C_API_ELEMENT_TYPES_H_

#include "absl/status/statusor.h"
#include "xla/pjrt/c/pjrt_c_api.h"
#include "xla/service/array_shape.h"

namespace xla::c_api {

PJRT_Buffer_Type ToBufferType(PrimitiveType type);
absl::StatusOr<PrimitiveType> ToPrimitiveType(PJRT_Buffer_Type type);

}  // namespace xla::c_api

#endif  // HLOX_XLA_PJRT_C_API_ELEMENT_TYPES_H_
