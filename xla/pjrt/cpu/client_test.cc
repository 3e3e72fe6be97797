// The client on its own, with C++ functions in place of compiled code.

#include "xla/pjrt/cpu/client.h"

#include <future>
#include <thread>

#include "gtest/gtest.h"
#include "xla/kernels/abi.h"
#include "xla/pjrt/common/rendezvous.h"

namespace xla::cpu {
namespace {

using Body = std::function<RunStatus(RunContext*)>;

// Takes an s32[] and gives one.
class FakeExecutable final : public Executable {
 public:
  FakeExecutable(ProgramInfo info, Body body)
      : Executable(std::move(info)), body_(std::move(body)) {}

  int32_t Run(void* context) const override { return body_(static_cast<RunContext*>(context)); }
  absl::StatusOr<std::shared_ptr<HloModule>> OptimizedModule() const override { return nullptr; }
  absl::StatusOr<std::string> Serialize() const override { return ""; }
  absl::StatusOr<std::string> Fingerprint() const override { return ""; }

 private:
  const Body body_;
};

RunStatus Increment(RunContext* context) {
  *static_cast<int*>(context->buffers[1]) = *static_cast<int*>(context->buffers[0]) + 1;
  return kOk;
}

class ClientTest : public testing::Test {
 protected:
  std::unique_ptr<PjRtLoadedExecutable> Load(Body body, std::optional<int64_t> cost,
                                             bool donates = false) {
    ProgramInfo info;
    info.parameters.emplace_back().type = info.outputs.emplace_back().type = S32;
    info.cost = cost;
    if (donates) info.aliases = {{0, 0}};
    return client_->Load(std::make_shared<FakeExecutable>(std::move(info), std::move(body)))
        .value();
  }

  std::unique_ptr<PjRtBuffer> Put(int value) {
    return client_->BufferFromHostBuffer(&value, S32, {}, {}, nullptr, client_->devices()[0])
        .value();
  }

  static std::unique_ptr<PjRtBuffer> Start(PjRtLoadedExecutable& executable, PjRtBuffer& argument) {
    return std::move(executable.Execute({&argument}, {}).value()[0]);
  }

  static int Get(PjRtBuffer& buffer) {
    return *static_cast<int*>(buffer.AcquireExternalReference(nullptr).value().get());
  }

  const std::unique_ptr<PjRtClient> client_ = MakeClient({});
};

TEST_F(ClientTest, CompilingNeedsACompiler) {
  EXPECT_TRUE(absl::IsNotFound(client_->Compile(HloModule("name", ""), {}).status()));
}

TEST_F(ClientTest, DonatedViewIsOverwrittenOnlyOnRequest) {
  const auto increment = Load(Increment, 1, /*donates=*/true);
  for (bool overwrite : {false, true}) {
    alignas(64) int memory = 5;
    const auto view = client_->BufferFromHostBuffer(&memory, S32, {}, {}, std::make_shared<int>(),
                                                    client_->devices()[0]);
    ExecutableRunOptions options;
    options.overwrite_donated_views = overwrite;
    EXPECT_EQ(Get(*increment->Execute({view->get()}, options).value()[0]), 6);
    EXPECT_EQ(memory, overwrite ? 6 : 5);
  }
}

TEST_F(ClientTest, CallingThreadRunsBesideABusyDevice) {
  std::promise<void> gate;
  const auto stuck = Load(
      [&](RunContext* context) {
        gate.get_future().wait();
        return Increment(context);
      },
      std::nullopt);
  const auto slow = Start(*stuck, *Put(0));
  ExecutableRunOptions options;
  options.prefer_calling_thread = true;
  EXPECT_EQ(Get(*Load(Increment, std::nullopt)->Execute({Put(7).get()}, options).value()[0]), 8);
  gate.set_value();
  EXPECT_EQ(Get(*slow), 1);
}

TEST_F(ClientTest, OnReadyGetsTheOutcome) {
  std::promise<void> gate;
  const auto failing = Load(
      [&](RunContext* context) {
        gate.get_future().wait();
        return Fail(context, "on purpose");
      },
      std::nullopt);
  const auto result = Start(*failing, *Put(0));
  std::promise<absl::Status> later;
  result->OnReady([&](absl::Status status) { later.set_value(status); });
  EXPECT_FALSE(result->IsReady());
  gate.set_value();
  const absl::Status outcome = later.get_future().get();
  EXPECT_NE(outcome.message().find("on purpose"), std::string::npos);
  absl::Status at_once;
  result->OnReady([&](absl::Status status) { at_once = status; });
  EXPECT_EQ(at_once, outcome);
}

struct Impatient : Interruption {
  bool Requested() override { return true; }
  const std::atomic<int32_t>* CancelFlag() override { return nullptr; }
} impatient;

TEST_F(ClientTest, InterruptionCancelsOnlyUnboundedRuns) {
  const auto endless = Load(
      [](RunContext* context) {
        while (*context->cancelled == 0) std::this_thread::yield();
        return kCancelled;
      },
      std::nullopt);
  const auto stuck = Start(*endless, *Put(0)), behind = Start(*Load(Increment, 1), *Put(4));
  EXPECT_TRUE(absl::IsCancelled(behind->BlockHostUntilReady(&impatient)));
  EXPECT_TRUE(absl::IsCancelled(stuck->BlockHostUntilReady(nullptr)));
  EXPECT_EQ(Get(*behind), 5);
}

TEST_F(ClientTest, InterruptionSparesARunThatIsOnTimeButNotOneThatIsStuck) {
  // It takes as many milliseconds as its argument says.
  const auto sleep = Load(
      [](RunContext* context) {
        const std::chrono::milliseconds length(*static_cast<int*>(context->buffers[0]));
        const auto end = std::chrono::steady_clock::now() + length;
        while (std::chrono::steady_clock::now() < end) {
          if (*context->cancelled != 0) return kCancelled;
          std::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
        return Increment(context);
      },
      std::nullopt);
  EXPECT_EQ(Get(*Start(*sleep, *Put(250))), 251);
  const auto usual = Start(*sleep, *Put(450)), stuck = Start(*sleep, *Put(1'000'000));
  EXPECT_TRUE(absl::IsCancelled(stuck->BlockHostUntilReady(&impatient)));
  EXPECT_EQ(Get(*usual), 451);
  EXPECT_TRUE(absl::IsCancelled(stuck->BlockHostUntilReady(nullptr)));
}

TEST_F(ClientTest, ACallerThatIsAboutToWaitDoesABriefRunItself) {
  std::thread::id runner;
  const auto brief = Load(
      [&](RunContext* context) {
        runner = std::this_thread::get_id();
        return Increment(context);
      },
      std::nullopt);
  const auto argument = Put(1);
  // The device's own thread may get there first, but not every time.
  for (int attempt = 0; attempt < 10'000 && runner != std::this_thread::get_id(); ++attempt) {
    const auto result = Start(*brief, *argument);
    ASSERT_TRUE(result->PrepareToWait(/*may_block=*/true).ok());
    std::promise<void> ready;
    result->OnReady([&](absl::Status) { ready.set_value(); });
    ready.get_future().wait();
  }
  EXPECT_EQ(runner, std::this_thread::get_id());
}

TEST_F(ClientTest, CopiesAndEarlyReferencesDoNotWaitForTheRun) {
  std::promise<void> gate;
  const auto held_up = Load(
      [&](RunContext* context) {
        gate.get_future().wait();
        return Increment(context);
      },
      std::nullopt);
  const auto first = Start(*held_up, *Put(0));
  const auto copy = first->CopyToDevice(first->device(), nullptr).value();
  const auto second = Start(*Load(Increment, 1, /*donates=*/true), *first);
  const std::shared_ptr<void> early = second->AcquireEarlyReference().value();
  EXPECT_FALSE(copy->IsReady());
  gate.set_value();
  ASSERT_TRUE(second->BlockHostUntilReady(nullptr).ok());
  EXPECT_EQ(*static_cast<int*>(early.get()), 2);
  EXPECT_EQ(Get(*copy), 1);
}

TEST_F(ClientTest, ThreadsMixInlineAndQueuedRuns) {
  const std::unique_ptr<PjRtLoadedExecutable> executables[] = {
      Load(Increment, 1), Load(Increment, 1, true), Load(Increment, std::nullopt),
      Load(Increment, std::nullopt, true)};
  std::vector<std::thread> threads;
  for (int thread = 0; thread < 16; ++thread) {
    threads.emplace_back([&, thread] {
      std::unique_ptr<PjRtBuffer> buffer = Put(0);
      for (int step = 1; step <= 1000; ++step) {
        buffer = Start(*executables[(step + step / 7) % 4], *buffer);
        if (step % (thread * 9 + 1) == 0) {
          ASSERT_EQ(Get(*buffer), step);
        }
      }
      EXPECT_EQ(Get(*buffer), 1000);
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST_F(ClientTest, ThreadsReadDonateAndDeleteOneBuffer) {
  for (int round = 0; round < 100; ++round) {
    const std::unique_ptr<PjRtBuffer> shared = Put(round);
    std::atomic<int> donations = 0;
    std::vector<std::thread> threads;
    for (int thread = 0; thread < 16; ++thread) {
      threads.emplace_back([&, role = (thread + round) % 16] {
        if (role == 15) return shared->Delete();
        const bool donates = role % 5 == 4;
        const auto cost = role % 2 ? std::optional<int64_t>(1) : std::nullopt;
        const auto results = Load(Increment, cost, donates)->Execute({shared.get()}, {});
        if (!results.ok()) {
          EXPECT_TRUE(absl::IsInvalidArgument(results.status())) << results.status();
          return;
        }
        donations += donates;
        EXPECT_EQ(Get(*results->front()), round + 1);
      });
    }
    for (std::thread& thread : threads) thread.join();
    EXPECT_TRUE(shared->IsDeleted());
    EXPECT_LE(donations, 1);
  }
}

TEST(RendezvousTest, ParticipantsThatWaitInACircleAllFail) {
  Rendezvous rendezvous(3);
  const std::atomic<int32_t> cancelled{0};
  const std::vector<int> groups[] = {{0, 1}, {1, 2}, {0, 2}};
  std::vector<std::thread> threads;
  for (int self = 0; self < 3; ++self) {
    threads.emplace_back([&, self] {
      EXPECT_FALSE(rendezvous.Meet(self, groups[self], {}, nullptr, cancelled, [](auto&) {}).ok());
      rendezvous.Leave(self);
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST(CompiledMemoryStatsTest, DebugStringNamesEachField) {
  EXPECT_EQ((CompiledMemoryStats{1, 2, 3, 4, 5}).DebugString(),
            "CompiledMemoryStats(generated_code_size_in_bytes=1, argument_size_in_bytes=2, "
            "output_size_in_bytes=3, alias_size_in_bytes=4, temp_size_in_bytes=5)");
}

TEST(PjRtExecutableTest, OptionalMethodsAreUnimplemented) {
  struct Minimal : PjRtExecutable {
    int num_replicas() const override { return 1; }
    int num_partitions() const override { return 1; }
    int64_t SizeOfGeneratedCodeInBytes() const override { return 0; }
    absl::string_view name() const override { return ""; }
    absl::StatusOr<std::vector<std::shared_ptr<HloModule>>> GetHloModules() const override {
      return absl::NotFoundError("");
    }
  } minimal;
  EXPECT_TRUE(absl::IsUnimplemented(minimal.GetCompiledMemoryStats().status()));
  EXPECT_TRUE(absl::IsUnimplemented(minimal.SerializeExecutable().status()));
  EXPECT_TRUE(absl::IsUnimplemented(minimal.FingerprintExecutable().status()));
}

}  // namespace
}  // namespace xla::cpu
