#ifndef HLOX_XLA_C_LIBRARY_RUNTIME_PROCESSOR_H_
#define HLOX_XLA_C_LIBRARY_RUNTIME_PROCESSOR_H_

#include <string>

namespace xla::c_library {

// Those of the features that this processor lacks, with commas between. They have LLVM's names, as
// in xla/backends/cpu/host.py, and end with a null pointer.
std::string MissingFeatures(const char* const* features);

}  // namespace xla::c_library

#endif  // HLOX_XLA_C_LIBRARY_RUNTIME_PROCESSOR_H_
