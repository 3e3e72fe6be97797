#include "profiler/lib/span_text.h"

namespace profiler {
namespace {

enum Kind : char { kInteger, kReal, kText };  // In the order of MetadataValue.

template <typename Number>
Number TakeNumber(std::string_view& rest) {
  Number number;
  std::memcpy(&number, rest.data(), sizeof(number));
  rest.remove_prefix(sizeof(number));
  return number;
}

std::string_view TakeText(std::string_view& rest) {
  const uint32_t length = TakeNumber<uint32_t>(rest);
  const std::string_view text = rest.substr(0, length);
  rest.remove_prefix(length);
  return text;
}

MetadataValue TakeValue(std::string_view& rest) {
  const char kind = TakeNumber<char>(rest);
  if (kind == kInteger) return TakeNumber<int64_t>(rest);
  if (kind == kReal) return TakeNumber<double>(rest);
  return TakeText(rest);
}

}  // namespace

void SpanText::Add(std::string_view key, const MetadataValue& value) {
  Append(key);
  *Extend(1) = value.index();
  if (const auto* integer = std::get_if<kInteger>(&value)) {
    std::memcpy(Extend(sizeof(*integer)), integer, sizeof(*integer));
  } else if (const auto* real = std::get_if<kReal>(&value)) {
    std::memcpy(Extend(sizeof(*real)), real, sizeof(*real));
  } else {
    Append(std::get<kText>(value));
  }
}

void SpanText::Reserve(size_t capacity) {
  char* const larger = new char[capacity];
  std::memcpy(larger, data_, size_);
  if (data_ != short_) delete[] data_;
  data_ = larger;
  capacity_ = capacity;
}

std::string_view SpanText::Unpack(std::string_view packed, Metadata& metadata) {
  const std::string_view name = TakeText(packed);
  metadata.clear();
  while (!packed.empty()) {
    const std::string_view key = TakeText(packed);
    metadata.emplace_back(key, TakeValue(packed));
  }
  return name;
}

}  // namespace profiler
