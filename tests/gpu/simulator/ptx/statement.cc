#include "tests/gpu/simulator/ptx/statement.h"

#include <algorithm>

#include "tests/gpu/simulator/error.h"

namespace xla::gpu::simulator {

std::optional<Type> ParseType(std::string_view name) {
  if (name == "pred") return kPredicate;
  if (name == "bf16" || name == "bf16x2") {
    return Type{Type::kBrainFloat, 16, static_cast<uint8_t>(name == "bf16" ? 1 : 2)};
  }
  if (name == "f16x2") return Type{Type::kFloat, 16, 2};
  const size_t kind = name.empty() ? name.npos : std::string_view("busf").find(name[0]);
  uint8_t bits = 8;
  for (const char* digits : {"8", "16", "32", "64"}) {
    if (kind != name.npos && name.substr(1) == digits) return Type{Type::Kind(kind), bits};
    bits *= 2;
  }
  return std::nullopt;
}

Statement::Statement(Kernel& kernel, std::string_view name, std::vector<Operand> operands, int line)
    : kernel(kernel),
      name_(name),
      opcode_(name.substr(0, name.find('.'))),
      operands_(std::move(operands)) {
  op.line = line;
  for (name.remove_prefix(opcode_.size()); !name.empty();) {
    modifiers_.push_back(name.substr(1, name.find('.', 1) - 1));
    name.remove_prefix(modifiers_.back().size() + 1);
  }
}

int Statement::IsOneOf(std::initializer_list<std::string_view> opcodes) const {
  const auto found = std::find(opcodes.begin(), opcodes.end(), opcode_);
  return found == opcodes.end() ? -1 : found - opcodes.begin();
}

bool Statement::IsFloat() const {
  return !modifiers_.empty() && ParseType(modifiers_.back()).value_or(Type{}).is_float();
}

bool Statement::Take(std::string_view modifier) {
  const auto found = std::find(modifiers_.begin(), modifiers_.end(), modifier);
  return found != modifiers_.end() && (modifiers_.erase(found), true);
}

int Statement::TakeOneOf(std::initializer_list<std::string_view> modifiers) {
  for (const std::string_view& modifier : modifiers) {
    if (Take(modifier)) return &modifier - modifiers.begin();
  }
  return -1;
}

int Statement::Need(std::initializer_list<std::string_view> modifiers) {
  const int place = TakeOneOf(modifiers);
  if (place < 0) Reject("lacks a modifier");
  return place;
}

Type Statement::TakeType(std::string_view allowed) {
  for (const std::string_view modifier : modifiers_) {
    if (const std::optional<Type> type = ParseType(modifier)) {
      if ((" " + std::string(allowed)).find(" " + std::string(modifier) + " ") == allowed.npos)
        break;
      Take(modifier);
      return *type;
    }
  }
  Reject("does not take that type");
}

bool Statement::TakeRounding() {
  const int place = TakeOneOf({"rn", "rz", "rm", "rp"});
  if (place >= 0) op.rounding = static_cast<Rounding>(place);
  return place >= 0;
}

Space Statement::TakeSpace() {
  if (TakeOneOf({"global", "const"}) >= 0) return Space::kGlobal;
  if (TakeOneOf({"shared", "shared::cta"}) >= 0) return Space::kShared;
  if (TakeOneOf({"param", "param::entry", "param::func"}) >= 0) return Space::kParameter;
  return Take("local") ? Space::kLocal : Space::kGeneric;
}

const Operand& Statement::Peek(size_t ahead) const {
  if (taken_ + ahead >= operands_.size()) Reject("has too few operands");
  return operands_[taken_ + ahead];
}

const Operand& Statement::Next() {
  Peek();
  return operands_[taken_++];
}

Row Statement::Value(const Operand& operand, Type type, bool wider) {
  if (operand.kind == Operand::kRegister) {
    if (operand.width != type.width() && !(wider && operand.width > type.width())) {
      Reject("has a register of the wrong width");
    }
    if (operand.is_negated && IsOneOf({"setp", "set", "vote", "bar", "barrier"}) < 0) {
      Reject("cannot negate an operand");
    }
    op.negate |= operand.is_negated;
    return operand.row;
  }
  if (operand.kind != Operand::kLiteral && operand.kind != Operand::kVariable) {
    Reject("needs a single value");
  }
  auto [value, float_bits] = operand.literal;
  if (type.kind == Type::kPredicate) {
    value = value != 0;
  } else if (type.kind == Type::kFloat && type.bits >= 32) {
    if (float_bits == 0) Reject("has an integer in place of a float");
    if (float_bits > type.bits) value = ToBits<float>(FromBits<double>(value));
    if (float_bits < type.bits) value = ToBits<double>(FromBits<float>(value));
  } else if (float_bits && (type.kind != Type::kBits || float_bits != type.bits)) {
    Reject("has a float literal of the wrong type");
  }
  // Only recent constants are searched, which keeps decoding linear.
  auto& constants = kernel.constants;
  for (size_t i = constants.size(); i > 0 && i + 256 > constants.size(); --i) {
    if (constants[i - 1].second == value) return constants[i - 1].first;
  }
  return constants.emplace_back(kernel.rows++, value).first;
}

void Statement::Add(bool is_out, const Operand& operand, Type type, bool wider) {
  if (!is_out) {
    op.in.at(ins_++) = Value(operand, type, wider);
    return;
  }
  const bool is_sink = operand.width == 0;
  if (operand.kind != Operand::kRegister || (!is_sink && operand.row < kSpecialRows)) {
    Reject("must write to a register");
  }
  op.out.at(outs_++) = is_sink ? kSink : Value(operand, type, wider);
}

void Statement::Out(Type type, bool wider) { Add(true, Next(), type, wider); }

void Statement::In(Type type, bool wider) { Add(false, Next(), type, wider); }

void Statement::Uniform(Type type, int inputs) {
  Out(type);
  while (inputs--) In(type);
}

void Statement::OutWithPredicate(Type type) {
  if (Peek().kind != Operand::kPair) return Out(type);
  const Operand& pair = Next();
  Add(true, pair.parts[0], type, false);
  Add(true, pair.parts[1], kPredicate, false);
}

void Statement::Vector(bool is_out, Type type, size_t count, bool wider) {
  const Operand& vector = Next();
  if (count == 1 && vector.kind != Operand::kVector) return Add(is_out, vector, type, wider);
  if (vector.kind != Operand::kVector || vector.parts.size() != count) {
    Reject("has a vector of the wrong length");
  }
  for (const Operand& part : vector.parts) Add(is_out, part, type, wider);
}

void Statement::Address() {
  const Operand& address = Next();
  if (address.kind != Operand::kAddress) Reject("needs an address");
  const Operand& base = address.parts[0];
  op.address = Value(base, kWord, true);
  op.offset = address.literal.value;
  if (static_cast<int64_t>(op.offset) != static_cast<int32_t>(op.offset)) {
    Reject("has an offset of more than 32 bits");
  }
  if (base.kind == Operand::kVariable) {
    // The parameters of a function are local memory.
    const bool is_passed = op.space == Space::kParameter && base.space == Space::kLocal;
    if (op.space != Space::kGeneric && op.space != base.space && !is_passed) {
      Reject("names a variable of another space");
    }
    op.space = base.space;
  } else if (base.width == 32) {
    if (op.space <= Space::kGlobal) Reject("needs an address of 64 bits");
    op.address_mask = 0xffffffff;
  }
}

void Statement::Members() {
  op.address = Value(Next(), kWord, false);
  op.flow = Flow::kWarpBarrier;
}

Instruction Statement::Finish() const {
  if (!modifiers_.empty()) Reject("has a modifier that the simulator does not know");
  if (HasOperand()) Reject("has too many operands");
  return op;
}

void Statement::Reject(const char* problem) const {
  Fail(kInvalidPtx, "line %d: %s %s", op.line, std::string(name_).c_str(), problem);
}

}  // namespace xla::gpu::simulator
