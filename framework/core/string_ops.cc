// Ops that trim, split and join strings of bytes.

#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "framework/core/elements.h"
#include "framework/core/sparse_rows.h"

namespace hlox {
namespace {

constexpr DataType kAny = Signature::kAny;
constexpr DataType kString = DataType::kString;

using Strings = std::vector<std::string>;

template <void (*kChange)(std::string*)>
absl::Status ChangeEach(const Node&, OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(Tensor result, context.input(0).Copy());
  for (int64_t i = 0, size = result.size(); i < size; ++i) kChange(result.data<std::string>() + i);
  return context.SetOutputs({std::move(result)});
}

// The case of letters beyond ASCII takes Unicode's tables, which the host's language has.
KernelFactory ChangingCase(ComputeFunction in_ascii) {
  return [=](const KernelConstruction& construction) -> KernelOr {
    if (construction.node.AttrOr<std::string>("encoding", "").empty()) {
      return SimpleKernel({{kString}, 1}, in_ascii)(construction);
    }
    return HasOwnKernel("_Text") ? FindKernel("_Text")->create(construction)
                                 : absl::UnimplementedError("this host has only ASCII's cases");
  };
}

absl::Status ToNumber(const Node& node, OpKernelContext& context) {
  const Tensor& input = context.input(0);
  HLOX_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(node.output_types[0], input.dims()));
  for (int64_t i = 0, size = input.size(); i < size; ++i) {
    HLOX_RETURN_IF_ERROR(ParseElement(ElementBytes(input, i), result, i));
  }
  return context.SetOutputs({std::move(result)});
}

// As Python's `split`, in which no separator means runs of white space.
void SplitOnText(const Node& node, absl::string_view text, absl::string_view separator,
                 Strings& pieces) {
  int64_t splits_left = node.AttrOr<int64_t>("maxsplit", -1);
  if (separator.empty() && splits_left != 0) text = absl::StripLeadingAsciiWhitespace(text);
  for (; splits_left != 0; splits_left -= splits_left > 0) {
    if (separator.empty() && text.empty()) return;
    const size_t end =
        separator.empty()
            ? std::find_if(text.begin(), text.end(), absl::ascii_isspace) - text.begin()
            : text.find(separator);
    if (end == text.npos) break;
    pieces.emplace_back(text.substr(0, end));
    text.remove_prefix(end + separator.size());
    if (separator.empty()) text = absl::StripLeadingAsciiWhitespace(text);
  }
  pieces.emplace_back(text);
}

// At any of the separator's bytes, or between all bytes if it has none.
void SplitOnBytes(const Node& node, absl::string_view text, absl::string_view separator,
                  Strings& pieces) {
  if (text.empty()) return;
  const bool skips_empty = node.AttrOr("skip_empty", true);
  for (absl::string_view piece : absl::StrSplit(text, absl::ByAnyChar(separator))) {
    if (!piece.empty() || !skips_empty) pieces.emplace_back(piece);
  }
}

template <auto kSplit>
absl::Status Split(const Node& node, OpKernelContext& context) {
  const Tensor &input = context.input(0), &separator = context.input(1);
  if (input.rank() != 1 || separator.rank() != 0) {
    return InvalidArgument("takes a vector and a scalar, not ", input.ShapeString(), " and ",
                           separator.ShapeString());
  }
  Strings pieces;
  std::vector<int64_t> lengths(input.size());
  for (size_t i = 0; i < lengths.size(); ++i) {
    const size_t before = pieces.size();
    kSplit(node, ElementBytes(input, i), ElementBytes(separator, 0), pieces);
    lengths[i] = pieces.size() - before;
  }
  const int64_t count = pieces.size();
  HLOX_ASSIGN_OR_RETURN(Tensor values, StringTensor({count}, std::move(pieces)));
  return SetSparseRows(context, lengths, std::move(values));
}

absl::Status Join(const Node& node, OpKernelContext& context) {
  Dims dims;
  for (int k = 0; k < context.num_inputs(); ++k) {
    const Tensor& input = context.input(k);
    if (dims.empty()) dims = input.dims();
    if (input.type() != kString || (input.rank() > 0 && input.dims() != dims)) {
      return InvalidArgument("can't join ", input.ShapeString(), " to string", DimsToString(dims));
    }
  }
  const auto separator = node.AttrOr<std::string>("separator", "");
  HLOX_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(kString, dims));
  for (int k = 0; k < context.num_inputs(); ++k) {
    const Tensor& input = context.input(k);
    for (int64_t i = 0, size = result.size(); i < size; ++i) {
      absl::StrAppend(result.data<std::string>() + i, k > 0 ? separator : "",
                      ElementBytes(input, input.rank() > 0 ? i : 0));
    }
  }
  return context.SetOutputs({std::move(result)});
}

// The offsets of an array's elements along `axes`, of which the first changes fastest.
std::vector<int64_t> OffsetsAlong(const Dims& dims, const Dims& axes) {
  std::vector<int64_t> offsets = {0};
  for (int64_t axis : axes) {
    const int64_t stride = CountElements(absl::MakeSpan(dims).subspan(axis + 1));
    const size_t done = offsets.size();
    offsets.resize(done * dims[axis]);
    for (size_t i = done; i < offsets.size(); ++i) offsets[i] = offsets[i - done] + stride;
  }
  return offsets;
}

absl::Status ReduceJoin(const Node& node, OpKernelContext& context) {
  const Tensor& input = context.input(0);
  HLOX_ASSIGN_OR_RETURN(Dims axes, context.input(1).ToIntegers());
  std::vector<bool> is_joined(input.rank());
  for (int64_t& axis : axes) {
    if (axis < 0) axis += input.rank();
    if (axis < 0 || axis >= input.rank() || is_joined[axis]) {
      return InvalidArgument("the axes must be different ones of ", input.ShapeString());
    }
    is_joined[axis] = true;
  }
  Dims dims, kept;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (!is_joined[axis]) kept.insert(kept.begin(), axis);
    if (!is_joined[axis] || node.AttrOr("keep_dims", false)) {
      dims.push_back(is_joined[axis] ? 1 : input.dims()[axis]);
    }
  }
  HLOX_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(kString, dims));
  if (input.size() > 0) {
    const auto separator = node.AttrOr<std::string>("separator", "");
    const std::vector<int64_t> parts = OffsetsAlong(input.dims(), axes);
    std::string* next = result.data<std::string>();
    for (int64_t start : OffsetsAlong(input.dims(), kept)) {
      *next++ = absl::StrJoin(parts, separator, [&](std::string* joined, int64_t offset) {
        *joined += input.data<std::string>()[start + offset];
      });
    }
  }
  return context.SetOutputs({std::move(result)});
}

class Windows {
 public:
  explicit Windows(const Node& node)
      : separator_(node.AttrOr<std::string>("separator", "")),
        left_(node.AttrOr<std::string>("left_pad", "")),
        right_(node.AttrOr<std::string>("right_pad", "")),
        padding_(node.AttrOr<int64_t>("pad_width", 0)) {}

  int64_t padding() const { return padding_; }

  // Adds each run of `width` words. A negative padding is as much as leaves a word in each.
  void Add(absl::Span<const std::string> words, int64_t width, Strings& grams) const {
    const int64_t count = words.size();
    const int64_t padding = padding_ < 0 ? width - 1 : std::min(padding_, width - 1);
    for (int64_t first = -padding; first + width <= count + padding; ++first) {
      std::string& gram = grams.emplace_back();
      for (int64_t i = first; i < first + width; ++i) {
        if (i > first) gram += separator_;
        gram += i < 0 ? left_ : i < count ? words[i] : right_;
      }
    }
  }

 private:
  const std::string separator_, left_, right_;
  const int64_t padding_;
};

absl::Status NGrams(const Node& node, OpKernelContext& context) {
  constexpr int64_t kWidest = 1 << 12;
  const Tensor& data = context.input(0);
  HLOX_ASSIGN_OR_RETURN(const Dims splits, RowSplits(context.input(1), data.size()));
  HLOX_ASSIGN_OR_RETURN(const auto widths, ListAttr<int64_t>(node, "ngram_widths"));
  const Windows windows(node);
  for (int64_t width : widths) {
    if (width < 1 || width > kWidest) return InvalidArgument("widths are from 1 to ", kWidest);
  }
  Strings grams;
  Dims ends(splits.size());
  for (size_t row = 1; row < splits.size() && data.size() > 0; ++row) {
    const auto words = absl::MakeConstSpan(data.data<std::string>() + splits[row - 1],
                                           splits[row] - splits[row - 1]);
    for (int64_t width : widths) windows.Add(words, width, grams);
    const bool has_none = static_cast<int64_t>(grams.size()) == ends[row - 1];
    if (has_none && !words.empty() && node.AttrOr("preserve_short_sequences", false)) {
      if (windows.padding() < 0 || windows.padding() > kWidest) return node.BadAttr("pad_width");
      windows.Add(words, words.size() + 2 * windows.padding(), grams);
    }
    ends[row] = grams.size();
  }
  HLOX_ASSIGN_OR_RETURN(Tensor values, StringTensor({ends.back()}, std::move(grams)));
  HLOX_ASSIGN_OR_RETURN(Tensor result_splits,
                        IntegerTensor(context.input(1).type(), context.input(1).dims(), ends));
  return context.SetOutputs({std::move(values), std::move(result_splits)});
}

const bool registered = [] {
  RegisterKernel("StringLower", {ChangingCase(ChangeEach<absl::AsciiStrToLower>)});
  RegisterKernel("StringUpper", {ChangingCase(ChangeEach<absl::AsciiStrToUpper>)});
  RegisterKernel("StringStrip",
                 {SimpleKernel({{kString}, 1}, ChangeEach<absl::StripAsciiWhitespace>)});
  RegisterKernel("StringToNumber", {SimpleKernel({{kString}, 1}, ToNumber)});
  RegisterKernel("StringSplit", {SimpleKernel({{kString, kString}, 3}, Split<SplitOnBytes>)});
  RegisterKernel("StringSplitV2", {SimpleKernel({{kString, kString}, 3}, Split<SplitOnText>)});
  RegisterKernel("StringJoin", {VariadicKernel(1, 1, Join)});
  RegisterKernel("ReduceJoin", {SimpleKernel({{kString, kAny}, 1}, ReduceJoin)});
  return RegisterKernel("StringNGrams", {SimpleKernel({{kString, kAny}, 2}, NGrams)});
}();

}  // namespace
}  // namespace hlox
