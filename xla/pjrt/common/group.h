// The participants with whom one participant takes part in a collective.

#ifndef HLOX_XLA_PJRT_COMMON_GROUP_H_
#define HLOX_XLA_PJRT_COMMON_GROUP_H_

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "xla/kernels/records/collectives.h"
#include "xla/pjrt/common/replica.h"

namespace xla {

using Ids = absl::Span<const int64_t>;

class Group {
 public:
  Group(const char* name, const Replica& replica, const int64_t* settings);

  template <typename T>
  const T& details() const {
    return record_.details<T>();
  }
  uint64_t operation() const { return operation_; }  // A digest of the name and the settings.
  const std::vector<int>& members() const { return members_; }  // As participants.
  int size() const { return members_.size(); }
  int place() const { return place_; }  // This participant's, among the members.

  // Finds this participant's group, or with `everyone` takes all ids as one.
  absl::Status FindMembers(bool everyone);
  absl::Status CheckSize(bool fits) const;

  // Among everyone: whose arrays each member gets, or -1 if it gets zeros. The groups are pairs of
  // a source and a target, or else each starts with the source of all its members.
  std::vector<int64_t> SourcesOfPairs() const;
  std::vector<int64_t> SourcesOfGroups() const;

 protected:
  const Replica& replica_;

 private:
  int IdCount() const;
  void AddMembers(int id);

  const records::Collective& record_;
  uint64_t operation_;
  std::vector<Ids> groups_;
  std::vector<int> members_;
  int place_ = 0;
};

}  // namespace xla

#endif  // HLOX_XLA_PJRT_COMMON_GROUP_H_
