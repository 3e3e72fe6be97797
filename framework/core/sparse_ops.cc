// Ops on sparse tensors whose results' sizes the data decide, and counts over sparse or ragged
// rows.

#include <algorithm>
#include <numeric>

#include "framework/core/elements.h"
#include "framework/core/simple_kernel.h"

namespace hlox {
namespace {

constexpr DataType kAny = Signature::kAny;
constexpr DataType kInt64 = DataType::kInt64;

// The dense shape, once the indices are seen to be inside it.
absl::StatusOr<Dims> CheckedShape(const Tensor& indices, const Tensor& shape) {
  HLOX_ASSIGN_OR_RETURN(const Dims dims, shape.ToIntegers());
  if (shape.rank() != 1 || indices.rank() != 2 || indices.dims()[1] != shape.size()) {
    return InvalidArgument("the indices ", indices.ShapeString(), " don't fit the shape ",
                           DimsToString(dims));
  }
  for (int64_t i = 0, size = indices.size(); i < size; ++i) {
    const int64_t index = indices.data<int64_t>()[i];
    if (index < 0 || index >= dims[i % dims.size()]) {
      return InvalidArgument("index ", index, " is outside the shape ", DimsToString(dims));
    }
  }
  return dims;
}

// The row of each value of the sparse tensor that the first three inputs make.
absl::StatusOr<std::vector<int64_t>> Rows(const OpKernelContext& context, Dims& dims) {
  const Tensor &indices = context.input(0), &values = context.input(1);
  HLOX_ASSIGN_OR_RETURN(dims, CheckedShape(indices, context.input(2)));
  if (dims.empty() || !IsArrayType(values.type()) || values.dims() != Dims{indices.dims()[0]}) {
    return InvalidArgument("the values ", values.ShapeString(), " don't fit the indices ",
                           indices.ShapeString());
  }
  std::vector<int64_t> rows(values.size());
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = indices.data<int64_t>()[i * dims.size()];
  return rows;
}

template <typename T>
void Tally(const std::vector<int64_t>& rows, const Dims& bins, const Tensor& weights,
           bool is_binary, const Tensor& counts) {
  const int64_t size = counts.dims().back();
  for (size_t i = 0; i < bins.size(); ++i) {
    if (bins[i] >= size) continue;
    T& count = counts.data<T>()[rows[i] * size + bins[i]];
    count = is_binary ? 1 : count + (weights.size() > 0 ? weights.data<T>()[i] : 1);
  }
}

// The second input has the values, and the last two the number of bins and the weights.
absl::Status Count(const Node& node, OpKernelContext& context, const std::vector<int64_t>& rows,
                   Dims dims) {
  const Tensor& weights = context.input(context.num_inputs() - 1);
  HLOX_ASSIGN_OR_RETURN(const Dims bins, context.input(1).ToIntegers());
  HLOX_ASSIGN_OR_RETURN(dims.emplace_back(),
                        ScalarInteger(context.input(context.num_inputs() - 2), "the size"));
  if (weights.size() > 0 && weights.dims() != context.input(1).dims()) {
    return InvalidArgument("the weights ", weights.ShapeString(), " don't fit the values");
  }
  for (int64_t bin : bins) {
    if (bin < 0) return InvalidArgument("the input ", bin, " is negative");
  }
  const DataType type = weights.type();
  const auto tally = type == DataType::kInt32     ? Tally<uint32_t>
                     : type == DataType::kInt64   ? Tally<uint64_t>
                     : type == DataType::kFloat32 ? Tally<float>
                     : type == DataType::kFloat64 ? Tally<double>
                                                  : nullptr;
  if (tally == nullptr) return InvalidArgument("can't count in ", DataTypeName(type));
  HLOX_ASSIGN_OR_RETURN(Tensor counts, Tensor::Zeros(type, std::move(dims)));
  tally(rows, bins, weights, node.AttrOr("binary_output", false), counts);
  return context.SetOutputs({std::move(counts)});
}

absl::Status CountRagged(const Node& node, OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(const Dims splits, RowSplits(context.input(0), context.input(1).size()));
  return Count(node, context, RowIds(splits), {static_cast<int64_t>(splits.size()) - 1});
}

absl::Status CountSparse(const Node& node, OpKernelContext& context) {
  Dims dims;
  HLOX_ASSIGN_OR_RETURN(const std::vector<int64_t> rows, Rows(context, dims));
  if (dims.size() == 1) return Count(node, context, std::vector<int64_t>(rows.size()), {});
  return Count(node, context, rows, {dims[0]});
}

absl::Status Reshape(const Node&, OpKernelContext& context) {
  const Tensor& indices = context.input(0);
  HLOX_ASSIGN_OR_RETURN(const Dims from, CheckedShape(indices, context.input(1)));
  HLOX_ASSIGN_OR_RETURN(const Dims asked, context.input(2).ToIntegers());
  const int64_t total = CountElements(from), count = indices.dims()[0], rank = asked.size();
  Dims to = asked;
  if (const auto unknown = std::find(to.begin(), to.end(), -1); unknown != to.end()) {
    *unknown = 1;
    *unknown = CountElements(to) > 0 ? total / CountElements(to) : -1;
  }
  if (total < 0 || CountElements(to) != total) {
    return InvalidArgument("can't reshape ", DimsToString(from), " to ", DimsToString(asked));
  }
  HLOX_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(kInt64, {count, rank}));
  const int64_t* next = indices.data<int64_t>();
  for (int64_t i = 0; i < count && rank > 0; ++i) {
    int64_t flat = 0;
    for (int64_t size : from) flat = flat * size + *next++;
    for (int axis = rank - 1; axis >= 0; flat /= to[axis--]) {
      result.data<int64_t>()[i * rank + axis] = flat % to[axis];
    }
  }
  HLOX_ASSIGN_OR_RETURN(Tensor shape, IntegerTensor(kInt64, {rank}, to));
  return context.SetOutputs({std::move(result), std::move(shape)});
}

absl::Status FillEmptyRows(const Node&, OpKernelContext& context) {
  const Tensor &indices = context.input(0), &values = context.input(1), &filler = context.input(3);
  Dims dims;
  HLOX_ASSIGN_OR_RETURN(const std::vector<int64_t> rows, Rows(context, dims));
  if (filler.type() != values.type() || filler.rank() != 0) {
    return InvalidArgument("the default must be one value, not ", filler.ShapeString());
  }
  HLOX_ASSIGN_OR_RETURN(Tensor is_empty, Tensor::Allocate(DataType::kBool, {dims[0]}));
  std::vector<int64_t> starts(dims[0] + 1);
  for (int64_t row : rows) ++starts[row + 1];
  for (int64_t row = 0; row < dims[0]; ++row) {
    is_empty.data<bool>()[row] = starts[row + 1] == 0;
    starts[row + 1] = starts[row] + std::max<int64_t>(starts[row + 1], 1);
  }
  const int64_t rank = dims.size();
  HLOX_ASSIGN_OR_RETURN(Tensor all_indices, Tensor::Zeros(kInt64, {starts.back(), rank}));
  HLOX_ASSIGN_OR_RETURN(Tensor all_values, Tensor::Allocate(values.type(), {starts.back()}));
  HLOX_ASSIGN_OR_RETURN(Tensor moves, Tensor::Allocate(kInt64, values.dims()));
  for (int64_t row = 0; row < dims[0]; ++row) {
    all_indices.data<int64_t>()[starts[row] * rank] = row;
    CopyElements(filler, 0, all_values, starts[row], 1);
  }
  for (size_t i = 0; i < rows.size(); ++i) {
    const int64_t place = moves.data<int64_t>()[i] = starts[rows[i]]++;
    CopyElements(indices, i * rank, all_indices, place * rank, rank);
    CopyElements(values, i, all_values, place, 1);
  }
  return context.SetOutputs({all_indices, all_values, is_empty, moves});
}

const bool registered = [] {
  RegisterKernel("RaggedBincount", {SimpleKernel({{kAny, kAny, kAny, kAny}, 1}, CountRagged)});
  RegisterKernel("SparseBincount",
                 {SimpleKernel({{kInt64, kAny, kInt64, kAny, kAny}, 1}, CountSparse)});
  RegisterKernel("SparseReshape", {SimpleKernel({{kInt64, kInt64, kInt64}, 2}, Reshape)});
  return RegisterKernel("SparseFillEmptyRows",
                        {SimpleKernel({{kInt64, kAny, kInt64, kAny}, 4}, FillEmptyRows)});
}();

}  // namespace
}  // namespace hlox
