#include "tests/gpu/simulator/stream.h"

#include <cfenv>
#include <thread>

namespace xla::gpu::simulator {
namespace {

constexpr std::chrono::milliseconds kPause{20};

}  // namespace

bool Stream::Point::Query() const {
  stream->Demand(clock[stream->id_]);
  CheckHealth(*stream->device);
  if (stream->finished_ < clock[stream->id_]) return false;
  machine().host_clock.Join(clock);
  return true;
}

void Stream::Point::Await() const {
  stream->Demand(clock[stream->id_]);
  while (stream->finished_ < clock[stream->id_]) stream->has_finished_.wait(machine().mutex);
}

void Stream::Point::Synchronize() const {
  Await();
  machine().host_clock.Join(clock);
  CheckHealth(*stream->device);
}

std::shared_ptr<Stream> Stream::Create(Device& device) {
  static int count = 0;
  auto stream = std::make_shared<Stream>();
  stream->device = &device;
  stream->id_ = count++;
  std::thread([stream] { stream->Work(); }).detach();
  return stream;
}

std::shared_ptr<Stream> Stream::Of(const void* handle) {
  if (reinterpret_cast<uintptr_t>(handle) > 2) return Find<Stream>(handle);
  Device& device = CurrentDevice();
  if (!device.default_stream) device.default_stream = Create(device);
  return device.default_stream;
}

std::shared_ptr<Stream> OwnStream(const void* handle) {
  return reinterpret_cast<uintptr_t>(handle) > 2 ? FindOwn<Stream>(handle) : Stream::Of(handle);
}

void Stream::Enqueue(Operation operation) {
  if (capture) {
    if (capture->is_invalidated) Fail(kCaptureInvalidated, "the capture has already failed");
    capture->operations.push_back(std::move(operation));
    return;
  }
  clock_.Join(machine().host_clock);
  clock_.Advance(id_, clock_[id_] + 1);
  queue_.push_back({std::move(operation), clock_, device->peers});
  if (queue_.size() == 1) has_work_.notify_one();
}

void Stream::WaitFor(const Point& point) {
  clock_.Join(point.clock);
  Enqueue({"a wait", [point](Task&) {
             const std::lock_guard lock(machine().mutex);
             point.Await();
           }});
}

Stream::Point Stream::End() {
  if (capture) {
    capture->is_invalidated = true;
    Fail(kCaptureUnsupported, "the stream is being captured");
  }
  return {shared_from_this(), clock_};
}

void Stream::Start() { Demand(clock_[id_]); }

void Stream::Close() {
  is_closed_ = true;
  has_work_.notify_one();
}

void Stream::Demand(uint64_t tick) {
  if (tick <= demanded_) return;
  demanded_ = tick;
  has_work_.notify_one();
}

void Stream::Work() {
  IsStreamThread() = true;
  std::fesetenv(FE_DFL_ENV);  // A thread inherits its maker's, which may flush subnormals.
  std::unique_lock lock(machine().mutex);
  while (true) {
    has_work_.wait(lock, [&] { return is_closed_ || !queue_.empty(); });
    if (queue_.empty()) return;
    if (!has_work_.wait_for(lock, kPause, [&] { return demanded_ > finished_; })) Start();
    Entry entry = std::move(queue_.front());
    queue_.pop_front();
    if (!device->fault) {
      lock.unlock();
      std::optional<Error> failure;
      try {
        Task task(entry.operation.name, device->ordinal, entry.peers, id_, std::move(entry.clock));
        entry.operation.run(task);
      } catch (const Error& error) {
        failure = {error.code, entry.operation.name + ": " + error.message};
      }
      lock.lock();
      if (failure) RaiseFault(*device, *failure);
    }
    ++finished_;
    has_finished_.notify_all();
  }
}

}  // namespace xla::gpu::simulator
