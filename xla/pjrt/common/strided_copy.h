#ifndef HLOX_XLA_PJRT_COMMON_STRIDED_COPY_H_
#define HLOX_XLA_PJRT_COMMON_STRIDED_COPY_H_

#include "xla/service/array_shape.h"

namespace xla {

// Fills `to`, which has `shape`'s layout, from elements that are `byte_strides` apart in `from`.
void StridedCopy(const void* from, const Dimensions& byte_strides, const ArrayShape& shape,
                 void* to);

// Whether elements that are `byte_strides` apart lie just as `shape`'s layout has them.
bool HasLayoutOf(const Dimensions& byte_strides, const ArrayShape& shape);

}  // namespace xla

#endif  // HLOX_XLA_PJRT_COMMON_STRIDED_COPY_H_
