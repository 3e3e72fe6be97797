// Appends fields to a message in protobuf's wire format.

#ifndef HLOX_PROFILER_LIB_WIRE_FORMAT_H_
#define HLOX_PROFILER_LIB_WIRE_FORMAT_H_

#include <cstdint>
#include <string>
#include <string_view>

namespace profiler::wire {

void WriteInteger(std::string& message, int field, int64_t value);
void WriteDouble(std::string& message, int field, double value);
void WriteBytes(std::string& message, int field, std::string_view bytes);

// One string that isn't UTF-8 would make the whole message unreadable, so bad bytes become U+FFFD.
void WriteText(std::string& message, int field, std::string_view text);

}  // namespace profiler::wire

#endif  // HLOX_PROFILER_LIB_WIRE_FORMAT_H_
