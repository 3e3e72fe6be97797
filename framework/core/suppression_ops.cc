// Non-maximum suppression, with which a detector keeps the best of each group of overlapping boxes.

#include <algorithm>
#include <cmath>
#include <limits>
#include <queue>

#include "framework/core/simple_kernel.h"

namespace hlox {
namespace {

constexpr DataType kFloat = DataType::kFloat32;
constexpr DataType kHalf = DataType::kFloat16;
constexpr DataType kInt = DataType::kInt32;

float FromHalf(uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  float size = std::ldexp(fraction + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
  if (exponent == 31) size = fraction != 0 ? NAN : INFINITY;
  return bits >> 15 ? -size : size;
}

// Takes a score, which is no NaN and came from a float16 that was at least as large.
uint16_t ToHalf(float x) {
  const int exponent = std::clamp(std::ilogb(x), -14, 16);
  const float steps = std::isinf(x) ? 1024 : std::nearbyint(std::ldexp(std::abs(x), 10 - exponent));
  return (std::signbit(x) << 15) + ((exponent + 14) << 10) + static_cast<int>(steps);
}

absl::StatusOr<Tensor> AsFloats(const Tensor& tensor) {
  if (tensor.type() == kFloat) return tensor;
  if (tensor.type() != kHalf) {
    return InvalidArgument("it takes float32 or float16, not ", tensor.ShapeString());
  }
  HLOX_ASSIGN_OR_RETURN(Tensor floats, Tensor::Allocate(kFloat, tensor.dims()));
  const uint16_t* halves = tensor.data<uint16_t>();
  std::transform(halves, halves + tensor.size(), floats.data<float>(), FromHalf);
  return floats;
}

struct Candidate {
  const float* box;  // Two opposite corners, as y, x, y, x.
  float score;
  int64_t index;
  size_t compared = 0;  // How many of the chosen boxes have had their effect on `score`.

  bool operator<(const Candidate& other) const {
    return score < other.score || (score == other.score && index > other.index);
  }
};

struct Rule {
  int64_t most = 0;
  float iou_threshold = 0;
  float score_threshold = std::numeric_limits<float>::lowest();
  float sigma = 0;  // If it is positive, an overlap lowers a score instead of removing the box.
};

float IntersectionOverUnion(const float* a, const float* b) {
  float area_a = 1, area_b = 1, shared = 1;
  for (int axis : {0, 1}) {
    const auto [a_low, a_high] = std::minmax(a[axis], a[axis + 2]);
    const auto [b_low, b_high] = std::minmax(b[axis], b[axis + 2]);
    area_a *= a_high - a_low;
    area_b *= b_high - b_low;
    shared *= std::max(std::min(a_high, b_high) - std::max(a_low, b_low), 0.0f);
  }
  return area_a > 0 && area_b > 0 ? shared / (area_a + area_b - shared) : 0;
}

// `candidate(i)` gives each of `count` boxes. The best comes first.
template <typename Source>
std::vector<Candidate> Choose(int64_t count, Source candidate, const Rule& rule) {
  std::priority_queue<Candidate> queue;
  for (int64_t i = 0; i < count; ++i) {
    if (const Candidate next = candidate(i); next.score > rule.score_threshold) queue.push(next);
  }
  std::vector<Candidate> chosen;
  while (static_cast<int64_t>(chosen.size()) < rule.most && !queue.empty()) {
    Candidate next = queue.top();
    queue.pop();
    const float before = next.score;
    for (size_t i = chosen.size(); i > next.compared && next.score > rule.score_threshold; --i) {
      const float overlap = IntersectionOverUnion(next.box, chosen[i - 1].box);
      if (rule.sigma > 0) {
        next.score *= std::exp(-0.5f / rule.sigma * overlap * overlap);
      } else if (overlap > rule.iou_threshold) {
        next.score = rule.score_threshold;
      }
    }
    next.compared = chosen.size();
    if (next.score == before) {
      chosen.push_back(next);
    } else if (next.score > rule.score_threshold) {
      queue.push(next);
    }
  }
  return chosen;
}

// From the count that is input 2, and the floats from input `first` on.
absl::StatusOr<Rule> ReadRule(const OpKernelContext& context, int first) {
  Rule rule;
  HLOX_ASSIGN_OR_RETURN(rule.most, ScalarInteger(context.input(2), "the number of boxes"));
  float* const fields[] = {&rule.iou_threshold, &rule.score_threshold, &rule.sigma};
  for (int i = first; i < context.num_inputs(); ++i) {
    HLOX_ASSIGN_OR_RETURN(const Tensor value, AsFloats(context.input(i)));
    if (value.rank() != 0) {
      return InvalidArgument("input ", i, " must be a scalar, not ", value.ShapeString());
    }
    *fields[i - first] = *value.data<float>();
  }
  if (rule.most < 0 || !(rule.iou_threshold >= 0 && rule.iou_threshold <= 1 && rule.sigma >= 0)) {
    return InvalidArgument("iou_threshold must be in [0, 1], and no size or sigma negative");
  }
  return rule;
}

absl::Status Mismatch(const Tensor& boxes, const Tensor& scores) {
  return InvalidArgument("the boxes ", boxes.ShapeString(), " don't fit the scores ",
                         scores.ShapeString());
}

absl::Status Suppress(const Node& node, OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(const Tensor boxes, AsFloats(context.input(0)));
  HLOX_ASSIGN_OR_RETURN(const Tensor scores, AsFloats(context.input(1)));
  if (scores.rank() != 1 || boxes.dims() != Dims{scores.size(), 4}) return Mismatch(boxes, scores);
  HLOX_ASSIGN_OR_RETURN(const Rule rule, ReadRule(context, 3));
  const auto candidate = [&](int64_t i) {
    return Candidate{boxes.data<float>() + 4 * i, scores.data<float>()[i], i};
  };
  const std::vector<Candidate> chosen = Choose(scores.size(), candidate, rule);
  const int64_t count = chosen.size();
  const Dims dims = {node.AttrOr("pad_to_max_output_size", false) ? rule.most : count};
  HLOX_ASSIGN_OR_RETURN(Tensor indices, Tensor::Zeros(kInt, dims));
  HLOX_ASSIGN_OR_RETURN(Tensor kept_scores, Tensor::Zeros(context.input(1).type(), dims));
  HLOX_ASSIGN_OR_RETURN(Tensor valid, IntegerTensor(kInt, {}, {count}));
  for (int64_t i = 0; i < count; ++i) {
    indices.data<int32_t>()[i] = chosen[i].index;
    if (kept_scores.type() == kHalf) {
      kept_scores.data<uint16_t>()[i] = ToHalf(chosen[i].score);
    } else {
      kept_scores.data<float>()[i] = chosen[i].score;
    }
  }
  context.set_output(0, std::move(indices));
  if (context.num_outputs() > 2) context.set_output(1, std::move(kept_scores));
  if (context.num_outputs() > 1) context.set_output(context.num_outputs() - 1, std::move(valid));
  return absl::OkStatus();
}

// The best of all classes in one image, each with its class as its index.
std::vector<Candidate> ChooseInImage(const Tensor& boxes, const Tensor& scores, int64_t image,
                                     const Rule& rule) {
  const int64_t count = scores.dims()[1], classes = scores.dims()[2], variants = boxes.dims()[2];
  std::vector<Candidate> all;
  for (int64_t kind = 0; kind < classes && count > 0; ++kind) {
    const auto candidate = [&](int64_t i) {
      const int64_t row = image * count + i;
      return Candidate{boxes.data<float>() + 4 * (row * variants + kind % variants),
                       scores.data<float>()[row * classes + kind], i};
    };
    for (const Candidate& each : Choose(count, candidate, rule)) {
      all.push_back({each.box, each.score, kind});
    }
  }
  std::stable_sort(all.begin(), all.end(), [](const auto& a, const auto& b) { return b < a; });
  return all;
}

absl::Status SuppressByClass(const Node& node, OpKernelContext& context) {
  const Tensor &boxes = context.input(0), &scores = context.input(1);
  if (scores.rank() != 3) return Mismatch(boxes, scores);
  const int64_t batch = scores.dims()[0], count = scores.dims()[1], classes = scores.dims()[2];
  if (boxes.dims() != Dims{batch, count, 1, 4} && boxes.dims() != Dims{batch, count, classes, 4}) {
    return Mismatch(boxes, scores);
  }
  HLOX_ASSIGN_OR_RETURN(const Rule rule, ReadRule(context, 4));
  HLOX_ASSIGN_OR_RETURN(int64_t size, ScalarInteger(context.input(3), "max_total_size"));
  if (rule.most <= 0 || size <= 0) return InvalidArgument("both limits on boxes must be positive");
  if (node.AttrOr("pad_per_class", false))
    size = std::min(size, rule.most * std::min(classes, size));
  HLOX_ASSIGN_OR_RETURN(Tensor kept_boxes, Tensor::Zeros(kFloat, {batch, size, 4}));
  HLOX_ASSIGN_OR_RETURN(Tensor kept_scores, Tensor::Zeros(kFloat, {batch, size}));
  HLOX_ASSIGN_OR_RETURN(Tensor kept_classes, Tensor::Zeros(kFloat, {batch, size}));
  HLOX_ASSIGN_OR_RETURN(Tensor valid, Tensor::Zeros(kInt, {batch}));
  const bool clips = node.AttrOr("clip_boxes", true);
  for (int64_t image = 0; image < batch; ++image) {
    const std::vector<Candidate> chosen = ChooseInImage(boxes, scores, image, rule);
    const int64_t kept = valid.data<int32_t>()[image] = std::min<int64_t>(chosen.size(), size);
    for (int64_t i = 0, at = image * size; i < kept; ++i, ++at) {
      std::transform(chosen[i].box, chosen[i].box + 4, kept_boxes.data<float>() + 4 * at,
                     [&](float x) { return clips ? std::clamp(x, 0.0f, 1.0f) : x; });
      kept_scores.data<float>()[at] = chosen[i].score;
      kept_classes.data<float>()[at] = chosen[i].index;
    }
  }
  return context.SetOutputs({kept_boxes, kept_scores, kept_classes, valid});
}

KernelDef SuppressionKernel(int thresholds, int outputs) {
  Signature signature{{Signature::kAny, Signature::kAny, kInt}, outputs};
  signature.inputs.insert(signature.inputs.end(), thresholds, Signature::kAny);
  return {SimpleKernel(std::move(signature), Suppress)};
}

const bool registered = [] {
  RegisterKernel("NonMaxSuppressionV2", SuppressionKernel(1, 1));
  RegisterKernel("NonMaxSuppressionV3", SuppressionKernel(2, 1));
  RegisterKernel("NonMaxSuppressionV4", SuppressionKernel(2, 2));
  RegisterKernel("NonMaxSuppressionV5", SuppressionKernel(3, 3));
  return RegisterKernel(
      "CombinedNonMaxSuppression",
      {SimpleKernel({{kFloat, kFloat, kInt, kInt, kFloat, kFloat}, 4}, SuppressByClass)});
}();

}  // namespace
}  // namespace hlox
