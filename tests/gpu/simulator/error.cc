#include "tests/gpu/simulator/error.h"

#include <cstdarg>
#include <cstdio>

namespace xla::gpu::simulator {
namespace {

std::string FormatList(const char* format, va_list arguments) {
  char text[1024];
  std::vsnprintf(text, sizeof(text), format, arguments);
  return text;
}

}  // namespace

std::string Format(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  std::string text = FormatList(format, arguments);
  va_end(arguments);
  return text;
}

void Fail(Code code, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  Error error{code, FormatList(format, arguments)};
  va_end(arguments);
  throw error;
}

}  // namespace xla::gpu::simulator
