// State that lasts from one run of a session to the next.

#ifndef HLOX_FRAMEWORK_CORE_RESOURCES_H_
#define HLOX_FRAMEWORK_CORE_RESOURCES_H_

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "framework/core/sharded_tensor.h"
#include "framework/core/tensor.h"

namespace hlox {

// A read shares the value's memory, and an update is in place only if the value IsExclusive(). So
// whatever was read keeps its contents. The value's memory is never borrowed.
//
// The value is whole or in shards, as its last user left it. Reading shards gathers a copy.
class Variable {
 public:
  Variable(std::string name, DataType type, StaticShape shape)
      : name_(std::move(name)), type_(type), shape_(std::move(shape)) {}

  const std::string& name() const { return name_; }
  DataType type() const { return type_; }

  // Fails if nothing was assigned yet.
  absl::StatusOr<Tensor> Read();
  // Fails, and keeps the old value, if the type or shape isn't as declared.
  absl::Status Assign(Tensor value);
  absl::Status CheckAssignable(const Tensor& value) const;

  absl::Status NotInitialized() const;

  // Hold mutex() for all that follows. Lock several variables in the order of their addresses.
  std::mutex& mutex() { return mutex_; }

  // At most one of these has a value, and neither has before the first assignment.
  Tensor& value() { return value_; }
  ShardedTensor& shards() { return shards_; }
  // Null before the first assignment.
  const Dims* dims() const;
  // While this is held, any write makes it change.
  const std::shared_ptr<TensorBuffer>& version() const {
    return shards_.has_value() ? shards_.shards[0].buffer() : value_.buffer();
  }

  // Another variable that is declared as this one is, and starts with its value.
  std::shared_ptr<Variable> Clone() const;

  // These move the value, if there is one, to value() and to shards().
  absl::Status MakeWhole();
  absl::Status MakeSharded(const std::shared_ptr<const ShardLayout>& layout);

  // Its handle's kShardingAttr.
  std::string& sharding() { return sharding_; }

 private:
  const std::string name_;
  const DataType type_;
  const StaticShape shape_;
  std::mutex mutex_;
  Tensor value_;
  ShardedTensor shards_;
  std::string sharding_;
};

// Objects by name, such as variables and a compiler's cache. A name is always used with one type.
class ResourceManager {
 public:
  // `create` returns a std::shared_ptr<T>, and must not use the manager.
  template <typename T, typename Create>
  std::shared_ptr<T> LookupOrCreate(const std::string& name, Create create) {
    std::lock_guard lock(mutex_);
    std::shared_ptr<void>& entry = resources_[name];
    if (entry == nullptr) entry = create();
    return std::static_pointer_cast<T>(entry);
  }

  template <typename T>
  std::shared_ptr<T> LookupOrCreate(const std::string& name) {
    return LookupOrCreate<T>(name, [] { return std::make_shared<T>(); });
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<void>> resources_;
};

}  // namespace hlox

#endif  // HLOX_FRAMEWORK_CORE_RESOURCES_H_
