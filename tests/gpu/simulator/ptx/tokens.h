// PTX text as words and punctuation.

#ifndef HLOX_TESTS_GPU_SIMULATOR_PTX_TOKENS_H_
#define HLOX_TESTS_GPU_SIMULATOR_PTX_TOKENS_H_

#include <string>
#include <string_view>
#include <vector>

#include "tests/gpu/simulator/floats.h"

namespace xla::gpu::simulator {

// A word keeps its dots: `ld.global.f32`, `%tid.x` and `.reg` are one token each.
struct Token {
  std::string_view text;
  int line;
};

// The last token is empty.
std::vector<Token> Tokenize(std::string_view text);

struct Literal {
  Bits value = 0;
  int float_bits = 0;  // 32 or 64, or 0 for an integer.
};

class Cursor {
 public:
  Cursor() = default;
  explicit Cursor(const Token* token) : token_(token) {}

  std::string_view Peek() const { return token_->text; }
  int line() const { return token_->line; }
  bool AtNumber() const;

  std::string_view Next();
  bool Accept(std::string_view text);
  void Expect(std::string_view text);
  Literal Number();
  void SkipPast(std::string_view text);
  void SkipLine();
  // From an opening bracket of any kind to after its partner.
  void SkipBrackets();

  [[noreturn]] void Reject(const std::string& problem) const;

 private:
  const Token* token_ = nullptr;
};

}  // namespace xla::gpu::simulator

#endif  // HLOX_TESTS_GPU_SIMULATOR_PTX_TOKENS_H_
