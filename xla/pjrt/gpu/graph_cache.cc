#include "xla/pjrt/gpu/graph_cache.h"

#include <algorithm>

#include "xla/pjrt/gpu/driver.h"

namespace xla::gpu {
namespace {

constexpr size_t kEntries = 8;
constexpr int64_t kLaunchesToRepay = 8;  // Recording costs about as much as this many runs.

// Null if it fails. Nothing has run either way.
CUgraphExec Record(CUstream stream, absl::FunctionRef<absl::Status(CUstream)> issue) {
  // In the other modes, other threads' calls to the driver could fail meanwhile.
  if (Driver().StreamBeginCapture(stream, kCaptureModeRelaxed) != kSuccess) return nullptr;
  const bool issued = issue(stream).ok();
  CUgraph graph = nullptr;
  if (Driver().StreamEndCapture(stream, &graph) != kSuccess || graph == nullptr) return nullptr;
  CUgraphExec result = nullptr;
  if (issued && Driver().GraphInstantiate(&result, graph, 0) != kSuccess) result = nullptr;
  Driver().GraphDestroy(graph);
  return result;
}

}  // namespace

GraphCache::~GraphCache() {
  for (const Entry& entry : entries_) {
    if (entry.graph != nullptr) Driver().GraphExecDestroy(entry.graph);
  }
}

GraphCache::Entry& GraphCache::Find(absl::Span<const CUdeviceptr> addresses) {
  auto found = std::find_if(entries_.begin(), entries_.end(), [&](const Entry& entry) {
    return absl::MakeConstSpan(entry.addresses) == addresses;
  });
  if (found == entries_.end()) {
    if (entries_.size() < kEntries) entries_.emplace_back();
    found = entries_.end() - 1;
    if (found->graph != nullptr) {
      if (found->uses < uses_before_recording_ + kLaunchesToRepay) uses_before_recording_ *= 2;
      Driver().GraphExecDestroy(found->graph);  // The driver lets a running one finish.
    }
    *found = {{addresses.begin(), addresses.end()}};
  }
  std::rotate(entries_.begin(), found, found + 1);
  return entries_.front();
}

absl::Status GraphCache::Run(absl::Span<const CUdeviceptr> addresses, CUstream stream,
                             CUstream spare, absl::FunctionRef<absl::Status(CUstream)> issue) {
  if (refused_) return issue(stream);
  Entry& entry = Find(addresses);
  if (++entry.uses > uses_before_recording_ && entry.graph == nullptr) {
    entry.graph = Record(spare, issue);
    refused_ = entry.graph == nullptr;
  }
  return entry.graph != nullptr ? HLOX_CUDA(GraphLaunch, entry.graph, stream) : issue(stream);
}

}  // namespace xla::gpu
