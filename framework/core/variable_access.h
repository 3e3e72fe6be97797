// Ways for one kernel to use all the variables among its inputs at once.

#ifndef HLOX_FRAMEWORK_CORE_VARIABLE_ACCESS_H_
#define HLOX_FRAMEWORK_CORE_VARIABLE_ACCESS_H_

#include <map>
#include <memory>

#include "absl/container/inlined_vector.h"
#include "framework/core/op_kernel.h"
#include "framework/core/resources.h"

namespace hlox {

// Holds their mutexes.
class VariableLocks {
 public:
  explicit VariableLocks(const OpKernelContext& context);
  ~VariableLocks();

 private:
  absl::InlinedVector<Variable*, 16> variables_;
};

// A private stand-in for each, so that work which fails halfway changes none of them.
class VariableDrafts {
 public:
  explicit VariableDrafts(const OpKernelContext& context);

  // The kernel's inputs, with the stand-ins' handles.
  Tensors Inputs() const;

  // Stores what was written, and gives `results` the real handles. Returns false, having changed
  // nothing, if another thread wrote one of the variables first.
  bool Commit(Tensors& results);

 private:
  struct Draft {
    Tensor original;
    Tensor stand_in;
    std::shared_ptr<TensorBuffer> version;
  };

  const OpKernelContext& context_;
  std::map<const Variable*, Draft> drafts_;
};

}  // namespace hlox

#endif  // HLOX_FRAMEWORK_CORE_VARIABLE_ACCESS_H_
