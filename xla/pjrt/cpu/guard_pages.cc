#include "xla/pjrt/cpu/guard_pages.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <mutex>
#include <set>

#include "absl/strings/str_cat.h"
#include "xla/pjrt/common/allocator.h"

namespace xla::cpu {
namespace {

constexpr int64_t kGuardBytes = 1 << 20;  // Wide enough for an access that is a row too far.
constexpr char kUnwritten = '\xFF';       // NaN as a float, and no valid pred.
constexpr char kSlack = '\x7F';           // A huge number of any type.

int64_t RoundUp(int64_t bytes, int64_t step) { return (bytes + step - 1) / step * step; }

// One buffer, in whole pages between two guards. What it leaves of those pages is slack.
class Block {
 public:
  Block(std::string name, int64_t bytes, int64_t alignment, GuardPages side);
  ~Block();
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  char* data() const { return data_; }  // Null if there was no memory.
  void Fill(const void* contents) {
    std::copy_n(static_cast<const char*>(contents), bytes_, data_);
  }
  void CopyTo(void* to) const { std::copy_n(data_, bytes_, static_cast<char*>(to)); }
  void ForbidWrites() { mprotect(pages_, length_, PROT_READ); }
  absl::Status CheckSlack() const;
  // Writes to stderr if `address` is in these pages or their guards.
  void ExplainFault(const char* address) const;

 private:
  const std::string name_;
  const int64_t bytes_, length_;
  char* pages_ = nullptr;
  char* data_ = nullptr;
};

std::mutex live_mutex;  // Never held by code that can fault, so the handler may take it.
std::set<const Block*>& live_blocks = *new std::set<const Block*>;
struct sigaction earlier_handler;

// The access is tried again on return, and then meets the earlier handler.
void OnFault(int, siginfo_t* info, void*) {
  std::lock_guard lock(live_mutex);
  for (const Block* block : live_blocks) block->ExplainFault(static_cast<char*>(info->si_addr));
  sigaction(SIGSEGV, &earlier_handler, nullptr);
}

void HandleFaults() {
  pthread_atfork([] { live_mutex.lock(); }, [] { live_mutex.unlock(); },
                 [] { live_mutex.unlock(); });
  struct sigaction action = {};
  action.sa_sigaction = OnFault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &action, &earlier_handler);
}

Block::Block(std::string name, int64_t bytes, int64_t alignment, GuardPages side)
    : name_(std::move(name)), bytes_(bytes), length_(RoundUp(bytes, sysconf(_SC_PAGESIZE))) {
  void* mapped =
      mmap(nullptr, length_ + 2 * kGuardBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return;
  pages_ = static_cast<char*>(mapped) + kGuardBytes;
  if (mprotect(pages_, length_, PROT_READ | PROT_WRITE) != 0) return;
  data_ = side == GuardPages::kBefore ? pages_ : pages_ + length_ - RoundUp(bytes, alignment);
  std::fill_n(pages_, length_, kSlack);
  std::fill_n(data_, bytes_, kUnwritten);
  std::lock_guard lock(live_mutex);
  live_blocks.insert(this);
}

Block::~Block() {
  std::lock_guard lock(live_mutex);
  live_blocks.erase(this);
  if (pages_ != nullptr) munmap(pages_ - kGuardBytes, length_ + 2 * kGuardBytes);
}

absl::Status Block::CheckSlack() const {
  const auto written = [](char byte) { return byte != kSlack; };
  const char* stray = std::find_if(pages_, data_, written);
  if (stray == data_) stray = std::find_if(data_ + bytes_, pages_ + length_, written);
  if (stray == pages_ + length_) return absl::OkStatus();
  return absl::InternalError(absl::StrCat("Guard pages: stray write at byte ", stray - data_,
                                          " of ", name_, ", which has ", bytes_, " bytes"));
}

void Block::ExplainFault(const char* address) const {
  if (address < pages_ - kGuardBytes || address >= pages_ + length_ + kGuardBytes) return;
  const bool accessible = address >= pages_ && address < pages_ + length_;
  dprintf(STDERR_FILENO, "Guard pages: stray %s at byte %td of %s, which has %" PRId64 " bytes\n",
          accessible ? "write" : "access", address - data_, name_.c_str(), bytes_);
}

}  // namespace

absl::StatusOr<GuardPages> RequestedGuardPages() {
  const char* value = std::getenv("HLOX_GUARD_PAGES");
  const absl::string_view side = value != nullptr ? value : "";
  if (side.empty()) return GuardPages::kOff;
  if (side == "after") return GuardPages::kAfter;
  if (side == "before") return GuardPages::kBefore;
  return absl::InvalidArgumentError(
      absl::StrCat("HLOX_GUARD_PAGES must be 'after' or 'before', not '", side, "'"));
}

absl::Status RunGuarded(GuardPages side, const ProgramInfo& info, void* const* buffers,
                        absl::FunctionRef<absl::Status(void* const*)> run) {
  static std::once_flag handled;
  std::call_once(handled, HandleFaults);
  std::deque<Block> blocks;
  const auto add = [&](const char* role, size_t index, const ArrayShape& shape, int alignment) {
    blocks.emplace_back(absl::StrCat(role, " ", index, " (", shape.ToString(), ") of ", info.name),
                        shape.ByteSize(), alignment, side);
  };
  const size_t parameters = info.parameters.size(), outputs = info.outputs.size();
  for (size_t i = 0; i < parameters; ++i) {
    add("argument", i, info.parameters[i], std::max(ByteWidth(info.parameters[i].type), 1));
  }
  for (size_t i = 0; i < outputs; ++i) add("output", i, info.outputs[i], Allocator::kAlignment);
  blocks.emplace_back("the arena of " + info.name, info.temp_bytes, Allocator::kAlignment, side);

  std::vector<void*> guarded;
  for (const Block& block : blocks) guarded.push_back(block.data());
  if (std::count(guarded.begin(), guarded.end(), nullptr) != 0) {
    return absl::ResourceExhaustedError("Out of memory for the guard pages of " + info.name);
  }
  for (size_t i = 0; i < parameters; ++i) {
    blocks[i].Fill(buffers[i]);
    blocks[i].ForbidWrites();
  }
  for (const auto [output, parameter] : info.aliases) {
    blocks[parameters + output].Fill(buffers[parameter]);
    guarded[parameter] = guarded[parameters + output];
  }
  absl::Status status = run(guarded.data());
  for (const Block& block : blocks) status.Update(block.CheckSlack());
  for (size_t i = parameters; i < parameters + outputs; ++i) blocks[i].CopyTo(buffers[i]);
  return status;
}

}  // namespace xla::cpu
