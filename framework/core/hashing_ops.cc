// Ops that sort strings, and crossings of features, into buckets.

#include <limits>

#include "framework/core/elements.h"
#include "framework/core/sparse_rows.h"
#include "framework/core/string_hashes.h"

namespace hlox {
namespace {

absl::Status ToBuckets(const Node& node, OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(const int64_t buckets, node.Attr<int64_t>("num_buckets"));
  if (buckets < 1) return InvalidArgument("num_buckets must be positive");
  const bool is_keyed = node.op == "StringToHashBucketStrong";
  HLOX_ASSIGN_OR_RETURN(const auto key, ListAttr<int64_t>(node, "key"));
  if (is_keyed && key.size() != 2) return InvalidArgument("the key must be two integers");
  const Tensor& input = context.input(0);
  HLOX_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(DataType::kInt64, input.dims()));
  for (int64_t i = 0, size = input.size(); i < size; ++i) {
    const std::string& text = input.data<std::string>()[i];
    result.data<int64_t>()[i] =
        (is_keyed ? KeyedHash(key[0], key[1], text) : Fingerprint(text)) % buckets;
  }
  return context.SetOutputs({std::move(result)});
}

// A feature: each example's values are a run of `values`.
struct Column {
  const Tensor* values;
  int64_t examples;
  const int64_t* indices;  // Those of a sparse matrix, or null for a dense one.
  int64_t first = 0;
  int64_t count = 0;

  void MoveTo(int64_t example) {
    first += count;
    count = indices != nullptr ? 0 : values->dims()[1];
    while (indices != nullptr && first + count < values->size() &&
           indices[2 * (first + count)] == example) {
      ++count;
    }
  }
};

// The inputs are each sparse column's indices, their values, their shapes, and the dense columns.
absl::StatusOr<std::vector<Column>> Columns(const Node& node, const OpKernelContext& context,
                                            int count) {
  const int64_t sparse = node.AttrOr<int64_t>("N", 0);
  if (sparse < 0 || sparse > count / 3) return node.BadAttr("N");
  std::vector<Column> columns;
  for (int i = 0; i < sparse; ++i) {
    const Tensor &indices = context.input(i), &values = context.input(sparse + i);
    const Tensor& shape = context.input(2 * sparse + i);
    if (indices.type() != DataType::kInt64 || shape.type() != DataType::kInt64 ||
        values.rank() != 1 || indices.dims() != Dims{values.size(), 2} || shape.dims() != Dims{2}) {
      return InvalidArgument("input ", i, " is not a sparse matrix");
    }
    columns.push_back({&values, *shape.data<int64_t>(), indices.data<int64_t>()});
  }
  for (int i = 3 * sparse; i < count; ++i) {
    const Tensor& values = context.input(i);
    if (values.rank() != 2) return InvalidArgument(values.ShapeString(), " is not a matrix");
    columns.push_back({&values, values.dims()[0], nullptr});
  }
  for (const Column& column : columns) {
    const DataType type = column.values->type();
    if (type != DataType::kString && type != DataType::kInt64) {
      return InvalidArgument("features must be string or int64, not ", DataTypeName(type));
    }
    if (column.examples != columns[0].examples || CountElements({column.examples}) < 0) {
      return InvalidArgument("the features must have one number of rows");
    }
  }
  return columns;
}

class Crossings {
 public:
  Crossings(const Node& node, absl::string_view separator)
      : separator_(separator),
        is_hashed_(node.AttrOr("hashed_output", false)),
        key_(node.AttrOr<int64_t>("hash_key", 0)),
        buckets_(node.AttrOr<int64_t>("num_buckets", 0)) {}

  DataType type() const { return is_hashed_ ? DataType::kInt64 : DataType::kString; }

  // The `number`th of an example's `count`, in which the last column changes fastest.
  void Write(const std::vector<Column>& columns, int64_t number, int64_t count,
             const Tensor& result, int64_t at) const {
    uint64_t hash = key_;
    for (const Column& column : columns) {
      count /= column.count;
      const int64_t index = column.first + number / count % column.count;
      const Tensor& values = *column.values;
      const bool is_text = values.type() == DataType::kString;
      if (is_hashed_) {
        hash = CombineFingerprints(
            hash, is_text ? Fingerprint(ElementBytes(values, index)) : IntegerAt(values, index));
      } else {
        absl::StrAppend(
            result.data<std::string>() + at, &column == &columns[0] ? "" : separator_,
            is_text ? values.data<std::string>()[index] : absl::StrCat(IntegerAt(values, index)));
      }
    }
    if (!is_hashed_) return;
    result.data<int64_t>()[at] =
        hash % (buckets_ > 0 ? buckets_ : std::numeric_limits<int64_t>::max());
  }

 private:
  const absl::string_view separator_;
  const bool is_hashed_;
  const uint64_t key_;
  const int64_t buckets_;
};

absl::Status Cross(const Node& node, OpKernelContext& context) {
  int count = context.num_inputs();
  absl::string_view separator = "_X_";
  if (node.op == "SparseCrossV2") {
    const Tensor& last = context.input(--count);
    if (last.type() != DataType::kString || last.size() != 1) {
      return InvalidArgument("the separator must be one string, not ", last.ShapeString());
    }
    separator = ElementBytes(last, 0);
  }
  HLOX_ASSIGN_OR_RETURN(std::vector<Column> columns, Columns(node, context, count));
  std::vector<int64_t> lengths(columns.empty() ? 0 : columns[0].examples);
  std::vector<Column> counted = columns;
  int64_t total = 0;
  for (size_t example = 0; example < lengths.size(); ++example) {
    Dims counts;
    for (Column& column : counted) column.MoveTo(example), counts.push_back(column.count);
    total += lengths[example] = CountElements(counts);
    if (lengths[example] < 0 || CountElements({total}) < 0) {
      return InvalidArgument("there are too many crossings");
    }
  }
  const Crossings crossings(node, separator);
  HLOX_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(crossings.type(), {total}));
  int64_t at = 0;
  for (size_t example = 0; example < lengths.size(); ++example) {
    for (Column& column : columns) column.MoveTo(example);
    for (int64_t i = 0; i < lengths[example]; ++i) {
      crossings.Write(columns, i, lengths[example], result, at++);
    }
  }
  return SetSparseRows(context, lengths, std::move(result));
}

const bool registered = [] {
  for (const char* op : {"StringToHashBucketFast", "StringToHashBucketStrong"}) {
    RegisterKernel(op, {SimpleKernel({{DataType::kString}, 1}, ToBuckets)});
  }
  RegisterKernel("SparseCrossV2", {VariadicKernel(1, 3, Cross)});
  return RegisterKernel("SparseCross", {VariadicKernel(0, 3, Cross)});
}();

}  // namespace
}  // namespace hlox
