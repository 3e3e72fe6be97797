#include "xla/pjrt/distributed/mpi_network.h"

#include <dlfcn.h>

#include <algorithm>
#include <deque>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace xla::distributed {
namespace {

constexpr int kTag = 0;
constexpr int kLongestErrorText = 4096;

// Larger than any library's MPI_Status.
struct MpiStatus {
  int64_t opaque[8];
};

struct Mpi {
  int (*Comm_rank)(MpiHandle, int* rank);
  int (*Comm_size)(MpiHandle, int* size);
  int (*Isend)(const void*, int count, MpiHandle type, int to, int tag, MpiHandle, MpiHandle* out);
  int (*Irecv)(void*, int count, MpiHandle type, int from, int tag, MpiHandle, MpiHandle* out);
  int (*Iprobe)(int from, int tag, MpiHandle, int* found, MpiStatus*);
  int (*Get_count)(const MpiStatus*, MpiHandle type, int* count);
  int (*Test)(MpiHandle* request, int* done, MpiStatus*);
  int (*Error_string)(int code, char* text, int* length);
};

template <typename Function>
bool Find(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  return function != nullptr;
}

class MpiNetwork final : public Network {
 public:
  MpiNetwork(int rank, int size, const Mpi& mpi, MpiHandle communicator, MpiHandle block)
      : Network(rank, size), mpi_(mpi), communicator_(communicator), block_(block), links_(size) {}

  absl::Status Send(int process, std::shared_ptr<const Message> message) override {
    if (!broken_.ok()) return broken_;
    Transfer& transfer = Start(links_[process].outgoing, std::move(message));
    Succeeded(process, mpi_.Isend(transfer.message->data(), transfer.message->blocks(), block_,
                                  process, kTag, communicator_, &transfer.request));
    return broken_;
  }

  absl::Status Poll(Deliver deliver) override {
    absl::Status status;
    for (int process = 0; process < size() && broken_.ok(); ++process) {
      if (process == rank()) continue;
      status.Update(StartReceiving(process));
      while (auto message = Finish(process, links_[process].incoming)) deliver(process, message);
      while (Finish(process, links_[process].outgoing) != nullptr) continue;
    }
    return broken_.ok() ? status : broken_;
  }

  bool busy() const override { return transfers_ > 0; }

 private:
  struct Transfer {
    std::shared_ptr<const Message> message;
    MpiHandle request = 0;
  };
  using Transfers = std::deque<Transfer>;
  struct Link {
    Transfers incoming, outgoing;
  };

  // A message may have been lost, so nothing can be trusted after an error.
  bool Succeeded(int process, int code) {
    if (code == 0) return true;
    char text[kLongestErrorText] = {};
    int length = 0;
    mpi_.Error_string(code, text, &length);
    broken_ = absl::InternalError(absl::StrCat("MPI lost process ", process, ": ", text));
    return false;
  }

  Transfer& Start(Transfers& transfers, std::shared_ptr<const Message> message) {
    ++transfers_;
    return transfers.emplace_back(Transfer{std::move(message)});
  }

  absl::Status StartReceiving(int process) {
    while (broken_.ok()) {
      MpiStatus status;
      int found = 0, blocks = 0;
      if (!Succeeded(process, mpi_.Iprobe(process, kTag, communicator_, &found, &status))) break;
      if (!found || !Succeeded(process, mpi_.Get_count(&status, block_, &blocks))) break;
      HLOX_ASSIGN_OR_RETURN(const auto room, Message::Allocate(blocks));
      Transfer& transfer = Start(links_[process].incoming, room);
      Succeeded(process, mpi_.Irecv(room->data(), blocks, block_, process, kTag, communicator_,
                                    &transfer.request));
    }
    return absl::OkStatus();
  }

  // The oldest transfer's message if it is complete, or else null.
  std::shared_ptr<const Message> Finish(int process, Transfers& transfers) {
    if (transfers.empty() || !broken_.ok()) return nullptr;
    MpiStatus status;
    int done = 0;
    if (!Succeeded(process, mpi_.Test(&transfers.front().request, &done, &status)) || !done) {
      return nullptr;
    }
    auto message = std::move(transfers.front().message);
    transfers.pop_front();
    --transfers_;
    return message;
  }

  const Mpi mpi_;
  const MpiHandle communicator_, block_;
  std::vector<Link> links_;  // By process.
  int64_t transfers_ = 0;
  absl::Status broken_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Network>> MakeMpiNetwork(const std::string& library,
                                                        MpiHandle communicator, MpiHandle block) {
  void* const loaded = dlopen(library.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  Mpi mpi;
  int rank = 0, size = 0;
  if (loaded != nullptr && Find(loaded, "MPI_Comm_rank", mpi.Comm_rank) &&
      Find(loaded, "MPI_Comm_size", mpi.Comm_size) && Find(loaded, "MPI_Isend", mpi.Isend) &&
      Find(loaded, "MPI_Irecv", mpi.Irecv) && Find(loaded, "MPI_Iprobe", mpi.Iprobe) &&
      Find(loaded, "MPI_Get_count", mpi.Get_count) && Find(loaded, "MPI_Test", mpi.Test) &&
      Find(loaded, "MPI_Error_string", mpi.Error_string) &&
      mpi.Comm_rank(communicator, &rank) == 0 && mpi.Comm_size(communicator, &size) == 0) {
    return std::make_unique<MpiNetwork>(rank, size, mpi, communicator, block);
  }
  return absl::NotFoundError(library + " has not loaded a working MPI library");
}

}  // namespace xla::distributed
