#include "profiler/lib/traceme_recorder.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <memory>
#include <mutex>

namespace profiler {
namespace {

struct ThreadBuffer {
  std::mutex mutex;  // Contended only by Stop.
  ThreadEvents contents;
};

struct Buffers {
  std::mutex mutex;
  std::vector<std::shared_ptr<ThreadBuffer>> all;
};

// Changes at each Start and Stop, and is odd between them.
std::atomic<uint64_t> current_recording{0};
std::atomic<int64_t> thread_capacity{0};

Buffers& AllBuffers() {
  static auto* const buffers = new Buffers;
  return *buffers;
}

ThreadBuffer& OwnBuffer() {
  thread_local const std::shared_ptr<ThreadBuffer> own = [] {
    auto buffer = std::make_shared<ThreadBuffer>();
    buffer->contents.thread_id = syscall(SYS_gettid);
    std::lock_guard lock(AllBuffers().mutex);
    return AllBuffers().all.emplace_back(buffer);
  }();
  return *own;
}

int64_t Now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

std::atomic<int> TraceMeRecorder::level_{0};

bool TraceMeRecorder::Start(int level, int64_t capacity) {
  std::lock_guard lock(AllBuffers().mutex);
  if (current_recording % 2 == 1) return false;
  thread_capacity = capacity;
  ++current_recording;
  level_ = level;
  return true;
}

std::vector<ThreadEvents> TraceMeRecorder::Stop() {
  Buffers& buffers = AllBuffers();
  std::lock_guard lock(buffers.mutex);
  std::vector<ThreadEvents> threads;
  if (current_recording % 2 == 0) return threads;
  level_ = 0;
  ++current_recording;
  for (const std::shared_ptr<ThreadBuffer>& buffer : buffers.all) {
    std::lock_guard buffer_lock(buffer->mutex);
    ThreadEvents& contents = buffer->contents;
    if (contents.events.empty() && contents.dropped == 0) continue;
    threads.push_back(std::exchange(contents, {contents.thread_id, {}, 0}));
  }
  const auto thread_ended = [](const auto& buffer) { return buffer.use_count() == 1; };
  buffers.all.erase(std::remove_if(buffers.all.begin(), buffers.all.end(), thread_ended),
                    buffers.all.end());
  return threads;
}

TraceMeRecorder::OpenSpan* TraceMeRecorder::Begin(std::string_view name) {
  return new OpenSpan{{std::string(name), Now(), 0, {}}, current_recording};
}

void TraceMeRecorder::End(OpenSpan* span) {
  const std::unique_ptr<OpenSpan> owned(span);
  span->event.end_ns = Now();
  ThreadBuffer& buffer = OwnBuffer();
  std::lock_guard lock(buffer.mutex);
  if (span->recording != current_recording || span->recording % 2 == 0) return;
  if (static_cast<int64_t>(buffer.contents.events.size()) < thread_capacity) {
    buffer.contents.events.push_back(std::move(span->event));
  } else {
    ++buffer.contents.dropped;
  }
}

}  // namespace profiler
