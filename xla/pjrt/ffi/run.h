// What one run of a program on one device tells its FFI handlers.

#ifndef HLOX_XLA_PJRT_FFI_RUN_H_
#define HLOX_XLA_PJRT_FFI_RUN_H_

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

namespace xla::ffi {

class Site;

// Pointers that the run's caller passes to handlers, by the id of their type.
using UserData = std::map<int64_t, void*>;

// A program's calls, each set up when it is first made. Handlers' state lives as long as this.
struct Sites {
  std::mutex mutex;
  std::map<int64_t, std::shared_ptr<Site>> by_digest;
};

struct Run {
  Sites* sites = nullptr;
  std::shared_ptr<const UserData> user_data;  // May be null.
  int64_t id = 0;                             // The same on all the devices of a launch.
  int device_ordinal = 0;
};

}  // namespace xla::ffi

#endif  // HLOX_XLA_PJRT_FFI_RUN_H_
