// One run of a program on one device, with the storage of its arguments and outputs.

#ifndef HLOX_XLA_PJRT_COMMON_BOUND_RUN_H_
#define HLOX_XLA_PJRT_COMMON_BOUND_RUN_H_

#include <memory>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "xla/pjrt/common/rendezvous.h"
#include "xla/pjrt/common/replica.h"
#include "xla/pjrt/common/strided_copy.h"
#include "xla/pjrt/common/work_queue.h"
#include "xla/service/compiler.h"

namespace xla {

template <typename Program, typename Storage>
class BoundRun : public Task {
 public:
  using Storages = absl::InlinedVector<std::shared_ptr<Storage>, 8>;

  ~BoundRun() override {
    if (replica_.rendezvous != nullptr) replica_.rendezvous->Leave(replica_.participant);
  }

  // Call this for each parameter, in order. `shape` gives the argument's layout.
  void AddArgument(std::shared_ptr<Storage> storage, const ArrayShape& shape) {
    const ArrayShape& parameter = info().parameters[arguments_.size()];
    if (shape.minor_to_major != parameter.minor_to_major && parameter.ByteSize() > 0 &&
        !HasLayoutOf(shape.ByteStrides(), parameter)) {
      relayouts_.emplace_back(arguments_.size(), shape);
    }
    arguments_.push_back(std::move(storage));
  }

  void JoinConversation(std::shared_ptr<distributed::Conversation> conversation) {
    replica_.conversation = std::move(conversation);
  }

  const Storages& outputs() const { return outputs_; }

 protected:
  BoundRun(std::shared_ptr<Program> program, Replica&& replica)
      : program_(std::move(program)),
        replica_(std::move(replica)),
        outputs_(info().outputs.size()) {
    arguments_.reserve(info().parameters.size());
    for (std::shared_ptr<Storage>& output : outputs_) output = std::make_shared<Storage>();
  }

  const ProgramInfo& info() const { return program_->info(); }

  const std::shared_ptr<Program> program_;
  Replica replica_;
  Storages arguments_;
  Storages outputs_;
  // The arguments that are not in their parameter's layout, and the shapes that they have.
  std::vector<std::pair<int, ArrayShape>> relayouts_;
};

}  // namespace xla

#endif  // HLOX_XLA_PJRT_COMMON_BOUND_RUN_H_
