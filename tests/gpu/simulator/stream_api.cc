// The driver's functions for streams, events and graphs.

#include <chrono>

#include "tests/gpu/simulator/exports.h"
#include "tests/gpu/simulator/stream.h"

namespace xla::gpu::simulator {
namespace {

using Time = std::chrono::steady_clock::time_point;

struct Event : Object {
  bool has_time = true;
  std::optional<Stream::Point> point;  // Of its last record.
  std::shared_ptr<Time> time;
};

struct GraphExec : Object {
  std::vector<Operation> operations;
  std::optional<Stream::Point> last_launch;
};

void CheckReady(const Stream::Point& point) {
  if (!point.Query()) Fail(kNotReady, "not ready");
}

}  // namespace

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return Guard(__func__, [&] {
    HLOX_REQUIRE(flags == kStreamNonBlocking);  // Ordering by the default stream isn't simulated.
    *stream = static_cast<CUstream>(Publish(Stream::Create(CurrentDevice())));
  });
}

CUresult cuStreamDestroy_v2(CUstream stream) {
  return Guard(__func__, [&] { Withdraw<Stream>(stream)->Close(); });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return Guard(__func__, [&] { Stream::Of(stream)->End().Synchronize(); });
}

HLOX_EXPORT CUresult cuStreamQuery(CUstream stream) {
  return Guard(__func__, [&] { CheckReady(Stream::Of(stream)->End()); });
}

CUresult cuStreamWaitEvent(CUstream handle, CUevent event, unsigned flags) {
  return Guard(__func__, [&] {
    HLOX_REQUIRE(flags == 0);
    const std::shared_ptr<Stream> stream = Stream::Of(handle);
    CheckHealth(*stream->device);
    stream->End();  // A capture may not depend on what is outside it.
    if (const auto point = Find<Event>(event)->point) stream->WaitFor(*point);
  });
}

HLOX_EXPORT CUresult cuLaunchHostFunc(CUstream handle, void (*function)(void*), void* data) {
  return Guard(__func__, [&] {
    const std::shared_ptr<Stream> stream = OwnStream(handle);
    stream->Enqueue({"a host function", [=](Task& task) {
                       std::unique_lock lock(machine().mutex);
                       machine().host_clock.Join(task.clock());
                       lock.unlock();
                       function(data);
                     }});
    stream->Start();
  });
}

CUresult cuEventCreate(CUevent* handle, unsigned flags) {
  return Guard(__func__, [&] {
    CurrentDevice();
    HLOX_REQUIRE(flags <= (kEventBlockingSync | kEventDisableTiming));
    auto event = std::make_shared<Event>();
    event->has_time = !(flags & kEventDisableTiming);
    *handle = static_cast<CUevent>(Publish(event));
  });
}

CUresult cuEventDestroy_v2(CUevent event) {
  return Guard(__func__, [&] { Withdraw<Event>(event); });
}

CUresult cuEventRecord(CUevent event_handle, CUstream stream_handle) {
  return Guard(__func__, [&] {
    const std::shared_ptr<Event> event = FindOwn<Event>(event_handle);
    const std::shared_ptr<Stream> stream = OwnStream(stream_handle);
    stream->End();  // Events within a capture aren't simulated.
    event->time = std::make_shared<Time>();
    const auto note = [time = event->time](Task&) {
      *time = Time::clock::now() + std::chrono::seconds(machine().pretended_seconds);
    };
    stream->Enqueue({"an event", note});
    event->point = stream->End();
  });
}

CUresult cuEventQuery(CUevent event) {
  return Guard(__func__, [&] {
    if (const auto point = Find<Event>(event)->point) CheckReady(*point);
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return Guard(__func__, [&] {
    if (const auto point = Find<Event>(event)->point) point->Synchronize();
  });
}

CUresult cuEventElapsedTime_v2(float* milliseconds, CUevent first, CUevent second) {
  return Guard(__func__, [&] {
    const std::shared_ptr<Event> start = Find<Event>(first), end = Find<Event>(second);
    if (!start->has_time || !end->has_time || !start->point || !end->point) {
      Fail(kInvalidHandle, "both events must be timed and recorded");
    }
    if (start->device != end->device) Fail(kInvalidHandle, "the events are of different devices");
    CheckReady(*start->point), CheckReady(*end->point);
    *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
  });
}

CUresult cuStreamBeginCapture_v2(CUstream handle, int mode) {
  return Guard(__func__, [&] {
    HLOX_REQUIRE(mode >= 0 && mode <= kCaptureModeRelaxed);
    const std::shared_ptr<Stream> stream = FindOwn<Stream>(handle);
    if (stream->capture) Fail(kIllegalState, "the stream is already being captured");
    stream->capture = std::make_shared<Graph>();
    stream->capture->device = stream->device;
    stream->capture->is_relaxed = mode == kCaptureModeRelaxed;
  });
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph* result) {
  return Guard(__func__, [&] {
    *result = nullptr;
    const std::shared_ptr<Graph> graph = std::move(Find<Stream>(handle)->capture);
    if (!graph) Fail(kIllegalState, "the stream is not being captured");
    if (graph->is_invalidated) Fail(kCaptureInvalidated, "a call during the capture failed");
    *result = static_cast<CUgraph>(Publish(graph));
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* handle, CUgraph graph, unsigned long long flags) {
  return Guard(__func__, [&] {
    HLOX_REQUIRE(flags == 0);
    auto executable = std::make_shared<GraphExec>();
    executable->operations = FindOwn<Graph>(graph)->operations;
    *handle = static_cast<CUgraphExec>(Publish(executable));
  });
}

CUresult cuGraphLaunch(CUgraphExec graph_handle, CUstream stream_handle) {
  return Guard(__func__, [&] {
    const std::shared_ptr<GraphExec> graph = FindOwn<GraphExec>(graph_handle);
    const std::shared_ptr<Stream> stream = OwnStream(stream_handle);
    stream->End();
    // One executable graph never runs twice at once.
    if (graph->last_launch && graph->last_launch->stream != stream) {
      stream->WaitFor(*graph->last_launch);
    }
    for (const Operation& operation : graph->operations) stream->Enqueue(operation);
    graph->last_launch = stream->End();
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return Guard(__func__, [&] { Withdraw<Graph>(graph); });
}

CUresult cuGraphExecDestroy(CUgraphExec graph) {
  return Guard(__func__, [&] { Withdraw<GraphExec>(graph); });
}

}  // namespace xla::gpu::simulator
