// A stream: a thread that runs operations in order, and as late as it may.

#ifndef HLOX_TESTS_GPU_SIMULATOR_STREAM_H_
#define HLOX_TESTS_GPU_SIMULATOR_STREAM_H_

#include <condition_variable>
#include <deque>
#include <functional>
#include <vector>

#include "tests/gpu/simulator/machine.h"

namespace xla::gpu::simulator {

// It runs without the machine's lock.
struct Operation {
  std::string name;
  std::function<void(Task&)> run;
};

struct Graph : Object {
  std::vector<Operation> operations;
  bool is_relaxed = false;
  bool is_invalidated = false;
};

// Work starts once somebody waits for it or asks after it, or else after a pause. So a host that
// forgets to wait sees stale data. All methods need the machine's lock.
class Stream : public Object, public std::enable_shared_from_this<Stream> {
 public:
  // The end of an operation.
  struct Point {
    std::shared_ptr<Stream> stream;
    Clock clock;

    // Each of these starts the work. All but the last tell the host's clock what they learn.
    bool Query() const;
    void Synchronize() const;
    void Await() const;
  };

  static std::shared_ptr<Stream> Create(Device& device);
  // Null and CUDA's special handles stand for the current context's default stream.
  static std::shared_ptr<Stream> Of(const void* handle);

  // Adds the operation to the graph instead, during a capture.
  void Enqueue(Operation operation);
  void WaitFor(const Point& point);
  // Fails during a capture, and invalidates it.
  Point End();
  void Start();
  // The thread ends when its work does.
  void Close();

  std::shared_ptr<Graph> capture;

 private:
  struct Entry {
    Operation operation;
    Clock clock;
    uint64_t peers;
  };

  void Work();
  void Demand(uint64_t tick);

  int id_ = 0;
  Clock clock_;  // Of the last operation that was enqueued.
  std::deque<Entry> queue_;
  uint64_t finished_ = 0, demanded_ = 0;
  bool is_closed_ = false;
  std::condition_variable_any has_work_, has_finished_;
};

// As `Stream::Of`, but fails unless the stream belongs to the current context.
std::shared_ptr<Stream> OwnStream(const void* handle);

}  // namespace xla::gpu::simulator

#endif  // HLOX_TESTS_GPU_SIMULATOR_STREAM_H_
