#include "tests/gpu/simulator/ptx/tokens.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "tests/gpu/simulator/error.h"

namespace xla::gpu::simulator {
namespace {

bool IsInWord(unsigned char c) {
  return std::isalnum(c) || c == '_' || c == '$' || c == '%' || c == '.';
}

size_t Past(std::string_view text, std::string_view end, size_t start) {
  return std::min(text.find(end, start), text.size() - end.size()) + end.size();
}

}  // namespace

std::vector<Token> Tokenize(std::string_view text) {
  std::vector<Token> tokens;
  int line = 1;
  while (!text.empty()) {
    const std::string_view start = text.substr(0, 2);
    size_t length = 1;
    if (start == "//" || start == "/*") {
      length = Past(text, start == "//" ? "\n" : "*/", 2);
    } else if (!std::isspace(static_cast<unsigned char>(text[0]))) {
      if (text[0] == '"') length = Past(text, "\"", 1);
      while (IsInWord(text[0]) && length < text.size()) {
        if (text.substr(length, 2) == "::") {
          length += 2;
        } else if (IsInWord(text[length])) {
          ++length;
        } else {
          break;
        }
      }
      tokens.push_back({text.substr(0, length), line});
    }
    line += std::count(text.begin(), text.begin() + length, '\n');
    text.remove_prefix(length);
  }
  tokens.push_back({"", line});
  return tokens;
}

bool Cursor::AtNumber() const {
  return Peek() == "-" || (!Peek().empty() && std::isdigit(static_cast<unsigned char>(Peek()[0])));
}

std::string_view Cursor::Next() {
  if (Peek().empty()) Reject("the text ends too soon");
  return token_++->text;
}

bool Cursor::Accept(std::string_view text) { return Peek() == text && (Next(), true); }

void Cursor::Expect(std::string_view text) {
  if (!Accept(text)) Reject("expected " + std::string(text) + ", not " + std::string(Peek()));
}

Literal Cursor::Number() {
  const bool is_negative = Accept("-");
  const std::string text(Next());
  const char prefix = text[0] == '0' && text.size() > 2 ? std::tolower(text[1]) : 0;
  Literal literal;
  char* end;
  if (prefix == 'f' || prefix == 'd') {
    literal = {std::strtoull(text.c_str() + 2, &end, 16), prefix == 'f' ? 32 : 64};
  } else if (text.find('.') != std::string::npos) {
    literal = {ToBits(std::strtod(text.c_str(), &end)), 64};
  } else {
    literal.value = std::strtoull(text.c_str(), &end, 0);
    end += *end == 'U';
  }
  if (*end) Reject(text + " is not a number");
  if (is_negative) {
    literal.value =
        literal.float_bits ? literal.value ^ Bits{1} << (literal.float_bits - 1) : -literal.value;
  }
  return literal;
}

void Cursor::SkipPast(std::string_view text) {
  while (Next() != text) continue;
}

void Cursor::SkipLine() {
  for (const int first = line(); line() == first && !Peek().empty();) Next();
}

void Cursor::SkipBrackets() {
  int depth = 0;
  do {
    const std::string_view text = Next();
    depth += (text == "(" || text == "{") - (text == ")" || text == "}");
  } while (depth > 0);
}

void Cursor::Reject(const std::string& problem) const {
  Fail(kInvalidPtx, "line %d: %s", line(), problem.c_str());
}

}  // namespace xla::gpu::simulator
