// cuFFT's transforms of dense arrays, by the definition.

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
  bool takes_reals = false, gives_reals = false;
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

// The place of the opposite frequency, in a whole spectrum.
int64_t Opposite(const Plan& plan, int64_t place) {
  int64_t opposite = 0, stride = 1;
  for (size_t axis = plan.lengths.size(); axis-- > 0; stride *= plan.lengths[axis]) {
    const int64_t length = plan.lengths[axis];
    opposite += (length - place / stride % length) % length * stride;
  }
  return place / stride * stride + opposite;
}

// The result is defined only if the spectrum is that of real numbers, so any other is a fault.
Numbers WholeSpectrum(const Plan& plan, const Numbers& half) {
  const int64_t length = plan.lengths.back(), kept = length / 2 + 1;
  const auto given = [&](int64_t place) {
    const int64_t at = 2 * (place / length * kept + place % length);
    return std::complex(half[at], half[at + 1]);
  };
  Numbers whole;
  for (int64_t i = 0; i < plan.size; ++i) {
    const int64_t other = Opposite(plan, i);
    const auto value = i % length < kept ? given(i) : std::conj(given(other));
    if (other % length < kept &&
        std::abs(value - std::conj(given(other))) > 1e-4 * std::abs(value)) {
      Fail(kLaunchFailed, "the spectrum is not Hermitian");
    }
    whole.insert(whole.end(), {value.real(), value.imag()});
  }
  return whole;
}

Numbers ReadComplex(const Plan& plan, Task& task, void* in) {
  const Floats memory{in, plan.part_type};
  if (plan.gives_reals) {
    const int64_t length = plan.lengths.back(), count = 2 * plan.size / length * (length / 2 + 1);
    const Numbers whole = WholeSpectrum(plan, memory.Read(task, count));
    Scribble(task, in, count * memory.width());
    return whole;
  }
  if (!plan.takes_reals) return memory.Read(task, 2 * plan.size);
  Numbers values;
  for (double x : memory.Read(task, plan.size)) values.insert(values.end(), {x, 0});
  return values;
}

Numbers WantedPart(const Plan& plan, const Numbers& values) {
  const size_t length = plan.lengths.back();
  Numbers part;
  for (size_t i = 0; i < values.size(); ++i) {
    const bool is_left_out =
        plan.gives_reals ? i % 2 : plan.takes_reals && i / 2 % length > length / 2;
    if (!is_left_out) part.push_back(values[i]);
  }
  return part;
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
    HLOX_REQUIRE((type == kCudaC64 || type == kCudaC128) && (in_type == type || out_type == type));
    plan->lengths.assign(lengths, lengths + rank);
    plan->size = batch;
    for (long long length : plan->lengths) plan->size *= length;
    plan->part_type = type == kCudaC128 ? kCudaF64 : kCudaF32;
    plan->takes_reals = in_type == plan->part_type;
    plan->gives_reals = out_type == plan->part_type;
    HLOX_REQUIRE(in_type == out_type || plan->takes_reals || plan->gives_reals);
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
      Numbers values = ReadComplex(plan, task, in);
      int64_t stride = 1;
      for (size_t axis = plan.lengths.size(); axis-- > 0; stride *= plan.lengths[axis]) {
        values = TransformAxis(values, plan.lengths[axis], stride, direction);
      }
      Floats{out, plan.part_type}.Write(task, WantedPart(plan, values));
    });
  });
}

}  // namespace xla::gpu::simulator
