// Each collective, as the bytes that go from one member of a group to another.

#include <algorithm>
#include <cstring>
#include <numeric>
#include <vector>

#include "xla/kernels/run_state.h"
#include "xla/pjrt/cpu/collective.h"

namespace xla::cpu {
namespace {

// Up to this many bytes from all members together, waiting twice costs more than it saves.
constexpr int64_t kLargestOneStepAllReduce = 64 << 10;

Folding FoldingOf(const records::Reducer& reducer) {
  const auto type = static_cast<PrimitiveType>(reducer.type);
  return {FindReducer(reducer.reduction, type), ByteWidth(type)};
}

// Each member sums a part and then shares it, so it reads less than twice its arrays however large
// the group is.
RunStatus AllReduce(RunContext* context, void* const* buffers, const int64_t* settings) {
  Collective op("all-reduce", context, buffers, settings);
  const auto& details = op.details<records::AllReduce>();
  const Folding folding = FoldingOf(details.reducer);
  const Ids sizes = details.sizes();
  if (!op.Join()) return kFailed;
  const auto visit_part = [&](int64_t part, int64_t parts, size_t first_source, Visit visit) {
    for (size_t i = 0; i < sizes.size(); ++i) {
      const int64_t begin = sizes[i] * part / parts * folding.width;
      const int64_t end = sizes[i] * (part + 1) / parts * folding.width;
      visit({first_source + i, begin, sizes.size() + i, begin, end - begin});
    }
  };
  const int64_t bytes = std::accumulate(sizes.begin(), sizes.end(), int64_t{0}) * folding.width;
  if (bytes <= kLargestOneStepAllReduce / op.size()) {
    return op.Exchange(Audience::kAll, folding,
                       [&](int, int, Visit visit) { visit_part(0, 1, 0, visit); });
  }
  const RunStatus summed = op.Exchange(Audience::kEach, folding, [&](int, int to, Visit visit) {
    visit_part(to, op.size(), 0, visit);
  });
  if (summed != kOk) return summed;
  return op.Exchange(Audience::kAll, {}, [&](int from, int to, Visit visit) {
    if (from != to) visit_part(from, op.size(), sizes.size(), visit);
  });
}

// Whether each whole array is as large as one piece for each member.
bool Fits(Ids pieces, Ids wholes, int members) {
  return std::equal(pieces.begin(), pieces.end(), wholes.begin(),
                    [&](int64_t piece, int64_t whole) { return piece * members == whole; });
}

RunStatus ReduceScatter(RunContext* context, void* const* buffers, const int64_t* settings) {
  Collective op("reduce-scatter", context, buffers, settings);
  const auto& details = op.details<records::ReduceScatter>();
  const Folding folding = FoldingOf(details.reducer);
  const Ids rows = details.rows().counts(), pieces = details.rows().pieces();
  const Ids wholes = details.rows().wholes();
  if (!op.Join() || !op.ExpectSize(Fits(pieces, wholes, op.size()))) return kFailed;
  return op.Exchange(Audience::kEach, folding, [&](int, int to, Visit visit) {
    for (size_t i = 0; i < rows.size(); ++i) {
      const int64_t piece = pieces[i] * folding.width;
      for (int64_t row = 0; row < rows[i]; ++row) {
        visit({i, (row * op.size() + to) * piece, rows.size() + i, row * piece, piece});
      }
    }
  });
}

RunStatus AllGather(RunContext* context, void* const* buffers, const int64_t* settings) {
  Collective op("all-gather", context, buffers, settings);
  const auto& details = op.details<records::Rows>();
  const Ids rows = details.counts(), pieces = details.pieces(), wholes = details.wholes();
  if (!op.Join() || !op.ExpectSize(Fits(pieces, wholes, op.size()))) return kFailed;
  return op.Exchange(Audience::kAll, {}, [&](int from, int, Visit visit) {
    for (size_t i = 0; i < rows.size(); ++i) {
      for (int64_t row = 0; row < rows[i]; ++row) {
        visit({i, row * pieces[i], rows.size() + i, row * wholes[i] + from * pieces[i], pieces[i]});
      }
    }
  });
}

RunStatus AllToAll(RunContext* context, void* const* buffers, const int64_t* settings) {
  Collective op("all-to-all", context, buffers, settings);
  const auto& details = op.details<records::AllToAll>();
  const int64_t whole = details.row_bytes;
  if (!op.Join() || !op.ExpectSize(details.split % op.size() == 0)) return kFailed;
  const int64_t piece = whole / op.size();
  return op.Exchange(Audience::kEach, {}, [&](int from, int to, Visit visit) {
    for (int64_t row = 0; row < details.rows; ++row) {
      visit({0, row * whole + to * piece, 1, row * whole + from * piece, piece});
    }
  });
}

RunStatus AllToAllOperands(RunContext* context, void* const* buffers, const int64_t* settings) {
  Collective op("all-to-all", context, buffers, settings);
  const auto& details = op.details<records::AllToAllOperands>();
  if (!op.Join() || !op.ExpectSize(details.operands == op.size())) return kFailed;
  return op.Exchange(Audience::kEach, {}, [&](size_t from, size_t to, Visit visit) {
    visit({to, 0, details.operands + from, 0, details.bytes});
  });
}

// A member whose source is below zero gets zeros.
RunStatus Forward(Collective& op, void* const* buffers, const std::vector<int64_t>& sources) {
  const Ids bytes = op.details<records::Forward>().bytes();
  for (size_t i = 0; i < bytes.size() && sources[op.place()] < 0; ++i) {
    std::fill_n(static_cast<char*>(buffers[bytes.size() + i]), bytes[i], 0);
  }
  return op.Exchange(Audience::kAll, {}, [&](int from, int to, Visit visit) {
    for (size_t i = 0; i < bytes.size() && sources[to] == from; ++i) {
      visit({i, 0, bytes.size() + i, 0, bytes[i]});
    }
  });
}

RunStatus CollectivePermute(RunContext* context, void* const* buffers, const int64_t* settings) {
  Collective op("collective-permute", context, buffers, settings);
  if (!op.Join(/*everyone=*/true)) return kFailed;
  return Forward(op, buffers, op.SourcesOfPairs());
}

RunStatus CollectiveBroadcast(RunContext* context, void* const* buffers, const int64_t* settings) {
  Collective op("collective-broadcast", context, buffers, settings);
  if (!op.Join(/*everyone=*/true)) return kFailed;
  return Forward(op, buffers, op.SourcesOfGroups());
}

RunStatus ReplicaId(RunContext* context, void* const* buffers, const int64_t*) {
  *static_cast<uint32_t*>(buffers[0]) = context->state->replica()->replica_id();
  return kOk;
}

RunStatus PartitionId(RunContext* context, void* const* buffers, const int64_t*) {
  *static_cast<uint32_t*>(buffers[0]) = context->state->replica()->partition_id();
  return kOk;
}

template <auto kFunction>
bool Register(const char* name) {
  const LibraryFunction entry = [](RunContext* context, void* const* buffers,
                                   const int64_t* settings, PredicateFunction) {
    try {
      return kFunction(context, buffers, settings);
    } catch (const std::bad_alloc&) {
      return Fail(context, "out of memory");
    }
  };
  return RegisterSymbol(name, reinterpret_cast<void*>(entry));
}

[[maybe_unused]] const bool kRegistered[] = {
    Register<AllReduce>("hlox_all_reduce"),
    Register<ReduceScatter>("hlox_reduce_scatter"),
    Register<AllGather>("hlox_all_gather"),
    Register<AllToAll>("hlox_all_to_all"),
    Register<AllToAllOperands>("hlox_all_to_all_operands"),
    Register<CollectivePermute>("hlox_collective_permute"),
    Register<CollectiveBroadcast>("hlox_collective_broadcast"),
    Register<ReplicaId>("hlox_replica_id"),
    Register<PartitionId>("hlox_partition_id"),
};

}  // namespace
}  // namespace xla::cpu
