// Reads records where they are, in a call's settings. packing.py describes their form.

#ifndef HLOX_XLA_KERNELS_RECORDS_READING_H_
#define HLOX_XLA_KERNELS_RECORDS_READING_H_

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace xla::records {

template <typename T>
const T& As(const int64_t* words) {
  return *reinterpret_cast<const T*>(words);
}

inline const int64_t* Words(const void* record) { return static_cast<const int64_t*>(record); }

// Where a value ends. Each record of a varying size, which cannot be copied, has an overload.
template <typename T>
const int64_t* End(const T& value) {
  return Words(&value + 1);
}

template <typename T>
class List {
 public:
  // Steps through items of varying sizes.
  struct Walker {
    const T& operator*() const { return *item; }
    void operator++() { item = &As<T>(End(*item)), --left; }
    bool operator!=(const Walker& other) const { return left != other.left; }

    const T* item;
    size_t left;
  };

  List(const int64_t* items, int64_t size) : data_(&As<T>(items)), size_(size) {}
  explicit List(const int64_t* length) : List(length + 1, *length) {}

  size_t size() const { return size_; }
  const T* data() const { return data_; }
  auto begin() const { return At(0); }
  auto end() const { return At(size_); }
  const T& operator[](size_t i) const { return begin()[i]; }

 private:
  auto At(size_t i) const {
    if constexpr (std::is_copy_constructible_v<T>) {
      return data_ + i;
    } else {
      return Walker{data_, size_ - i};
    }
  }

  const T* data_;
  size_t size_;
};

template <typename T>
const int64_t* End(const List<T>& list) {
  if constexpr (std::is_copy_constructible_v<T>) return Words(list.data() + list.size());
  auto next = list.begin();
  while (next != list.end()) ++next;
  return Words(&*next);
}

}  // namespace xla::records

#endif  // HLOX_XLA_KERNELS_RECORDS_READING_H_
