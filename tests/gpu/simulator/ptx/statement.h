// One instruction of the text, on its way to being decoded.

#ifndef HLOX_TESTS_GPU_SIMULATOR_PTX_STATEMENT_H_
#define HLOX_TESTS_GPU_SIMULATOR_PTX_STATEMENT_H_

#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "tests/gpu/simulator/ptx/kernel.h"
#include "tests/gpu/simulator/ptx/tokens.h"

namespace xla::gpu::simulator {

struct Operand {
  enum Kind { kRegister, kLiteral, kVariable, kVector, kPair, kAddress };

  Kind kind = kRegister;
  Row row = kSink;
  int width = 0;    // Of a register; 0 for the sink, `_`.
  Literal literal;  // Or a variable's address, or an address's offset.
  Space space = Space::kGeneric;
  bool is_negated = false;
  std::vector<Operand> parts;
};

// `name` has no dot.
std::optional<Type> ParseType(std::string_view name);

inline constexpr Type kPredicate{Type::kPredicate, 1};
inline constexpr Type kWord{Type::kUnsigned, 32};

// A decoder takes each modifier and operand that it knows. Whatever is left is an error.
class Statement {
 public:
  Statement(Kernel& kernel, std::string_view name, std::vector<Operand> operands, int line);

  bool Is(std::string_view opcode) const { return opcode == opcode_; }
  // The place of the opcode in the list, or -1.
  int IsOneOf(std::initializer_list<std::string_view> opcodes) const;
  bool IsFloat() const;

  bool Take(std::string_view modifier);
  // The place in the list of the modifier that it took, or -1.
  int TakeOneOf(std::initializer_list<std::string_view> modifiers);
  int Need(std::initializer_list<std::string_view> modifiers);
  // `allowed` lists names, each followed by a space.
  Type TakeType(std::string_view allowed);
  bool TakeRounding();
  Space TakeSpace();

  // Operands are taken from left to right, and fill `op.out` and `op.in` likewise. Loads, stores
  // and conversions allow `wider` registers than their type.
  bool HasOperand() const { return taken_ < operands_.size(); }
  const Operand& Peek(size_t ahead = 0) const;
  void Out(Type type, bool wider = false);
  void In(Type type, bool wider = false);
  // The result and `inputs` operands, all of one type.
  void Uniform(Type type, int inputs);
  // `d` or `d|p`.
  void OutWithPredicate(Type type);
  void Vector(bool is_out, Type type, size_t count, bool wider);
  void Address();
  void Members();

  Instruction Finish() const;
  [[noreturn]] void Reject(const char* problem) const;

  Kernel& kernel;
  Instruction op;

 private:
  const Operand& Next();
  void Add(bool is_out, const Operand& operand, Type type, bool wider);
  Row Value(const Operand& operand, Type type, bool wider);

  std::string_view name_, opcode_;
  std::vector<std::string_view> modifiers_;
  std::vector<Operand> operands_;
  size_t taken_ = 0, outs_ = 0, ins_ = 0;
};

// Each returns false if the opcode is not of its family.
bool DecodeFloat(Statement& s);
bool DecodeInteger(Statement& s);
bool DecodeBits(Statement& s);
bool DecodeComparison(Statement& s);
bool DecodeConversion(Statement& s);
bool DecodeMemory(Statement& s);
bool DecodeCollective(Statement& s);

}  // namespace xla::gpu::simulator

#endif  // HLOX_TESTS_GPU_SIMULATOR_PTX_STATEMENT_H_
