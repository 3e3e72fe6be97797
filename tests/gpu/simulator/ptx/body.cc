// Reads a kernel's body: its scopes, names, labels and calls.

#include <cstdlib>
#include <utility>

#include "tests/gpu/simulator/error.h"
#include "tests/gpu/simulator/ptx/declarations.h"
#include "tests/gpu/simulator/ptx/statement.h"
#include "tests/gpu/simulator/ptx/warp.h"

namespace xla::gpu::simulator {
namespace {

constexpr int kDeepestNesting = 64;

Operand Register(Row row, int width) { return {Operand::kRegister, row, width}; }

Operand VariableAt(Space space, Bits address) {
  return {Operand::kVariable, kSink, 0, {address}, space};
}

std::optional<Operand> FindSpecial(std::string_view name) {
  if (name == "_") return Register(kSink, 0);
  if (name == "WARP_SZ") return Operand{Operand::kLiteral, kSink, 0, {kLanes}};
  Row row = kThreadId;
  for (const char* special :
       {"%tid.x", "%tid.y", "%tid.z", "%ntid.x", "%ntid.y", "%ntid.z", "%ctaid.x", "%ctaid.y",
        "%ctaid.z", "%nctaid.x", "%nctaid.y", "%nctaid.z", "%laneid", "%lanemask_eq",
        "%lanemask_lt", "%lanemask_le", "%lanemask_gt", "%lanemask_ge"}) {
    if (name == special) return Register(row, 32);
    ++row;
  }
  return std::nullopt;
}

// What a pair of braces declares.
struct Scope {
  struct Family {  // `%r<9>`
    uint64_t count;
    int width;
  };
  struct Jump {
    std::string_view label;
    int line;
    int instruction;  // Or else the next two: a table and a place in it.
    size_t table = 0, place = 0;
  };

  Scope* outer = nullptr;
  std::map<std::string_view, Operand> names;
  std::map<std::string_view, Family> families;
  std::map<std::string_view, int> labels;
  std::map<std::string_view, size_t> tables;
  std::vector<Jump> jumps;  // Whose labels are not found yet.
};

class BodyReader {
 public:
  BodyReader(const ModuleScope& module, Kernel& kernel) : module_(module), kernel_(kernel) {}

  void ReadKernel(const Signature& signature) {
    cursor_ = signature.body;
    Scope scope;
    for (const Declaration& parameter : signature.parameters) {
      scope.names[parameter.name] = Place(Space::kParameter, parameter);
    }
    ReadFunction(scope);
    kernel_.code.emplace_back().flow = Flow::kExit;
    if (kernel_.parameters.bytes > 32764) cursor_.Reject("the parameters are too large");
    if (kernel_.shared.bytes > 48 * 1024) cursor_.Reject("uses more than 48 KiB of shared memory");
    if (kernel_.local.bytes > 512 * 1024) cursor_.Reject("uses more than 512 KiB of local memory");
  }

 private:
  // `ret` jumps to the label "", which is the end.
  void ReadFunction(Scope& scope) {
    cursor_.Expect("{");
    ReadScope(scope);
    scope.labels[""] = kernel_.code.size();
    ResolveJumps(scope);
  }

  void ReadScope(Scope& outer) {
    if (++depth_ > kDeepestNesting) cursor_.Reject("recursion is not supported");
    Scope scope{&outer};
    while (!cursor_.Accept("}")) ReadStatement(scope);
    ResolveJumps(scope);
    --depth_;
  }

  void ResolveJumps(Scope& scope) {
    for (const Scope::Jump& jump : scope.jumps) {
      const auto found = scope.labels.find(jump.label);
      if (found == scope.labels.end()) {
        if (!scope.outer) {
          Fail(kInvalidPtx, "line %d: no label %s", jump.line, std::string(jump.label).c_str());
        }
        scope.outer->jumps.push_back(jump);
      } else if (jump.instruction >= 0) {
        kernel_.code[jump.instruction].offset = found->second;
      } else {
        kernel_.branch_tables[jump.table][jump.place] = found->second;
      }
    }
  }

  void ReadStatement(Scope& scope) {
    if (cursor_.Accept("{")) return ReadScope(scope);
    if (cursor_.Peek() == ".loc") return cursor_.SkipLine();
    if (cursor_.Accept(".pragma")) return cursor_.SkipPast(";");
    if (cursor_.Accept(".reg")) {
      ReadRegisters(scope);
    } else if (const std::string_view space = cursor_.Peek();
               space == ".shared" || space == ".local" || space == ".param") {
      cursor_.Next();
      const Declaration variable = ParseDeclaration(cursor_);
      scope.names[variable.name] =
          space == ".shared" ? PlaceShared(variable) : Place(Space::kLocal, variable);
    } else {
      const bool is_guarded = cursor_.Accept("@");
      const Operand guard = is_guarded ? ReadOperand(scope) : Operand{};
      if (is_guarded && guard.width != 1) cursor_.Reject("a guard must be a predicate");
      const std::string_view name = cursor_.Next();
      if (cursor_.Accept(":")) return ReadLabel(scope, name);
      if (name == "call" || name == "call.uni") {
        if (is_guarded) cursor_.Reject("guarded calls are not supported");
        ReadCall(scope);
      } else {
        Instruction& op = kernel_.code.emplace_back(ReadInstruction(scope, name));
        op.guard = guard.row;
        op.guard_is_negated = guard.is_negated;
      }
    }
    cursor_.Expect(";");
  }

  void ReadRegisters(Scope& scope) {
    const std::optional<Type> type = ParseType(cursor_.Next().substr(1));
    if (!type) cursor_.Reject("registers of that type are not supported");
    do {
      const std::string_view name = cursor_.Next();
      if (cursor_.Accept("<")) {
        scope.families[name] = {cursor_.Number().value, type->width()};
        cursor_.Expect(">");
      } else {
        scope.names[name] = Register(kernel_.rows++, type->width());
      }
    } while (cursor_.Accept(","));
  }

  void ReadLabel(Scope& scope, std::string_view name) {
    if (!cursor_.Accept(".branchtargets")) {
      if (scope.labels.emplace(name, kernel_.code.size()).second) return;
      cursor_.Reject("a label is defined twice");
    }
    const size_t index = scope.tables[name] = kernel_.branch_tables.size();
    std::vector<int>& table = kernel_.branch_tables.emplace_back();
    do {
      scope.jumps.push_back({cursor_.Next(), cursor_.line(), -1, index, table.size()});
      table.push_back(0);
    } while (cursor_.Accept(","));
    cursor_.Expect(";");
  }

  Instruction ReadInstruction(Scope& scope, std::string_view name) {
    Instruction op;
    op.line = cursor_.line();
    if (name == "bra" || name == "bra.uni" || name == "ret" || name == "ret.uni") {
      const std::string_view label = name[0] == 'b' ? cursor_.Next() : "";
      scope.jumps.push_back({label, op.line, static_cast<int>(kernel_.code.size())});
      op.flow = Flow::kBranch;
    } else if (name == "brx.idx" || name == "brx.idx.uni") {
      op.flow = Flow::kIndexedBranch;
      op.in[0] = ReadOperand(scope).row;
      cursor_.Expect(",");
      const auto table = scope.tables.find(cursor_.Next());
      if (table == scope.tables.end()) cursor_.Reject("no such branch table");
      op.offset = table->second;
    } else if (name == "exit") {
      op.flow = Flow::kExit;
    } else if (name == "trap") {
      op.run = [](Warp&, const Instruction&, Mask) { Fail(kLaunchFailed, "the kernel traps"); };
    } else {
      Statement s(kernel_, name, ReadOperands(scope, ";"), op.line);
      for (const auto decode : {DecodeMemory, DecodeBits, DecodeComparison, DecodeConversion,
                                DecodeCollective, DecodeFloat, DecodeInteger}) {
        if (decode(s)) return s.Finish();
      }
      s.Reject("is an instruction that the simulator does not know");
    }
    return op;
  }

  // The callee's parameters and results are the caller's own variables.
  void ReadCall(Scope& scope) {
    std::vector<Operand> results, arguments;
    if (cursor_.Accept("(")) {
      results = ReadOperands(scope, ")");
      cursor_.Expect(")"), cursor_.Expect(",");
    }
    const std::string_view name = cursor_.Next();
    if (cursor_.Accept(",")) {
      cursor_.Expect("(");
      arguments = ReadOperands(scope, ")");
      cursor_.Expect(")");
    }
    const auto found = module_.functions.find(name);
    if (found == module_.functions.end()) cursor_.Reject("no function " + std::string(name));
    Scope callee;
    const auto bind = [&](const std::vector<Declaration>& formal,
                          const std::vector<Operand>& given) {
      if (formal.size() != given.size()) cursor_.Reject("a call has the wrong number of values");
      for (size_t i = 0; i < given.size(); ++i) callee.names[formal[i].name] = given[i];
    };
    bind(found->second.results, results);
    bind(found->second.parameters, arguments);
    const Cursor resume = std::exchange(cursor_, found->second.body);
    ReadFunction(callee);
    cursor_ = resume;
  }

  std::vector<Operand> ReadOperands(Scope& scope, std::string_view end) {
    std::vector<Operand> operands;
    while (cursor_.Peek() != end) {
      if (!operands.empty()) cursor_.Expect(",");
      operands.push_back(ReadOperand(scope));
    }
    return operands;
  }

  Operand ReadOperand(Scope& scope) {
    Operand operand;
    if (cursor_.Accept("{")) {
      operand.kind = Operand::kVector;
      operand.parts = ReadOperands(scope, "}");
      cursor_.Expect("}");
    } else if (cursor_.Accept("[")) {
      operand.kind = Operand::kAddress;
      operand.parts.push_back(ReadValue(scope));
      if (cursor_.Accept("+") || cursor_.AtNumber()) operand.literal = cursor_.Number();
      cursor_.Expect("]");
    } else {
      operand = ReadValue(scope);
      if (operand.kind == Operand::kVariable && cursor_.Accept("+")) {
        operand.literal.value += cursor_.Number().value;
      }
      if (cursor_.Accept("|")) {
        return {Operand::kPair, kSink, 0, {}, {}, false, {operand, ReadValue(scope)}};
      }
    }
    return operand;
  }

  Operand ReadValue(Scope& scope) {
    if (cursor_.AtNumber()) return {Operand::kLiteral, kSink, 0, cursor_.Number()};
    const bool is_negated = cursor_.Accept("!");
    Operand operand = Find(scope, cursor_.Next());
    operand.is_negated = is_negated;
    return operand;
  }

  Operand Find(Scope& innermost, std::string_view name) {
    const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
    for (Scope* scope = &innermost; scope; scope = scope->outer) {
      if (const auto found = scope->names.find(name); found != scope->names.end()) {
        return found->second;
      }
      const auto family = scope->families.find(stem);
      if (family != scope->families.end() && stem != name &&
          std::strtoull(name.data() + stem.size(), nullptr, 10) < family->second.count) {
        return scope->names[name] = Register(kernel_.rows++, family->second.width);
      }
    }
    if (const std::optional<Operand> special = FindSpecial(name)) return *special;
    if (module_.globals.count(name)) return VariableAt(Space::kGlobal, module_.globals.at(name));
    if (module_.shared.count(name)) return PlaceShared(module_.shared.at(name));
    cursor_.Reject(std::string(name) + " is not declared");
  }

  // A variable exists once, however often its function is inlined. All dynamic ones are the same.
  Operand PlaceShared(const Declaration& variable) {
    const char* key = variable.bytes ? variable.name.data() : nullptr;
    if (const auto found = shared_.find(key); found != shared_.end()) return found->second;
    if (!key) kernel_.dynamic_shared = kernel_.shared.list.size();
    return shared_[key] = Place(Space::kShared, variable);
  }

  // Its address has the declared alignment, and no more.
  Operand Place(Space space, const Declaration& variable) {
    Variables& all = space == Space::kShared  ? kernel_.shared
                     : space == Space::kLocal ? kernel_.local
                                              : kernel_.parameters;
    if (variable.bytes > 512 * 1024 || all.list.size() >= 4095) {
      cursor_.Reject(std::string(variable.name) + " does not fit");
    }
    const uint32_t address = (all.list.size() + 1) << kRegionBits | variable.alignment;
    const uint32_t offset = (all.bytes + variable.alignment - 1) & -variable.alignment;
    all.list.push_back({std::string(variable.name), address, uint32_t(variable.bytes), offset});
    all.bytes = offset + variable.bytes;
    return VariableAt(space, address);
  }

  const ModuleScope& module_;
  Kernel& kernel_;
  Cursor cursor_;
  std::map<const char*, Operand> shared_;
  int depth_ = 0;
};

}  // namespace

void DecodeKernel(const ModuleScope& module, const Signature& signature, Kernel& kernel) {
  BodyReader(module, kernel).ReadKernel(signature);
}

}  // namespace xla::gpu::simulator
