#include "xla/pjrt/cpu/collective.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "xla/kernels/run_state.h"
#include "xla/pjrt/common/rendezvous.h"
#include "xla/pjrt/distributed/conversation.h"

namespace xla::cpu {
namespace {

using distributed::Conversation;

const char* Source(void* const* buffers, const Move& move) {
  return static_cast<const char*>(buffers[move.source]) + move.source_offset;
}

int64_t CountBytes(Route route, int from, int to) {
  int64_t bytes = 0;
  route(from, to, [&](const Move& move) { bytes += move.bytes; });
  return bytes;
}

}  // namespace

Collective::Collective(const char* name, RunContext* context, void* const* buffers,
                       const int64_t* settings)
    : name_(name), context_(context), replica_(*context->state->replica()), buffers_(buffers) {
  Settings all(settings);
  const Ids groups = all.List();
  numbers_ = all.List();
  operation_ =
      distributed::Digest(distributed::Digest(0, name), Ids(settings, numbers_.end() - settings));
  Settings reader(groups.data());
  scope_ = static_cast<Scope>(reader.Next());
  groups_.resize(reader.Next());
  for (Ids& group : groups_) group = reader.List();
}

bool Collective::Join(bool everyone) {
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

bool Collective::ExpectSize(bool fits) {
  return fits || Refuse(absl::StrCat("its shapes don't fit a group of ", size()));
}

std::vector<int64_t> Collective::SourcesOfPairs() const {
  std::vector<int64_t> sources(size(), -1);
  for (Ids pair : groups_) sources[pair[1]] = pair[0];
  return sources;
}

std::vector<int64_t> Collective::SourcesOfGroups() const {
  std::vector<int64_t> sources(size(), groups_.empty() ? 0 : -1);
  for (Ids group : groups_) {
    for (int64_t id : group) sources[id] = group[0];
  }
  return sources;
}

int Collective::IdCount() const {
  if (scope_ == Scope::kDevices) return replica_.num_replicas * replica_.num_partitions;
  return scope_ == Scope::kPartitions ? replica_.num_partitions : replica_.num_replicas;
}

void Collective::AddMembers(int id) {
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

bool Collective::Refuse(absl::string_view reason) {
  Fail(context_, absl::StrCat(name_, ": ", reason).c_str());
  return false;
}

RunStatus Collective::Exchange(Audience audience, Folding folding, Route route) {
  const Conversation* conversation = replica_.conversation.get();
  const bool is_local = conversation == nullptr ||
                        std::all_of(members_.begin(), members_.end(),
                                    [&](int party) { return conversation->IsLocal(party); });
  const absl::Status status =
      is_local ? ExchangeInMemory(folding, route) : ExchangeMessages(audience, folding, route);
  if (status.ok()) return kOk;
  if (absl::IsCancelled(status)) return kCancelled;
  Refuse(status.message());
  return kFailed;
}

void Collective::Take(Folding folding, int from, const Move& move, const char* bytes) const {
  if (move.bytes == 0) return;
  char* target = static_cast<char*>(buffers_[move.target]) + move.target_offset;
  if (folding.reducer != nullptr && from > 0) {
    folding.reducer(target, bytes, move.bytes / folding.width);
  } else {
    std::memcpy(target, bytes, move.bytes);
  }
}

absl::Status Collective::ExchangeInMemory(Folding folding, Route route) {
  const auto read = [&](const std::vector<Rendezvous::Buffers>& peers) {
    for (int from = 0; from < size(); ++from) {
      route(from, place_,
            [&](const Move& move) { Take(folding, from, move, Source(peers[from], move)); });
    }
  };
  return replica_.rendezvous->Meet(replica_.participant, members_, operation_, buffers_,
                                   *context_->cancelled, read);
}

// Two members write to each other if either has anything for the other. So one that only gives
// can't run far ahead, and learns of a failure.
absl::Status Collective::ExchangeMessages(Audience audience, Folding folding, Route route) {
  Conversation& conversation = *replica_.conversation;
  const Conversation::Subject subject{name_, operation_};
  const auto cancelled = [&] { return *context_->cancelled != 0; };

  struct Parcel {
    int member;  // Any of those who get it.
    int64_t bytes;
    std::vector<int> recipients;
  };
  std::map<int64_t, Parcel> parcels;
  std::vector<bool> is_correspondent(size());
  for (int to = 0; to < size(); ++to) {
    if (to == place_) continue;
    const int64_t bytes = CountBytes(route, place_, to);
    is_correspondent[to] = bytes > 0 || CountBytes(route, to, place_) > 0;
    if (!is_correspondent[to]) continue;
    const int64_t key = audience == Audience::kAll ? bytes : (to - place_ + size()) % size();
    parcels.try_emplace(key, Parcel{to, bytes}).first->second.recipients.push_back(members_[to]);
  }

  std::vector<Conversation::Receipt> receipts;
  for (const auto& entry : parcels) {
    const Parcel& parcel = entry.second;
    const auto pack = [&](char* next) {
      route(place_, parcel.member, [&](const Move& move) {
        next = std::copy_n(Source(buffers_, move), move.bytes, next);
      });
    };
    const auto receipt =
        conversation.Send(replica_.participant, parcel.recipients, subject, parcel.bytes, pack);
    if (!receipt.ok()) return receipt.status();
    receipts.push_back(*receipt);
  }

  for (int from = 0; from < size(); ++from) {
    if (from == place_) {
      route(from, from,
            [&](const Move& move) { Take(folding, from, move, Source(buffers_, move)); });
    } else if (is_correspondent[from]) {
      const auto message =
          conversation.Receive(members_[from], replica_.participant, subject, cancelled);
      if (!message.ok()) return message.status();
      const char* next = (*message)->payload();
      route(from, place_, [&](const Move& move) {
        Take(folding, from, move, next);
        next += move.bytes;
      });
    }
  }
  conversation.Flush(receipts, cancelled);
  return absl::OkStatus();
}

}  // namespace xla::cpu
