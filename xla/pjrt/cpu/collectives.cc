// Collectives between the devices of one process, which read and write each other's buffers.
//
// The settings of each are two lists: its groups, and its own numbers. The groups are a Scope and
// then a list for each group of ids. Sums are taken in the group's order, so that every member gets
// the same bits on every run.

#include <algorithm>
#include <cstring>
#include <numeric>
#include <vector>

#include "absl/strings/str_cat.h"
#include "xla/pjrt/cpu/abi.h"
#include "xla/pjrt/cpu/reducers.h"
#include "xla/pjrt/cpu/rendezvous.h"
#include "xla/pjrt/cpu/replica.h"
#include "xla/pjrt/cpu/run_state.h"
#include "xla/pjrt/cpu/settings.h"

namespace xla::cpu {
namespace {

// What the ids in groups and pairs stand for.
enum class Scope { kReplicas, kPartitions, kReplicasWithAllPartitions, kDevices };

using Ids = absl::Span<const int64_t>;

class Collective {
 public:
  Collective(const char* name, RunContext* context, void* const* buffers, const int64_t* settings)
      : name_(name), context_(context), replica_(*context->state->replica()), buffers_(buffers) {
    Settings all(settings);
    const Ids groups = all.List();
    numbers_ = all.List();
    operation_.assign(settings, numbers_.end());
    operation_.push_back(reinterpret_cast<intptr_t>(name));
    Settings reader(groups.data());
    scope_ = static_cast<Scope>(reader.Next());
    groups_.resize(reader.Next());
    for (Ids& group : groups_) group = reader.List();
  }

  Settings numbers() const { return Settings(numbers_.data()); }
  const std::vector<Ids>& groups() const { return groups_; }
  int size() const { return members_.size(); }
  int place() const { return place_; }  // This participant's, among the members.

  // Finds this participant's group, or with `everyone` takes all ids as one. False after failing.
  bool Join(bool everyone = false) {
    std::vector<int64_t> all(IdCount());
    std::iota(all.begin(), all.end(), 0);
    for (Ids group : groups_) {
      for (int64_t id : group) {
        if (id >= IdCount()) return Refuse(absl::StrCat("it names ", id, " of only ", IdCount()));
      }
    }
    for (Ids group : everyone || groups_.empty() ? std::vector<Ids>{all} : groups_) {
      members_.clear();
      for (int64_t id : group) AddMembers(id);
      place_ = std::find(members_.begin(), members_.end(), replica_.participant) - members_.begin();
      if (place_ < size()) return true;
    }
    return Refuse(absl::StrCat("participant ", replica_.participant, " is in no replica group"));
  }

  bool ExpectSize(bool fits) {
    return fits || Refuse(absl::StrCat("its shapes don't fit a group of ", size()));
  }

  // Calls `work(peers)`, where peers[member][i] is that member's buffer i.
  template <typename Work>
  RunStatus Run(Work work) {
    const absl::Status status = replica_.rendezvous->Meet(
        replica_.participant, members_, operation_, buffers_, *context_->cancelled, work);
    if (status.ok()) return kOk;
    if (absl::IsCancelled(status)) return kCancelled;
    Refuse(status.message());
    return kFailed;
  }

  bool Refuse(absl::string_view reason) {
    Fail(context_, absl::StrCat(name_, ": ", reason).c_str());
    return false;
  }

 private:
  int IdCount() const {
    if (scope_ == Scope::kDevices) return replica_.num_replicas * replica_.num_partitions;
    return scope_ == Scope::kPartitions ? replica_.num_partitions : replica_.num_replicas;
  }

  void AddMembers(int id) {
    const int partitions = replica_.num_partitions;
    switch (scope_) {
      case Scope::kReplicas:
        return members_.push_back(id * partitions + replica_.partition_id());
      case Scope::kPartitions:
        return members_.push_back(replica_.replica_id() * partitions + id);
      case Scope::kReplicasWithAllPartitions:
        for (int partition = 0; partition < partitions; ++partition) {
          members_.push_back(id * partitions + partition);
        }
        return;
      case Scope::kDevices:
        return members_.push_back(id);
    }
  }

  const char* const name_;
  RunContext* const context_;
  const Replica& replica_;
  void* const* const buffers_;
  Ids numbers_;
  std::vector<int64_t> operation_;
  Scope scope_;
  std::vector<Ids> groups_;
  std::vector<int> members_;
  int place_ = 0;
};

using Peers = std::vector<Rendezvous::Buffers>;

char* At(void* buffer, int64_t offset) { return static_cast<char*>(buffer) + offset; }

void Copy(void* to, const void* from, int64_t bytes) {
  if (bytes > 0) std::memcpy(to, from, bytes);
}

struct Reducing {
  explicit Reducing(Settings& numbers) {
    const auto reduction = static_cast<Reduction>(numbers.Next());
    const auto type = static_cast<PrimitiveType>(numbers.Next());
    reducer = FindReducer(reduction, type);
    width = ByteWidth(type);
  }

  // Reduces elements [begin, begin + count) of everyone's buffer `operand`.
  void Into(void* to, const Peers& peers, int operand, int64_t begin, int64_t count) const {
    Copy(to, At(peers[0][operand], begin * width), count * width);
    for (size_t member = 1; member < peers.size(); ++member) {
      reducer(to, At(peers[member][operand], begin * width), count);
    }
  }

  Reducer reducer;
  int64_t width;
};

// Numbers: reduction, type, and a list of the operands' sizes. Each member sums a part for all.
RunStatus AllReduce(RunContext* context, void* const* buffers, const int64_t* settings,
                    PredicateFunction) {
  Collective op("all-reduce", context, buffers, settings);
  Settings numbers = op.numbers();
  const Reducing reducing(numbers);
  const Ids sizes = numbers.List();
  if (!op.Join()) return kFailed;
  return op.Run([&](const Peers& peers) {
    for (size_t i = 0; i < sizes.size(); ++i) {
      const int64_t begin = sizes[i] * op.place() / op.size();
      const int64_t count = sizes[i] * (op.place() + 1) / op.size() - begin;
      const int64_t result = sizes.size() + i, offset = begin * reducing.width;
      char* totals = At(buffers[result], offset);
      reducing.Into(totals, peers, i, begin, count);
      for (int member = 0; member < op.size(); ++member) {
        if (member == op.place()) continue;
        Copy(At(peers[member][result], offset), totals, count * reducing.width);
      }
    }
  });
}

// Whether each whole array is as large as one piece for each member.
bool Fits(Ids pieces, Ids wholes, int members) {
  return std::equal(pieces.begin(), pieces.end(), wholes.begin(),
                    [&](int64_t piece, int64_t whole) { return piece * members == whole; });
}

// Numbers: reduction, type, and lists of each operand's rows, and of the elements in a row of the
// result and of the operand. Rows are what comes before the scattered dimension.
RunStatus ReduceScatter(RunContext* context, void* const* buffers, const int64_t* settings,
                        PredicateFunction) {
  Collective op("reduce-scatter", context, buffers, settings);
  Settings numbers = op.numbers();
  const Reducing reducing(numbers);
  const Ids rows = numbers.List(), pieces = numbers.List(), wholes = numbers.List();
  if (!op.Join() || !op.ExpectSize(Fits(pieces, wholes, op.size()))) return kFailed;
  return op.Run([&](const Peers& peers) {
    for (size_t i = 0; i < rows.size(); ++i) {
      for (int64_t row = 0; row < rows[i]; ++row) {
        reducing.Into(At(buffers[rows.size() + i], row * pieces[i] * reducing.width), peers, i,
                      row * wholes[i] + op.place() * pieces[i], pieces[i]);
      }
    }
  });
}

// Numbers: lists of each operand's rows, and of the bytes in a row of the operand and of the
// result.
RunStatus AllGather(RunContext* context, void* const* buffers, const int64_t* settings,
                    PredicateFunction) {
  Collective op("all-gather", context, buffers, settings);
  Settings numbers = op.numbers();
  const Ids rows = numbers.List(), pieces = numbers.List(), wholes = numbers.List();
  if (!op.Join() || !op.ExpectSize(Fits(pieces, wholes, op.size()))) return kFailed;
  return op.Run([&](const Peers& peers) {
    for (size_t i = 0; i < rows.size(); ++i) {
      for (int64_t row = 0; row < rows[i]; ++row) {
        for (int member = 0; member < op.size(); ++member) {
          Copy(At(buffers[rows.size() + i], row * wholes[i] + member * pieces[i]),
               At(peers[member][i], row * pieces[i]), pieces[i]);
        }
      }
    }
  });
}

// Numbers: rows, the size of the dimension that is split, and the bytes in a row.
RunStatus AllToAll(RunContext* context, void* const* buffers, const int64_t* settings,
                   PredicateFunction) {
  Collective op("all-to-all", context, buffers, settings);
  Settings numbers = op.numbers();
  const int64_t rows = numbers.Next(), split = numbers.Next(), whole = numbers.Next();
  if (!op.Join() || !op.ExpectSize(split % op.size() == 0)) return kFailed;
  const int64_t piece = whole / op.size();
  return op.Run([&](const Peers& peers) {
    for (int64_t row = 0; row < rows; ++row) {
      for (int member = 0; member < op.size(); ++member) {
        Copy(At(buffers[1], row * whole + member * piece),
             At(peers[member][0], row * whole + op.place() * piece), piece);
      }
    }
  });
}

// Numbers: the count of operands, one for each member, and the bytes in each.
RunStatus AllToAllOperands(RunContext* context, void* const* buffers, const int64_t* settings,
                           PredicateFunction) {
  Collective op("all-to-all", context, buffers, settings);
  Settings numbers = op.numbers();
  const int64_t count = numbers.Next(), bytes = numbers.Next();
  if (!op.Join() || !op.ExpectSize(count == op.size())) return kFailed;
  return op.Run([&](const Peers& peers) {
    for (int member = 0; member < count; ++member) {
      Copy(buffers[count + member], peers[member][op.place()], bytes);
    }
  });
}

// Numbers: a list of the operands' bytes. A `source` below zero gives zeros.
RunStatus Receive(Collective& op, void* const* buffers, int64_t source) {
  const Ids bytes = op.numbers().List();
  return op.Run([&](const Peers& peers) {
    for (size_t i = 0; i < bytes.size(); ++i) {
      if (source >= 0) {
        Copy(buffers[bytes.size() + i], peers[source][i], bytes[i]);
      } else if (bytes[i] > 0) {
        std::memset(buffers[bytes.size() + i], 0, bytes[i]);
      }
    }
  });
}

// Its groups are pairs of a source and a target.
RunStatus CollectivePermute(RunContext* context, void* const* buffers, const int64_t* settings,
                            PredicateFunction) {
  Collective op("collective-permute", context, buffers, settings);
  if (!op.Join(/*everyone=*/true)) return kFailed;
  int64_t source = -1;
  for (Ids pair : op.groups()) {
    if (pair[1] == op.place()) source = pair[0];
  }
  return Receive(op, buffers, source);
}

RunStatus CollectiveBroadcast(RunContext* context, void* const* buffers, const int64_t* settings,
                              PredicateFunction) {
  Collective op("collective-broadcast", context, buffers, settings);
  if (!op.Join(/*everyone=*/true)) return kFailed;
  int64_t source = op.groups().empty() ? 0 : -1;
  for (Ids group : op.groups()) {
    if (std::count(group.begin(), group.end(), op.place()) != 0) source = group[0];
  }
  return Receive(op, buffers, source);
}

RunStatus ReplicaId(RunContext* context, void* const* buffers, const int64_t*, PredicateFunction) {
  *static_cast<uint32_t*>(buffers[0]) = context->state->replica()->replica_id();
  return kOk;
}

RunStatus PartitionId(RunContext* context, void* const* buffers, const int64_t*,
                      PredicateFunction) {
  *static_cast<uint32_t*>(buffers[0]) = context->state->replica()->partition_id();
  return kOk;
}

bool Register(const char* name, LibraryFunction function) {
  return RegisterSymbol(name, reinterpret_cast<void*>(function));
}

[[maybe_unused]] const bool kRegistered[] = {
    Register("hlox_all_reduce", AllReduce),
    Register("hlox_reduce_scatter", ReduceScatter),
    Register("hlox_all_gather", AllGather),
    Register("hlox_all_to_all", AllToAll),
    Register("hlox_all_to_all_operands", AllToAllOperands),
    Register("hlox_collective_permute", CollectivePermute),
    Register("hlox_collective_broadcast", CollectiveBroadcast),
    Register("hlox_replica_id", ReplicaId),
    Register("hlox_partition_id", PartitionId),
};

}  // namespace
}  // namespace xla::cpu
