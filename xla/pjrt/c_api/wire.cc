#include "xla/pjrt/c_api/wire.h"

namespace xla::c_api {
namespace {

enum WireType { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

std::optional<uint64_t> TakeVarint(absl::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const uint8_t byte = bytes.front();
    bytes.remove_prefix(1);
    value |= uint64_t{byte & 0x7Fu} << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

std::string Varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes.push_back(static_cast<char>(value | 0x80));
  bytes.push_back(static_cast<char>(value));
  return bytes;
}

}  // namespace

std::optional<WireMessage> WireMessage::Parse(absl::string_view bytes) {
  WireMessage message;
  while (!bytes.empty()) {
    const std::optional<uint64_t> tag = TakeVarint(bytes);
    if (!tag) return std::nullopt;
    const int type = *tag & 7;
    std::optional<uint64_t> value;
    if (type == kVarint || type == kDelimited) value = TakeVarint(bytes);
    if (type == kFixed64 || type == kFixed32) value = type == kFixed64 ? 8 : 4;
    if (!value || (type != kVarint && *value > bytes.size())) return std::nullopt;
    if (type == kVarint) message.fields_.push_back({*tag >> 3, value, {}});
    if (type == kDelimited) message.fields_.push_back({*tag >> 3, {}, bytes.substr(0, *value)});
    if (type != kVarint) bytes.remove_prefix(*value);
  }
  return message;
}

int64_t WireMessage::Integer(int number) const {
  const std::vector<int64_t> values = RepeatedIntegers(number);
  return values.empty() ? 0 : values.back();
}

absl::string_view WireMessage::Bytes(int number) const {
  const std::vector<absl::string_view> values = RepeatedBytes(number);
  return values.empty() ? absl::string_view() : values.back();
}

std::vector<int64_t> WireMessage::RepeatedIntegers(int number) const {
  std::vector<int64_t> values;
  for (const Field& field : fields_) {
    if (field.number != static_cast<uint64_t>(number)) continue;
    if (field.integer) values.push_back(*field.integer);
    absl::string_view packed = field.bytes;
    while (const std::optional<uint64_t> value = TakeVarint(packed)) values.push_back(*value);
  }
  return values;
}

std::vector<absl::string_view> WireMessage::RepeatedBytes(int number) const {
  std::vector<absl::string_view> values;
  for (const Field& field : fields_) {
    if (field.number == static_cast<uint64_t>(number) && !field.integer) {
      values.push_back(field.bytes);
    }
  }
  return values;
}

std::string IntegerField(int number, int64_t value) {
  return Varint(number << 3 | kVarint) + Varint(value);
}

std::string BytesField(int number, absl::string_view value) {
  return (Varint(number << 3 | kDelimited) + Varint(value.size()))
      .append(value.data(), value.size());
}

}  // namespace xla::c_api
