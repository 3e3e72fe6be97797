// The C side of a session: no exception and no null pointer gets past it.

#include <cstdio>
#include <exception>
#include <mutex>
#include <new>
#include <string>

#include "xla/c_library/runtime/model.h"
#include "xla/c_library/runtime/processor.h"
#include "xla/c_library/runtime/session.h"
#include "xla/c_library/runtime/size_table.h"
#include "xla/kernels/threads.h"

namespace xla::c_library {
namespace {

// It is never allocated, so it can say that memory has run out.
using Message = char[1024];

thread_local Message creation_error = "the session is NULL";

struct Handle {
  Session session;
  std::mutex running = {};
  Message error = "";
};

// Calls `body`, which returns an error or "". Returns whether all went well.
template <typename Body>
bool Attempt(Message& message, const Body& body) {
  const auto note = [&](const char* text) {
    std::snprintf(message, sizeof(message), "%s", text);
    return *text == '\0';
  };
  try {
    return note(body().c_str());
  } catch (const std::bad_alloc&) {
    return note("out of memory");
  } catch (const std::exception& exception) {
    return note(exception.what());
  }
}

}  // namespace

extern "C" {

void* hlox_session_create(const hlox_model* model, int threads) {
  Handle* handle = nullptr;
  Message error;
  const bool created = Attempt(error, [&]() -> std::string {
    if (threads < 0 || threads > kMaxThreads) {
      return "threads must be from 0 to " + std::to_string(kMaxThreads) + ", but is " +
             std::to_string(threads);
    }
    if (const std::string missing = MissingFeatures(model->features); !missing.empty()) {
      return "the library was compiled for instructions that this processor lacks: " + missing;
    }
    handle = new Handle{Session(*model, threads)};
    return "";
  });
  if (!created) std::snprintf(creation_error, sizeof(Message), "%s", error);
  return handle;
}

int hlox_session_run(void* session, const int64_t* sizes, const void* const* inputs,
                     void* const* outputs) {
  if (session == nullptr) return 1;
  Handle& handle = *static_cast<Handle*>(session);
  std::lock_guard lock(handle.running);
  return !Attempt(handle.error, [&] { return handle.session.Run(sizes, inputs, outputs); });
}

const char* hlox_session_error(const void* session) {
  return session == nullptr ? creation_error : static_cast<const Handle*>(session)->error;
}

void hlox_session_destroy(void* session) { delete static_cast<Handle*>(session); }

int64_t hlox_model_bytes(const hlox_model* model, const int64_t* sizes, int role, int number) {
  int64_t bytes = -1;
  Message unused;
  Attempt(unused, [&] {
    // The code that measures is compiled like the rest.
    if (std::string missing = MissingFeatures(model->features); !missing.empty()) return missing;
    SizeTable table(*model);
    const std::string error = table.Measure(sizes);
    for (int i = 0; i < model->leaf_count && error.empty(); ++i) {
      if (model->leaves[i].role == role && model->leaves[i].number == number)
        bytes = table.bytes(i);
    }
    return error;
  });
  return bytes;
}

}  // extern "C"

}  // namespace xla::c_library
