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

// Numbers in a device's memory, of one of CUDA's real types.
struct Floats {
  int width() const;
  Floats From(int64_t index) const {
    return {static_cast<const char*>(start) + index * width(), type};
  }

  Numbers Read(Task& task, size_t count) const;
  // The type must be s32, or a float of 16 bits or more.
  void Write(Task& task, const Numbers& values) const;

  const void* start;
  int type;
};

// The nearest value of a float type.
double Rounded(double value, int type);
// What the tensor cores keep of an f32.
double AsTf32(double value);

// The matrices of a batch, given an array of their addresses in the device's memory.
std::vector<Floats> Batch(Task& task, const void* addresses, int count, int type);

// Gives what goes in `info`. The matrix is column-major, and the pivots count from one.
int FactorLu(Numbers& matrix, int64_t m, int64_t n, int64_t* pivots);

// The column-major matrix that an operand stands for, of `rows` and `columns`.
struct Operand {
  Operand(int op, int64_t rows, int64_t columns, int64_t leading)
      : flips(op == kCublasTransposed), leading(leading) {
    HLOX_REQUIRE(op == kCublasAsIs || op == kCublasTransposed);
    if (flips) std::swap(rows, columns);
    HLOX_REQUIRE(rows > 0 && columns > 0 && leading >= rows);
    extent = leading * (columns - 1) + rows;
  }

  int64_t Place(int64_t i, int64_t j) const { return flips ? j + i * leading : i + j * leading; }

  bool flips;
  int64_t leading, extent;
};

// A library may leave anything in its workspace.
inline void Scribble(Task& task, void* workspace, size_t bytes) {
  if (bytes > 0) std::memset(task.Write(workspace, bytes), kPoison, bytes);
}

inline double HostScalar(const void* pointer, int type) {
  if (type == kCudaS32) return *static_cast<const int32_t*>(pointer);
  return type == kCudaF64 ? *static_cast<const double*>(pointer)
                          : *static_cast<const float*>(pointer);
}

}  // namespace xla::gpu::simulator

#endif  // HLOX_TESTS_GPU_SIMULATOR_LIBRARIES_LIBRARY_H_
