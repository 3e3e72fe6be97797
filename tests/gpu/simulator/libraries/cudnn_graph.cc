#include "tests/gpu/simulator/libraries/cudnn_graph.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

namespace xla::gpu::simulator {
namespace {

using cudnn::Data;
using cudnn::Kind;
using cudnn::Name;
using cudnn::Pointwise;
using Sizes = std::vector<int64_t>;

int TypeOf(const Node& tensor) {
  const std::map<Data, int> types = {{Data::kFloat, kCudaF32},
                                     {Data::kDouble, kCudaF64},
                                     {Data::kHalf, kCudaF16},
                                     {Data::kBFLOAT16, kCudaBF16},
                                     {Data::kINT32, kCudaS32}};
  return types.at(Data(tensor.Integer(Name::kTensorDataType)));
}

// A tensor's elements, row-major.
struct Array {
  explicit Array(Sizes sizes) : dims(std::move(sizes)), values(Size(0)) {}
  explicit Array(const Node& tensor) : Array(tensor.Integers(Name::kTensorDimensions)) {}

  // Of what one index of the first `axes` dimensions covers.
  int64_t Size(size_t axes) const {
    return std::accumulate(dims.begin() + axes, dims.end(), int64_t{1}, std::multiplies());
  }
  int64_t Index(int64_t place, size_t axis) const { return place / Size(axis + 1) % dims[axis]; }

  int64_t Offset(int64_t place, const Sizes& strides) const {
    int64_t offset = 0;
    for (size_t axis = dims.size(); axis-- > 0; place /= dims[axis]) {
      offset += place % dims[axis] * strides[axis];
    }
    return offset;
  }

  Numbers BroadcastTo(const Array& whole) const {
    HLOX_REQUIRE(dims.size() == whole.dims.size());
    Sizes strides;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      HLOX_REQUIRE(dims[axis] == 1 || dims[axis] == whole.dims[axis]);
      strides.push_back(dims[axis] == 1 ? 0 : Size(axis + 1));
    }
    Numbers spread(whole.values.size());
    for (size_t i = 0; i < spread.size(); ++i) spread[i] = values[whole.Offset(i, strides)];
    return spread;
  }

  Sizes dims;
  Numbers values;
};

// Calls `term(x, w, y)` for the three elements of each product that a convolution sums.
template <typename Term>
void ForEachTerm(const Node& window, Array& x, Array& w, Array& y, Term term) {
  const Sizes &before = window.Integers(Name::kConvolutionPrePaddings),
              &after = window.Integers(Name::kConvolutionPostPaddings),
              &strides = window.Integers(Name::kConvolutionFilterStrides),
              &dilations = window.Integers(Name::kConvolutionDilations);
  const int64_t depth = w.dims[1], features = y.dims[1], groups = x.dims[1] / depth;
  HLOX_REQUIRE(x.dims[0] == y.dims[0] && w.dims[0] == features && x.dims[1] == depth * groups);
  HLOX_REQUIRE(features % groups == 0 && before.size() + 2 == x.dims.size() && before.size() >= 2);
  for (size_t i = 0; i < before.size(); ++i) {
    const int64_t room = x.dims[i + 2] + before[i] + after[i] - (w.dims[i + 2] - 1) * dilations[i];
    HLOX_REQUIRE(before[i] >= 0 && after[i] >= 0 && room > 0);
    HLOX_REQUIRE(y.dims[i + 2] == 1 + (room - 1) / strides[i]);
  }
  const int64_t plane = x.Size(2), taps = w.Size(2), positions = y.Size(2);
  for (int64_t step = 0; step < positions * taps; ++step) {
    const int64_t position = step / taps, tap = step % taps;
    int64_t source = 0;
    bool is_inside = true;
    for (size_t i = 0; i < before.size(); ++i) {
      const int64_t at =
          y.Index(position, i + 2) * strides[i] + w.Index(tap, i + 2) * dilations[i] - before[i];
      is_inside &= at >= 0 && at < x.dims[i + 2];
      source += at * x.Size(i + 3);
    }
    for (int64_t line = 0; is_inside && line < y.dims[0] * features; ++line) {
      const int64_t feature = line % features, group = feature / (features / groups);
      const int64_t first = line / features * x.dims[1] + group * depth;
      for (int64_t c = 0; c < depth; ++c) {
        term(x.values[(first + c) * plane + source], w.values[(feature * depth + c) * taps + tap],
             y.values[line * positions + position]);
      }
    }
  }
}

// Calls `term(score, query, key)` for the elements of arrays [batch, head, position, width].
template <typename Term>
void ForEachPair(Array& scores, Array& by_query, Array& by_key, const std::set<size_t>& skipped,
                 Term term) {
  const int64_t queries = by_query.dims[2], keys = by_key.dims[2], width = by_key.dims[3];
  const int64_t group = by_query.dims[1] / by_key.dims[1];
  HLOX_REQUIRE(by_query.dims == Sizes({by_key.dims[0], group * by_key.dims[1], queries, width}));
  HLOX_REQUIRE(scores.dims == Sizes({by_key.dims[0], by_query.dims[1], queries, keys}));
  for (size_t i = 0; i < scores.values.size(); ++i) {
    if (skipped.count(i)) continue;
    double* const query = &by_query.values[i / keys * width];
    double* const key = &by_key.values[(i / keys / queries / group * keys + i % keys) * width];
    for (int64_t c = 0; c < width; ++c) term(scores.values[i], query[c], key[c]);
  }
}

class Evaluator {
 public:
  Evaluator(const Arguments& arguments, bool uses_tf32, Task& task)
      : arguments_(arguments), uses_tf32_(uses_tf32), task_(task) {}

  void Run(const Node& graph) {
    for (const Node& op : graph.All(Name::kOperationgraphOps)) {
      switch (op.kind) {
        case Kind::kOperationConvolutionForward:
          Convolve(op[Name::kOperationConvolutionForwardConvDesc],
                   op[Name::kOperationConvolutionForwardX], op[Name::kOperationConvolutionForwardW],
                   op[Name::kOperationConvolutionForwardY], 2);
          break;
        case Kind::kOperationConvolutionBackwardData:
          Convolve(op[Name::kOperationConvolutionBwdDataConvDesc],
                   op[Name::kOperationConvolutionBwdDataDx],
                   op[Name::kOperationConvolutionBwdDataW],
                   op[Name::kOperationConvolutionBwdDataDy], 0);
          break;
        case Kind::kOperationConvolutionBackwardFilter:
          Convolve(op[Name::kOperationConvolutionBwdFilterConvDesc],
                   op[Name::kOperationConvolutionBwdFilterX],
                   op[Name::kOperationConvolutionBwdFilterDw],
                   op[Name::kOperationConvolutionBwdFilterDy], 1);
          break;
        case Kind::kOperationDiagonalBandMask:
          MaskBand(op);
          break;
        case Kind::kOperationSdpaFwd:
          Attend(op);
          break;
        case Kind::kOperationSdpaBwd:
          Differentiate(op);
          break;
        default:
          Map(op);
      }
    }
  }

 private:
  Array Read(const Node& tensor) {
    const int64_t id = tensor.Integer(Name::kTensorUniqueId);
    if (tensor.Integer(Name::kTensorIsVirtual)) return virtuals_.at(id);
    Array array(tensor);
    if (tensor.Integer(Name::kTensorIsByValue)) {
      array.values = {arguments_.scalars.at(id)};
      return array;
    }
    const Sizes& strides = tensor.Integers(Name::kTensorStrides);
    const Floats memory{arguments_.addresses.at(id), TypeOf(tensor)};
    const Numbers stored = memory.Read(task_, array.Offset(array.values.size() - 1, strides) + 1);
    for (size_t i = 0; i < array.values.size(); ++i)
      array.values[i] = stored[array.Offset(i, strides)];
    return array;
  }

  // One in memory must be dense.
  void Write(const Node& tensor, Array array) {
    HLOX_REQUIRE(array.dims == tensor.Integers(Name::kTensorDimensions));
    const int64_t id = tensor.Integer(Name::kTensorUniqueId);
    if (tensor.Integer(Name::kTensorIsVirtual)) {
      for (double& value : array.values) value = Rounded(value, TypeOf(tensor));
      virtuals_.insert_or_assign(id, std::move(array));
      return;
    }
    Numbers stored(array.values.size(), NAN);
    for (size_t i = 0; i < stored.size(); ++i) {
      stored.at(array.Offset(i, tensor.Integers(Name::kTensorStrides))) = array.values[i];
    }
    Floats{arguments_.addresses.at(id), TypeOf(tensor)}.Write(task_, stored);
  }

  // It computes the one of x, w and y that has the number `made`.
  void Convolve(const Node& window, const Node& x, const Node& w, const Node& y, int made) {
    const Node* const tensors[] = {&x, &w, &y};
    std::vector<Array> arrays;
    for (int i = 0; i < 3; ++i) {
      arrays.push_back(i == made ? Array(*tensors[i]) : Read(*tensors[i]));
      if (!uses_tf32_ || TypeOf(*tensors[i]) != kCudaF32) continue;
      for (double& value : arrays[i].values) value = AsTf32(value);
    }
    ForEachTerm(window, arrays[0], arrays[1], arrays[2], [&](double& a, double& b, double& c) {
      made == 0 ? a += b* c : made == 1 ? b += a* c : c += a * b;
    });
    Write(*tensors[made], arrays[made]);
  }

  void Map(const Node& op) {
    const auto mode =
        Pointwise(op[Name::kOperationPointwisePwDescriptor].Integer(Name::kPointwiseMode));
    Array result = Read(op[Name::kOperationPointwiseXdesc]);
    const auto other = [&](Name name) {
      return op.Has(name) ? Read(op[name]).BroadcastTo(result) : Numbers();
    };
    const Numbers b = other(Name::kOperationPointwiseBdesc),
                  t = other(Name::kOperationPointwiseTdesc);
    for (size_t i = 0; i < result.values.size(); ++i) {
      double& x = result.values[i];
      if (mode == Pointwise::kAdd) x += b.at(i);
      if (mode == Pointwise::kMul) x *= b.at(i);
      if (mode == Pointwise::kReluFwd && x < 0) x = 0;
      if (mode == Pointwise::kTanhFwd) x = std::tanh(x);
      if (mode == Pointwise::kBinarySelect && t.at(i) == 0) x = b.at(i);
    }
    Write(op[Name::kOperationPointwiseYdesc], result);
  }

  void MaskBand(const Node& op) {
    const auto scalar = [&](Name name) { return op.Has(name) ? Read(op[name]).values[0] : 0; };
    const bool is_left = op.Has(Name::kOperationDiagonalBandMaskLeftBoundDesc);
    const auto comparison = Pointwise(op.Integer(Name::kOperationDiagonalBandMaskComparisonMode));
    HLOX_REQUIRE(comparison == (is_left ? Pointwise::kCmpGt : Pointwise::kCmpGe));
    const double left = scalar(Name::kOperationDiagonalBandMaskLeftBoundDesc);
    const double right = scalar(Name::kOperationDiagonalBandMaskShiftRightBoundDesc);
    const double fill = scalar(Name::kOperationDiagonalBandMaskBdesc);
    Array scores = Read(op[Name::kOperationDiagonalBandMaskXdesc]);
    for (size_t i = 0; i < scores.values.size(); ++i) {
      const int64_t query = scores.Index(i, 2), key = scores.Index(i, 3);
      if (is_left ? key + left > query : query + right >= key) continue;
      scores.values[i] = fill;
      skipped_.insert(i);
    }
    Write(op[Name::kOperationDiagonalBandMaskYdesc], scores);
  }

  // The ids of a subgraph's input and output follow its own name.
  Array Scores(const Node& op, Array& q, Array& k, double scale, Name subgraph) {
    Array scores({q.dims[0], q.dims[1], q.dims[2], k.dims[2]});
    ForEachPair(scores, q, k, skipped_, [&](double& s, double x, double y) { s += scale * x * y; });
    if (!op.Has(subgraph)) return scores;
    virtuals_.insert_or_assign(op.Integer(Name(int(subgraph) + 1)), scores);
    Run(op[subgraph]);
    return virtuals_.at(op.Integer(Name(int(subgraph) + 2)));
  }

  void Attend(const Node& op) {
    Array q = Read(op[Name::kOperationSdpaFwdQdesc]), k = Read(op[Name::kOperationSdpaFwdKdesc]);
    Array v = Read(op[Name::kOperationSdpaFwdVdesc]), result(op[Name::kOperationSdpaFwdOdesc]);
    const double scale = Read(op[Name::kOperationSdpaFwdScaledesc]).values[0];
    Array weights = Scores(op, q, k, scale, Name::kOperationSdpaFwdSubgraph);
    Array statistics({q.dims[0], q.dims[1], q.dims[2], 1});
    for (size_t row = 0; row < statistics.values.size(); ++row) {
      double *const first = &weights.values[row * k.dims[2]], *const end = first + k.dims[2];
      const bool has_nan = std::any_of(first, end, [](double x) { return std::isnan(x); });
      const double greatest = has_nan ? NAN : *std::max_element(first, end);
      // Real kernels scale and subtract in one step, which is only right for ordinary sizes.
      if (greatest < -1e7)
        Fail(kLaunchFailed, "all the scores of a query are at most %g", greatest);
      double total = 0;
      for (double* x = first; x != end; ++x) total += * x = std::exp(*x - greatest);
      for (double* x = first; x != end; ++x) *x /= total;
      statistics.values[row] = greatest + std::log(total);
    }
    ForEachPair(weights, result, v, skipped_, [](double p, double& o, double x) { o += p * x; });
    Write(op[Name::kOperationSdpaFwdOdesc], result);
    if (op.Has(Name::kOperationSdpaFwdStatsdesc))
      Write(op[Name::kOperationSdpaFwdStatsdesc], statistics);
  }

  // It takes the subgraph to pass gradients on as they are.
  void Differentiate(const Node& op) {
    Array q = Read(op[Name::kOperationSdpaBwdQdesc]), k = Read(op[Name::kOperationSdpaBwdKdesc]);
    Array v = Read(op[Name::kOperationSdpaBwdVdesc]),
          given = Read(op[Name::kOperationSdpaBwdDoddesc]);
    const Array result = Read(op[Name::kOperationSdpaBwdOdesc]);
    const Array statistics = Read(op[Name::kOperationSdpaBwdStatsdesc]);
    const double scale = Read(op[Name::kOperationSdpaBwdScaledesc]).values[0];
    Array weights = Scores(op, q, k, scale, Name::kOperationSdpaBwdSubgraph);
    Array ds(weights.dims), dq(q.dims), dk(k.dims), dv(v.dims);
    ForEachPair(ds, given, v, skipped_, [](double& s, double x, double y) { s += x * y; });
    const int64_t keys = k.dims[2], width = v.dims[3];
    for (size_t i = 0; i < ds.values.size(); ++i) {
      const double* const o = &result.values[i / keys * width];
      const double mean = std::inner_product(o, o + width, &given.values[i / keys * width], 0.0);
      weights.values[i] = std::exp(weights.values[i] - statistics.values[i / keys]);
      ds.values[i] = scale * weights.values[i] * (ds.values[i] - mean);
    }
    ForEachPair(weights, given, dv, skipped_,
                [](double p, double x, double& sum) { sum += p * x; });
    ForEachPair(ds, dq, k, skipped_, [](double s, double& sum, double x) { sum += s * x; });
    ForEachPair(ds, q, dk, skipped_, [](double s, double x, double& sum) { sum += s * x; });
    Write(op[Name::kOperationSdpaBwdDqdesc], dq);
    Write(op[Name::kOperationSdpaBwdDkdesc], dk);
    Write(op[Name::kOperationSdpaBwdDvdesc], dv);
  }

  const Arguments& arguments_;
  const bool uses_tf32_;
  Task& task_;
  std::map<int64_t, Array> virtuals_;
  std::set<size_t> skipped_;  // The scores that a band hides. Real kernels skip most of them.
};

template <typename Visit>
void ForEachTensor(const Node& node, Visit visit) {
  if (node.kind == Kind::kTensor) visit(node);
  for (const auto& [name, parts] : node.nodes) {
    for (const Node& part : parts) ForEachTensor(part, visit);
  }
}

bool SuitsAttention(const Node& rows) {
  const Sizes& strides = rows.Integers(Name::kTensorStrides);
  const int64_t width = rows.Integers(Name::kTensorDimensions).at(3);
  return (TypeOf(rows) == kCudaF16 || TypeOf(rows) == kCudaBF16) && width % 8 == 0 &&
         width <= 128 && strides[3] == 1 && (strides[0] | strides[1] | strides[2]) % 8 == 0;
}

}  // namespace

const std::vector<int64_t>& Node::Integers(Name name) const {
  if (!numbers.count(name)) Fail(kInvalidValue, "attribute %d has not been set", int(name));
  return numbers.at(name);
}

const std::vector<Node>& Node::All(Name name) const {
  if (!nodes.count(name)) Fail(kInvalidValue, "attribute %d has not been set", int(name));
  return nodes.at(name);
}

Arguments Bind(const Node& graph, const Node& pack) {
  const Sizes& ids = pack.Integers(Name::kVariantPackUniqueIds);
  Arguments arguments;
  ForEachTensor(graph, [&](const Node& tensor) {
    if (tensor.Integer(Name::kTensorIsVirtual)) return;
    const auto id = std::find(ids.begin(), ids.end(), tensor.Integer(Name::kTensorUniqueId));
    HLOX_REQUIRE(id != ids.end());
    const int64_t address = pack.Integers(Name::kVariantPackDataPointers).at(id - ids.begin());
    if (tensor.Integer(Name::kTensorIsByValue)) {
      arguments.scalars[*id] = HostScalar(reinterpret_cast<void*>(address), TypeOf(tensor));
    } else {
      HLOX_REQUIRE(address % tensor.Integer(Name::kTensorByteAlignment) == 0);
      arguments.addresses[*id] = reinterpret_cast<void*>(address);
    }
  });
  HLOX_REQUIRE(arguments.addresses.size() + arguments.scalars.size() == ids.size());
  return arguments;
}

bool IsSupported(const Node& graph) {
  const std::vector<Node>& ops = graph.All(Name::kOperationgraphOps);
  const Node& first = ops.at(0);
  if (first.kind == Kind::kOperationSdpaFwd) {
    return SuitsAttention(first[Name::kOperationSdpaFwdQdesc]) &&
           SuitsAttention(first[Name::kOperationSdpaFwdKdesc]) &&
           SuitsAttention(first[Name::kOperationSdpaFwdVdesc]) &&
           SuitsAttention(first[Name::kOperationSdpaFwdOdesc]);
  }
  if (first.kind == Kind::kOperationSdpaBwd) {
    return SuitsAttention(first[Name::kOperationSdpaBwdQdesc]) &&
           SuitsAttention(first[Name::kOperationSdpaBwdDoddesc]) &&
           SuitsAttention(first[Name::kOperationSdpaBwdDqdesc]) &&
           SuitsAttention(first[Name::kOperationSdpaBwdDkdesc]);
  }
  if (ops.size() == 1) return true;
  if (first.kind != Kind::kOperationConvolutionForward) return false;
  const Node& x = first[Name::kOperationConvolutionForwardX];
  const int64_t features =
      first[Name::kOperationConvolutionForwardW].Integers(Name::kTensorDimensions)[0];
  return TypeOf(x) != kCudaF64 && x.Integers(Name::kTensorStrides)[1] == 1 && features % 4 == 0;
}

void Evaluate(const Node& graph, const Arguments& arguments, bool uses_tf32, Task& task) {
  Evaluator(arguments, uses_tf32, task).Run(graph);
}

}  // namespace xla::gpu::simulator
