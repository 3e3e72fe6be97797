// Matrix products, with their epilogues.
//
// The library reads our row-major matrices as their transposes, so its A is our right operand and
// its B our left one, and what we have for each column it has for each row.

#include <cstring>

#include "xla/pjrt/gpu/algorithms.h"
#include "xla/pjrt/gpu/libraries/loading.h"

namespace xla::gpu {
namespace {

constexpr uint32_t kAlignment = 16;  // Small constants have no more.

struct Session : CublasLt {
  absl::Status Open() { return HLOX_CREATE(handle, *this, cublasLtCreate, cublasLtDestroy); }

  Owned<cublasLtContext*> handle;
};

// xla/backends/gpu/library/products.py lets no other types through.
int CudaType(int64_t type) {
  constexpr std::pair<PrimitiveType, int> kTypes[] = {
      {F64, kCudaF64}, {F32, kCudaF32}, {F16, kCudaF16},         {BF16, kCudaBF16},
      {S8, kCudaS8},   {S32, kCudaS32}, {F8E4M3FN, kCudaF8E4M3}, {F8E5M2, kCudaF8E5M2}};
  for (const auto& [ours, theirs] : kTypes) {
    if (ours == type) return theirs;
  }
  return -1;
}

template <typename Set, typename Handle, typename Value>
absl::Status SetAttribute(Set set, const Owned<Handle>& handle, int name, Value value) {
  return LibraryStatus(set(handle, name, &value, sizeof(value)),
                       "Setting an attribute of cuBLASLt");
}

// One or zero, on the host, in the type in which a product with such a result sums.
const void* Factor(bool is_one, int64_t type) {
  static constexpr float kFloats[] = {0, 1};
  static constexpr double kDoubles[] = {0, 1};
  static constexpr int32_t kIntegers[] = {0, 1};
  if (type == S32) return &kIntegers[is_one];
  return type == F64 ? static_cast<const void*>(&kDoubles[is_one]) : &kFloats[is_one];
}

// The library's description of a product.
class Product {
 public:
  static absl::StatusOr<std::shared_ptr<Product>> Make(DeviceResources& resources,
                                                       const int64_t* settings) {
    HLOX_ASSIGN_OR_RETURN(Session* const lt, OpenSession<Session>(resources));
    const auto& gemm = records::As<records::Gemm>(settings);
    const std::shared_ptr<Product> made(new Product(*lt, gemm));
    HLOX_RETURN_IF_ERROR(made->DescribeOperation());
    HLOX_RETURN_IF_ERROR(
        made->Describe(made->lhs_, gemm.lhs_type, gemm.rows, gemm.depth, gemm.transposes_lhs));
    HLOX_RETURN_IF_ERROR(
        made->Describe(made->rhs_, gemm.rhs_type, gemm.depth, gemm.columns, gemm.transposes_rhs));
    HLOX_RETURN_IF_ERROR(
        made->Describe(made->result_, gemm.result_type, gemm.rows, gemm.columns, false));
    return made;
  }

  absl::StatusOr<std::vector<LtCandidate>> Candidates(size_t most, uint64_t max_workspace_bytes) {
    Owned<LtPreference*> preference;
    HLOX_RETURN_IF_ERROR(HLOX_CREATE(preference, lt_, cublasLtMatmulPreferenceCreate,
                                     cublasLtMatmulPreferenceDestroy));
    const auto set = lt_.cublasLtMatmulPreferenceSetAttribute;
    HLOX_RETURN_IF_ERROR(SetAttribute(set, preference, kLtMaxWorkspace, max_workspace_bytes));
    // The other ways to split a sum round its parts to the result's type, or add them in any order.
    HLOX_RETURN_IF_ERROR(SetAttribute(set, preference, kLtReductions, kLtReducesInComputeType));
    for (int name : {kLtAlignmentA, kLtAlignmentB, kLtAlignmentC, kLtAlignmentD}) {
      HLOX_RETURN_IF_ERROR(SetAttribute(set, preference, name, kAlignment));
    }
    // Of a bias, it looks only at the alignment.
    if (gemm_.has_bias) HLOX_RETURN_IF_ERROR(Set(kLtBiasPointer, CUdeviceptr{kAlignment}));
    std::vector<LtCandidate> found(most);
    int count = 0;
    const int status =
        lt_.cublasLtMatmulAlgoGetHeuristic(lt_.handle, operation_, rhs_, lhs_, result_, result_,
                                           preference, most, found.data(), &count);
    found.resize(status == 0 ? count : 0);
    return found;
  }

  absl::Status Run(const LtAlgorithm& algorithm, CUstream stream,
                   absl::Span<const DeviceSlice> buffers) {
    const DeviceSlice* extra = &buffers[2];
    const void* alpha = gemm_.has_scale ? extra++->pointer() : Factor(true, gemm_.result_type);
    if (gemm_.has_bias) HLOX_RETURN_IF_ERROR(Set(kLtBiasPointer, extra++->address));
    // Without an addend, `extra` is now the result, which the library then doesn't read.
    const DeviceSlice &result = buffers.end()[-2], &workspace = buffers.back();
    return HLOX_CALL(lt_, cublasLtMatmul, lt_.handle, operation_, alpha, buffers[1].pointer(), rhs_,
                     buffers[0].pointer(), lhs_, Factor(gemm_.has_addend, gemm_.result_type),
                     extra->pointer(), result_, result.pointer(), result_, &algorithm,
                     workspace.pointer(), workspace.size, stream);
  }

 private:
  Product(const Session& lt, const records::Gemm& gemm) : lt_(lt), gemm_(gemm) {}

  template <typename Value>
  absl::Status Set(int name, Value value) {
    return SetAttribute(lt_.cublasLtMatmulDescSetAttribute, operation_, name, value);
  }

  absl::Status DescribeOperation() {
    using records::Activation;
    int compute = gemm_.allows_tf32 ? kCublasComputeTf32 : kCublasComputeF32, factors = kCudaF32;
    if (gemm_.result_type == F64) compute = kCublasComputeF64, factors = kCudaF64;
    if (gemm_.result_type == S32) compute = kCublasComputeS32, factors = kCudaS32;
    HLOX_RETURN_IF_ERROR(HLOX_CREATE(operation_, lt_, cublasLtMatmulDescCreate,
                                     cublasLtMatmulDescDestroy, compute, factors));
    HLOX_RETURN_IF_ERROR(
        Set(kLtTransposesA, gemm_.transposes_rhs ? kCublasTransposed : kCublasAsIs));
    HLOX_RETURN_IF_ERROR(
        Set(kLtTransposesB, gemm_.transposes_lhs ? kCublasTransposed : kCublasAsIs));
    if (gemm_.has_scale) HLOX_RETURN_IF_ERROR(Set(kLtPointerMode, kLtVectorAlpha));
    if (gemm_.has_bias) HLOX_RETURN_IF_ERROR(Set(kLtBiasType, CudaType(gemm_.result_type)));
    const int epilogue = (gemm_.has_bias ? kLtBias : 0) |
                         (gemm_.activation == Activation::kRelu ? kLtRelu : 0) |
                         (gemm_.activation == Activation::kGelu ? kLtGelu : 0);
    return epilogue == 0 ? absl::OkStatus() : Set(kLtEpilogue, epilogue);
  }

  // Of a matrix that has these rows and columns once it has been transposed, if it is to be.
  absl::Status Describe(Owned<LtLayout*>& layout, int64_t type, int64_t rows, int64_t columns,
                        bool transposes) {
    if (transposes) std::swap(rows, columns);
    HLOX_RETURN_IF_ERROR(HLOX_CREATE(layout, lt_, cublasLtMatrixLayoutCreate,
                                     cublasLtMatrixLayoutDestroy, CudaType(type), columns, rows,
                                     columns));
    if (gemm_.batch == 1) return absl::OkStatus();
    const auto set = lt_.cublasLtMatrixLayoutSetAttribute;
    HLOX_RETURN_IF_ERROR(SetAttribute(set, layout, kLtBatch, static_cast<int32_t>(gemm_.batch)));
    return SetAttribute(set, layout, kLtBatchStride, rows * columns);
  }

  const Session& lt_;
  const records::Gemm gemm_;
  Owned<LtOperation*> operation_;
  Owned<LtLayout*> lhs_, rhs_, result_;
};

class Matmul final : public Algorithm {
 public:
  Matmul(std::shared_ptr<Product> product, LtAlgorithm algorithm)
      : product_(std::move(product)), algorithm_(algorithm) {}

  absl::Status Run(CUstream stream, absl::Span<const DeviceSlice> buffers) override {
    return product_->Run(algorithm_, stream, buffers);
  }

  // NVIDIA allows these bytes to be kept for the same version of the library.
  absl::StatusOr<std::string> Store() const override {
    return std::string(reinterpret_cast<const char*>(&algorithm_), sizeof(algorithm_));
  }

 private:
  const std::shared_ptr<Product> product_;
  const LtAlgorithm algorithm_;
};

absl::StatusOr<Algorithms> List(DeviceResources& resources, const int64_t* settings, size_t most,
                                int64_t max_workspace_bytes) {
  HLOX_ASSIGN_OR_RETURN(const auto product, Product::Make(resources, settings));
  HLOX_ASSIGN_OR_RETURN(const auto candidates, product->Candidates(most, max_workspace_bytes));
  Algorithms found;
  for (const LtCandidate& candidate : candidates) {
    if (candidate.state != 0) continue;
    found.push_back(std::make_unique<Matmul>(product, candidate.algo));
    found.back()->workspace_bytes = candidate.workspaceSize;
  }
  return found;
}

absl::StatusOr<std::unique_ptr<Algorithm>> Restore(DeviceResources& resources,
                                                   const int64_t* settings,
                                                   absl::string_view stored) {
  LtAlgorithm algorithm = {};
  stored.copy(reinterpret_cast<char*>(&algorithm), sizeof(algorithm));
  HLOX_ASSIGN_OR_RETURN(auto product, Product::Make(resources, settings));
  return std::make_unique<Matmul>(std::move(product), algorithm);
}

[[maybe_unused]] const bool kRegistered = RegisterTunedFunction("cublas_gemm", {List, Restore});

}  // namespace
}  // namespace xla::gpu
