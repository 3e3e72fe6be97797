#include "profiler/lib/wire_format.h"

namespace profiler::wire {
namespace {

enum WireType { kVarint = 0, kFixed64 = 1, kLengthDelimited = 2 };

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

void WriteInteger(std::string& message, int field, int64_t value) {
  WriteVarint(message, field << 3 | kVarint);
  WriteVarint(message, value);
}

void WriteDouble(std::string& message, int field, double value) {
  WriteVarint(message, field << 3 | kFixed64);
  message.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

void WriteBytes(std::string& message, int field, std::string_view bytes) {
  WriteVarint(message, field << 3 | kLengthDelimited);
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

}  // namespace profiler::wire
