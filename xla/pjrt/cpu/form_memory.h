// Where the runtime keeps packed weights.

#ifndef HLOX_XLA_PJRT_CPU_FORM_MEMORY_H_
#define HLOX_XLA_PJRT_CPU_FORM_MEMORY_H_

#include <memory>
#include <vector>

#include "xla/kernels/kept_forms.h"
#include "xla/service/compiler.h"

namespace xla::cpu {

// The default Allocator, so that forms are counted and profiled like arrays.
extern const FormMemory kFormMemory;

// The forms of an executable's constants. All that read a constant at one address share its forms.
struct ConstantForms {
  explicit ConstantForms(std::shared_ptr<const Executable> executable);

  // Declared first, so that no address is reused while it still has forms.
  const std::shared_ptr<const Executable> owner;
  std::vector<std::shared_ptr<KeptForms>> each;
};

}  // namespace xla::cpu

#endif  // HLOX_XLA_PJRT_CPU_FORM_MEMORY_H_
