// Tensors: the values on a graph's edges. Copying one shares its memory.

#ifndef HLOX_FRAMEWORK_CORE_TENSOR_H_
#define HLOX_FRAMEWORK_CORE_TENSOR_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "framework/core/types.h"

namespace hlox {

class Variable;
struct TensorList;

// The memory of tensors. A subclass can keep anything alive, such as a device's buffer.
class TensorBuffer {
 public:
  TensorBuffer(void* data, bool writable) : data_(data), writable_(writable) {}
  TensorBuffer(const TensorBuffer&) = delete;
  TensorBuffer& operator=(const TensorBuffer&) = delete;
  virtual ~TensorBuffer() = default;

  void* data() const { return data_; }
  // False for borrowed memory, such as a feed's, which its owner may change after the run.
  bool writable() const { return writable_; }

 private:
  void* const data_;
  const bool writable_;
};

// A dense row-major array, a handle to a variable, or a list of tensors.
class Tensor {
 public:
  // No value: what the branch that a Switch didn't take carries, or an unset element of a list.
  Tensor() = default;
  Tensor(DataType type, Dims dims, std::shared_ptr<TensorBuffer> buffer);

  // These are aligned to 64 bytes. The first leaves numbers uninitialised.
  static absl::StatusOr<Tensor> Allocate(DataType type, Dims dims);
  static absl::StatusOr<Tensor> Zeros(DataType type, Dims dims);
  static absl::StatusOr<Tensor> FromBytes(DataType type, Dims dims, const void* data);

  // Memory that `owner` keeps alive, and that is never written. It is aligned for its elements.
  static Tensor Borrow(DataType type, Dims dims, const void* data, std::shared_ptr<void> owner);

  static Tensor FromBool(bool value);  // Allocates nothing.
  static Tensor FromVariable(std::shared_ptr<Variable> variable);
  static Tensor FromList(TensorList list);

  bool has_value() const { return type_ != DataType::kInvalid; }
  DataType type() const { return type_; }
  const Dims& dims() const { return dims_; }
  int rank() const { return dims_.size(); }
  int64_t size() const {
    int64_t count = 1;
    for (int64_t dim : dims_) count *= dim;
    return count;
  }
  int64_t byte_size() const { return size() * ByteWidth(type_); }
  const std::shared_ptr<TensorBuffer>& buffer() const { return buffer_; }

  // The elements of a kString tensor are std::strings. Write only while IsExclusive().
  template <typename T = void>
  T* data() const {
    return static_cast<T*>(buffer_->data());
  }
  Variable& variable() const { return *data<Variable>(); }
  TensorList& list() const { return *data<TensorList>(); }

  // Whether nothing else can see the memory, so that it may be updated in place.
  bool IsExclusive() const { return buffer_.use_count() == 1 && buffer_->writable(); }

  // An exclusive copy. A list's elements, and a handle's variable, are still shared.
  absl::StatusOr<Tensor> Copy() const;
  // A copy if the memory is borrowed: for values that outlive the run.
  absl::StatusOr<Tensor> Owned() const;

  // The same elements under `dims`, which must hold as many.
  Tensor Reshaped(Dims dims) && { return Tensor(type_, std::move(dims), std::move(buffer_)); }

  // The elements of an int32 or int64 tensor.
  absl::StatusOr<Dims> ToIntegers() const;

  void Clear() {
    type_ = DataType::kInvalid;
    buffer_.reset();
  }

  std::string ShapeString() const;  // Such as "float32[2,3]".

 private:
  DataType type_ = DataType::kInvalid;
  Dims dims_;
  std::shared_ptr<TensorBuffer> buffer_;
};

using Tensors = std::vector<Tensor>;

// An optional value is a list without an element type, whose elements are its components.
struct TensorList {
  DataType element_type = DataType::kInvalid;
  StaticShape element_shape;
  Tensors elements;         // One without a value reads as zeros.
  int depth = 0;            // Of the lists inside it.
  int64_t max_length = -1;  // To which pushing may grow it. -1 is no limit.
  bool is_mutable = false;  // Whether a write changes it for all who hold it.
};

}  // namespace hlox

#endif  // HLOX_FRAMEWORK_CORE_TENSOR_H_
