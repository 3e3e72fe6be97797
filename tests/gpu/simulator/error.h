// How the simulator fails: by throwing, up to the function of the API or the stream's thread.

#ifndef HLOX_TESTS_GPU_SIMULATOR_ERROR_H_
#define HLOX_TESTS_GPU_SIMULATOR_ERROR_H_

#include <string>

namespace xla::gpu::simulator {

// X(our name, CUDA's name, value)
#define HLOX_SIMULATOR_ERRORS(X)                                      \
  X(kInvalidValue, CUDA_ERROR_INVALID_VALUE, 1)                       \
  X(kOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY, 2)                        \
  X(kNotInitialized, CUDA_ERROR_NOT_INITIALIZED, 3)                   \
  X(kNoDevice, CUDA_ERROR_NO_DEVICE, 100)                             \
  X(kInvalidDevice, CUDA_ERROR_INVALID_DEVICE, 101)                   \
  X(kInvalidContext, CUDA_ERROR_INVALID_CONTEXT, 201)                 \
  X(kInvalidPtx, CUDA_ERROR_INVALID_PTX, 218)                         \
  X(kInvalidHandle, CUDA_ERROR_INVALID_HANDLE, 400)                   \
  X(kIllegalState, CUDA_ERROR_ILLEGAL_STATE, 401)                     \
  X(kNotFound, CUDA_ERROR_NOT_FOUND, 500)                             \
  X(kNotReady, CUDA_ERROR_NOT_READY, 600)                             \
  X(kIllegalAddress, CUDA_ERROR_ILLEGAL_ADDRESS, 700)                 \
  X(kPeerAlreadyEnabled, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, 704) \
  X(kIllegalInstruction, CUDA_ERROR_ILLEGAL_INSTRUCTION, 715)         \
  X(kMisalignedAddress, CUDA_ERROR_MISALIGNED_ADDRESS, 716)           \
  X(kLaunchFailed, CUDA_ERROR_LAUNCH_FAILED, 719)                     \
  X(kNotPermitted, CUDA_ERROR_NOT_PERMITTED, 800)                     \
  X(kCaptureUnsupported, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, 900)  \
  X(kCaptureInvalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, 901)

enum Code {
#define HLOX_DECLARE(name, cuda_name, value) name = value,
  HLOX_SIMULATOR_ERRORS(HLOX_DECLARE)
#undef HLOX_DECLARE
};

struct Error {
  Code code;
  std::string message;
};

std::string Format(const char* format, ...) __attribute__((format(printf, 1, 2)));
[[noreturn]] void Fail(Code code, const char* format, ...) __attribute__((format(printf, 2, 3)));

// Checks an argument of the API.
#define HLOX_REQUIRE(condition) \
  ((condition) ? void() : Fail(kInvalidValue, "an argument breaks the rule %s", #condition))

}  // namespace xla::gpu::simulator

#endif  // HLOX_TESTS_GPU_SIMULATOR_ERROR_H_
