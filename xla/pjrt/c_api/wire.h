// Just enough of protobuf's wire format for the few messages that cross the C API.

#ifndef HLOX_XLA_PJRT_C_API_WIRE_H_
#define HLOX_XLA_PJRT_C_API_WIRE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace xla::c_api {

// The fields of a serialized message, which must outlive it.
class WireMessage {
 public:
  // Empty if the bytes are malformed.
  static std::optional<WireMessage> Parse(absl::string_view bytes);

  // The last value of a field, which is zero or empty if there is none.
  int64_t Integer(int number) const;
  absl::string_view Bytes(int number) const;

  std::vector<int64_t> RepeatedIntegers(int number) const;  // Packed or not.
  std::vector<absl::string_view> RepeatedBytes(int number) const;

 private:
  struct Field {
    uint64_t number;
    std::optional<uint64_t> integer;
    absl::string_view bytes;
  };

  std::vector<Field> fields_;
};

// A message is its fields, concatenated.
std::string IntegerField(int number, int64_t value);
std::string BytesField(int number, absl::string_view value);

}  // namespace xla::c_api

#endif  // HLOX_XLA_PJRT_C_API_WIRE_H_
