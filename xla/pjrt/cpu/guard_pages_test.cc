#include "xla/pjrt/cpu/guard_pages.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace xla::cpu {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Ints = volatile int*;

// Runs `body` as a program with an s32[3] argument, an s32[3] output and 100 bytes of arena.
struct Trial {
  template <typename Body>
  absl::Status Run(GuardPages side, Body body) {
    info.name = "trial";
    info.parameters = info.outputs = {ArrayShape{S32, {3}, {}}};
    info.temp_bytes = 100;
    void* buffers[] = {argument, output, nullptr};
    return RunGuarded(side, info, buffers, [&](void* const* guarded) {
      body(static_cast<Ints>(guarded[0]), static_cast<Ints>(guarded[1]),
           static_cast<Ints>(guarded[2]));
      return absl::OkStatus();
    });
  }

  ProgramInfo info;
  int argument[3] = {1, 2, 3}, output[3] = {};
};

TEST(GuardPagesTest, WhatIsNotWrittenIsPoison) {
  for (GuardPages side : {GuardPages::kAfter, GuardPages::kBefore}) {
    Trial trial;
    const auto body = [](Ints in, Ints out, Ints arena) {
      out[0] = in[2];
      out[1] = arena[24];
    };
    EXPECT_TRUE(trial.Run(side, body).ok());
    EXPECT_THAT(trial.output, ElementsAre(3, -1, -1));
  }
}

TEST(GuardPagesTest, DonatedArgumentIsItsOutput) {
  Trial trial;
  trial.info.aliases = {{0, 0}};
  EXPECT_TRUE(trial.Run(GuardPages::kAfter, [](Ints in, Ints, Ints) { in[1] = 7; }).ok());
  EXPECT_THAT(trial.output, ElementsAre(1, 7, 3));
}

TEST(GuardPagesTest, WritesToSlackFailTheRun) {
  EXPECT_THAT(Trial().Run(GuardPages::kAfter, [](Ints, Ints out, Ints) { out[3] = 0; }).ToString(),
              HasSubstr("stray write at byte 12 of output 0 (s32[3]) of trial"));
  EXPECT_THAT(Trial().Run(GuardPages::kAfter, [](Ints, Ints, Ints a) { a[-1] = 0; }).ToString(),
              HasSubstr("stray write at byte -4 of the arena"));
}

TEST(GuardPagesDeathTest, StrayAccessesNameTheirBuffer) {
  const auto copy = [](GuardPages side, int index) {
    Trial().Run(side, [&](Ints in, Ints out, Ints) { out[0] = in[index]; }).IgnoreError();
  };
  EXPECT_DEATH(copy(GuardPages::kAfter, 3), "stray access at byte 12 of argument 0");
  EXPECT_DEATH(copy(GuardPages::kBefore, -1), "stray access at byte -4 of argument 0");
  EXPECT_DEATH(
      Trial().Run(GuardPages::kAfter, [](Ints in, Ints, Ints) { in[1] = 0; }).IgnoreError(),
      "stray write at byte 4 of argument 0");
}

}  // namespace
}  // namespace xla::cpu
