// Ops that write tensors as text: AsString, StringFormat, the two Prints, and Assert.

#include <atomic>
#include <complex>
#include <cstdio>
#include <cstdlib>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "framework/core/elements.h"
#include "framework/core/simple_kernel.h"

namespace hlox {
namespace {

constexpr DataType kString = DataType::kString;

template <typename Value>
std::string Printed(const std::string& format, Value value) {
  std::string text(std::max(std::snprintf(nullptr, 0, format.c_str(), value), 0), ' ');
  std::snprintf(text.data(), text.size() + 1, format.c_str(), value);
  return text;
}

template <typename T>
std::string ComplexText(const Tensor& tensor, int64_t i, const std::string& format) {
  const T* parts = tensor.data<T>() + 2 * i;
  return "(" + Printed(format, double{parts[0]}) + "," + Printed(format, double{parts[1]}) + ")";
}

bool IsComplex(DataType type) {
  return type == DataType::kComplex64 || type == DataType::kComplex128;
}

// `flags` are printf's, with any width and precision, and `style` is its letter for a float.
std::string NumberText(const Tensor& tensor, int64_t i, const std::string& flags, char style) {
  const DataType type = tensor.type();
  const std::string format = "%" + flags;
  if (type == DataType::kComplex64) return ComplexText<float>(tensor, i, format + style);
  if (type == DataType::kComplex128) return ComplexText<double>(tensor, i, format + style);
  if (IsFloat(type)) return Printed(format + style, RealAt(tensor, i));
  const bool is_unsigned = DataTypeName(type)[0] == 'u';
  return Printed(format + (is_unsigned ? "lu" : "ld"), IntegerAt(tensor, i));
}

absl::Status AsString(const Node& node, OpKernelContext& context) {
  constexpr int64_t kWidest = 1 << 16;
  const Tensor& input = context.input(0);
  const auto width = node.AttrOr<int64_t>("width", -1);
  const auto precision = node.AttrOr<int64_t>("precision", -1);
  const bool scientific = node.AttrOr("scientific", false);
  const bool shortest = node.AttrOr("shortest", false);
  std::string flags = node.AttrOr<std::string>("fill", "");
  if (flags.size() > 1 || flags.find_first_not_of(" +-0#") != flags.npos)
    return node.BadAttr("fill");
  if (!IsArrayType(input.type()) || width > kWidest || precision > kWidest ||
      (scientific && shortest) ||
      ((scientific || shortest || precision >= 0) && !IsFloat(input.type()) &&
       !IsComplex(input.type()))) {
    return InvalidArgument("that format doesn't fit ", input.ShapeString());
  }
  if (width >= 0) absl::StrAppend(&flags, width);
  if (precision >= 0) absl::StrAppend(&flags, ".", precision);
  HLOX_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(kString, input.dims()));
  for (int64_t i = 0, size = input.size(); i < size; ++i) {
    std::string& text = result.data<std::string>()[i];
    if (input.type() == kString) {
      text = input.data<std::string>()[i];
      const int64_t padding = std::max<int64_t>(width - static_cast<int64_t>(text.size()), 0);
      text.insert(absl::StartsWith(flags, "-") ? text.size() : 0, padding, ' ');
    } else if (input.type() == DataType::kBool) {
      text = IntegerAt(input, i) ? "true" : "false";
    } else {
      text = NumberText(input, i, flags, shortest ? 'g' : scientific ? 'e' : 'f');
    }
  }
  return context.SetOutputs({std::move(result)});
}

// A float gets more digits if the usual number of them wouldn't tell it from its neighbours.
std::string ElementText(const Tensor& tensor, int64_t i) {
  const DataType type = tensor.type();
  if (type == kString) return tensor.data<std::string>()[i];
  if (!IsArrayType(type)) return DataTypeName(type);
  if (!IsFloat(type)) return NumberText(tensor, i, "", 'g');
  const bool is_wide = type == DataType::kFloat64;
  const std::string brief = NumberText(tensor, i, is_wide ? ".15" : ".6", 'g');
  const double read = is_wide ? std::atof(brief.c_str()) : std::strtof(brief.c_str(), nullptr);
  return read == RealAt(tensor, i) ? brief : NumberText(tensor, i, is_wide ? ".17" : ".9", 'g');
}

// As NumPy prints, with `edge` elements at each end of an axis.
void AppendNested(const Tensor& tensor, int axis, int64_t index, int64_t edge, std::string& text) {
  if (axis == tensor.rank()) {
    const std::string element = ElementText(tensor, index);
    text += tensor.type() == kString ? '"' + absl::Utf8SafeCEscape(element) + '"' : element;
    return;
  }
  const int inner = tensor.rank() - axis - 1;
  const std::string gap = inner == 0 ? " " : std::string(inner, '\n') + std::string(axis + 1, ' ');
  const int64_t size = tensor.dims()[axis];
  text += '[';
  for (int64_t i = 0; i < size; ++i) {
    if (i > 0) text += gap;
    if (i == edge && size - edge > edge) {
      text += "...";
      i = size - edge - 1;
    } else {
      AppendNested(tensor, axis + 1, index * size + i, edge, text);
    }
  }
  text += ']';
}

absl::Status Format(const Node& node, OpKernelContext& context) {
  constexpr int kHighestRank = 255;
  const auto pattern = node.AttrOr<std::string>("template", "%s");
  const std::vector<std::string> pieces =
      absl::StrSplit(pattern, node.AttrOr<std::string>("placeholder", "%s"));
  if (static_cast<int>(pieces.size()) != context.num_inputs() + 1) {
    return InvalidArgument("the template must have a placeholder for each input");
  }
  std::string text = pieces[0];
  for (int i = 0; i < context.num_inputs(); ++i) {
    const Tensor& input = context.input(i);
    if (input.rank() > kHighestRank) return InvalidArgument("input ", i, " has too many axes");
    if (input.size() == 0) text += "[]";
    if (input.size() > 0) AppendNested(input, 0, 0, node.AttrOr<int64_t>("summarize", 3), text);
    text += pieces[i + 1];
  }
  HLOX_ASSIGN_OR_RETURN(Tensor result, StringTensor({}, {std::move(text)}));
  return context.SetOutputs({std::move(result)});
}

void Write(const std::string& text, std::FILE* stream) {
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

absl::Status PrintText(const Node& node, OpKernelContext& context) {
  const Tensor& input = context.input(0);
  if (input.rank() != 0) return InvalidArgument("takes one string, not ", input.ShapeString());
  const auto stream = node.AttrOr<std::string>("output_stream", "stderr");
  if (stream != "stdout" && stream != "stderr" && !absl::StartsWith(stream, "log(")) {
    return InvalidArgument("a graph may print to stdout and stderr, but not to '", stream, "'");
  }
  Write(*input.data<std::string>() + node.AttrOr<std::string>("end", "\n"),
        stream == "stdout" ? stdout : stderr);
  return absl::OkStatus();
}

// The first elements of each input but the first.
std::string Summary(const Node& node, const OpKernelContext& context, const char* separator) {
  const int64_t summarize = node.AttrOr<int64_t>("summarize", 3);
  std::string text;
  for (int input = 1; input < context.num_inputs(); ++input) {
    const Tensor& data = context.input(input);
    const int64_t shown = summarize < 0 ? data.size() : std::min(summarize, data.size());
    absl::StrAppend(&text, separator, "[");
    for (int64_t i = 0; i < shown; ++i) {
      const bool is_truth = data.type() == DataType::kBool;
      absl::StrAppend(&text, i > 0 ? " " : "",
                      !is_truth            ? ElementText(data, i)
                      : IntegerAt(data, i) ? "true"
                                           : "false");
    }
    text += shown < data.size() ? "...]" : "]";
  }
  return text;
}

class PrintKernel final : public OpKernel {
 public:
  explicit PrintKernel(const Node& node) : node_(node) {}

  absl::Status Compute(OpKernelContext& context) override {
    if (const auto most = node_.AttrOr<int64_t>("first_n", -1); most < 0 || runs_++ < most) {
      Write(node_.AttrOr<std::string>("message", "") + Summary(node_, context, "") + "\n", stderr);
    }
    return context.SetOutputs({context.TakeInput(0)});
  }

 private:
  const Node& node_;
  std::atomic<int64_t> runs_{0};
};

KernelOr CreatePrint(const KernelConstruction& construction) {
  if (construction.input_types.empty()) return InvalidArgument("needs an input");
  return std::make_unique<PrintKernel>(construction.node);
}

absl::Status Assert(const Node& node, OpKernelContext& context) {
  const Tensor& condition = context.input(0);
  if (condition.type() != DataType::kBool || condition.size() != 1) {
    return InvalidArgument("the condition must be one bool, not ", condition.ShapeString());
  }
  if (*condition.data<uint8_t>() != 0) return absl::OkStatus();
  return InvalidArgument("assertion failed:", Summary(node, context, " "));
}

const bool registered = [] {
  RegisterKernel("AsString", {SimpleKernel({{Signature::kAny}, 1}, AsString)});
  RegisterKernel("StringFormat", {VariadicKernel(0, 1, Format)});
  RegisterKernel("PrintV2", {SimpleKernel({{kString}, 0}, PrintText)});
  RegisterKernel("Print", {CreatePrint});
  return RegisterKernel("Assert", {VariadicKernel(1, 0, Assert)});
}();

}  // namespace
}  // namespace hlox
