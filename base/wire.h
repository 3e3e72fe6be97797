// Just enough of protobuf's wire format for profiles and for the messages of the PJRT C API.

#ifndef HLOX_BASE_WIRE_H_
#define HLOX_BASE_WIRE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wire {

// The fields of a serialized message, which must outlive it.
class Message {
 public:
  // Empty if the bytes are malformed.
  static std::optional<Message> Parse(std::string_view bytes);

  // The last value of a field, which is zero or empty if there is none.
  int64_t Integer(int number) const;
  std::string_view Bytes(int number) const;

  std::vector<int64_t> RepeatedIntegers(int number) const;  // Packed or not.
  std::vector<std::string_view> RepeatedBytes(int number) const;

 private:
  struct Field {
    uint64_t number;
    std::optional<uint64_t> integer;
    std::string_view bytes;
  };

  std::vector<Field> fields_;
};

// Each appends a field to `message`.
void WriteInteger(std::string& message, int field, int64_t value);
void WriteDouble(std::string& message, int field, double value);
void WriteBytes(std::string& message, int field, std::string_view bytes);

// One string that isn't UTF-8 would make the whole message unreadable, so bad bytes become U+FFFD.
void WriteText(std::string& message, int field, std::string_view text);

}  // namespace wire

#endif  // HLOX_BASE_WIRE_H_
