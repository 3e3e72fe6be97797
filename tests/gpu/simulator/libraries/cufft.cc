// cuFFT's complex transforms of dense arrays, by the definition.

#include <complex>

#include "tests/gpu/simulator/libraries/library.h"

namespace xla::gpu::simulator {
namespace {

constexpr size_t kWorkspaceBytes = 1000;

struct Plan : Streamed {
  bool allocates = true;
  void* workspace = nullptr;
  std::vector<long long> lengths;
  int64_t size = 0;
  int part_type = -1;
};

// A plan is an int, and the simulator's handles are small.
void* HandleOf(int plan) { return reinterpret_cast<void*>(static_cast<uintptr_t>(plan)); }

Numbers TransformAxis(const Numbers& in, int64_t length, int64_t stride, int sign) {
  std::vector<std::complex<double>> roots;
  for (int64_t k = 0; k < length; ++k)
    roots.push_back(std::polar(1.0, sign * 2 * M_PI * k / length));
  Numbers out;
  for (size_t i = 0; i < in.size() / 2; ++i) {
    const int64_t frequency = i / stride % length;
    std::complex<double> sum;
    for (int64_t j = 0; j < length; ++j) {
      const int64_t at = 2 * (i + (j - frequency) * stride);
      sum += std::complex(in[at], in[at + 1]) * roots[j * frequency % length];
    }
    out.insert(out.end(), {sum.real(), sum.imag()});
  }
  return out;
}

}  // namespace

int cufftCreate(int* plan) {
  void* handle = nullptr;
  const int status = Create<Plan>(__func__, &handle);
  *plan = reinterpret_cast<uintptr_t>(handle);
  return status;
}

int cufftDestroy(int plan) { return Destroy<Plan>(__func__, HandleOf(plan)); }
int cufftSetStream(int plan, CUstream stream) {
  return SetStream<Plan>(__func__, HandleOf(plan), stream);
}

int cufftSetAutoAllocation(int plan, int allocates) {
  return Guard(__func__, [&] {
    HLOX_REQUIRE(FindOwn<Plan>(HandleOf(plan))->lengths.empty());
    FindOwn<Plan>(HandleOf(plan))->allocates = allocates;
  });
}

int cufftSetWorkArea(int plan, void* workspace) {
  return Guard(__func__, [&] { FindOwn<Plan>(HandleOf(plan))->workspace = workspace; });
}

int cufftXtMakePlanMany(int handle, int rank, long long* lengths, long long* in_embed, long long,
                        long long, int in_type, long long* out_embed, long long, long long,
                        int out_type, long long batch, size_t* bytes, int type) {
  return Guard(__func__, [&] {
    const auto plan = FindOwn<Plan>(HandleOf(handle));
    HLOX_REQUIRE(plan->lengths.empty() && rank >= 1 && rank <= 3 && batch > 0);
    HLOX_REQUIRE(in_embed == nullptr && out_embed == nullptr);
    HLOX_REQUIRE((type == kCudaC64 || type == kCudaC128) && in_type == type && out_type == type);
    plan->lengths.assign(lengths, lengths + rank);
    plan->size = batch;
    for (long long length : plan->lengths) plan->size *= length;
    plan->part_type = type == kCudaC128 ? kCudaF64 : kCudaF32;
    *bytes = kWorkspaceBytes;
  });
}

int cufftXtExec(int handle, void* in, void* out, int direction) {
  return Guard(__func__, [&] {
    const Plan plan = *FindOwn<Plan>(HandleOf(handle));
    HLOX_REQUIRE(plan.size > 0 && (plan.allocates || plan.workspace != nullptr));
    HLOX_REQUIRE(direction == kCufftForward || direction == kCufftInverse);
    plan.Enqueue("a Fourier transform", [=](Task& task) {
      Scribble(task, plan.workspace, plan.allocates ? 0 : kWorkspaceBytes);
      Numbers values = Floats{in, plan.part_type}.Read(task, 2 * plan.size);
      int64_t stride = 1;
      for (size_t axis = plan.lengths.size(); axis-- > 0; stride *= plan.lengths[axis]) {
        values = TransformAxis(values, plan.lengths[axis], stride, direction);
      }
      Floats{out, plan.part_type}.Write(task, values);
    });
  });
}

}  // namespace xla::gpu::simulator
