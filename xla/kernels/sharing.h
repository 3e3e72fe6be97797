// How generated code shares its work among threads (docs/threads.md). The compiler says how many
// threads the work pays for, and the runtime knows how many there are. xla/backends/cpu/abi.py is
// the mirror of this file.

#ifndef HLOX_XLA_KERNELS_SHARING_H_
#define HLOX_XLA_KERNELS_SHARING_H_

#include <cstdint>

#include "xla/kernels/abi.h"

namespace xla {

// hlox_parallel_for on at most so many threads.
extern "C" void hlox_share_tasks(RunContext* context, TaskFunction function, void* closure,
                                 int64_t count, int64_t most_threads);

// The tasks of a kernel that is quicker when it does several as one tile. They come in runs, which
// no tile may cross.
struct TileLayout {
  int64_t runs;
  int64_t whole_tasks;  // In each run.
  int64_t short_tasks;  // 1 if each run ends with a task of fewer rows, which is a tile of its own.
  // A tile has so many tasks, or half as many rounded up, or half of that, and so on.
  int64_t most_together;
};

// Calls `function` on one tile at a time. Tiles are as large as keeping the threads busy allows.
extern "C" void hlox_share_tiles(RunContext* context, TaskFunction function, void* closure,
                                 const TileLayout* layout, int64_t most_threads);

// A memcpy in nearly equal parts, each of which is worth a thread.
extern "C" void hlox_share_copy(RunContext* context, char* target, const char* source,
                                int64_t bytes, int64_t parts);

}  // namespace xla

#endif  // HLOX_XLA_KERNELS_SHARING_H_
