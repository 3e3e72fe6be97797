// The stateful random ops. A seeded node gives what it does in TensorFlow, run after run.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "framework/core/random_stream.h"
#include "framework/core/runtime.h"
#include "framework/core/simple_kernel.h"

namespace hlox {
namespace {

using Block = RandomStream::Block;

constexpr uint64_t kBlocksReservedPerElement = 256;
constexpr int32_t kPhilox = 1;

// The `i`th number in [0, 1) of a block: as many bits as the mantissa has.
template <typename T>
T Uniform(const Block& block, int i) {
  if constexpr (std::is_same_v<T, float>) {
    return (block[i] & 0x7fffff) * 0x1p-23f;
  } else {
    return (uint64_t{block[2 * i] & 0xfffff} << 32 | block[2 * i + 1]) * 0x1p-52;
  }
}

template <typename T>
void Fill(const RandomStream& stream, uint64_t counter, bool normal, T* values, int64_t size) {
  constexpr int kPerBlock = sizeof(Block) / sizeof(T);
  for (int64_t start = 0; start < size; start += kPerBlock) {
    const Block block = stream.At(counter++);
    T group[kPerBlock];
    for (int i = 0; i < kPerBlock; ++i) group[i] = Uniform<T>(block, i);
    for (int i = 0; normal && i < kPerBlock; i += 2) {  // The Box-Muller transform.
      const T radius = std::sqrt(-2 * std::log(std::max<T>(group[i], 1e-7)));
      const T angle = 2 * M_PI * group[i + 1];
      group[i] = radius * std::sin(angle);
      group[i + 1] = radius * std::cos(angle);
    }
    std::copy_n(group, std::min<int64_t>(kPerBlock, size - start), values + start);
  }
}

absl::StatusOr<Dims> ResultDims(const Tensor& shape) {
  if (shape.rank() == 1) return shape.ToIntegers();
  return InvalidArgument("the shape must be a vector, not ", shape.ShapeString());
}

// Uniform and normal float32 and float64, which need no compiler.
class FloatKernel final : public OpKernel {
 public:
  explicit FloatKernel(const KernelConstruction& construction)
      : type_(construction.node.output_types[0]),
        normal_(construction.node.op == "RandomStandardNormal"),
        stream_(RandomStream::Of(construction)) {}

  absl::Status Compute(OpKernelContext& context) override {
    HLOX_ASSIGN_OR_RETURN(Dims dims, ResultDims(context.input(0)));
    HLOX_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(type_, std::move(dims)));
    const uint64_t counter = stream_->Reserve(result.size() * kBlocksReservedPerElement);
    if (type_ == DataType::kFloat32) {
      Fill(*stream_, counter, normal_, result.data<float>(), result.size());
    } else {
      Fill(*stream_, counter, normal_, result.data<double>(), result.size());
    }
    context.set_output(0, std::move(result));
    return absl::OkStatus();
  }

 private:
  const DataType type_;
  const bool normal_;
  const std::shared_ptr<RandomStream> stream_;
};

absl::StatusOr<uint64_t> CountOfShape(const OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(const Dims dims, ResultDims(context.input(0)));
  return std::max<int64_t>(CountElements(dims), 0);
}

// An empty range is refused, and doesn't move the stream on.
absl::StatusOr<uint64_t> CountOfIntegers(const OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(const int64_t least, ScalarInteger(context.input(1), "minval"));
  HLOX_ASSIGN_OR_RETURN(const int64_t limit, ScalarInteger(context.input(2), "maxval"));
  return least < limit ? CountOfShape(context) : 0;
}

// TensorFlow rounds each row's samples up to four, and counts each twice since it is a float64.
absl::StatusOr<uint64_t> CountOfSamples(const OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(const uint64_t samples, ScalarInteger(context.input(1), "num_samples"));
  const Tensor& logits = context.input(0);
  return (logits.rank() > 0 ? logits.dims()[0] : 0) * ((samples + 3) / 4 * 8);
}

// The stateless op that draws what a stateful one does, given a key, a counter and an algorithm.
struct StatelessTwin {
  const char* op;
  int key_input;  // Where those three go among the stateful op's inputs.
  absl::StatusOr<uint64_t> (*count_elements)(const OpKernelContext&);
};

// Keeps the stream, and leaves the distribution to the twin's kernel.
class TwinKernel final : public OpKernel {
 public:
  TwinKernel(StatelessTwin twin, std::shared_ptr<RandomStream> stream,
             std::unique_ptr<Executor> executor)
      : twin_(twin), stream_(std::move(stream)), executor_(std::move(executor)) {}

  static KernelOr Create(const KernelConstruction& construction, StatelessTwin twin) {
    std::vector<DataType> types = construction.input_types;
    types.insert(types.begin() + twin.key_input,
                 {DataType::kUint64, DataType::kUint64, DataType::kInt32});
    const DataType result = construction.node.output_types[0];
    Function function = FunctionOfNode(
        {construction.node.name, twin.op, {}, {result}, {{"dtype", {result}}}}, types);
    HLOX_ASSIGN_OR_RETURN(auto executor,
                          Executor::Create(std::move(function), construction.runtime));
    return std::make_unique<TwinKernel>(twin, RandomStream::Of(construction), std::move(executor));
  }

  absl::Status Compute(OpKernelContext& context) override {
    HLOX_ASSIGN_OR_RETURN(const uint64_t count, twin_.count_elements(context));
    const uint64_t words[] = {stream_->key(), stream_->Reserve(count * kBlocksReservedPerElement),
                              stream_->counter_high()};
    HLOX_ASSIGN_OR_RETURN(const Tensor key, Tensor::FromBytes(DataType::kUint64, {1}, words));
    HLOX_ASSIGN_OR_RETURN(const Tensor counter,
                          Tensor::FromBytes(DataType::kUint64, {2}, words + 1));
    HLOX_ASSIGN_OR_RETURN(const Tensor algorithm, IntegerTensor(DataType::kInt32, {}, {kPhilox}));
    Tensors values = context.TakeInputs();
    values.insert(values.begin() + twin_.key_input, {key, counter, algorithm});
    Step unmeasured{context.step().interruption};
    HLOX_RETURN_IF_ERROR(executor_->Run(values, unmeasured));
    return context.SetOutputs(std::move(values));
  }

 private:
  const StatelessTwin twin_;
  const std::shared_ptr<RandomStream> stream_;
  const std::unique_ptr<Executor> executor_;
};

KernelDef Drawing(int inputs, StatelessTwin twin) {
  return {[=](const KernelConstruction& construction) -> KernelOr {
    HLOX_RETURN_IF_ERROR(construction.CheckArity(inputs, 1));
    const Node& node = construction.node;
    const DataType type = node.output_types[0];
    if ((node.op == "RandomUniform" || node.op == "RandomStandardNormal") &&
        (type == DataType::kFloat32 || type == DataType::kFloat64)) {
      return std::make_unique<FloatKernel>(construction);
    }
    return TwinKernel::Create(construction, twin);
  }};
}

// Fisher and Yates's shuffle of the rows, which takes one 32-bit word for each but the last.
class ShuffleKernel final : public OpKernel {
 public:
  explicit ShuffleKernel(const KernelConstruction& construction)
      : stream_(RandomStream::Of(construction)) {}

  static KernelOr Create(const KernelConstruction& construction) {
    HLOX_RETURN_IF_ERROR(construction.CheckArity(1, 1));
    if (ByteWidth(construction.input_types[0]) == 0) return CreateDefaultKernel(construction);
    return std::make_unique<ShuffleKernel>(construction);
  }

  absl::Status Compute(OpKernelContext& context) override {
    const Tensor& input = context.input(0);
    if (input.size() <= 1 || input.dims()[0] <= 1) return context.SetOutputs({input});
    const std::vector<int64_t> order = DrawOrder(input.dims()[0]);
    HLOX_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(input.type(), input.dims()));
    const int64_t stride = input.byte_size() / order.size();
    for (size_t i = 0; i < order.size(); ++i) {
      std::memcpy(result.data<char>() + i * stride, input.data<char>() + order[i] * stride, stride);
    }
    return context.SetOutputs({result});
  }

 private:
  std::vector<int64_t> DrawOrder(int64_t count) {
    std::vector<int64_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    uint64_t position = stream_->Reserve((count + 2) / 4);
    Block block{};
    for (int64_t i = 0; i < count - 1; ++i) {
      if (i % 4 == 0) block = stream_->At(position++);
      std::swap(order[i], order[i + block[i % 4] % (count - i)]);
    }
    return order;
  }

  const std::shared_ptr<RandomStream> stream_;
};

const bool registered = [] {
  RegisterKernel("RandomUniform", Drawing(1, {"StatelessRandomUniformV2", 1, CountOfShape}));
  RegisterKernel("RandomStandardNormal", Drawing(1, {"StatelessRandomNormalV2", 1, CountOfShape}));
  RegisterKernel("TruncatedNormal", Drawing(1, {"StatelessTruncatedNormalV2", 1, CountOfShape}));
  RegisterKernel("RandomUniformInt",
                 Drawing(3, {"StatelessRandomUniformIntV2", 1, CountOfIntegers}));
  RegisterKernel("Multinomial", Drawing(2, {"_KeyedMultinomial", 2, CountOfSamples}));
  return RegisterKernel("RandomShuffle", {ShuffleKernel::Create});
}();

}  // namespace
}  // namespace hlox
