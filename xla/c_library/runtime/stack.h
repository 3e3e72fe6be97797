#ifndef HLOX_XLA_C_LIBRARY_RUNTIME_STACK_H_
#define HLOX_XLA_C_LIBRARY_RUNTIME_STACK_H_

#include <functional>

namespace xla::c_library {

// Compiled code keeps tiles on the stack, and many servers give their threads little of that.
class SpareStack {
 public:
  SpareStack() = default;
  SpareStack(const SpareStack&) = delete;
  SpareStack& operator=(const SpareStack&) = delete;
  ~SpareStack();

  // Calls `body` on this thread, and on the spare stack if its own is too small.
  void Call(const std::function<void()>& body);

 private:
  void* memory_ = nullptr;
};

}  // namespace xla::c_library

#endif  // HLOX_XLA_C_LIBRARY_RUNTIME_STACK_H_
