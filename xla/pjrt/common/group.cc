#include "xla/pjrt/common/group.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "xla/pjrt/distributed/message.h"

namespace xla {

using records::Scope;

Group::Group(const char* name, const Replica& replica, const int64_t* settings)
    : replica_(replica), record_(records::As<records::Collective>(settings)) {
  const int64_t* const end = &details<int64_t>() + record_.details_words();
  operation_ = distributed::Digest(distributed::Digest(0, name), Ids(settings, end - settings));
  groups_.reserve(record_.grouping().groups().size());
  for (const records::Group& group : record_.grouping().groups()) groups_.push_back(group.ids());
}

absl::Status Group::FindMembers(bool everyone) {
  std::vector<int64_t> all(IdCount());
  std::iota(all.begin(), all.end(), 0);
  for (Ids group : groups_) {
    for (int64_t id : group) {
      if (id < IdCount()) continue;
      return absl::InvalidArgumentError(absl::StrCat("it names ", id, " of only ", IdCount()));
    }
  }
  for (Ids group : everyone || groups_.empty() ? std::vector<Ids>{all} : groups_) {
    members_.clear();
    for (int64_t id : group) AddMembers(id);
    place_ = std::find(members_.begin(), members_.end(), replica_.participant) - members_.begin();
    if (place_ < size()) return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat("participant ", replica_.participant, " is in no replica group"));
}

absl::Status Group::CheckSize(bool fits) const {
  if (fits) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("its shapes don't fit a group of ", size()));
}

std::vector<int64_t> Group::SourcesOfPairs() const {
  std::vector<int64_t> sources(size(), -1);
  for (Ids pair : groups_) sources[pair[1]] = pair[0];
  return sources;
}

std::vector<int64_t> Group::SourcesOfGroups() const {
  std::vector<int64_t> sources(size(), groups_.empty() ? 0 : -1);
  for (Ids group : groups_) {
    for (int64_t id : group) sources[id] = group[0];
  }
  return sources;
}

int Group::IdCount() const {
  const Scope scope = record_.grouping().scope;
  if (scope == Scope::kDevices) return replica_.num_replicas * replica_.num_partitions;
  return scope == Scope::kPartitions ? replica_.num_partitions : replica_.num_replicas;
}

void Group::AddMembers(int id) {
  const int partitions = replica_.num_partitions;
  switch (record_.grouping().scope) {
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

}  // namespace xla
