#include "jit/xla_launch_util.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/str_replace.h"
#include "framework/core/resources.h"
#include "framework/core/step_stats.h"
#include "framework/core/variable_access.h"
#include "jit/program_call.h"
#include "xla/pjrt/cpu/any_size_executable.h"

namespace jit {
namespace {

using hlox::DataType;
using hlox::Dims;
using hlox::Tensor;
using hlox::TensorList;
using hlox::Variable;
using hlox::VariableLocks;

absl::StatusOr<Dims> StackedDims(const TensorList& list) {
  std::optional<Dims> dims;
  if (list.element_shape.IsFullyKnown()) dims = list.element_shape.dims;
  for (const Tensor& element : list.elements) {
    if (!element.has_value()) continue;
    if (!dims) dims = element.dims();
    if (*dims != element.dims()) return hlox::InvalidArgument("A list's elements differ in shape");
  }
  if (!dims) return hlox::InvalidArgument("The shape of a list's elements is unknown");
  dims->insert(dims->begin(), list.elements.size());
  return *dims;
}

absl::StatusOr<Tensor> Stack(const TensorList& list) {
  HLOX_ASSIGN_OR_RETURN(Dims dims, StackedDims(list));
  HLOX_ASSIGN_OR_RETURN(Tensor stacked, Tensor::Zeros(list.element_type, std::move(dims)));
  for (size_t i = 0; i < list.elements.size(); ++i) {
    if (const Tensor& element = list.elements[i]; element.has_value()) {
      std::memcpy(stacked.data<char>() + i * element.byte_size(), element.data(),
                  element.byte_size());
    }
  }
  return stacked;
}

Tensor Unstack(const Tensor& stacked) {
  const Dims dims(stacked.dims().begin() + 1, stacked.dims().end());
  TensorList list{stacked.type(), {dims}, {}};
  for (int64_t i = 0, count = stacked.dims()[0]; i < count; ++i) {
    const char* data = stacked.data<char>() + i * (stacked.byte_size() / count);
    list.elements.push_back(Tensor::Borrow(stacked.type(), dims, data, stacked.buffer()));
  }
  return Tensor::FromList(std::move(list));
}

template <typename T>
void AppendBytes(const T* values, size_t count, std::string& key) {
  key.append(reinterpret_cast<const char*>(values), count * sizeof(T));
}

Dims PassedSizes(const CompiledFunction& function, const std::vector<XlaArgument>& arguments) {
  Dims sizes;
  for (const auto& [number, element] : function.convention.passed) {
    sizes.push_back(arguments[number].Sizes()[element]);
  }
  return sizes;
}

// The executable for the arguments' sizes, or null if the program doesn't take those.
std::shared_ptr<xla::PjRtLoadedExecutable> Fitting(const CompiledFunction& function,
                                                   const std::vector<XlaArgument>& arguments) {
  std::vector<Dims> dims;
  dims.reserve(arguments.size());
  for (int number : function.convention.parameters) dims.push_back(*arguments[number].dims);
  for (int64_t size : PassedSizes(function, arguments)) dims.push_back({size, 0});
  auto& executable = static_cast<xla::CompiledExecutable&>(*function.executable);
  if (!function.convention.symbols.empty()) {
    return static_cast<xla::cpu::AnySizeExecutable&>(executable).Fitting(dims);
  }
  return executable.Takes(dims) ? function.executable : nullptr;
}

// One run of a function, as one of the calls of program_call.h.
template <typename Call>
class Run {
 public:
  Run(const BoundFunction& bound, hlox::OpKernelContext& context, int first_argument)
      : function_(*bound.function),
        convention_(function_.convention),
        passed_(bound.passed),
        context_(context),
        first_argument_(first_argument),
        call_(bound) {}

  // The variables stay locked throughout, so this is for programs that are sure to end.
  absl::Status InPlace() {
    VariableLocks locks(context_);
    HLOX_RETURN_IF_ERROR(PassParameters(/*in_place=*/true));
    HLOX_RETURN_IF_ERROR(Execute(nullptr, /*in_place=*/true));
    WriteVariables();
    return SetOutputs();
  }

  // No lock is held while the program runs, so it can be interrupted. Returns false, having changed
  // nothing, if another thread wrote a variable first.
  absl::StatusOr<bool> OnSnapshot() {
    {
      VariableLocks locks(context_);
      HLOX_RETURN_IF_ERROR(PassParameters(/*in_place=*/false));
    }
    HLOX_RETURN_IF_ERROR(Execute(context_.step().interruption, /*in_place=*/false));
    if (!convention_.updates.empty()) {
      VariableLocks locks(context_);
      if (!SnapshotIsCurrent()) return false;
      WriteVariables();
    }
    HLOX_RETURN_IF_ERROR(SetOutputs());
    return true;
  }

 private:
  const Tensor& argument(int number) const { return context_.input(number - first_argument_); }

  absl::Status PassParameters(bool in_place) {
    auto update = convention_.updates.begin();  // Both lists are in the order of the arguments.
    for (int number : convention_.parameters) {
      const Tensor& value = argument(number);
      if (value.type() == DataType::kResource) {
        Variable& variable = value.variable();
        if (variable.dims() == nullptr) return variable.NotInitialized();
        while (update != convention_.updates.end() && update->argument < number) ++update;
        const bool aliased =
            update != convention_.updates.end() && update->argument == number && update->aliased;
        HLOX_RETURN_IF_ERROR(call_.Pass(variable, in_place && aliased));
        if (!in_place) snapshot_.emplace_back(&variable, variable.version());
      } else if (value.type() == DataType::kVariant) {
        HLOX_ASSIGN_OR_RETURN(const Tensor stacked, Stack(value.list()));
        HLOX_RETURN_IF_ERROR(call_.Pass(stacked));
      } else {
        HLOX_RETURN_IF_ERROR(call_.Pass(value));
      }
    }
    for (int64_t size : passed_) {
      HLOX_ASSIGN_OR_RETURN(const Tensor carrier, Tensor::Zeros(DataType::kBool, {size, 0}));
      HLOX_RETURN_IF_ERROR(call_.Pass(carrier));
    }
    return absl::OkStatus();
  }

  absl::Status Execute(xla::Interruption* interruption, bool in_place) {
    xla::ExecutableRunOptions options;
    options.interruption = interruption;
    options.overwrite_donated_views = in_place;
    options.prefer_calling_thread = true;
    HLOX_RETURN_IF_ERROR(call_.Execute(options));
    return convention_.status_position < 0 ? absl::OkStatus() : ReadStatus();
  }

  // A program that fails a check has written back the old value of what it updates in place.
  absl::Status ReadStatus() {
    HLOX_ASSIGN_OR_RETURN(const Tensor status, call_.Output(convention_.status_position));
    const int64_t number = status.data<int64_t>()[0];
    if (number == 0) return absl::OkStatus();
    std::vector<std::pair<std::string, std::string>> blanks = {
        {"{value}", absl::StrCat(status.data<int64_t>()[1])}};
    for (const XlaSymbol& symbol : convention_.symbols) {
      HLOX_ASSIGN_OR_RETURN(const Dims dims, ParameterDims(symbol.parameter));
      blanks.emplace_back("{" + symbol.name + "}", absl::StrCat(dims[symbol.axis]));
    }
    return absl::InvalidArgumentError(
        absl::StrReplaceAll(convention_.failures.at(number - 1), blanks));
  }

  // Not of a variable, whose sizes are never symbolic.
  absl::StatusOr<Dims> ParameterDims(size_t parameter) const {
    const std::vector<int>& numbers = convention_.parameters;
    if (parameter >= numbers.size()) return Dims{passed_[parameter - numbers.size()], 0};
    const Tensor& value = argument(numbers[parameter]);
    return value.type() == DataType::kVariant ? StackedDims(value.list()) : value.dims();
  }

  bool SnapshotIsCurrent() const {
    return std::all_of(snapshot_.begin(), snapshot_.end(),
                       [](const auto& read) { return read.first->version() == read.second; });
  }

  void WriteVariables() {
    for (const XlaUpdate& update : convention_.updates) {
      call_.Store(update.position, argument(update.argument).variable());
    }
  }

  absl::Status SetOutputs() {
    if (static_cast<int>(convention_.results.size()) != context_.num_outputs()) {
      return hlox::InvalidArgument(function_.name, " has ", convention_.results.size(),
                                   " results, but the node has ", context_.num_outputs());
    }
    for (int i = 0; i < context_.num_outputs(); ++i) {
      const XlaResult& result = convention_.results[i];
      if (result.kind == XlaKind::kConstant) {
        context_.set_output(i, result.value);
      } else if (result.kind == XlaKind::kVariable) {
        context_.set_output(i, argument(result.position));
      } else {
        HLOX_ASSIGN_OR_RETURN(Tensor array, call_.Output(result.position));
        context_.set_output(i, result.kind == XlaKind::kList ? Unstack(array) : std::move(array));
      }
    }
    return absl::OkStatus();
  }

  const CompiledFunction& function_;
  const CallingConvention& convention_;
  const Dims& passed_;
  hlox::OpKernelContext& context_;
  const int first_argument_;
  Call call_;
  std::vector<std::pair<Variable*, std::shared_ptr<hlox::TensorBuffer>>> snapshot_;
};

template <typename Call>
absl::Status LaunchAs(const BoundFunction& bound, hlox::OpKernelContext& context,
                      int first_argument) {
  const CallingConvention& convention = bound.function->convention;
  if (!convention.updates.empty() && !convention.has_loops) {
    return Run<Call>(bound, context, first_argument).InPlace();
  }
  while (true) {
    const absl::StatusOr<bool> done = Run<Call>(bound, context, first_argument).OnSnapshot();
    // Polling lets the interruption record why the program stopped.
    xla::Interruption* interruption = context.step().interruption;
    if (absl::IsCancelled(done.status()) && interruption != nullptr) interruption->Requested();
    if (!done.ok() || *done) return done.status();
  }
}

}  // namespace

absl::Status DescribeArguments(const hlox::OpKernelContext& context,
                               const std::vector<bool>& is_constant,
                               std::vector<XlaArgument>& arguments) {
  arguments.resize(context.num_inputs());
  absl::InlinedVector<std::pair<Variable*, int>, 16> variables;
  for (int i = 0; i < context.num_inputs(); ++i) {
    const Tensor& input = context.input(i);
    XlaArgument& argument = arguments[i];
    if (input.type() == DataType::kResource) {
      Variable& variable = input.variable();
      argument.kind = XlaKind::kVariable;
      argument.type = variable.type();
      variables.emplace_back(&variable, i);
      std::lock_guard lock(variable.mutex());
      if (const Dims* dims = variable.dims()) argument.dims = *dims;
      argument.sharding = variable.sharding();
    } else if (input.type() == DataType::kVariant) {
      argument.kind = XlaKind::kList;
      argument.type = input.list().element_type;
      HLOX_ASSIGN_OR_RETURN(argument.dims, StackedDims(input.list()));
    } else {
      argument.kind = is_constant[i] ? XlaKind::kConstant : XlaKind::kArray;
      argument.type = input.type();
      argument.dims = input.dims();
      if (is_constant[i]) argument.value = input;
    }
    if (hlox::ByteWidth(argument.type) == 0) {
      return hlox::InvalidArgument("Compiled code can't take ", hlox::DataTypeName(argument.type),
                                   ", the type of argument ", i);
    }
  }
  std::sort(variables.begin(), variables.end());
  for (size_t i = 1, first = 0; i < variables.size(); ++i) {
    if (variables[i].first != variables[first].first) {
      first = i;
    } else {
      arguments[variables[i].second].same_as = variables[first].second;
    }
  }
  return absl::OkStatus();
}

void AppendSignature(const std::vector<XlaArgument>& arguments, std::string& key) {
  for (const XlaArgument& argument : arguments) {
    const int32_t header[] = {
        static_cast<int>(argument.kind) << 8 | static_cast<int>(argument.type),
        argument.dims ? static_cast<int>(argument.dims->size()) : -1, argument.same_as,
        static_cast<int>(argument.sharding.size()), static_cast<int>(argument.symbolic)};
    AppendBytes(header, std::size(header), key);
    key += argument.sharding;
    const bool is_constant = argument.value.has_value();
    if (argument.dims && (is_constant || argument.symbolic == 0)) {
      AppendBytes(argument.dims->data(), argument.dims->size(), key);
    }
    if (argument.symbolic != 0) {
      Dims sizes = argument.Sizes();
      for (size_t i = 0; i < sizes.size(); ++i) sizes[i] *= ~argument.symbolic >> i & 1;
      AppendBytes(sizes.data(), sizes.size(), key);
    } else if (is_constant) {
      AppendBytes(argument.value.data<char>(), argument.value.byte_size(), key);
    }
  }
}

BoundFunction::BoundFunction(std::shared_ptr<CompiledFunction> compiled,
                             const std::vector<XlaArgument>& arguments)
    : TensorBuffer(&compiled->name, /*writable=*/false),
      function(std::move(compiled)),
      passed(PassedSizes(*function, arguments)),
      executable(function->convention.symbols.empty() ? function->executable
                                                      : Fitting(*function, arguments)) {}

bool Fits(const CompiledFunction& function, const std::vector<XlaArgument>& arguments) {
  return Fitting(function, arguments) != nullptr;
}

absl::Status Launch(const BoundFunction& bound, hlox::OpKernelContext& context,
                    int first_argument) {
  const CompiledFunction& function = *bound.function;
  for (const XlaUpdate& update : function.convention.updates) {
    const Variable& variable = context.input(update.argument - first_argument).variable();
    HLOX_RETURN_IF_ERROR(variable.CheckAssignable(Tensor(update.type, update.dims, nullptr)));
  }
  const int num_devices = function.convention.num_devices;
  if (hlox::StepStats* stats = context.step().stats) {
    if (const auto memory = bound.executable->GetCompiledMemoryStats(); memory.ok()) {
      stats->NoteProgram(function.name, num_devices * memory->temp_size_in_bytes);
    }
  }
  return num_devices == 1 ? LaunchAs<SingleDeviceCall>(bound, context, first_argument)
                          : LaunchAs<PartitionedCall>(bound, context, first_argument);
}

}  // namespace jit
