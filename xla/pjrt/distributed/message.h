#ifndef HLOX_XLA_PJRT_DISTRIBUTED_MESSAGE_H_
#define HLOX_XLA_PJRT_DISTRIBUTED_MESSAGE_H_

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace xla::distributed {

// What one process sends to another: a header, a list of recipients, and a payload. It owns its
// memory, so a run can fail and free its buffers while a transfer is still under way.
class Message {
 public:
  static constexpr int64_t kBlockBytes = 64;  // The size and the payload's offset are multiples.

  enum class Kind : int32_t {
    kData,
    kLeft,     // A party is done. The payload is why it failed, or empty.
    kExiting,  // A process begins no more conversations. The payload lists those it will finish.
    kLast,     // A process sends nothing more.
  };

  struct Header {
    Kind kind;
    int32_t from;     // A party.
    int32_t parties;  // How many the conversation has.
    int32_t recipient_count;
    uint64_t conversation;
    int64_t payload_bytes;
    uint64_t subject;  // What the recipients must be expecting.
    char label[88];    // The subject in words, for errors.
  };

  struct Recipient {
    int32_t party;
    int32_t process;
  };

  // The payload is left for the caller to fill.
  static absl::StatusOr<std::shared_ptr<Message>> Make(Header header,
                                                       absl::Span<const Recipient> recipients);
  // Room for one that is arriving.
  static absl::StatusOr<std::shared_ptr<Message>> Allocate(int64_t blocks);

  ~Message();
  Message(const Message&) = delete;
  Message& operator=(const Message&) = delete;

  char* data() const { return data_; }
  int64_t blocks() const { return blocks_; }

  const Header& header() const { return *reinterpret_cast<const Header*>(data_); }
  absl::Span<const Recipient> recipients() const;
  char* payload() const;
  absl::string_view text() const { return {payload(), size_t(header().payload_bytes)}; }

 private:
  Message(char* data, int64_t blocks) : data_(data), blocks_(blocks) {}

  char* const data_;
  const int64_t blocks_;
};

// Unlike Abseil's hashes, these are the same in every process.
uint64_t Digest(uint64_t seed, absl::Span<const int64_t> numbers);
uint64_t Digest(uint64_t seed, absl::string_view text);

}  // namespace xla::distributed

#endif  // HLOX_XLA_PJRT_DISTRIBUTED_MESSAGE_H_
