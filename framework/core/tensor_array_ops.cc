// TensorFlow 1's tensor arrays and stacks, which are changed in place through a handle.
//
// The importer turns most arrays into lists, which compile. These run the rest: those with a
// gradient, and those whose elements are cut or joined. A "flow" scalar only orders the uses.

#include <map>
#include <mutex>
#include <numeric>

#include "framework/core/adder.h"
#include "framework/core/held_state.h"
#include "framework/core/simple_kernel.h"
#include "framework/core/tensor_lists.h"

namespace hlox {
namespace {

constexpr DataType kAny = Signature::kAny;
constexpr DataType kHandle = DataType::kResource;
constexpr DataType kFlow = DataType::kFloat32;

struct Array {
  static constexpr char kName[] = "a tensor array";

  std::mutex mutex;  // A handle can be kept in a variable, and so reach other threads.
  TensorList list;
  bool grows = false;
  bool is_gradient = false;  // Then writes add up.
  std::map<std::string, Tensor> gradients;
};

absl::Status Make(const Node& node, OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(const DataType type, node.Attr<DataType>("dtype"));
  HLOX_ASSIGN_OR_RETURN(const int64_t size, ScalarInteger(context.input(0), "the size"));
  HLOX_RETURN_IF_ERROR(CheckListLength(size));
  auto array = std::make_shared<Array>();
  HLOX_ASSIGN_OR_RETURN(array->list,
                        EmptyList(type, node.AttrOr<StaticShape>("element_shape", {})));
  array->list.elements.resize(size);
  array->grows = node.AttrOr("dynamic_size", false);
  HLOX_ASSIGN_OR_RETURN(Tensor flow, Tensor::Zeros(kFlow, {}));
  return context.SetOutputs({Held<Array>::Handle(node.name, array), std::move(flow)});
}

using ReadFunction = absl::StatusOr<Tensors> (*)(const Node&, Array&, const OpKernelContext&);

template <ReadFunction kRead>
absl::Status Reading(const Node& node, OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(Array * array, Held<Array>::In(context.input(0)));
  std::lock_guard lock(array->mutex);
  HLOX_ASSIGN_OR_RETURN(Tensors outputs, kRead(node, *array, context));
  return context.SetOutputs(std::move(outputs));
}

absl::StatusOr<Tensors> One(absl::StatusOr<Tensor> tensor) {
  if (!tensor.ok()) return tensor.status();
  return Tensors{*std::move(tensor)};
}

absl::StatusOr<Tensors> Read(const Node&, Array& array, const OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(const int64_t index, ScalarInteger(context.input(1), "the index"));
  return One(ItemAt(array.list, index, {}));
}

absl::StatusOr<Tensors> Gather(const Node& node, Array& array, const OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(const Dims indices, context.input(1).ToIntegers());
  return One(StackItems(array.list, indices, node.AttrOr<StaticShape>("element_shape", {})));
}

absl::StatusOr<Tensors> Concatenate(const Node& node, Array& array, const OpKernelContext&) {
  auto hint = node.AttrOr<StaticShape>("element_shape_except0", {});
  if (hint.dims) hint.dims->insert(hint.dims->begin(), -1);
  return ConcatenateItems(array.list, hint);
}

absl::StatusOr<Tensors> Size(const Node&, Array& array, const OpKernelContext&) {
  const int64_t size = array.list.elements.size();
  return One(IntegerTensor(DataType::kInt32, {}, {size}));
}

absl::StatusOr<Tensors> Close(const Node&, Array& array, const OpKernelContext&) {
  array.list.elements.clear();
  return Tensors{};
}

// All nodes with one "source" share an array, which starts as zeros like the elements so far.
absl::StatusOr<Tensors> Gradient(const Node& node, Array& array, const OpKernelContext& context) {
  if (array.list.element_type == DataType::kVariant ||
      node.AttrOr<std::string>("source", "").empty()) {
    return InvalidArgument("a gradient needs a source, and an array of numbers");
  }
  Tensor& handle = array.gradients[node.AttrOr<std::string>("source", "")];
  if (!handle.has_value()) {
    auto gradient = std::make_shared<Array>();
    gradient->list = array.list;
    gradient->is_gradient = true;
    for (Tensor& element : gradient->list.elements) {
      if (!element.has_value()) continue;
      HLOX_ASSIGN_OR_RETURN(element, Tensor::Zeros(element.type(), element.dims()));
    }
    handle = Held<Array>::Handle(node.name, gradient);
  }
  return Tensors{handle, context.input(1)};
}

// Write and Scatter take indices and values, and Split takes values and lengths.
class WritingKernel final : public OpKernel {
 public:
  explicit WritingKernel(const KernelConstruction& construction)
      : op_(construction.node.op), adder_(construction) {}

  absl::Status Compute(OpKernelContext& context) override {
    HLOX_ASSIGN_OR_RETURN(Array * array, Held<Array>::In(context.input(0)));
    const bool splits = op_ == "TensorArraySplitV3";
    const Tensor& value = context.input(splits ? 1 : 2);
    HLOX_ASSIGN_OR_RETURN(Dims indices, context.input(splits ? 2 : 1).ToIntegers());
    Tensors items = {value};
    if (op_ != "TensorArrayWriteV3") {
      HLOX_ASSIGN_OR_RETURN(items, splits ? RunsOf(value, indices) : RowsOf(value, indices.size()));
    }
    if (indices.size() != items.size()) return InvalidArgument("the index must be a scalar");
    if (splits) std::iota(indices.begin(), indices.end(), 0);
    for (size_t i = 0; i < items.size(); ++i) {
      HLOX_RETURN_IF_ERROR(Write(*array, indices[i], std::move(items[i]), context.step()));
    }
    return context.SetOutputs({context.input(3)});
  }

 private:
  absl::Status Write(Array& array, int64_t index, Tensor item, const Step& step) {
    std::unique_lock lock(array.mutex);
    if (array.is_gradient && static_cast<size_t>(index) < array.list.elements.size()) {
      const Tensor earlier = array.list.elements[index];
      lock.unlock();  // Adding may take the GIL.
      HLOX_ASSIGN_OR_RETURN(item, adder_.Add(earlier, item, step));
      lock.lock();
    }
    return PutItem(array.list, index, std::move(item), array.grows);
  }

  const std::string op_;
  Adder adder_;
};

KernelOr CreateWriting(const KernelConstruction& construction) {
  HLOX_RETURN_IF_ERROR(Signature{{kHandle, kAny, kAny, kFlow}, 1}.Check(construction));
  return std::make_unique<WritingKernel>(construction);
}

struct Stack {
  static constexpr char kName[] = "a stack";

  std::mutex mutex;
  Tensors items;
  int64_t capacity = -1;  // Negative for no limit.
};

absl::Status MakeStack(const Node& node, OpKernelContext& context) {
  auto stack = std::make_shared<Stack>();
  HLOX_ASSIGN_OR_RETURN(stack->capacity, ScalarInteger(context.input(0), "max_size"));
  return context.SetOutputs({Held<Stack>::Handle(node.name, stack)});
}

absl::Status Push(const Node&, OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(Stack * stack, Held<Stack>::In(context.input(0)));
  if (Held<Stack>::In(context.input(1)).ok()) return InvalidArgument("a stack can't hold a stack");
  std::lock_guard lock(stack->mutex);
  if (static_cast<int64_t>(stack->items.size()) == stack->capacity) {
    return InvalidArgument("the stack is full: max_size is ", stack->capacity);
  }
  stack->items.push_back(context.input(1));
  return context.SetOutputs({context.input(1)});
}

absl::Status Pop(const Node&, OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(Stack * stack, Held<Stack>::In(context.input(0)));
  std::lock_guard lock(stack->mutex);
  if (stack->items.empty()) return InvalidArgument("the stack is empty");
  context.set_output(0, std::move(stack->items.back()));
  stack->items.pop_back();
  return absl::OkStatus();
}

absl::Status CloseStack(const Node&, OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(Stack * stack, Held<Stack>::In(context.input(0)));
  std::lock_guard lock(stack->mutex);
  stack->items.clear();
  return absl::OkStatus();
}

const bool registered = [] {
  RegisterKernel("TensorArrayV3", {SimpleKernel({{kAny}, 2}, Make)});
  RegisterKernel("TensorArrayReadV3", {SimpleKernel({{kHandle, kAny, kFlow}, 1}, Reading<Read>)});
  RegisterKernel("TensorArrayGatherV3",
                 {SimpleKernel({{kHandle, kAny, kFlow}, 1}, Reading<Gather>)});
  RegisterKernel("TensorArrayConcatV3",
                 {SimpleKernel({{kHandle, kFlow}, 2}, Reading<Concatenate>)});
  RegisterKernel("TensorArraySizeV3", {SimpleKernel({{kHandle, kFlow}, 1}, Reading<Size>)});
  RegisterKernel("TensorArrayGradV3", {SimpleKernel({{kHandle, kFlow}, 2}, Reading<Gradient>)});
  RegisterKernel("TensorArrayCloseV3", {SimpleKernel({{kHandle}, 0}, Reading<Close>)});
  for (const char* op : {"TensorArrayWriteV3", "TensorArrayScatterV3", "TensorArraySplitV3"}) {
    RegisterKernel(op, {CreateWriting});
  }
  RegisterKernel("StackV2", {SimpleKernel({{kAny}, 1}, MakeStack)});
  RegisterKernel("StackPushV2", {SimpleKernel({{kHandle, kAny}, 1}, Push)});
  RegisterKernel("StackPopV2", {SimpleKernel({{kHandle}, 1}, Pop)});
  return RegisterKernel("StackCloseV2", {SimpleKernel({{kHandle}, 0}, CloseStack)});
}();

}  // namespace
}  // namespace hlox
