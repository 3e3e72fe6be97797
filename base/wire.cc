#include "base/wire.h"

namespace wire {
namespace {

enum WireType { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

std::optional<uint64_t> TakeVarint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const uint8_t byte = bytes.front();
    bytes.remove_prefix(1);
    value |= uint64_t{byte & 0x7Fu} << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

void WriteVarint(std::string& message, uint64_t value) {
  for (; value >= 0x80; value >>= 7) message.push_back(value | 0x80);
  message.push_back(value);
}

// The bytes of the character that `text` starts with, or 0 if it is malformed.
size_t CharacterBytes(std::string_view text) {
  const uint8_t first = text[0];
  if (first < 0x80) return 1;
  const size_t size = first >= 0xF0 ? 4 : first >= 0xE0 ? 3 : 2;
  if (first < 0xC0 || first > 0xF4 || text.size() < size) return 0;
  uint32_t code = first & (0x7F >> size);
  for (size_t i = 1; i < size; ++i) {
    if ((text[i] & 0xC0) != 0x80) return 0;
    code = code << 6 | (text[i] & 0x3F);
  }
  constexpr uint32_t kLeast[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xD800 && code < 0xE000;
  return code >= kLeast[size] && code <= 0x10FFFF && !is_surrogate ? size : 0;
}

}  // namespace

std::optional<Message> Message::Parse(std::string_view bytes) {
  Message message;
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

int64_t Message::Integer(int number) const {
  const std::vector<int64_t> values = RepeatedIntegers(number);
  return values.empty() ? 0 : values.back();
}

std::string_view Message::Bytes(int number) const {
  const std::vector<std::string_view> values = RepeatedBytes(number);
  return values.empty() ? std::string_view() : values.back();
}

std::vector<int64_t> Message::RepeatedIntegers(int number) const {
  std::vector<int64_t> values;
  for (const Field& field : fields_) {
    if (field.number != static_cast<uint64_t>(number)) continue;
    if (field.integer) values.push_back(*field.integer);
    std::string_view packed = field.bytes;
    while (const std::optional<uint64_t> value = TakeVarint(packed)) values.push_back(*value);
  }
  return values;
}

std::vector<std::string_view> Message::RepeatedBytes(int number) const {
  std::vector<std::string_view> values;
  for (const Field& field : fields_) {
    if (field.number == static_cast<uint64_t>(number) && !field.integer) {
      values.push_back(field.bytes);
    }
  }
  return values;
}

void WriteInteger(std::string& message, int field, int64_t value) {
  WriteVarint(message, field << 3 | kVarint);
  WriteVarint(message, value);
}

void WriteDouble(std::string& message, int field, double value) {
  WriteVarint(message, field << 3 | kFixed64);
  message.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

void WriteBytes(std::string& message, int field, std::string_view bytes) {
  WriteVarint(message, field << 3 | kDelimited);
  WriteVarint(message, bytes.size());
  message += bytes;
}

void WriteText(std::string& message, int field, std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const size_t size = CharacterBytes(text);
    valid += size > 0 ? text.substr(0, size) : "\xEF\xBF\xBD";
    text.remove_prefix(size > 0 ? size : 1);
  }
  WriteBytes(message, field, valid);
}

}  // namespace wire
