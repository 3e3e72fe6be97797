#include "profiler/lib/traceme_recorder.h"

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "profiler/lib/clock.h"

namespace profiler {
namespace {

constexpr int kOff = -1;
constexpr size_t kFirstBlockBytes = 16 << 10;
constexpr size_t kHugePage = 2 << 20;
constexpr int64_t kMostBytesPerThread = int64_t{1} << 30;

struct EventHeader {
  uint64_t start_ticks;
  uint64_t end_ticks;
  size_t text_bytes;
};

// Contended only by Stop, and half the price of a mutex.
class SpinLock {
 public:
  void lock() {
    while (held_.exchange(true, std::memory_order_acquire)) sched_yield();
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_{false};
};

struct ThreadBuffer {
  SpinLock lock;
  ThreadEvents events;
  bool thread_ended = false;
};

struct Buffers {
  std::mutex mutex;
  std::vector<std::unique_ptr<ThreadBuffer>> all;
};

// Changes at each Start and Stop, and is odd between them.
std::atomic<uint64_t> current_recording{0};
std::atomic<int64_t> thread_capacity{0};
Buffers* buffers = new Buffers;
thread_local ThreadBuffer* own_buffer = nullptr;

// A key's destructor runs after those of thread-local objects, which may still end spans.
const pthread_key_t kThreadExit = [] {
  pthread_key_t key;
  pthread_key_create(&key, [](void*) {
    std::lock_guard lock(buffers->mutex);
    if (own_buffer != nullptr) std::exchange(own_buffer, nullptr)->thread_ended = true;
  });
  return key;
}();

ThreadBuffer& OwnBuffer() {
  if (ThreadBuffer* const own = own_buffer) return *own;
  std::lock_guard lock(buffers->mutex);
  own_buffer = buffers->all.emplace_back(std::make_unique<ThreadBuffer>()).get();
  pthread_setspecific(kThreadExit, own_buffer);
  return *own_buffer;
}

}  // namespace

ThreadIdentity ThreadIdentity::Current() {
  char name[16] = "";
  pthread_getname_np(pthread_self(), name, sizeof(name));
  return {syscall(SYS_gettid), name};
}

// Blocks grow up to a huge page, since faults on small pages would cost as much as all the rest.
bool ThreadEvents::AddBlock(size_t least) {
  const size_t usual = blocks_.empty() ? kFirstBlockBytes : 4 * blocks_.back().capacity;
  const size_t alignment = usual < kHugePage ? alignof(EventHeader) : kHugePage;
  const size_t capacity = std::max(least, std::min(usual, kHugePage));
  void* data = nullptr;
  if (posix_memalign(&data, alignment, capacity) != 0) return false;
  if (alignment == kHugePage) madvise(data, capacity, MADV_HUGEPAGE);
  blocks_.push_back({{static_cast<char*>(data), std::free}, capacity, 0});
  return true;
}

void ThreadEvents::Append(uint64_t start_ticks, uint64_t end_ticks, std::string_view packed_text) {
  const EventHeader header{start_ticks, end_ticks, packed_text.size()};
  const size_t size = sizeof(header) + packed_text.size();
  const bool fits = !blocks_.empty() && blocks_.back().capacity - blocks_.back().used >= size;
  if (!fits && !AddBlock(size)) {
    ++dropped;
    return;
  }
  Block& block = blocks_.back();
  char* const place = block.data.get() + block.used;
  std::memcpy(place, &header, sizeof(header));
  std::memcpy(place + sizeof(header), packed_text.data(), packed_text.size());
  block.used += size;
  bytes += size;
  ++count;
}

void ThreadEvents::ForEach(const std::function<void(const TraceEvent&)>& visit) const {
  TraceEvent event;
  for (const Block& block : blocks_) {
    for (size_t offset = 0; offset < block.used;) {
      EventHeader header;
      std::memcpy(&header, block.data.get() + offset, sizeof(header));
      offset += sizeof(header);
      event.name = SpanText::Unpack({block.data.get() + offset, header.text_bytes}, event.metadata);
      offset += header.text_bytes;
      event.start_ticks = header.start_ticks;
      event.end_ticks = header.end_ticks;
      visit(event);
    }
  }
}

std::atomic<int> TraceMeRecorder::level_{kOff};

// The child records nothing, and leaves alone buffers that other threads may have had locked.
void TraceMeRecorder::ForgetAfterFork() {
  level_ = kOff;
  current_recording += current_recording % 2;
  buffers = new Buffers;
  own_buffer = nullptr;
}

bool TraceMeRecorder::Start(int level, int64_t capacity) {
  [[maybe_unused]] static const int handled = pthread_atfork(nullptr, nullptr, ForgetAfterFork);
  std::lock_guard lock(buffers->mutex);
  if (current_recording % 2 == 1) return false;
  thread_capacity = capacity;
  ++current_recording;
  level_ = level;
  return true;
}

std::vector<ThreadEvents> TraceMeRecorder::Stop() {
  std::lock_guard lock(buffers->mutex);
  std::vector<ThreadEvents> threads;
  if (current_recording % 2 == 0) return threads;
  level_ = kOff;
  ++current_recording;
  for (std::unique_ptr<ThreadBuffer>& buffer : buffers->all) {
    {
      std::lock_guard buffer_lock(buffer->lock);
      if (buffer->events.thread.id != 0) threads.push_back(std::exchange(buffer->events, {}));
    }
    if (buffer->thread_ended) buffer.reset();
  }
  auto& all = buffers->all;
  all.erase(std::remove(all.begin(), all.end(), nullptr), all.end());
  return threads;
}

TraceMeRecorder::OpenSpan::OpenSpan(std::string_view name)
    : text(name),
      recording(current_recording.load(std::memory_order_relaxed)),
      start_ticks(Ticks()) {}

void TraceMeRecorder::End(const OpenSpan& span) {
  const uint64_t end_ticks = Ticks();
  ThreadBuffer& buffer = OwnBuffer();
  std::lock_guard lock(buffer.lock);
  if (span.recording != current_recording || span.recording % 2 == 0) return;
  ThreadEvents& events = buffer.events;
  if (events.thread.id == 0) events.thread = ThreadIdentity::Current();
  if (events.count < thread_capacity && events.bytes < kMostBytesPerThread) {
    events.Append(span.start_ticks, end_ticks, span.text.packed());
  } else {
    ++events.dropped;
  }
}

}  // namespace profiler
