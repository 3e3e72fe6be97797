#include "xla/pjrt/distributed/message.h"

#include <algorithm>
#include <climits>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "xla/pjrt/common/allocator.h"

namespace xla::distributed {
namespace {

int64_t Blocks(int64_t bytes) { return (bytes + Message::kBlockBytes - 1) / Message::kBlockBytes; }

int64_t BlocksBeforePayload(int64_t recipients) {
  return Blocks(sizeof(Message::Header) + recipients * sizeof(Message::Recipient));
}

uint64_t Mix(uint64_t state, uint64_t value) {
  state = (state + value + 1) * 0x9E3779B97F4A7C15;
  return state ^ state >> 29;
}

}  // namespace

absl::StatusOr<std::shared_ptr<Message>> Message::Make(Header header,
                                                       absl::Span<const Recipient> recipients) {
  header.recipient_count = recipients.size();
  HLOX_ASSIGN_OR_RETURN(auto message, Allocate(BlocksBeforePayload(recipients.size()) +
                                               Blocks(header.payload_bytes)));
  Header* start = new (message->data_) Header(header);
  std::copy(recipients.begin(), recipients.end(), reinterpret_cast<Recipient*>(start + 1));
  return message;
}

absl::StatusOr<std::shared_ptr<Message>> Message::Allocate(int64_t blocks) {
  const int64_t bytes = blocks * kBlockBytes;
  if (blocks > INT_MAX) {
    return absl::ResourceExhaustedError(
        absl::StrCat("a message of ", bytes, " bytes is over the limit of 128 GiB"));
  }
  auto* data = static_cast<char*>(Allocator::Default().Allocate(bytes));
  if (data != nullptr) return std::shared_ptr<Message>(new Message(data, blocks));
  return absl::ResourceExhaustedError(
      absl::StrCat("out of memory for a message of ", bytes, " bytes"));
}

Message::~Message() { Allocator::Default().Free(data_, blocks_ * kBlockBytes); }

absl::Span<const Message::Recipient> Message::recipients() const {
  return {reinterpret_cast<const Recipient*>(&header() + 1), size_t(header().recipient_count)};
}

char* Message::payload() const {
  return data_ + BlocksBeforePayload(header().recipient_count) * kBlockBytes;
}

uint64_t Digest(uint64_t seed, absl::Span<const int64_t> numbers) {
  for (int64_t number : numbers) seed = Mix(seed, number);
  return seed;
}

uint64_t Digest(uint64_t seed, absl::string_view text) {
  for (unsigned char letter : text) seed = Mix(seed, letter);
  return seed;
}

}  // namespace xla::distributed
