#include "xla/pjrt/cpu/lapack/routines.h"

#include <atomic>
#include <string>

#include "xla/pjrt/cpu/abi.h"

namespace xla::cpu::lapack {
namespace {

// The real and the complex name of each Routine.
constexpr const char* kNames[kRoutineCount][2] = {
    {"gees", "gees"},   {"geev", "geev"},   {"gehrd", "gehrd"}, {"geqp3", "geqp3"},
    {"geqrf", "geqrf"}, {"gesdd", "gesdd"}, {"getrf", "getrf"}, {"orgqr", "ungqr"},
    {"potrf", "potrf"}, {"syevd", "heevd"}, {"sytrd", "hetrd"}, {"trsm", "trsm"},
};

std::atomic<void*> addresses[kRoutineCount][4];
std::atomic<bool> bound;

[[maybe_unused]] const bool kRegistered =
    RegisterSymbol("hlox_bind_lapack", reinterpret_cast<void*>(&hlox_bind_lapack));

}  // namespace

extern "C" bool hlox_bind_lapack(void* (*find)(const char* name)) {
  for (int routine = 0; routine < kRoutineCount; ++routine) {
    for (int type = 0; type < 4; ++type) {
      void* address = find(("sdcz"[type] + std::string(kNames[routine][type / 2])).c_str());
      if (address == nullptr) return false;
      addresses[routine][type] = address;
    }
  }
  bound = true;
  return true;
}

bool IsBound() { return bound; }

void* Address(Routine routine, int type) { return addresses[routine][type]; }

}  // namespace xla::cpu::lapack
