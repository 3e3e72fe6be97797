// Where the runtime keeps packed weights.

#ifndef HLOX_XLA_PJRT_CPU_FORM_MEMORY_H_
#define HLOX_XLA_PJRT_CPU_FORM_MEMORY_H_

#include <cstdint>
#include <memory>

#include "xla/kernels/kept_forms.h"

namespace xla::cpu {

// The default Allocator, so that forms are counted and profiled like arrays.
extern const FormMemory kFormMemory;

// The forms of a constant, which all programs that read it at this address share. The caller must
// let go of them before it lets go of the constant.
std::shared_ptr<KeptForms> FormsOfConstant(const void* data, int64_t bytes);

}  // namespace xla::cpu

#endif  // HLOX_XLA_PJRT_CPU_FORM_MEMORY_H_
