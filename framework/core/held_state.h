// Handles to state other than variables, such as tables.
//
// Clusters pass any handle along as a variable's. So each of these is also one to a variable that
// nothing uses.

#ifndef HLOX_FRAMEWORK_CORE_HELD_STATE_H_
#define HLOX_FRAMEWORK_CORE_HELD_STATE_H_

#include <memory>
#include <string>

#include "base/status_macros.h"
#include "framework/core/resources.h"

namespace hlox {

// `State::kName` says what it is, as in "a table".
template <typename State>
class Held final : public TensorBuffer {
 public:
  Held(std::string name, std::shared_ptr<State> state)
      : TensorBuffer(&unused_, true),
        unused_(std::move(name), DataType::kFloat32, {}),
        state_(std::move(state)) {}

  static Tensor Handle(std::string name, std::shared_ptr<State> state) {
    return Tensor(DataType::kResource, {}, std::make_shared<Held>(std::move(name), state));
  }

  static absl::StatusOr<State*> In(const Tensor& handle) {
    if (auto* held = dynamic_cast<Held*>(handle.buffer().get())) return held->state_.get();
    return InvalidArgument("its handle is not that of ", State::kName);
  }

 private:
  Variable unused_;
  const std::shared_ptr<State> state_;
};

}  // namespace hlox

#endif  // HLOX_FRAMEWORK_CORE_HELD_STATE_H_
