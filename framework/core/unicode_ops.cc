// Ops that count, cut, decode and encode the characters of UTF-8.

#include <optional>

#include "absl/strings/match.h"
#include "framework/core/elements.h"
#include "framework/core/simple_kernel.h"

namespace hlox {
namespace {

constexpr DataType kAny = Signature::kAny;
constexpr DataType kString = DataType::kString;

bool Continues(char byte) { return (byte & 0xc0) == 0x80; }

// Where each unit of a string starts, and then its size.
std::vector<int64_t> Boundaries(absl::string_view text, bool in_bytes) {
  std::vector<int64_t> starts;
  for (size_t i = 0; i < text.size(); ++i) {
    if (in_bytes || !Continues(text[i])) starts.push_back(i);
  }
  starts.push_back(text.size());
  return starts;
}

absl::StatusOr<bool> CountsBytes(const Node& node) {
  const auto unit = node.AttrOr<std::string>("unit", "BYTE");
  if (unit != "BYTE" && unit != "UTF8_CHAR") return InvalidArgument("unknown unit '", unit, "'");
  return unit == "BYTE";
}

absl::Status Length(const Node& node, OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(const bool in_bytes, CountsBytes(node));
  const Tensor& input = context.input(0);
  std::vector<int64_t> lengths(input.size());
  for (size_t i = 0; i < lengths.size(); ++i) {
    const absl::string_view text = ElementBytes(input, i);
    lengths[i] = text.size() - (in_bytes ? 0 : std::count_if(text.begin(), text.end(), Continues));
  }
  HLOX_ASSIGN_OR_RETURN(Tensor result, IntegerTensor(DataType::kInt32, input.dims(), lengths));
  return context.SetOutputs({std::move(result)});
}

absl::Status Substring(const Node& node, OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(const bool in_bytes, CountsBytes(node));
  const Tensor& input = context.input(0);
  const Dims& shared = context.input(1).dims();
  if (shared != context.input(2).dims()) return InvalidArgument("pos and len differ in shape");
  HLOX_ASSIGN_OR_RETURN(const Dims positions, context.input(1).ToIntegers());
  HLOX_ASSIGN_OR_RETURN(const Dims lengths, context.input(2).ToIntegers());
  HLOX_ASSIGN_OR_RETURN(const Dims dims, BroadcastDims(input.dims(), shared));
  HLOX_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(kString, dims));
  const auto texts = BroadcastSources(input.dims(), dims), ranges = BroadcastSources(shared, dims);
  for (size_t i = 0; i < texts.size(); ++i) {
    const absl::string_view text = ElementBytes(input, texts[i]);
    const std::vector<int64_t> starts = Boundaries(text, in_bytes);
    const int64_t size = starts.size() - 1, given = positions[ranges[i]];
    const int64_t first = given < 0 ? given + size : given;
    if (first < 0 || first > size) {
      return InvalidArgument("position ", given, " is outside a string of ", size);
    }
    int64_t count = std::min(lengths[ranges[i]], size - first);
    if (count < 0) count = in_bytes ? size - first : 0;
    SetElementBytes(result, i, text.substr(starts[first], starts[first + count] - starts[first]));
  }
  return context.SetOutputs({std::move(result)});
}

// What becomes of a character that isn't valid.
struct Errors {
  std::string policy;
  int32_t replacement;

  static absl::StatusOr<Errors> Of(const Node& node, const char* encoding_attr) {
    const auto encoding = node.AttrOr<std::string>(encoding_attr, "");
    if (!absl::EqualsIgnoreCase(encoding, "UTF-8") && !absl::EqualsIgnoreCase(encoding, "UTF8")) {
      return absl::UnimplementedError(absl::StrCat("the encoding '", encoding, "' is not UTF-8"));
    }
    const int64_t replacement = node.AttrOr<int64_t>("replacement_char", 0xfffd);
    if (replacement < 0 || replacement > 0x10ffff) return node.BadAttr("replacement_char");
    return Errors{node.AttrOr<std::string>("errors", "replace"), static_cast<int32_t>(replacement)};
  }
};

// Reads a character, or else passes as many bytes as could have begun one.
std::optional<int32_t> Next(absl::string_view text, size_t& at) {
  const uint8_t lead = text[at++];
  if (lead < 0x80) return lead;
  if (lead < 0xc2 || lead > 0xf4) return std::nullopt;
  int left = lead < 0xe0 ? 1 : lead < 0xf0 ? 2 : 3;
  int32_t code = lead & 0x3f >> left;
  // The second byte's range rules out needlessly long forms, surrogates, and what is too large.
  uint8_t least = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  uint8_t most = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  for (; left > 0; --left, ++at, least = 0x80, most = 0xbf) {
    const uint8_t byte = at < text.size() ? text[at] : 0;
    if (byte < least || byte > most) return std::nullopt;
    code = code << 6 | (byte & 0x3f);
  }
  return code;
}

absl::Status Decode(const Node& node, OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(const Errors errors, Errors::Of(node, "input_encoding"));
  const int32_t least = node.AttrOr("replace_control_characters", false) ? 0x20 : 0;
  const Tensor& input = context.input(0);
  std::vector<int64_t> splits = {0}, codes, offsets;
  for (int64_t i = 0, size = input.size(); i < size; ++i) {
    const absl::string_view text = ElementBytes(input, i);
    for (size_t at = 0; at < text.size();) {
      const size_t start = at;
      const std::optional<int32_t> code = Next(text, at);
      if (!code && errors.policy == "strict") return InvalidArgument("string ", i, " is not UTF-8");
      const bool is_kept = code && *code >= least;
      if (!is_kept && errors.policy == "ignore") continue;
      codes.push_back(is_kept ? *code : errors.replacement);
      offsets.push_back(start);
    }
    splits.push_back(codes.size());
  }
  const std::vector<int64_t>* results[] = {&splits, &codes, &offsets};
  for (int i = 0; i < context.num_outputs(); ++i) {
    const int64_t size = results[i]->size();
    HLOX_ASSIGN_OR_RETURN(Tensor result, IntegerTensor(node.output_types[i], {size}, *results[i]));
    context.set_output(i, std::move(result));
  }
  return absl::OkStatus();
}

bool IsCharacter(int32_t code) {
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  return code >= 0 && code <= 0x10ffff && !is_surrogate;
}

void Append(int32_t code, std::string& text) {
  int left = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>((left > 0 ? 0xff80 >> left : 0) | code >> 6 * left);
  while (left-- > 0) text += static_cast<char>(0x80 | (code >> 6 * left & 0x3f));
}

absl::Status Encode(const Node& node, OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(const Errors errors, Errors::Of(node, "output_encoding"));
  const Tensor& codes = context.input(0);
  HLOX_ASSIGN_OR_RETURN(const Dims splits, RowSplits(context.input(1), codes.size()));
  const int64_t rows = splits.size() - 1;
  HLOX_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(kString, {rows}));
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t i = splits[row]; i < splits[row + 1]; ++i) {
      const int32_t code = codes.data<int32_t>()[i];
      if (!IsCharacter(code) && errors.policy == "strict") {
        return InvalidArgument(code, " is not a character");
      }
      if (!IsCharacter(code) && errors.policy == "ignore") continue;
      Append(IsCharacter(code) ? code : errors.replacement, result.data<std::string>()[row]);
    }
  }
  return context.SetOutputs({std::move(result)});
}

const bool registered = [] {
  RegisterKernel("StringLength", {SimpleKernel({{kString}, 1}, Length)});
  RegisterKernel("Substr", {SimpleKernel({{kString, kAny, kAny}, 1}, Substring)});
  RegisterKernel("UnicodeDecode", {SimpleKernel({{kString}, 2}, Decode)});
  RegisterKernel("UnicodeDecodeWithOffsets", {SimpleKernel({{kString}, 3}, Decode)});
  return RegisterKernel("UnicodeEncode", {SimpleKernel({{DataType::kInt32, kAny}, 1}, Encode)});
}();

}  // namespace
}  // namespace hlox
