// Reads a whole module of PTX.

#ifndef HLOX_TESTS_GPU_SIMULATOR_PTX_MODULE_H_
#define HLOX_TESTS_GPU_SIMULATOR_PTX_MODULE_H_

#include <functional>
#include <string_view>
#include <vector>

#include "tests/gpu/simulator/ptx/kernel.h"

namespace xla::gpu::simulator {

// `place_global` puts the bytes of a variable in device memory, and returns their address.
std::vector<Kernel> ReadModule(std::string_view text,
                               const std::function<Bits(const std::string&)>& place_global);

}  // namespace xla::gpu::simulator

#endif  // HLOX_TESTS_GPU_SIMULATOR_PTX_MODULE_H_
