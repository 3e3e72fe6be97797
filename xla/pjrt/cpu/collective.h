// One participant's part in one collective: finding its group, and moving data within it.
//
// A collective says only which bytes go from one member to another. Within a process, members read
// them from each other's buffers. Across processes, the same bytes are packed into messages. They
// are combined in the group's order either way, so results don't depend on where the devices are.

#ifndef HLOX_XLA_PJRT_CPU_COLLECTIVE_H_
#define HLOX_XLA_PJRT_CPU_COLLECTIVE_H_

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "xla/kernels/abi.h"
#include "xla/pjrt/common/replica.h"
#include "xla/pjrt/common/settings.h"
#include "xla/pjrt/cpu/reducers.h"

namespace xla::cpu {

using Ids = absl::Span<const int64_t>;

// Bytes of one of the sender's buffers, and where in the receiver's they belong.
struct Move {
  size_t source;
  int64_t source_offset;
  size_t target;
  int64_t target_offset;
  int64_t bytes;
};

using Visit = absl::FunctionRef<void(const Move&)>;
// Visits what member `from` gives to member `to`.
using Route = absl::FunctionRef<void(int from, int to, Visit visit)>;

// Whether all who get anything from a member get the same bytes, which then travel once.
enum class Audience { kEach, kAll };

// What later members' bytes do to the first's. Without a reducer, they have places of their own.
struct Folding {
  Reducer reducer = nullptr;
  int64_t width = 1;
};

class Collective {
 public:
  // The settings are two lists: the groups, and the collective's own numbers. The groups are a
  // Scope, and then a list for each group of ids.
  Collective(const char* name, RunContext* context, void* const* buffers, const int64_t* settings);

  Settings numbers() const { return Settings(numbers_.data()); }
  const std::vector<int>& members() const { return members_; }  // As participants.
  int size() const { return members_.size(); }
  int place() const { return place_; }  // This participant's, among the members.

  // Finds this participant's group, or with `everyone` takes all ids as one. False after failing.
  bool Join(bool everyone = false);
  bool ExpectSize(bool fits);

  // After joining everyone: whose arrays each member gets, or -1 if it gets zeros. The groups are
  // pairs of a source and a target, or else each starts with the source of all its members.
  std::vector<int64_t> SourcesOfPairs() const;
  std::vector<int64_t> SourcesOfGroups() const;

  RunStatus Exchange(Audience audience, Folding folding, Route route);

 private:
  // What the ids in groups and pairs stand for.
  enum class Scope { kReplicas, kPartitions, kReplicasWithAllPartitions, kDevices };

  int IdCount() const;
  void AddMembers(int id);
  bool Refuse(absl::string_view reason);

  absl::Status ExchangeInMemory(Folding folding, Route route);
  absl::Status ExchangeMessages(Audience audience, Folding folding, Route route);
  void Take(Folding folding, int from, const Move& move, const char* bytes) const;

  const char* const name_;
  RunContext* const context_;
  const Replica& replica_;
  void* const* const buffers_;
  Ids numbers_;
  uint64_t operation_;  // A digest of the name and the settings.
  Scope scope_;
  std::vector<Ids> groups_;
  std::vector<int> members_;
  int place_ = 0;
};

}  // namespace xla::cpu

#endif  // HLOX_XLA_PJRT_CPU_COLLECTIVE_H_
