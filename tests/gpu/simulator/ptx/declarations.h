// What a PTX module declares outside its kernels' bodies.

#ifndef HLOX_TESTS_GPU_SIMULATOR_PTX_DECLARATIONS_H_
#define HLOX_TESTS_GPU_SIMULATOR_PTX_DECLARATIONS_H_

#include <map>
#include <string_view>
#include <vector>

#include "tests/gpu/simulator/ptx/kernel.h"
#include "tests/gpu/simulator/ptx/tokens.h"

namespace xla::gpu::simulator {

struct Declaration {
  std::string_view name;
  Type type;
  uint64_t bytes = 0;  // Zero for `name[]`.
  uint32_t alignment = 0;
};

// Reads from after the state space to the end of the dimensions.
Declaration ParseDeclaration(Cursor& cursor);

struct Signature {
  std::vector<Declaration> results, parameters;
  Cursor body;
};

struct ModuleScope {
  std::map<std::string_view, Bits> globals;
  std::map<std::string_view, Declaration> shared;
  std::map<std::string_view, Signature> functions;
};

// Fills in the kernel's parameters and code. Calls are inlined.
void DecodeKernel(const ModuleScope& module, const Signature& signature, Kernel& kernel);

}  // namespace xla::gpu::simulator

#endif  // HLOX_TESTS_GPU_SIMULATOR_PTX_DECLARATIONS_H_
