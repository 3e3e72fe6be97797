// cuBLASLt, whose matrices are column-major.
//
// It has three algorithms. Each is quicker than the one before, and the last one's ReLU loses NaN.
// All are very slow with a scale for each row and no other epilogue.

#include <cmath>

#include "tests/gpu/simulator/libraries/library.h"

namespace xla::gpu::simulator {
namespace {

constexpr int kAlgorithms = 3, kNotSupported = 15;
constexpr size_t kWorkspaceBytes = 1000;  // Times the algorithm's number.

struct Handle : Object {};

struct Attributes : Object {
  int64_t Get(int name, int64_t otherwise = 0) const {
    return values.count(name) ? values.at(name) : otherwise;
  }

  std::map<int, int64_t> values;
};

struct Layout : Attributes {
  int type;
  int64_t rows, columns, leading;
};

struct Description : Attributes {
  int compute_type, scale_type;
};

struct Preference : Attributes {};

// `wide` is the one attribute that has 64 bits.
template <typename T>
int Set(const char* function, void* handle, int name, const void* value, size_t bytes, int wide) {
  return Guard(function, [&] {
    HLOX_REQUIRE(bytes == (name == wide ? 8 : 4));
    std::memcpy(&(Find<T>(handle)->values[name] = 0), value, bytes);
  });
}

bool IsF8(int type) { return type == kCudaF8E4M3 || type == kCudaF8E5M2; }

struct Product {
  Product(void* description, void* first, void* second, void* addend, void* result)
      : op(*Find<Description>(description)),
        a(*Find<Layout>(first)),
        b(*Find<Layout>(second)),
        d(*Find<Layout>(result)) {
    HLOX_REQUIRE(addend == result && d.leading == m);
    HLOX_REQUIRE((x.flips ? a.columns : a.rows) == m && (y.flips ? b.rows : b.columns) == n);
    HLOX_REQUIRE((y.flips ? b.columns : b.rows) == k);
    HLOX_REQUIRE(a.Get(kLtBatch, 1) == batch && b.Get(kLtBatch, 1) == batch);
    HLOX_REQUIRE((epilogue & ~(kLtBias | kLtRelu | kLtGelu)) == 0);
  }

  // The combinations that NVIDIA's manual lists.
  bool IsSupported() const {
    const bool is_plain = epilogue == 0 && !has_scales;
    const bool sums_along_rows = x.flips && !y.flips;
    if (op.compute_type == kCublasComputeF64) {
      return a.type == kCudaF64 && b.type == a.type && d.type == a.type && op.scale_type == a.type;
    }
    if (op.compute_type == kCublasComputeS32) {
      return a.type == kCudaS8 && b.type == a.type && d.type == kCudaS32 &&
             op.scale_type == d.type && is_plain && sums_along_rows && k % 4 == 0 && m % 4 == 0;
    }
    if (op.scale_type != kCudaF32 || (rounds && a.type != kCudaF32)) return false;
    if (IsF8(a.type) && IsF8(b.type)) {
      const bool has_narrow_bias = !(epilogue & kLtBias) || d.type != kCudaF32;
      return machine().capability >= 89 && (a.type == kCudaF8E4M3 || b.type == kCudaF8E4M3) &&
             sums_along_rows && k % 16 == 0 && m % 8 == 0 && !has_scales && has_narrow_bias;
    }
    const bool is_float = a.type == kCudaF32 || a.type == kCudaF16 || a.type == kCudaBF16;
    return is_float && b.type == a.type && (d.type == a.type || d.type == kCudaF32);
  }

  Numbers Multiply(Numbers lhs, Numbers rhs) const {
    for (Numbers* values : {&lhs, &rhs}) {
      for (double& value : *values) value = rounds ? AsTf32(value) : value;
    }
    Numbers sums(m * n);
    for (int64_t j = 0; j < n; ++j) {
      for (int64_t p = 0; p < k; ++p) {
        for (int64_t i = 0; i < m; ++i) sums[i + j * m] += lhs[x.Place(i, p)] * rhs[y.Place(p, j)];
      }
    }
    return sums;
  }

  double Activate(double value, bool loses_nan) const {
    if (epilogue & kLtRelu) return value > 0 || (std::isnan(value) && !loses_nan) ? value : 0;
    if (!(epilogue & kLtGelu)) return value;
    return value / 2 *
           (1 + std::tanh(std::sqrt(2 / M_PI) * (value + 0.044715 * std::pow(value, 3))));
  }

  Description op;
  Layout a, b, d;
  int64_t m = d.rows, n = d.columns, batch = d.Get(kLtBatch, 1);
  int64_t k = op.Get(kLtTransposesA) ? a.rows : a.columns;
  Operand x{int(op.Get(kLtTransposesA)), m, k, a.leading};
  Operand y{int(op.Get(kLtTransposesB)), k, n, b.leading};
  int64_t epilogue = op.Get(kLtEpilogue);
  bool has_scales = op.Get(kLtPointerMode) == kLtVectorAlpha;
  bool rounds = op.compute_type == kCublasComputeTf32;
};

}  // namespace

int cublasLtCreate(cublasLtContext** handle) { return Create<Handle>(__func__, handle); }
int cublasLtDestroy(cublasLtContext* handle) { return Destroy<Handle>(__func__, handle); }
int cublasLtMatrixLayoutDestroy(LtLayout* handle) { return Destroy<Layout>(__func__, handle); }
int cublasLtMatmulDescDestroy(LtOperation* handle) {
  return Destroy<Description>(__func__, handle);
}
int cublasLtMatmulPreferenceCreate(LtPreference** handle) {
  return Create<Preference>(__func__, handle);
}
int cublasLtMatmulPreferenceDestroy(LtPreference* handle) {
  return Destroy<Preference>(__func__, handle);
}

int cublasLtMatrixLayoutCreate(LtLayout** handle, int type, uint64_t rows, uint64_t columns,
                               int64_t leading) {
  return Guard(__func__, [&] {
    const auto layout = std::make_shared<Layout>();
    layout->type = type;
    layout->rows = rows;
    layout->columns = columns;
    layout->leading = leading;
    *handle = static_cast<LtLayout*>(Publish(layout));
  });
}

int cublasLtMatmulDescCreate(LtOperation** handle, int compute_type, int scale_type) {
  return Guard(__func__, [&] {
    const auto description = std::make_shared<Description>();
    description->compute_type = compute_type;
    description->scale_type = scale_type;
    *handle = static_cast<LtOperation*>(Publish(description));
  });
}

int cublasLtMatrixLayoutSetAttribute(LtLayout* handle, int name, const void* value, size_t bytes) {
  return Set<Layout>(__func__, handle, name, value, bytes, kLtBatchStride);
}

int cublasLtMatmulDescSetAttribute(LtOperation* handle, int name, const void* value, size_t bytes) {
  return Set<Description>(__func__, handle, name, value, bytes, kLtBiasPointer);
}

int cublasLtMatmulPreferenceSetAttribute(LtPreference* handle, int name, const void* value,
                                         size_t bytes) {
  return Set<Preference>(__func__, handle, name, value, bytes, kLtMaxWorkspace);
}

int cublasLtMatmulAlgoGetHeuristic(cublasLtContext* handle, LtOperation* op, LtLayout* a,
                                   LtLayout* b, LtLayout* c, LtLayout* d, LtPreference* wishes,
                                   int most, LtCandidate* found, int* count) {
  *count = 0;
  const int status = Guard(__func__, [&] {
    FindOwn<Handle>(handle);
    const auto preference = Find<Preference>(wishes);
    HLOX_REQUIRE(preference->Get(kLtReductions) == kLtReducesInComputeType);
    if (!Product(op, a, b, c, d).IsSupported()) return;
    for (uint64_t number = 0; number < kAlgorithms && *count < most; ++number) {
      if (int64_t(number * kWorkspaceBytes) > preference->Get(kLtMaxWorkspace)) break;
      found[(*count)++] = {{{number}}, number * kWorkspaceBytes};
    }
  });
  return status == 0 && *count == 0 ? kNotSupported : status;
}

int cublasLtMatmul(cublasLtContext* handle, LtOperation* op, const void* alpha, const void* a,
                   LtLayout* a_layout, const void* b, LtLayout* b_layout, const void* beta,
                   const void* c, LtLayout* c_layout, void* d, LtLayout* d_layout,
                   const LtAlgorithm* algorithm, void* workspace, size_t bytes, CUstream stream) {
  return Guard(__func__, [&] {
    FindOwn<Handle>(handle);
    const Product p(op, a_layout, b_layout, c_layout, d_layout);
    const int number = algorithm->data[0];
    ++machine().counters[Format("cublasLt algorithm %d", number)];
    HLOX_REQUIRE(p.IsSupported() && number < kAlgorithms && bytes >= number * kWorkspaceBytes);
    HLOX_REQUIRE(reinterpret_cast<Address>(workspace) % 256 == 0);
    HLOX_REQUIRE(p.has_scales || HostScalar(alpha, p.op.scale_type) == 1);
    const double addend_factor = HostScalar(beta, p.op.scale_type);
    const Floats bias{reinterpret_cast<void*>(p.op.Get(kLtBiasPointer)),
                      int(p.op.Get(kLtBiasType))};
    const auto run = [=](Task& task) {
      machine().pretended_seconds += 10 * (kAlgorithms - 1 - number);
      if (p.has_scales && p.epilogue == 0) machine().pretended_seconds += 1000;
      Scribble(task, workspace, number * kWorkspaceBytes);
      const Numbers scales =
          p.has_scales ? Floats{alpha, kCudaF32}.Read(task, p.m) : Numbers(p.m, 1);
      const Numbers shifts = p.epilogue & kLtBias ? bias.Read(task, p.m) : Numbers(p.m);
      for (int64_t index = 0; index < p.batch; ++index) {
        const auto matrix = [&](const void* start, const Layout& layout) {
          return Floats{start, layout.type}.From(index * layout.Get(kLtBatchStride));
        };
        Numbers z = p.Multiply(matrix(a, p.a).Read(task, p.x.extent),
                               matrix(b, p.b).Read(task, p.y.extent));
        const Numbers addend =
            addend_factor ? matrix(c, p.d).Read(task, z.size()) : Numbers(z.size());
        for (size_t i = 0; i < z.size(); ++i) {
          const double sum = z[i] * scales[i % p.m] + addend_factor * addend[i] + shifts[i % p.m];
          z[i] = p.Activate(sum, number == kAlgorithms - 1);
        }
        matrix(d, p.d).Write(task, z);
      }
    };
    OwnStream(stream)->Enqueue({"a product", run});
  });
}

}  // namespace xla::gpu::simulator
