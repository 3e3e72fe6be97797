// Ops on ragged tensors, which are flat values and, for each ragged axis, the splits of its rows.

#include <algorithm>
#include <cmath>

#include "framework/core/elements.h"
#include "framework/core/simple_kernel.h"

namespace hlox {
namespace {

constexpr DataType kAny = Signature::kAny;

absl::Status CheckValues(const Tensor& values) {
  if (values.rank() > 0 && IsArrayType(values.type())) return absl::OkStatus();
  return InvalidArgument("the values can't be ", values.ShapeString());
}

absl::Span<const int64_t> InnerDims(const Tensor& values) {
  return absl::MakeSpan(values.dims()).subspan(1);
}

// The first `count` inputs, outermost first, for the values that follow them.
absl::StatusOr<std::vector<Dims>> NestedSplits(const OpKernelContext& context, int count) {
  HLOX_RETURN_IF_ERROR(CheckValues(context.input(count)));
  std::vector<Dims> nested(count);
  int64_t items = context.input(count).dims()[0];
  for (int level = count - 1; level >= 0; --level) {
    HLOX_ASSIGN_OR_RETURN(nested[level], RowSplits(context.input(level), items));
    items = nested[level].size() - 1;
  }
  return nested;
}

// The row and the column of each item of a ragged axis.
struct Partition {
  std::vector<std::pair<int64_t, int64_t>> places;
  int64_t widest = 0;

  static Partition FromRowIds(absl::Span<const int64_t> rows) {
    Partition partition;
    for (size_t i = 0; i < rows.size(); ++i) {
      const int64_t column =
          i > 0 && rows[i] == rows[i - 1] ? partition.places.back().second + 1 : 0;
      partition.places.emplace_back(rows[i], column);
      partition.widest = std::max(partition.widest, column + 1);
    }
    return partition;
  }
};

// Reads the inputs from the fourth on, and gives the number of outermost rows.
absl::StatusOr<int64_t> ReadPartitions(const Node& node, const OpKernelContext& context,
                                       std::vector<Partition>& partitions) {
  HLOX_ASSIGN_OR_RETURN(const auto kinds, ListAttr<std::string>(node, "row_partition_types"));
  const int count = kinds.size();
  if (count != context.num_inputs() - 3) return node.BadAttr("row_partition_types");
  int64_t items = context.input(1).dims()[0];
  for (int level = count - 1; level >= 0; --level) {
    const Tensor& input = context.input(3 + level);
    if (kinds[level] == "FIRST_DIM_SIZE" && level == 0 && count > 1) {
      return ScalarInteger(input, "the number of rows");
    }
    if (kinds[level] == "ROW_SPLITS") {
      HLOX_ASSIGN_OR_RETURN(const Dims splits, RowSplits(input, items));
      partitions.insert(partitions.begin(), Partition::FromRowIds(RowIds(splits)));
      items = splits.size() - 1;
    } else if (kinds[level] == "VALUE_ROWIDS" && level > 0) {
      HLOX_ASSIGN_OR_RETURN(const Dims rows, input.ToIntegers());
      if (input.size() != items) return InvalidArgument("there must be a row for each value");
      partitions.insert(partitions.begin(), Partition::FromRowIds(rows));
      // Row ids don't say how many rows there are, but the partition above them does.
      HLOX_ASSIGN_OR_RETURN(const Dims above, context.input(2 + level).ToIntegers());
      const bool is_splits = kinds[level - 1] == "ROW_SPLITS" && !above.empty();
      items = is_splits ? above.back() : above.size();
      if (is_splits && items > (int64_t{1} << 32)) return InvalidArgument("too many rows");
    } else {
      return node.BadAttr("row_partition_types");
    }
  }
  return items;
}

absl::Status ToDense(const Node& node, OpKernelContext& context) {
  const Tensor &shape = context.input(0), &values = context.input(1), &padding = context.input(2);
  HLOX_RETURN_IF_ERROR(CheckValues(values));
  std::vector<Partition> partitions;
  HLOX_ASSIGN_OR_RETURN(const int64_t rows, ReadPartitions(node, context, partitions));
  const Dims inner(InnerDims(values).begin(), InnerDims(values).end());
  Dims dims = {rows};
  for (const Partition& partition : partitions) dims.push_back(partition.widest);
  dims.insert(dims.end(), inner.begin(), inner.end());
  HLOX_ASSIGN_OR_RETURN(Dims asked, shape.ToIntegers());
  if (shape.rank() == 0) asked.assign(dims.size(), -1);
  for (size_t axis = 0; axis < std::min(asked.size(), partitions.size() + 1); ++axis) {
    if (asked[axis] >= 0) dims[axis] = asked[axis];
  }
  const absl::StatusOr<Dims> padded = BroadcastDims(padding.dims(), inner);
  if (!StaticShape{asked}.Admits(dims) || padding.type() != values.type() || !padded.ok() ||
      *padded != inner) {
    return InvalidArgument("the shape ", DimsToString(asked), " and the default ",
                           padding.ShapeString(), " must fit the values ", values.ShapeString());
  }
  HLOX_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(values.type(), dims));
  if (result.size() == 0) return context.SetOutputs({std::move(result)});

  const std::vector<int64_t> sources = BroadcastSources(padding.dims(), inner);
  const int64_t width = sources.size(), size = result.size();
  for (int64_t i = 0; i < width; ++i) CopyElements(padding, sources[i], result, i, 1);
  for (int64_t done = width; done < size; done *= 2) {
    CopyElements(result, 0, result, done, std::min(done, size - done));
  }
  // The place in the result of each item of an axis, or -1 for one that is cut off.
  std::vector<int64_t> places(std::clamp<int64_t>(rows, 0, dims[0]));
  for (size_t i = 0; i < places.size(); ++i) places[i] = i;
  for (size_t level = 0; level < partitions.size(); ++level) {
    const std::vector<int64_t> outer = std::exchange(places, {});
    for (const auto& [row, column] : partitions[level].places) {
      const bool fits =
          static_cast<size_t>(row) < outer.size() && outer[row] >= 0 && column < dims[level + 1];
      places.push_back(fits ? outer[row] * dims[level + 1] + column : -1);
    }
  }
  for (size_t i = 0; i < places.size(); ++i) {
    if (places[i] >= 0) CopyElements(values, i * width, result, places[i] * width, width);
  }
  return context.SetOutputs({std::move(result)});
}

absl::Status ToSparse(const Node&, OpKernelContext& context) {
  const int levels = context.num_inputs() - 1;
  HLOX_ASSIGN_OR_RETURN(const std::vector<Dims> nested, NestedSplits(context, levels));
  const Tensor& values = context.input(levels);
  std::vector<Partition> partitions;
  Dims dims = {static_cast<int64_t>(nested[0].size()) - 1};
  for (const Dims& splits : nested) {
    dims.push_back(partitions.emplace_back(Partition::FromRowIds(RowIds(splits))).widest);
  }
  dims.insert(dims.end(), InnerDims(values).begin(), InnerDims(values).end());
  const int64_t rank = dims.size(), count = values.size();
  HLOX_ASSIGN_OR_RETURN(Tensor indices, Tensor::Allocate(DataType::kInt64, {count, rank}));
  for (int64_t i = 0; i < count; ++i) {
    int64_t* index = indices.data<int64_t>() + i * rank;
    int64_t item = i;
    for (int axis = rank - 1; axis > levels; item /= dims[axis--]) index[axis] = item % dims[axis];
    for (int axis = levels; axis > 0; --axis) {
      std::tie(item, index[axis]) = partitions[axis - 1].places[item];
    }
    index[0] = item;
  }
  HLOX_ASSIGN_OR_RETURN(Tensor shape, IntegerTensor(DataType::kInt64, {rank}, dims));
  return context.SetOutputs({std::move(indices), Tensor(values).Reshaped({count}), shape});
}

absl::Status Gather(const Node& node, OpKernelContext& context) {
  const int levels = context.num_inputs() - 2;
  HLOX_ASSIGN_OR_RETURN(const std::vector<Dims> nested, NestedSplits(context, levels));
  const Tensor &values = context.input(levels), &indices = context.input(levels + 1);
  HLOX_ASSIGN_OR_RETURN(Dims items, indices.ToIntegers());
  for (int64_t item : items) {
    if (static_cast<size_t>(item) >= nested[0].size() - 1) {
      return InvalidArgument("index ", item, " is outside the ", nested[0].size() - 1, " rows");
    }
  }
  std::vector<Dims> result_splits;
  for (int axis = 1; axis < indices.rank(); ++axis) {
    Dims& splits =
        result_splits.emplace_back(CountElements(absl::MakeSpan(indices.dims()).first(axis)) + 1);
    for (size_t i = 0; i < splits.size(); ++i) splits[i] = i * indices.dims()[axis];
  }
  for (const Dims& splits : nested) {
    Dims inner, ends = {0};
    for (int64_t item : items) {
      for (int64_t i = splits[item]; i < splits[item + 1]; ++i) inner.push_back(i);
      ends.push_back(inner.size());
    }
    items = std::move(inner);
    result_splits.push_back(std::move(ends));
  }
  Tensors outputs;
  for (size_t i = indices.rank() == 0; i < result_splits.size(); ++i) {
    const int64_t size = result_splits[i].size();
    HLOX_ASSIGN_OR_RETURN(outputs.emplace_back(),
                          IntegerTensor(context.input(0).type(), {size}, result_splits[i]));
  }
  Dims dims = values.dims();
  dims[0] = items.size();
  HLOX_ASSIGN_OR_RETURN(outputs.emplace_back(), Tensor::Allocate(values.type(), dims));
  const int64_t width = CountElements(InnerDims(values));
  for (size_t i = 0; i < items.size(); ++i) {
    CopyElements(values, items[i] * width, outputs.back(), i * width, width);
  }
  return context.SetOutputs(std::move(outputs));
}

// Integers are stepped as unsigned ones, in which no distance overflows.
template <typename T, typename Step = T>
absl::Status RangesOf(const Node& node, OpKernelContext& context) {
  Dims dims;
  for (int k = 0; k < 3; ++k) {
    const Tensor& input = context.input(k);
    if (dims.empty()) dims = input.dims();
    if (input.type() != context.input(0).type() || dims.size() > 1 ||
        (input.rank() > 0 && input.dims() != dims)) {
      return InvalidArgument("takes scalars, and vectors of one length and type");
    }
  }
  const auto at = [&](int k, int64_t row) {
    return context.input(k).template data<T>()[context.input(k).rank() > 0 ? row : 0];
  };
  const int64_t rows = CountElements(dims);
  Dims splits = {0};
  for (int64_t row = 0; row < rows; ++row) {
    const long double delta = at(2, row), start = at(0, row), limit = at(1, row);
    if (delta == 0) return InvalidArgument("a delta is 0");
    const long double count = std::is_integral_v<T> ? std::ceil((limit - start) / delta)
                                                    : std::ceil(T(T(limit - start) / T(delta)));
    if (!(count + splits.back() < INT32_MAX)) return InvalidArgument("a range is too long");
    splits.push_back(splits.back() + (count > 0 ? static_cast<int64_t>(count) : 0));
  }
  HLOX_ASSIGN_OR_RETURN(Tensor values, Tensor::Allocate(context.input(0).type(), {splits.back()}));
  for (int64_t row = 0; row < rows; ++row) {
    Step value = at(0, row);
    for (int64_t i = splits[row]; i < splits[row + 1]; ++i, value += at(2, row)) {
      values.data<T>()[i] = value;
    }
  }
  HLOX_ASSIGN_OR_RETURN(Tensor ends, IntegerTensor(node.output_types[0], {rows + 1}, splits));
  return context.SetOutputs({std::move(ends), std::move(values)});
}

absl::Status Ranges(const Node& node, OpKernelContext& context) {
  const DataType type = context.input(0).type();
  if (type == DataType::kInt32) return RangesOf<int32_t, uint32_t>(node, context);
  if (type == DataType::kInt64) return RangesOf<int64_t, uint64_t>(node, context);
  if (type == DataType::kFloat32) return RangesOf<float>(node, context);
  if (type == DataType::kFloat64) return RangesOf<double>(node, context);
  return InvalidArgument("there are no ranges of ", DataTypeName(type));
}

const bool registered = [] {
  RegisterKernel("RaggedTensorToTensor", {VariadicKernel(4, 1, ToDense)});
  RegisterKernel("RaggedTensorToSparse", {VariadicKernel(2, 3, ToSparse)});
  RegisterKernel("RaggedGather", {VariadicKernel(3, -1, Gather)});
  return RegisterKernel("RaggedRange", {SimpleKernel({{kAny, kAny, kAny}, 2}, Ranges)});
}();

}  // namespace
}  // namespace hlox
