// The profiler extension, through which a host's profile gains hlox's events.

#ifndef HLOX_XLA_PJRT_C_API_PLUGIN_PROFILER_H_
#define HLOX_XLA_PJRT_C_API_PLUGIN_PROFILER_H_

#include "xla/pjrt/c/pjrt_c_api.h"

namespace xla::c_api {

// Puts it first among the extensions.
void AddProfilerExtension(PJRT_Api& api);

}  // namespace xla::c_api

#endif  // HLOX_XLA_PJRT_C_API_PLUGIN_PROFILER_H_
