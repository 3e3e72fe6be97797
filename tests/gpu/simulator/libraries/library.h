// What the stand-ins for NVIDIA's libraries share. Each checks its arguments against the documented
// rules, and then does the work plainly, in order on a stream and with every use of memory checked.

#ifndef HLOX_TESTS_GPU_SIMULATOR_LIBRARIES_LIBRARY_H_
#define HLOX_TESTS_GPU_SIMULATOR_LIBRARIES_LIBRARY_H_

#include <cstring>
#include <utility>
#include <vector>

#include "tests/gpu/simulator/floats.h"
#include "tests/gpu/simulator/stream.h"
#include "xla/pjrt/gpu/libraries/api.h"

namespace xla::gpu::simulator {

#define HLOX_DECLARE(symbol, parameters) HLOX_EXPORT int symbol parameters;
#define HLOX_DECLARE_ALL(Name, file, FUNCTIONS) FUNCTIONS(HLOX_DECLARE)
HLOX_LIBRARIES(HLOX_DECLARE_ALL)
#undef HLOX_DECLARE_ALL
#undef HLOX_DECLARE

// A handle that works on a stream: at first, the default one.
struct Streamed : Object {
  void Enqueue(const char* name, std::function<void(Task&)> run) const {
    OwnStream(stream)->Enqueue({name, std::move(run)});
  }

  CUstream stream = nullptr;
};

template <typename T, typename Handle>
int Create(const char* function, Handle** handle) {
  return Guard(function, [&] {
    CurrentDevice();
    *handle = static_cast<Handle*>(Publish(std::make_shared<T>()));
  });
}

template <typename T>
int Destroy(const char* function, void* handle) {
  return Guard(function, [&] { Withdraw<T>(handle); });
}

template <typename T>
int SetStream(const char* function, void* handle, CUstream stream) {
  return Guard(function, [&] { FindOwn<T>(handle)->stream = stream; });
}

using Numbers = std::vector<double>;

// Floats in a device's memory, of one of CUDA's real types.
struct Floats {
  int width() const { return type == kCudaF64 ? 8 : type == kCudaF32 ? 4 : 2; }
  Floats From(int64_t index) const {
    return {static_cast<const char*>(start) + index * width(), type};
  }

  Numbers Read(Task& task, size_t count) const {
    const char* bytes = task.Read(start, count * width());
    Numbers values(count);
    for (size_t i = 0; i < count; ++i) {
      Bits bits = 0;
      std::memcpy(&bits, bytes + i * width(), width());
      values[i] = type == kCudaF64   ? FromBits<double>(bits)
                  : type == kCudaF32 ? FromBits<float>(bits)
                                     : (type == kCudaF16 ? kF16 : kBF16).Decode(bits);
    }
    return values;
  }

  // The type must be f32 or f64.
  void Write(Task& task, const Numbers& values) const {
    void* const target = const_cast<void*>(start);
    if (type == kCudaF64) {
      std::copy(values.begin(), values.end(), task.Write<double>(target, values.size()));
    } else {
      std::copy(values.begin(), values.end(), task.Write<float>(target, values.size()));
    }
  }

  const void* start;
  int type;
};

// A library may leave anything in its workspace.
inline void Scribble(Task& task, void* workspace, size_t bytes) {
  if (bytes > 0) std::memset(task.Write(workspace, bytes), kPoison, bytes);
}

inline double HostScalar(const void* pointer, int type) {
  return type == kCudaF64 ? *static_cast<const double*>(pointer)
                          : *static_cast<const float*>(pointer);
}

}  // namespace xla::gpu::simulator

#endif  // HLOX_TESTS_GPU_SIMULATOR_LIBRARIES_LIBRARY_H_
