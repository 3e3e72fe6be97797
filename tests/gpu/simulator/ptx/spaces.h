// The memory that one launch sees, in all of its state spaces.

#ifndef HLOX_TESTS_GPU_SIMULATOR_PTX_SPACES_H_
#define HLOX_TESTS_GPU_SIMULATOR_PTX_SPACES_H_

#include <map>
#include <vector>

#include "tests/gpu/simulator/memory.h"
#include "tests/gpu/simulator/ptx/kernel.h"
#include "tests/gpu/simulator/ptx/races.h"

namespace xla::gpu::simulator {

class Spaces {
 public:
  // Checked bytes, and where their uses are recorded, if they are.
  struct Place {
    char* data;
    Shadow* shadow = nullptr;
    uint32_t offset = 0;
  };

  Spaces(const Kernel& kernel, Task& task, std::vector<char> parameters, unsigned threads,
         unsigned dynamic_shared_bytes, bool find_races);

  void StartBlock();
  // `bytes` is a power of two, and the address must be a multiple of it.
  Place Resolve(Space space, Bits address, uint32_t bytes, bool writes, unsigned thread);
  // Tells the task which global memory the launch has used.
  void Finish();

 private:
  static constexpr Address kPage = 4096;
  static constexpr Address kGrain = 256;  // Of the check between streams: a buffer's alignment.

  // The part of an allocation in one page.
  struct Page {
    Address begin = 0, end = 0;
    char* data = nullptr;
    uint16_t grains[2] = {};  // That were read, and written.
    bool is_watched = false;
    Shadow shadow{kPage};
  };

  Page& FindPage(Address address, uint32_t bytes);

  const Kernel& kernel_;
  Task& task_;
  bool find_races_;
  Variables shared_variables_;
  std::vector<char> parameters_, shared_, local_;
  std::vector<Shadow> shared_shadows_;
  std::map<Address, Page> pages_;
  Page* recent_[256];
  Page nowhere_;
};

}  // namespace xla::gpu::simulator

#endif  // HLOX_TESTS_GPU_SIMULATOR_PTX_SPACES_H_
