#include "xla/kernels/dense/workspace.h"

#include <unistd.h>

#include <algorithm>
#include <memory>

namespace xla::dense {

Workspace& ThreadWorkspace() {
  thread_local const std::unique_ptr<Workspace> workspace(new Workspace);
  return *workspace;
}

const int64_t kBlockBytes =
    std::clamp<int64_t>(sysconf(_SC_LEVEL2_CACHE_SIZE) / 2, 128 << 10, sizeof(Workspace::packed_b));

}  // namespace xla::dense
