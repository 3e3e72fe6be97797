// The name and metadata of a span, packed so that recording it is one copy.

#ifndef HLOX_PROFILER_LIB_SPAN_TEXT_H_
#define HLOX_PROFILER_LIB_SPAN_TEXT_H_

#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace profiler {

using MetadataValue = std::variant<int64_t, double, std::string_view>;
using Metadata = std::vector<std::pair<std::string_view, MetadataValue>>;

// The name, and then each key and value. Nothing is parsed, so text may hold any character.
class SpanText {
 public:
  explicit SpanText(std::string_view name) { Append(name); }
  SpanText(const SpanText&) = delete;
  SpanText& operator=(const SpanText&) = delete;
  ~SpanText() {
    if (data_ != short_) delete[] data_;
  }

  void Add(std::string_view key, const MetadataValue& value);
  std::string_view packed() const { return {data_, size_}; }

  // Returns the name. It and `metadata` point into `packed`.
  static std::string_view Unpack(std::string_view packed, Metadata& metadata);

 private:
  void Append(std::string_view text) {
    const uint32_t length = text.size();
    char* const place = Extend(sizeof(length) + length);
    std::memcpy(place, &length, sizeof(length));
    text.copy(place + sizeof(length), length);
  }
  char* Extend(size_t bytes) {
    if (size_ + bytes > capacity_) Reserve(2 * (size_ + bytes));
    return data_ + std::exchange(size_, size_ + bytes);
  }
  void Reserve(size_t capacity);

  char* data_ = short_;
  size_t size_ = 0;
  size_t capacity_ = sizeof(short_);
  char short_[320];
};

}  // namespace profiler

#endif  // HLOX_PROFILER_LIB_SPAN_TEXT_H_
