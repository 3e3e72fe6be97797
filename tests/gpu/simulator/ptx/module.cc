#include "tests/gpu/simulator/ptx/module.h"

#include <algorithm>

#include "tests/gpu/simulator/ptx/declarations.h"
#include "tests/gpu/simulator/ptx/statement.h"

namespace xla::gpu::simulator {
namespace {

void ReadHeader(Cursor& cursor) {
  cursor.Expect(".version");
  const double version = FromBits<double>(cursor.Number().value);
  cursor.Expect(".target");
  const std::string target(cursor.Next());
  if (target.size() < 5 || target.size() > 6 || target > "sm_90a" || target < "sm_50") {
    cursor.Reject("a device of compute capability 9.0 cannot run " + target);
  }
  if (version > 9.0 || (target >= "sm_90" && version < 7.8)) {
    cursor.Reject("that version of PTX is not supported for " + target);
  }
  cursor.Expect(".address_size"), cursor.Expect("64");
}

std::vector<Declaration> ReadParameters(Cursor& cursor) {
  std::vector<Declaration> parameters;
  if (!cursor.Accept("(")) return parameters;
  while (!cursor.Accept(")")) {
    if (!parameters.empty()) cursor.Expect(",");
    cursor.Expect(".param");
    parameters.push_back(ParseDeclaration(cursor));
  }
  return parameters;
}

void ReadTuning(Cursor& cursor, Kernel& kernel) {
  while (cursor.Peek() != "{" && cursor.Peek() != ";") {
    const std::string_view directive = cursor.Next();
    Dim3 size{1, 1, 1};
    for (int axis = 0; axis < 3 && (axis ? cursor.Accept(",") : cursor.AtNumber()); ++axis) {
      size[axis] = cursor.Number().value;
    }
    if (directive == ".maxntid") {
      kernel.max_threads = std::min(kernel.max_threads, uint64_t{size[0]} * size[1] * size[2]);
    } else if (directive == ".reqntid") {
      kernel.required_block = size;
    } else if (directive != ".minnctapersm" && directive != ".maxnreg" &&
               directive != ".noreturn") {
      cursor.Reject("unknown directive " + std::string(directive));
    }
  }
}

std::string ReadInitialValue(Cursor& cursor, const Declaration& variable) {
  std::string bytes;
  if (cursor.Accept("=")) {
    const bool is_list = cursor.Accept("{");
    do {
      const auto [value, float_bits] = cursor.Number();
      if (float_bits && float_bits != variable.type.bits)
        cursor.Reject("a float has the wrong type");
      bytes.append(reinterpret_cast<const char*>(&value), variable.type.width() / 8);
    } while (is_list && cursor.Accept(","));
    if (is_list) cursor.Expect("}");
  }
  if (variable.bytes && bytes.size() > variable.bytes) cursor.Reject("too many initial values");
  bytes.resize(std::max<size_t>({bytes.size(), variable.bytes, 1}));
  return bytes;
}

}  // namespace

Declaration ParseDeclaration(Cursor& cursor) {
  Declaration declaration;
  bool is_pointer = false;  // What follows `.ptr` describes the memory that it points to.
  while (cursor.Peek().substr(0, 1) == ".") {
    const std::string_view word = cursor.Next().substr(1);
    if (word == "align") {
      const Bits alignment = cursor.Number().value;
      if (alignment > 4096 || (alignment & (alignment - 1))) cursor.Reject("bad alignment");
      if (!is_pointer) declaration.alignment = alignment;
    } else if (const std::optional<Type> type = ParseType(word)) {
      declaration.type = *type;
    } else if (!(is_pointer |= word == "ptr")) {
      cursor.Reject("unknown attribute ." + std::string(word));
    }
  }
  declaration.bytes = declaration.type.width() / 8;
  if (declaration.bytes == 0) cursor.Reject("a variable lacks a type");
  if (declaration.alignment == 0) declaration.alignment = declaration.bytes;
  declaration.name = cursor.Next();
  while (cursor.Accept("[")) {
    declaration.bytes *= cursor.Peek() == "]" ? 0 : cursor.Number().value;
    cursor.Expect("]");
  }
  return declaration;
}

std::vector<Kernel> ReadModule(std::string_view text,
                               const std::function<Bits(const std::string&)>& place_global) {
  const std::vector<Token> tokens = Tokenize(text);
  Cursor cursor(tokens.data());
  ReadHeader(cursor);
  ModuleScope scope;
  std::vector<Kernel> kernels;
  std::vector<Signature> signatures;
  while (!cursor.Peek().empty()) {
    const std::string_view word = cursor.Next();
    if (word == ".visible" || word == ".weak" || word == ".extern") continue;
    if (word == ".entry" || word == ".func") {
      Signature signature{ReadParameters(cursor)};
      const std::string_view name = cursor.Next();
      signature.parameters = ReadParameters(cursor);
      Kernel kernel{std::string(name)};
      ReadTuning(cursor, kernel);
      if (cursor.Accept(";")) continue;
      signature.body = cursor;
      cursor.SkipBrackets();
      if (word == ".func") {
        scope.functions[name] = std::move(signature);
      } else {
        kernels.push_back(std::move(kernel));
        signatures.push_back(std::move(signature));
      }
    } else if (word == ".global" || word == ".const" || word == ".shared") {
      const Declaration variable = ParseDeclaration(cursor);
      if (word == ".shared") {
        scope.shared[variable.name] = variable;
      } else {
        scope.globals[variable.name] = place_global(ReadInitialValue(cursor, variable));
      }
      cursor.Expect(";");
    } else if (word == ".file") {
      cursor.SkipLine();
    } else {
      cursor.Reject("unknown directive " + std::string(word));
    }
  }
  for (size_t i = 0; i < kernels.size(); ++i) DecodeKernel(scope, signatures[i], kernels[i]);
  return kernels;
}

}  // namespace xla::gpu::simulator
