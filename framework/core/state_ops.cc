// Resource variables. An op checks everything before it writes, so one that fails changes nothing.

#include <cmath>

#include "framework/core/elements.h"
#include "framework/core/runtime.h"
#include "framework/core/simple_kernel.h"

namespace hlox {
namespace {

constexpr DataType kAny = Signature::kAny;
constexpr DataType kHandle = DataType::kResource;

class HandleKernel final : public OpKernel {
 public:
  explicit HandleKernel(Tensor handle) : handle_(std::move(handle)) {}

  absl::Status Compute(OpKernelContext& context) override {
    context.set_output(0, handle_);
    return absl::OkStatus();
  }

 private:
  const Tensor handle_;
};

KernelOr CreateHandle(const KernelConstruction& construction) {
  const Node& node = construction.node;
  HLOX_RETURN_IF_ERROR(construction.CheckArity(0, 1));
  HLOX_ASSIGN_OR_RETURN(const DataType type, node.Attr<DataType>("dtype"));
  std::string name = node.AttrOr<std::string>("shared_name", "");
  if (name.empty()) name = node.name;
  const std::string container = node.AttrOr<std::string>("container", "");
  auto variable = construction.runtime.resources().LookupOrCreate<Variable>(
      absl::StrCat("variable:", container, ":", name), [&] {
        return std::make_shared<Variable>(name, type, node.AttrOr<StaticShape>("shape", {}));
      });
  if (variable->type() != type) {
    return InvalidArgument("variable '", name, "' is already ", DataTypeName(variable->type()));
  }
  std::lock_guard lock(variable->mutex());
  variable->sharding() = node.AttrOr<std::string>(kShardingAttr, "");
  return std::make_unique<HandleKernel>(Tensor::FromVariable(variable));
}

absl::Status Read(const Node&, OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(Tensor value, context.input(0).variable().Read());
  context.set_output(0, std::move(value));
  return absl::OkStatus();
}

absl::Status CheckSameDims(Variable& variable, const Tensor& value) {
  std::lock_guard lock(variable.mutex());
  const Dims* dims = variable.dims();
  if (dims == nullptr || *dims == value.dims()) return absl::OkStatus();
  return InvalidArgument("variable '", variable.name(), "' has the shape ", DimsToString(*dims),
                         ", and can't take ", value.ShapeString());
}

absl::Status Assign(const Node& node, OpKernelContext& context) {
  Variable& variable = context.input(0).variable();
  if (node.AttrOr("validate_shape", false)) {
    HLOX_RETURN_IF_ERROR(CheckSameDims(variable, context.input(1)));
  }
  return variable.Assign(context.TakeInput(1));
}

absl::Status IsInitialized(const Node&, OpKernelContext& context) {
  Variable& variable = context.input(0).variable();
  std::lock_guard lock(variable.mutex());
  context.set_output(0, Tensor::FromBool(variable.dims() != nullptr));
  return absl::OkStatus();
}

absl::Status Shape(const Node& node, OpKernelContext& context) {
  Variable& variable = context.input(0).variable();
  std::lock_guard lock(variable.mutex());
  const Dims* dims = variable.dims();
  if (dims == nullptr) return variable.NotInitialized();
  const int64_t rank = dims->size();
  HLOX_ASSIGN_OR_RETURN(Tensor shape, IntegerTensor(node.output_types[0], {rank}, *dims));
  context.set_output(0, std::move(shape));
  return absl::OkStatus();
}

absl::Status Gather(const Node&, OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(const Tensor table, context.input(0).variable().Read());
  HLOX_ASSIGN_OR_RETURN(const Dims indices, context.input(1).ToIntegers());
  if (table.rank() == 0 || !IsArrayType(table.type())) {
    return InvalidArgument("can't gather rows of ", table.ShapeString());
  }
  const int64_t rows = table.dims()[0];
  Dims dims = context.input(1).dims();
  dims.insert(dims.end(), table.dims().begin() + 1, table.dims().end());
  HLOX_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(table.type(), std::move(dims)));
  const int64_t stride = rows > 0 ? table.size() / rows : 0;
  for (size_t i = 0; i < indices.size(); ++i) {
    if (indices[i] < 0 || indices[i] >= rows) {
      return InvalidArgument("index ", indices[i], " is outside the ", rows, " rows");
    }
    CopyElements(table, indices[i] * stride, result, i * stride, stride);
  }
  context.set_output(0, std::move(result));
  return absl::OkStatus();
}

KernelOr CreateGather(const KernelConstruction& construction) {
  if (construction.node.AttrOr<int64_t>("batch_dims", 0) != 0) {
    return CreateDefaultKernel(construction);
  }
  return SimpleKernel({{kHandle, kAny}, 1}, Gather)(construction);
}

// Makes a locked variable's value safe to update in place with `delta`.
absl::Status PrepareUpdate(Variable& variable, const Tensor& delta) {
  HLOX_RETURN_IF_ERROR(variable.MakeWhole());
  Tensor& value = variable.value();
  if (!value.has_value()) return variable.NotInitialized();
  if (value.type() != delta.type() || value.dims() != delta.dims()) {
    return InvalidArgument("variable '", variable.name(), "' is ", value.ShapeString(),
                           ", and can't be updated with ", delta.ShapeString());
  }
  if (!value.IsExclusive()) {
    HLOX_ASSIGN_OR_RETURN(value, value.Copy());
  }
  return absl::OkStatus();
}

// Adds `scale` times `delta` to the variable of input 0.
template <typename T>
absl::Status AddScaled(OpKernelContext& context, T scale, const Tensor& delta) {
  Variable& variable = context.input(0).variable();
  std::lock_guard lock(variable.mutex());
  HLOX_RETURN_IF_ERROR(PrepareUpdate(variable, delta));
  T* value = variable.value().data<T>();
  const T* change = delta.data<T>();
  for (int64_t i = 0, size = delta.size(); i < size; ++i) value[i] += scale * change[i];
  return absl::OkStatus();
}

template <typename T, int kSign>
absl::Status AssignAdd(const Node&, OpKernelContext& context) {
  return AddScaled<T>(context, kSign, context.input(1));
}

template <typename T>
absl::StatusOr<T> Scalar(const Tensor& tensor, const char* what) {
  if (tensor.rank() == 0) return *tensor.data<T>();
  return InvalidArgument(what, " must be a scalar, not ", tensor.ShapeString());
}

template <typename T>
absl::Status GradientDescent(const Node&, OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(const T rate, Scalar<T>(context.input(1), "the learning rate"));
  return AddScaled<T>(context, -rate, context.input(2));
}

template <typename T>
absl::Status Adagrad(const Node& node, OpKernelContext& context) {
  Variable& variable = context.input(0).variable();
  Variable& accumulator = context.input(1).variable();
  if (&variable == &accumulator) return InvalidArgument("a variable can't be its own accumulator");
  HLOX_ASSIGN_OR_RETURN(const T rate, Scalar<T>(context.input(2), "the learning rate"));
  const Tensor& gradient = context.input(3);
  std::scoped_lock lock(variable.mutex(), accumulator.mutex());
  HLOX_RETURN_IF_ERROR(PrepareUpdate(variable, gradient));
  HLOX_RETURN_IF_ERROR(PrepareUpdate(accumulator, gradient));
  const bool accumulates = node.AttrOr("update_slots", true);
  T* value = variable.value().data<T>();
  T* sum = accumulator.value().data<T>();
  const T* slope = gradient.data<T>();
  for (int64_t i = 0, size = gradient.size(); i < size; ++i) {
    if (accumulates) sum[i] += slope[i] * slope[i];
    value[i] -= rate * slope[i] / std::sqrt(sum[i]);
  }
  return absl::OkStatus();
}

// For an op that takes handles and then values of one type. Types that aren't listed are left to
// the default kernel.
KernelFactory Update(int handles, int values,
                     std::vector<std::pair<DataType, ComputeFunction>> by_type) {
  return [=](const KernelConstruction& construction) -> KernelOr {
    HLOX_RETURN_IF_ERROR(construction.CheckArity(handles + values, 0));
    for (const auto& [type, compute] : by_type) {
      if (type != construction.input_types.back()) continue;
      Signature signature{std::vector(handles, kHandle), 0};
      signature.inputs.resize(handles + values, type);
      return SimpleKernel(signature, compute)(construction);
    }
    return CreateDefaultKernel(construction);
  };
}

// Integers are updated as unsigned ones, so that they wrap around.
template <int kSign>
KernelFactory AssignAddOrSub() {
  return Update(1, 1,
                {{DataType::kFloat32, AssignAdd<float, kSign>},
                 {DataType::kFloat64, AssignAdd<double, kSign>},
                 {DataType::kInt32, AssignAdd<uint32_t, kSign>},
                 {DataType::kInt64, AssignAdd<uint64_t, kSign>}});
}

const bool registered = [] {
  RegisterKernel("VarHandleOp", {CreateHandle});
  RegisterKernel("ReadVariableOp", {SimpleKernel({{kHandle}, 1}, Read)});
  RegisterKernel("AssignVariableOp", {SimpleKernel({{kHandle, kAny}, 0}, Assign)});
  RegisterKernel("AssignAddVariableOp", {AssignAddOrSub<1>()});
  RegisterKernel("AssignSubVariableOp", {AssignAddOrSub<-1>()});
  RegisterKernel("VarIsInitializedOp", {SimpleKernel({{kHandle}, 1}, IsInitialized)});
  RegisterKernel("VariableShape", {SimpleKernel({{kHandle}, 1}, Shape)});
  RegisterKernel("ResourceGather", {CreateGather});
  RegisterKernel("ResourceApplyGradientDescent",
                 {Update(1, 2,
                         {{DataType::kFloat32, GradientDescent<float>},
                          {DataType::kFloat64, GradientDescent<double>}})});
  return RegisterKernel(
      "ResourceApplyAdagrad",
      {Update(2, 2,
              {{DataType::kFloat32, Adagrad<float>}, {DataType::kFloat64, Adagrad<double>}})});
}();

}  // namespace
}  // namespace hlox
