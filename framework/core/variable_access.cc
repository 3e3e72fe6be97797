#include "framework/core/variable_access.h"

#include <algorithm>

namespace hlox {

VariableLocks::VariableLocks(const OpKernelContext& context) {
  for (int i = 0; i < context.num_inputs(); ++i) {
    const Tensor& input = context.input(i);
    if (input.type() == DataType::kResource) variables_.push_back(&input.variable());
  }
  std::sort(variables_.begin(), variables_.end());
  variables_.erase(std::unique(variables_.begin(), variables_.end()), variables_.end());
  for (Variable* variable : variables_) variable->mutex().lock();
}

VariableLocks::~VariableLocks() {
  for (Variable* variable : variables_) variable->mutex().unlock();
}

VariableDrafts::VariableDrafts(const OpKernelContext& context) : context_(context) {
  VariableLocks locks(context);
  for (int i = 0; i < context.num_inputs(); ++i) {
    const Tensor& input = context.input(i);
    if (input.type() != DataType::kResource) continue;
    const Variable& variable = input.variable();
    drafts_[&variable] = {input, Tensor::FromVariable(variable.Clone()), variable.version()};
  }
}

Tensors VariableDrafts::Inputs() const {
  Tensors inputs;
  for (int i = 0; i < context_.num_inputs(); ++i) {
    const Tensor& input = context_.input(i);
    const bool is_handle = input.type() == DataType::kResource;
    inputs.push_back(is_handle ? drafts_.at(&input.variable()).stand_in : input);
  }
  return inputs;
}

bool VariableDrafts::Commit(Tensors& results) {
  VariableLocks locks(context_);
  for (const auto& [variable, draft] : drafts_) {
    if (variable->version() != draft.version) return false;
  }
  std::map<const Variable*, Tensor> originals;
  for (const auto& [variable, draft] : drafts_) {
    Variable& stand_in = draft.stand_in.variable();
    draft.original.variable().value() = std::move(stand_in.value());
    draft.original.variable().shards() = std::move(stand_in.shards());
    originals[&stand_in] = draft.original;
  }
  for (Tensor& result : results) {
    if (result.type() != DataType::kResource) continue;
    const auto found = originals.find(&result.variable());
    if (found != originals.end()) result = found->second;
  }
  return true;
}

}  // namespace hlox
