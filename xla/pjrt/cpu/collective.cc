#include "xla/pjrt/cpu/collective.h"

#include <algorithm>
#include <cstring>
#include <map>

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
    : Group(name, *context->state->replica(), settings),
      name_(name),
      context_(context),
      buffers_(buffers) {}

bool Collective::Accept(const absl::Status& status) {
  if (!status.ok()) Fail(context_, absl::StrCat(name_, ": ", status.message()).c_str());
  return status.ok();
}

RunStatus Collective::Exchange(Audience audience, Folding folding, Route route) {
  const Conversation* conversation = replica_.conversation.get();
  const bool is_local = conversation == nullptr ||
                        std::all_of(members().begin(), members().end(),
                                    [&](int party) { return conversation->IsLocal(party); });
  const absl::Status status =
      is_local ? ExchangeInMemory(folding, route) : ExchangeMessages(audience, folding, route);
  if (absl::IsCancelled(status)) return kCancelled;
  return Accept(status) ? kOk : kFailed;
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
      route(from, place(),
            [&](const Move& move) { Take(folding, from, move, Source(peers[from], move)); });
    }
  };
  return replica_.rendezvous->Meet(replica_.participant, members(), operation(), buffers_,
                                   *context_->cancelled, read);
}

// Two members write to each other if either has anything for the other. So one that only gives
// can't run far ahead, and learns of a failure.
absl::Status Collective::ExchangeMessages(Audience audience, Folding folding, Route route) {
  Conversation& conversation = *replica_.conversation;
  const Conversation::Subject subject{name_, operation()};
  const auto cancelled = [&] { return *context_->cancelled != 0; };

  struct Parcel {
    int member;  // Any of those who get it.
    int64_t bytes;
    std::vector<int> recipients;
  };
  std::map<int64_t, Parcel> parcels;
  std::vector<bool> is_correspondent(size());
  for (int to = 0; to < size(); ++to) {
    if (to == place()) continue;
    const int64_t bytes = CountBytes(route, place(), to);
    is_correspondent[to] = bytes > 0 || CountBytes(route, to, place()) > 0;
    if (!is_correspondent[to]) continue;
    const int64_t key = audience == Audience::kAll ? bytes : (to - place() + size()) % size();
    parcels.try_emplace(key, Parcel{to, bytes}).first->second.recipients.push_back(members()[to]);
  }

  std::vector<Conversation::Receipt> receipts;
  for (const auto& entry : parcels) {
    const Parcel& parcel = entry.second;
    const auto pack = [&](char* next) {
      route(place(), parcel.member, [&](const Move& move) {
        next = std::copy_n(Source(buffers_, move), move.bytes, next);
      });
    };
    const auto receipt =
        conversation.Send(replica_.participant, parcel.recipients, subject, parcel.bytes, pack);
    if (!receipt.ok()) return receipt.status();
    receipts.push_back(*receipt);
  }

  for (int from = 0; from < size(); ++from) {
    if (from == place()) {
      route(from, from,
            [&](const Move& move) { Take(folding, from, move, Source(buffers_, move)); });
    } else if (is_correspondent[from]) {
      const auto message =
          conversation.Receive(members()[from], replica_.participant, subject, cancelled);
      if (!message.ok()) return message.status();
      const char* next = (*message)->payload();
      route(from, place(), [&](const Move& move) {
        Take(folding, from, move, next);
        next += move.bytes;
      });
    }
  }
  conversation.Flush(receipts, cancelled);
  return absl::OkStatus();
}

}  // namespace xla::cpu
