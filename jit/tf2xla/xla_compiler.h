// What the passes and kernels ask of the op lowerings. Those are Python, and python_bridge.h
// registers them here. Callers hold no lock.

#ifndef HLOX_JIT_TF2XLA_XLA_COMPILER_H_
#define HLOX_JIT_TF2XLA_XLA_COMPILER_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "framework/core/graph.h"
#include "framework/core/sharded_tensor.h"

namespace jit {

// Numbered as in compiler.py, whose Argument, Result and Update these structs mirror.
enum class XlaKind : char { kConstant, kArray, kVariable, kList };

struct XlaArgument {
  XlaKind kind = XlaKind::kArray;
  hlox::DataType type = hlox::DataType::kInvalid;
  std::optional<hlox::Dims> dims;  // Nothing for a variable that has no value yet.
  hlox::Tensor value;              // A constant's.
  int same_as = -1;                // An earlier argument that holds the same variable.
  std::string sharding;            // A variable's, as a serialized OpSharding.
  uint64_t symbolic = 0;           // A mask of the Sizes() that the program is to leave open.

  // An array's dimensions, or the elements of a constant that may list some.
  hlox::Dims Sizes() const;
  std::string ToString() const;  // Such as "float32[2,3]" or "int32[2] = [4,1]".
};

struct XlaResult {
  XlaKind kind = XlaKind::kArray;
  hlox::DataType type = hlox::DataType::kInvalid;
  int position = -1;   // Among the program's outputs. For a variable, among the arguments.
  hlox::Tensor value;  // A constant's.
};

struct XlaUpdate {
  int argument = 0;
  int position = 0;
  hlox::DataType type = hlox::DataType::kInvalid;
  hlox::Dims dims;
  bool aliased = false;
};

// A symbolic size, and a parameter's dimension that has its value.
struct XlaSymbol {
  std::string name;
  int parameter = 0;
  int axis = 0;
};

// Which values a program refuses.
enum class Rules : char {
  kTensorFlow,  // What the ops' kernels do, such as an index out of range.
  kXla,         // None: it clamps the index.
};

// How a function's arguments and results map to those of its program.
struct CallingConvention {
  std::vector<int> parameters;  // The argument that each one takes.
  // After those, a parameter pred[size,0] for each of these (argument, element) of the constants.
  std::vector<std::pair<int, int>> passed;
  std::vector<XlaSymbol> symbols;
  std::vector<XlaResult> results;
  std::vector<XlaUpdate> updates;
  bool has_loops = false;
  // The output that says whether a check failed, or -1. It is two int64s: 0, or a number from 1
  // among `failures`; and what to put for the "{value}" in that message. A symbol's name in
  // braces stands for its value.
  int status_position = -1;
  std::vector<std::string> failures;
  // If the program runs on several devices: how each parameter and each output is spread.
  int num_devices = 1;
  std::vector<std::shared_ptr<const hlox::ShardLayout>> parameter_layouts, output_layouts;
};

struct LoweredFunction {
  std::string module_proto;
  CallingConvention convention;
  std::string partitioning;  // The partitioner's report, if there are several devices.
  std::string sizes;         // Which are symbolic, in words.
};

struct NodeFacts {
  std::string obstacle;  // Why it can't be compiled, if it can't.
  bool stateful = false;
  std::vector<int> constant_inputs;  // Those whose values the compiler needs.
  std::vector<int> shape_inputs;     // Those of which only the shape is read.
};

// A function and all that it calls, which needs no library to stay alive.
using FunctionClosure = std::vector<hlox::Function>;

class XlaCompiler {
 public:
  virtual ~XlaCompiler() = default;

  static void Register(std::shared_ptr<XlaCompiler> compiler);
  static absl::StatusOr<std::shared_ptr<XlaCompiler>> Get();

  virtual absl::StatusOr<NodeFacts> Describe(const hlox::Node& node,
                                             const FunctionClosure& callees) = 0;

  // Lowers the first of `functions`. Unless it `may_partition`, it ignores shardings.
  virtual absl::StatusOr<LoweredFunction> Lower(const FunctionClosure& functions,
                                                const std::vector<XlaArgument>& arguments,
                                                Rules rules, bool may_partition) = 0;

  // Runs one node without compiling it.
  virtual absl::StatusOr<hlox::Tensors> Interpret(const hlox::Node& node,
                                                  const hlox::Tensors& inputs) = 0;

  // The serialized executable that `directory` holds for a module, or nothing. These two give a
  // warning where they fail.
  virtual std::string ReadStored(const std::string& directory, const std::string& module_proto) = 0;
  virtual void WriteStored(const std::string& directory, const std::string& module_proto,
                           const std::string& executable) = 0;

  // While it is set, a compilation makes way for other threads at once.
  virtual void SetInBackground(bool in_background) = 0;

  virtual void Warn(const std::string& message) = 0;
};

// Copies the functions of those names, in that order, and then all that they call.
absl::StatusOr<FunctionClosure> CollectFunctions(std::vector<std::string> names,
                                                 const hlox::FunctionLibrary& library);

}  // namespace jit

#endif  // HLOX_JIT_TF2XLA_XLA_COMPILER_H_
