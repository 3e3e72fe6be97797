// Lookup tables, from strings or integers to arrays of any type.

#include <filesystem>
#include <fstream>
#include <shared_mutex>
#include <unordered_map>

#include "absl/strings/str_split.h"
#include "framework/core/elements.h"
#include "framework/core/held_state.h"
#include "framework/core/runtime.h"
#include "framework/core/simple_kernel.h"

namespace hlox {
namespace {

constexpr DataType kAny = Signature::kAny;
constexpr DataType kHandle = DataType::kResource;

// A number stands as its bytes, so that one map serves all types.
using Value = absl::InlinedVector<std::string, 1>;
using Entries = std::unordered_map<std::string, Value>;

struct Table {
  static constexpr char kName[] = "a table";

  DataType key_type;
  DataType value_type;
  Dims value_dims;
  bool is_mutable;

  std::shared_mutex mutex = {};  // For what follows.
  bool is_initialized = false;
  Entries entries = {};
  // The keys with which TensorFlow's dense table marks its free places, which a checkpoint has.
  std::vector<std::string> markers = {};

  int64_t width() const { return CountElements(value_dims); }

  absl::Status CheckTypes(const Tensor& keys, DataType values) const {
    if (keys.type() == key_type && values == value_type) return absl::OkStatus();
    return InvalidArgument("the table is from ", DataTypeName(key_type), " to ",
                           DataTypeName(value_type), ", not from ", DataTypeName(keys.type()),
                           " to ", DataTypeName(values));
  }
};

absl::Status Declare(const Node& node, Runtime& runtime, const std::string& name,
                     OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(const DataType keys, node.Attr<DataType>("key_dtype"));
  HLOX_ASSIGN_OR_RETURN(const DataType values, node.Attr<DataType>("value_dtype"));
  const auto* shape = node.FindAttr<StaticShape>("value_shape");
  Dims dims;
  if (shape != nullptr && shape->dims) dims = *shape->dims;
  if (!IsArrayType(keys) || !IsArrayType(values) || CountElements(dims) < 0) {
    return InvalidArgument("a table's keys and values must be arrays of a known shape");
  }
  std::vector<std::string> markers;
  for (int i = 0; i < context.num_inputs(); ++i) {
    const Tensor& key = context.input(i);
    if (key.type() != keys || key.size() != 1) return InvalidArgument("keys must be scalars");
    markers.emplace_back(ElementBytes(key, 0));
  }
  const bool is_mutable = node.op != "HashTableV2";
  const auto table = runtime.resources().LookupOrCreate<Table>("table:" + name, [&] {
    return std::shared_ptr<Table>(
        new Table{keys, values, dims, is_mutable, {}, is_mutable, {}, markers});
  });
  return context.SetOutputs({Held<Table>::Handle(name, table)});
}

class DeclaringKernel final : public OpKernel {
 public:
  explicit DeclaringKernel(const KernelConstruction& construction)
      : node_(construction.node), runtime_(construction.runtime) {
    const auto shared = node_.AttrOr<std::string>("shared_name", "");
    name_ =
        node_.AttrOr<std::string>("container", "") + ":" + (shared.empty() ? node_.name : shared);
  }

  absl::Status Compute(OpKernelContext& context) override {
    return Declare(node_, runtime_, name_, context);
  }

 private:
  const Node& node_;
  Runtime& runtime_;
  std::string name_;
};

KernelOr CreateDeclaring(const KernelConstruction& construction) {
  return std::make_unique<DeclaringKernel>(construction);
}

absl::Status Find(const Node&, OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(Table * table, Held<Table>::In(context.input(0)));
  const Tensor &keys = context.input(1), &otherwise = context.input(2);
  HLOX_RETURN_IF_ERROR(table->CheckTypes(keys, otherwise.type()));
  Dims dims = keys.dims();
  dims.insert(dims.end(), table->value_dims.begin(), table->value_dims.end());
  const bool is_shared = otherwise.dims() == table->value_dims;
  if (!is_shared && otherwise.dims() != dims) {
    return InvalidArgument("the default must have the shape ", DimsToString(table->value_dims),
                           ", but is ", otherwise.ShapeString());
  }
  HLOX_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(table->value_type, std::move(dims)));
  std::shared_lock lock(table->mutex);
  if (!table->is_initialized) {
    return absl::FailedPreconditionError("the table is not initialized: run its initializer first");
  }
  const int64_t width = table->width();
  std::string key;
  for (int64_t i = 0, size = keys.size(); i < size; ++i) {
    const absl::string_view bytes = ElementBytes(keys, i);
    const auto found = table->entries.find(key.assign(bytes.data(), bytes.size()));
    if (found == table->entries.end()) {
      CopyElements(otherwise, is_shared ? 0 : i * width, result, i * width, width);
      continue;
    }
    for (int64_t j = 0; j < width; ++j) SetElementBytes(result, i * width + j, found->second[j]);
  }
  return context.SetOutputs({std::move(result)});
}

// A table that can't change takes a key again only with the same value.
absl::Status Fill(Table& table, const Tensor& keys, const Tensor& values, bool replaces) {
  HLOX_RETURN_IF_ERROR(table.CheckTypes(keys, values.type()));
  const int64_t count = keys.size(), width = table.width();
  if (values.size() != CountElements({count, width})) {
    return InvalidArgument("the values ", values.ShapeString(), " don't fit the keys ",
                           keys.ShapeString());
  }
  std::unique_lock lock(table.mutex);
  Entries fresh = replaces && !table.is_mutable ? table.entries : Entries{};
  Entries& entries = replaces ? fresh : table.entries;
  for (int64_t i = 0; i < count; ++i) {
    std::string key(ElementBytes(keys, i));
    if (std::count(table.markers.begin(), table.markers.end(), key) > 0) continue;
    Value value;
    for (int64_t j = 0; j < width; ++j) value.emplace_back(ElementBytes(values, i * width + j));
    const auto [entry, is_new] = entries.try_emplace(std::move(key), value);
    if (!is_new && !table.is_mutable && entry->second != value) {
      return absl::FailedPreconditionError(
          absl::StrCat("key number ", i, " is in the table already, with another value"));
    }
    entry->second = std::move(value);
  }
  if (replaces) table.entries = std::move(fresh);
  table.is_initialized = true;
  return absl::OkStatus();
}

absl::StatusOr<Table*> MutableTable(const OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(Table * table, Held<Table>::In(context.input(0)));
  if (!table->is_mutable) return absl::UnimplementedError("this table can't be changed");
  return table;
}

absl::Status Import(const Node&, OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(Table * table, Held<Table>::In(context.input(0)));
  return Fill(*table, context.input(1), context.input(2), /*replaces=*/true);
}

absl::Status Insert(const Node&, OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(Table * table, MutableTable(context));
  return Fill(*table, context.input(1), context.input(2), /*replaces=*/false);
}

absl::Status Remove(const Node&, OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(Table * table, MutableTable(context));
  const Tensor& keys = context.input(1);
  HLOX_RETURN_IF_ERROR(table->CheckTypes(keys, table->value_type));
  std::unique_lock lock(table->mutex);
  for (int64_t i = 0, size = keys.size(); i < size; ++i) {
    table->entries.erase(std::string(ElementBytes(keys, i)));
  }
  return absl::OkStatus();
}

absl::Status Size(const Node&, OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(Table * table, Held<Table>::In(context.input(0)));
  std::shared_lock lock(table->mutex);
  const int64_t size = table->entries.size();
  HLOX_ASSIGN_OR_RETURN(Tensor result, IntegerTensor(DataType::kInt64, {}, {size}));
  return context.SetOutputs({std::move(result)});
}

absl::Status Export(const Node&, OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(Table * table, Held<Table>::In(context.input(0)));
  std::shared_lock lock(table->mutex);
  Dims dims = table->value_dims;
  dims.insert(dims.begin(), table->entries.size());
  HLOX_ASSIGN_OR_RETURN(Tensor keys, Tensor::Allocate(table->key_type, {dims[0]}));
  HLOX_ASSIGN_OR_RETURN(Tensor values, Tensor::Allocate(table->value_type, dims));
  int64_t next_key = 0, next_value = 0;
  for (const auto& [key, value] : table->entries) {
    SetElementBytes(keys, next_key++, key);
    for (const std::string& element : value) SetElementBytes(values, next_value++, element);
  }
  return context.SetOutputs({std::move(keys), std::move(values)});
}

// The first `count` lines, or all if it is negative.
absl::StatusOr<std::vector<std::string>> ReadLines(const std::string& path, int64_t count) {
  std::vector<std::string> lines;
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) {
    return absl::NotFoundError("there is no such file");
  }
  std::ifstream file(path, std::ios::binary);
  for (std::string line; static_cast<int64_t>(lines.size()) != count && std::getline(file, line);) {
    line.erase(std::remove(line.begin(), line.end(), '\r'), line.end());
    if (line.empty()) return InvalidArgument("line ", lines.size() + 1, " is empty");
    lines.push_back(std::move(line));
  }
  if (!file.is_open() || file.bad()) return InvalidArgument("it can't be read");
  if (static_cast<int64_t>(lines.size()) < count) {
    return InvalidArgument("it is truncated: it has ", lines.size(), " of ", count, " lines");
  }
  return lines;
}

// What the attribute `index_attr` takes of each line: a field, its number, or all of it.
absl::StatusOr<Tensor> ReadColumn(const Node& node, const char* index_attr,
                                  const std::vector<std::string>& lines, DataType type) {
  constexpr int64_t kLineNumber = -1, kWholeLine = -2;
  HLOX_ASSIGN_OR_RETURN(const int64_t index, node.Attr<int64_t>(index_attr));
  const auto delimiter = node.AttrOr<std::string>("delimiter", "\t");
  const uint64_t offset = node.AttrOr<int64_t>("offset", 0);
  const int64_t count = lines.size();
  HLOX_ASSIGN_OR_RETURN(Tensor column, Tensor::Allocate(type, {count}));
  for (int64_t i = 0; i < count; ++i) {
    std::string text = lines[i];
    if (index == kLineNumber) {
      text = absl::StrCat(static_cast<int64_t>(i + offset));
    } else if (index != kWholeLine) {
      const std::vector<std::string> fields = absl::StrSplit(lines[i], delimiter);
      if (static_cast<size_t>(index) >= fields.size()) {
        return InvalidArgument("line ", i + 1, " has no field ", index);
      }
      text = fields[index];
    }
    HLOX_RETURN_IF_ERROR(ParseElement(text, column, i));
  }
  return column;
}

absl::Status FillFromFile(const Node& node, Table& table, const std::string& path) {
  HLOX_ASSIGN_OR_RETURN(const auto lines, ReadLines(path, node.AttrOr<int64_t>("vocab_size", -1)));
  HLOX_ASSIGN_OR_RETURN(const Tensor keys, ReadColumn(node, "key_index", lines, table.key_type));
  HLOX_ASSIGN_OR_RETURN(const Tensor values,
                        ReadColumn(node, "value_index", lines, table.value_type));
  return Fill(table, keys, values, /*replaces=*/true);
}

absl::Status ImportFile(const Node& node, OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(Table * table, Held<Table>::In(context.input(0)));
  if (context.input(1).size() != 1) return InvalidArgument("takes the name of one file");
  const std::string& path = *context.input(1).data<std::string>();
  const absl::Status status = FillFromFile(node, *table, path);
  return status.ok() ? status
                     : absl::Status(status.code(), absl::StrCat(path, ": ", status.message()));
}

const bool registered = [] {
  for (const char* op : {"HashTableV2", "MutableHashTableV2", "MutableHashTableOfTensorsV2",
                         "MutableDenseHashTableV2"}) {
    RegisterKernel(op, {CreateDeclaring});
  }
  for (const char* op : {"LookupTableImportV2", "InitializeTableV2"}) {
    RegisterKernel(op, {SimpleKernel({{kHandle, kAny, kAny}, 0}, Import)});
  }
  RegisterKernel("InitializeTableFromTextFileV2",
                 {SimpleKernel({{kHandle, DataType::kString}, 0}, ImportFile)});
  RegisterKernel("LookupTableFindV2", {SimpleKernel({{kHandle, kAny, kAny}, 1}, Find)});
  RegisterKernel("LookupTableInsertV2", {SimpleKernel({{kHandle, kAny, kAny}, 0}, Insert)});
  RegisterKernel("LookupTableRemoveV2", {SimpleKernel({{kHandle, kAny}, 0}, Remove)});
  RegisterKernel("LookupTableSizeV2", {SimpleKernel({{kHandle}, 1}, Size)});
  return RegisterKernel("LookupTableExportV2", {SimpleKernel({{kHandle}, 2}, Export)});
}();

}  // namespace
}  // namespace hlox
